"""Writes the node cases of the installed onnx package into a folder, for weft_onnx_cases."""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


def message(value, declared):
    if isinstance(value, onnx.TensorProto):
        return value
    if declared.HasField("sequence_type"):
        return numpy_helper.from_list(value)
    if declared.HasField("optional_type"):
        return numpy_helper.from_optional(value)
    return numpy_helper.from_array(np.asarray(value))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for case in collect_testcases(None):
        folder = Path(sys.argv[1], case.name, "test_data_set_0")
        folder.mkdir(parents=True, exist_ok=True)
        (folder.parent / "model.onnx").write_bytes(case.model.SerializeToString())
        graph = case.model.graph
        for side, values, infos in zip(
            ("input", "output"),
            case.data_sets[0],
            (graph.input, graph.output),
            strict=True,
        ):
            for i, (value, info) in enumerate(zip(values, infos, strict=False)):
                (folder / f"{side}_{i}.pb").write_bytes(
                    message(value, info.type).SerializeToString()
                )
