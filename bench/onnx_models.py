"""Compares run_onnx with ONNX Runtime on whole models, in results, speed, loading and memory.

    python bench/onnx_models.py build/demo/examples/run_onnx FOLDER

It needs torch, transformers, onnx and onnxruntime, and GNU time. It downloads MiniLM, distilgpt2
and a voice of Piper's, exports the other models into FOLDER, and leaves speech.wav there.
"""

import json
import subprocess
import sys
import time
import warnings
import wave
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch  # before ONNX Runtime, since it may need the newer C++ library

# isort: split
import numpy as np
import onnx
import onnxruntime
import with_onnxruntime as networks
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from transformers import AutoModelForCausalLM

Tensors = dict[str, NDArray[Any]]
Case = tuple[str, Path, Tensors]

PROGRAM, FOLDER = sys.argv[1], Path(sys.argv[2])
INPUTS, OUTPUTS = FOLDER / "inputs.safetensors", FOLDER / "outputs.safetensors"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."
RANDOM = np.random.default_rng(0)


def made(name: str, make: Callable[[], bytes]) -> Path:
    path = FOLDER / f"{name}.onnx"
    if not path.exists():
        path.write_bytes(make())
    return path


def exported(name: str, network: networks.Network) -> Case:
    return (
        name,
        made(name, lambda: networks.export(*network)),
        {"x": network[1].numpy()},
    )


class Gpt2(torch.nn.Module):  # type: ignore[misc]
    """The logits of every position, without a cache."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(
            "distilbert/distilgpt2", attn_implementation="eager"
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        body, count = self.model.transformer, tokens.shape[1]
        x = body.wte(tokens) + body.wpe(torch.arange(count))
        mask = torch.full((count, count), -1e9).triu(1)[None, None]
        for block in body.h:
            x = block(x, attention_mask=mask)
        return self.model.lm_head(body.ln_f(x))


def gpt2() -> bytes:
    path = FOLDER / "exported.onnx"
    torch.onnx.export(
        Gpt2().eval(),
        (torch.zeros(1, 5, dtype=torch.int64),),
        path,
        input_names=["x"],
        dynamic_axes={"x": {0: "batch", 1: "tokens"}},
        dynamo=False,
    )
    return path.read_bytes()


def with_small_weights(path: Path, kind: str) -> bytes:
    """Each matrix of a product is stored as "half" or as "int8", behind a node that widens it."""
    model = onnx.load(path)
    graph, helper = model.graph, onnx.helper
    factors = {
        node.input[1] for node in graph.node if node.op_type in ("MatMul", "Gemm")
    }
    for stored in [each for each in graph.initializer if each.name in factors]:
        name, weight = stored.name, onnx.numpy_helper.to_array(stored)
        if kind == "half":
            parts = {f"{name}.half": weight.astype(np.float16)}
            node = helper.make_node("Cast", list(parts), [name], to=1)
        else:
            scales = np.abs(weight).max(0) / 127
            parts = {
                f"{name}.int8": np.round(weight / scales).astype(np.int8),
                f"{name}.scales": scales,
            }
            node = helper.make_node("DequantizeLinear", list(parts), [name], axis=1)
        graph.initializer.remove(stored)
        graph.initializer.extend(
            onnx.numpy_helper.from_array(x, label) for label, x in parts.items()
        )
        graph.node.insert(0, node)
    return bytes(model.SerializeToString())


def sentence(batch: int, tokens: int) -> Tensors:
    ids = RANDOM.integers(1000, 20000, (batch, tokens))
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def utterance(phonemes: str, noise: float) -> Tensors:
    table = json.loads(
        Path(hf_hub_download("rhasspy/piper-voices", VOICE + ".json")).read_text()
    )["phoneme_id_map"]
    ids = [table[letter][0] for letter in "^_" + "_".join(phonemes) + "_$"]
    return {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([noise, 1, noise], np.float32),
    }


def cases() -> Iterator[Case]:
    for batch in (1, 2, 3, 8):
        yield exported(f"perceptron, batch {batch}", networks.policy(batch))
    yield exported("convolution, 64 channels", networks.convolution(64, 56))
    yield exported("convolution, 128 channels", networks.convolution(128, 28))
    yield exported("ResNet-18", networks.resnet())
    yield exported("vocoder", networks.vocoder())
    for name, file in (("MiniLM", "model"), ("8-bit MiniLM", "model_quantized")):
        path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"))
        for batch, tokens in ((1, 16), (1, 128), (3, 41)):
            yield f"{name}, {batch} x {tokens} tokens", path, sentence(batch, tokens)
    path = made("distilgpt2", gpt2)
    for batch, tokens in ((1, 1), (2, 37)):
        yield (
            f"distilgpt2, {batch} x {tokens} tokens",
            path,
            {"x": RANDOM.integers(0, 50000, (batch, tokens))},
        )
    for kind in ("half", "int8"):
        small = FOLDER / f"distilgpt2 {kind}.onnx"
        if not small.exists():
            small.write_bytes(with_small_weights(path, kind))
        yield f"distilgpt2, 1 token, {kind} weights", small, {"x": np.array([[464]])}
    for length in (9, len(PHONEMES)):
        yield (
            f"Piper, {length} phonemes",
            Path(hf_hub_download("rhasspy/piper-voices", VOICE)),
            utterance(PHONEMES[:length], 0),
        )


def open_session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def seconds(f: Callable[[], object]) -> float:
    start = time.perf_counter()
    f()
    return time.perf_counter() - start


def run_weft(*arguments: object) -> subprocess.CompletedProcess[str]:
    """Its peak memory, in KB, is its last word on stderr."""
    return subprocess.run(
        ["/usr/bin/time", "-f%M", PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=True,
    )


def race(path: Path, inputs: Tensors) -> tuple[float, float, float]:
    """The best milliseconds of each over three rounds, and their greatest difference as a share of the greatest output."""
    session = open_session(path)
    expected = dict(
        zip(
            (each.name for each in session.get_outputs()),
            session.run(None, inputs),
            strict=True,
        )
    )
    binding = session.io_binding()
    for name, x in inputs.items():
        binding.bind_cpu_input(name, x)
    for name, y in expected.items():
        binding.bind_output(name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    repeats = (
        int(min(0.2 / seconds(lambda: session.run_with_iobinding(binding)), 10000)) + 2
    )
    save_file(inputs, INPUTS)
    ours, theirs = [], []
    for _ in range(3):
        theirs += [
            1000 * seconds(lambda: session.run_with_iobinding(binding))
            for _ in range(repeats)
        ]
        ours.append(
            float(
                run_weft(path, INPUTS, OUTPUTS, "--repeat", repeats).stdout.split()[1]
            )
        )
    found = load_file(OUTPUTS)
    return (
        min(ours),
        min(theirs),
        max(
            float(np.abs(found[name] - y).max() / np.abs(y).max())
            for name, y in expected.items()
        ),
    )


def compare_loading() -> None:
    """Weft's figures are those of its whole process. ONNX Runtime's, in a fresh one, leave out Python and the import."""
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    save_file(sentence(1, 128), INPUTS)
    ours = min(seconds(lambda: run_weft(path)) for _ in range(5))
    script = f"""import time, onnxruntime, safetensors.numpy
