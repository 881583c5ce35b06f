// Files that are unusual, damaged or too large.
#include "onnx/running.hpp"

namespace test {

TEST_CASE("a file reads the same from memory, and every truncation of it is refused",
          "[onnx.files]") {
  const std::string file = bytes_of(onnx_file("policy.onnx"));
  const Int before = current_memory_allocated();
  CHECK(onnx::Model(std::vector<unsigned char>(file.begin(), file.end())).inputs()[0].name ==
        "observation");
  int refused = 0;
  for (std::size_t size = 0; size < file.size(); ++size)
    refused += onnx::Model::try_load(as_bytes(file).first(size)).error ? 1 : 0;
  CHECK(refused == std::ssize(file));
  CHECK(current_memory_allocated() == before);
  CHECK_FAILS("is truncated", loaded(file.substr(0, 1000)));
  CHECK_FAILS("is not an ONNX model", loaded("version https://git-lfs.example/spec/v1\n"));
  CHECK_FAILS("missing.onnx: cannot open", onnx::Model("missing.onnx"));
}

TEST_CASE("all that is unsupported is named at once", "[onnx.files]") {
  const std::string branch = graph({node("Unheard", {"x"}, {"z"})}, {}, {"z"});
  CHECK_FAILS(
      "\"Gelu\" of opset 17, \"vendor.Fused\", \"Unheard\" of opset 17, tensors of string",
      loaded(model(graph({node("Gelu", {"x"}, {"a"}), node("Fused", {"a"}, {"b"}, {}, "vendor"),
                          node("If", {"b"}, {"c"},
                               {subgraph("then_branch", branch), subgraph("else_branch", branch)}),
                          node("Cast", {"c"}, {"y"}, {integers("to", 8)})},
                         {"x"}, {"y"}),
                   17)));
  const std::string sum = graph({node("Add", {"x", "x"}, {"y"})}, {"x"}, {"y"});
  CHECK_FAILS("\"Add\" of opset 6", loaded(model(sum, 6)));
  CHECK_FAILS("opset 99, where the newest is", loaded(model(sum, 99)));
  CHECK_FAILS("\"assign\" of opset",
              loaded(model(graph({node("assign", {"x"}, {"y"})}, {"x"}, {"y"}))));
  CHECK_FAILS("\"a?[2Jb\"", loaded(model(graph({node("a\x1b[2Jb", {"x"}, {"y"})}, {"x"}, {"y"}))));
}

TEST_CASE("an inconsistent graph is refused", "[onnx.files]") {
  const auto load = [](const Texts& nodes, const Texts& initializers = {}) {
    return loaded(model(graph(nodes, {"x"}, {"y"}, initializers)));
  };
  CHECK_FAILS("a cycle through", load({node("Add", {"x", "y"}, {"a"}), node("Neg", {"a"}, {"y"})}));
  CHECK_FAILS("nothing defines the value \"w\"", load({node("Add", {"x", "w"}, {"y"})}));
  CHECK_FAILS("\"y\" is defined twice",
              load({node("Neg", {"x"}, {"y"}), node("Abs", {"x"}, {"y"})}));
  CHECK_FAILS("(Add): it cannot have 1 inputs", load({node("Add", {"x"}, {"y"})}));
  CHECK_FAILS("do not broadcast",
              load({node("Add", {"a", "b"}, {"y"})}, {stored("a", ones(2)), stored("b", ones(3))}));
  CHECK_FAILS("\"y\" has 4 bytes, but float32 of shape [1099511627776] needs",
              load({}, {tensor_header("y", onnx::Type::float32, Int{1} << 40) + field(9, "1234")}));
}

TEST_CASE("nesting and sizes beyond the limits are refused", "[onnx.files]") {
  std::string nested = graph({}, {}, {"x"});
  for (int depth = 0; depth < 500; ++depth)
    nested = graph({node("If", {"x"}, {"y"}, {subgraph("then_branch", nested)})}, {}, {"y"});
  CHECK_FAILS("nest more than 32 deep", loaded(model(nested)));

  const auto call = [](int level, const std::string& from, const std::string& to) {
    return node("f" + std::to_string(level), {from}, {to}, {}, "local");
  };
  const std::string main = model(graph({call(0, "x", "y")}, {"x"}, {"y"}));
  CHECK_FAILS("a function calls itself",
              loaded(main + function("f0", {call(0, "x", "y")}, {"x"}, {"y"})));
  std::string doubling = main + function("f30", {node("Neg", {"x"}, {"y"})}, {"x"}, {"y"});
  for (int i = 0; i < 30; ++i)
    doubling += function("f" + std::to_string(i), {call(i + 1, "x", "a"), call(i + 1, "a", "y")},
                         {"x"}, {"y"});
  CHECK_FAILS("more than 250000 nodes", loaded(doubling));
  CHECK_FAILS("more memory than its limit of 20000 bytes",
              onnx::Model(onnx_file("encoder.onnx"), {.memory_limit = 20000}));

  // A huge constant is not folded, and so costs nothing until it is run.
  reset_peak_memory_stats();
  loaded(model(graph({node("ConstantOfShape", {"n"}, {"a"}), node("Exp", {"a"}, {"y"})}, {}, {"y"},
                     {stored("n", at({1 << 30}))})));
  CHECK(peak_memory_allocated() - current_memory_allocated() < 1 << 20);
}

TEST_CASE("a small file cannot keep loading busy, nor make it hold much", "[onnx.files]") {
  const auto filled = [](const std::string& name, const std::string& shape) {
    return node("ConstantOfShape", {shape}, {name});
  };
  const Texts shapes{stored("large", at({1, 1, 1024, 1024})), stored("half", at({1, 1, 512, 512}))};
  CHECK(loaded(model(graph(
                   {filled("a", "large"), filled("w", "half"), node("Conv", {"a", "w"}, {"y"})}, {},
                   {"y"}, shapes)))
            .outputs()
            .size() == 1);

  Texts sums;
  for (int i = 0; i < 100; ++i) {
    const std::string n = std::to_string(i);
    sums.push_back(filled("zeros" + n, "large")),
        sums.push_back(node("Add", {i == 0 ? "x" : std::to_string(i - 1), "zeros" + n}, {n}));
  }
  CHECK(loaded(model(graph(sums, {"x"}, {"99"}, shapes)), {.memory_limit = 4 << 20})
            .outputs()
            .size() == 1);

  Texts formals;
  for (int i = 0; i < 10000; ++i) formals.push_back("x" + std::to_string(i));
  const auto call = [](int level, const std::string& from, const std::string& to) {
    return node("f" + std::to_string(level), {from}, {to}, {}, "local");
  };
  std::string file = model(graph({call(0, "x", "y")}, {"x"}, {"y"})) +
                     function("f16", {node("Neg", {"x0"}, {"y"})}, formals, {"y"});
  for (int i = 0; i < 16; ++i)
    file += function("f" + std::to_string(i), {call(i + 1, "x", "a"), call(i + 1, "a", "y")}, {"x"},
                     {"y"});
  CHECK_FAILS("with its functions inlined, it is too large", loaded(file));
}

TEST_CASE("external weights come only from the model's folder", "[onnx.files]") {
  namespace fs = std::filesystem;
  const TemporaryFolder root("secret.bin");
  const fs::path folder = root.path / "model";
  fs::create_directories(folder / "weights");
  const float numbers[] = {9, 1, 2};
  const std::string bytes(reinterpret_cast<const char*>(numbers), sizeof numbers);
  root.holding(bytes);
  std::ofstream(folder / "weights" / "w.bin", std::ios::binary) << bytes;
  const auto file = [](const std::string& location, const std::string& offset = "4") {
    const std::string weight = tensor_header("w", onnx::Type::float32, 2) + field(14, 1) +
                               fields(13, {field(1, "location") + field(2, location),
                                           field(1, "offset") + field(2, offset)});
    return model(graph({node("Add", {"x", "w"}, {"y"})}, {"x"}, {"y"}, {weight}));
  };
  const auto from_disk = [&](const std::string& contents) {
    std::ofstream(folder / "m.onnx", std::ios::binary) << contents;
    return onnx::Model(folder / "m.onnx");
  };
  for (const char* location : {"weights/w.bin", "./weights\\w.bin"})
    CHECK_THAT(result_of(from_disk(file(location)), ones(1)), Holds({2, 3}));
  CHECK_THAT(result_of(loaded(file("weights/w.bin"), {.folder = folder}), ones(1)), Holds({2, 3}));
  CHECK_FAILS("need a folder", loaded(file("weights/w.bin")));
  CHECK_FAILS("are missing", from_disk(file("other.bin")));
  CHECK_FAILS("is truncated", from_disk(file("weights/w.bin", "8")));
  CHECK_FAILS("has the offset \"-4\"", from_disk(file("weights/w.bin", "-4")));
  fs::create_symlink(root.file, folder / "link.bin");
  for (const std::string& location :
       Texts{"../secret.bin", "weights/../../secret.bin", root.file.string(), "link.bin"})
    CHECK_FAILS("do not lie within the model's folder", from_disk(file(location)));

  // In the cache of a model hub, both files are links into another folder.
  fs::create_directory(root.path / "snapshot");
  std::ofstream(folder / "m.onnx", std::ios::binary) << file("w.bin");
  fs::create_symlink(folder / "m.onnx", root.path / "snapshot" / "m.onnx");
  fs::create_symlink(folder / "weights" / "w.bin", root.path / "snapshot" / "w.bin");
  CHECK_THAT(result_of(onnx::Model(root.path / "snapshot" / "m.onnx"), ones(1)), Holds({2, 3}));
}

TEST_CASE("a tensor may be a list of numbers, or sparse", "[onnx.files]") {
  const auto as_floats = [](const std::string& initializers) {
    return result_of(
        loaded(model(graph({node("CastLike", {"w", "x"}, {"y"})}, {"x"}, {"y"}) + initializers)),
        ones(1));
  };
  CHECK_THAT(
      as_floats(field(5, tensor_header("w", onnx::Type::int8, 2) + field(5, -3) + field(5, 100))),
      Holds({-3, 100}));
  CHECK_THAT(
      as_floats(field(5, tensor_header("w", onnx::Type::float16, 1) + field(5, varint(0x3E00)))),
      Holds({1.5}));
  CHECK_THAT(as_floats(field(5, tensor_header("w", onnx::Type::int4, 3) + field(9, "\xF2\x08"))),
             Holds({2, -1, -8}));
  const std::string sparse = field(1, stored("w", tensor({7, 8}))) +
                             field(2, stored("", at({{0, 1}, {1, 0}}))) + field(3, 2) + field(3, 2);
  CHECK_THAT(as_floats(field(15, sparse)), Holds({0, 7, 8, 0}));
}

}  // namespace test