def peak(): return int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
before, start = peak(), time.perf_counter()
session = onnxruntime.InferenceSession({str(path)!r})
loading = time.perf_counter() - start
session.run(None, safetensors.numpy.load_file({str(INPUTS)!r}))
print(loading, peak() - before)"""
    runs = [
        subprocess.check_output([sys.executable, "-c", script]).split()
        for _ in range(5)
    ]
    theirs, their_peak = min((float(loading), int(peak)) for loading, peak in runs)
    our_peak = int(run_weft(path, INPUTS, OUTPUTS).stderr.split()[-1])
    print(f"\nMiniLM loads in {1000 * ours:.0f} ms, against {1000 * theirs:.0f}.")
    print(
        f"With 128 tokens it peaks at {our_peak // 1024} MB, against {their_peak // 1024}."
    )


def speak() -> None:
    save_file(utterance(PHONEMES, 0.667), INPUTS)
    run_weft(hf_hub_download("rhasspy/piper-voices", VOICE), INPUTS, OUTPUTS)
    (samples,) = load_file(OUTPUTS).values()
    with wave.open(str(FOLDER / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 22050, 0, "NONE", ""))
        file.writeframes(
            (samples / np.abs(samples).max() * 32767).astype("<i2").tobytes()
        )
    print(f"speech.wav lasts {samples.size / 22050:.1f} s.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    FOLDER.mkdir(exist_ok=True)
    print(
        "| Model | Weft, ms | ONNX Runtime, ms | Ratio | Weft's speed-up on 2 threads | Difference |"
    )
    print("| --- | --: | --: | --: | --: | --: |")
    for label, model_path, tensors in cases():
        ours_alone, theirs_alone, difference = race(model_path, tensors)
        repeats_shared = int(min(400 / ours_alone, 10000)) + 2
        shared = float(
            run_weft(
                model_path, INPUTS, OUTPUTS, "--threads", 2, "--repeat", repeats_shared
            ).stdout.split()[1]
        )
        print(
            f"| {label} | {ours_alone:.3g} | {theirs_alone:.3g} | {ours_alone / theirs_alone:.2f} | {ours_alone / shared:.1f} | {difference:.0e} |",
            flush=True,
        )
    compare_loading()
    speak()
