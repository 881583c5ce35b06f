// Graphs that loading rewrites, and those that only look as if it could. The expected values come
// from Weft's own operations.
#include "onnx/running.hpp"

namespace test {
namespace {

Tensor<float> run_nodes(const Texts& nodes, const Tensor<float>& x, const Texts& initializers = {},
                        Int opset = 17) {
  return result_of(loaded(model(graph(nodes, {"x"}, {"y"}, initializers), opset)), x);
}

std::string number(const std::string& name, double value) {
  return stored(name, scalar_tensor<float>(value));
}

}  // namespace

TEST_CASE("nodes need not be in order", "[onnx.graphs]") {
  const std::string branch = graph({node("Neg", {"late"}, {"z"})}, {}, {"z"});
  CHECK_THAT(run_nodes({node("If", {"yes"}, {"y"},
                             {subgraph("then_branch", branch), subgraph("else_branch", branch)}),
                        node("Add", {"x", "x"}, {"late"})},
                       tensor({3}), {stored("yes", scalar_tensor<bool>(true))}),
             Holds({-6}));
}

TEST_CASE("functions take attributes, with defaults, and call each other", "[onnx.graphs]") {
  const std::string axis = field(1, "axis") + field(21, "along");
  const std::string file =
      model(graph({node("twice", {"x"}, {"a"}, {}, "local"),
                   node("twice", {"a"}, {"y"}, {integers("along", 1)}, "local")},
                  {"x"}, {"y"})) +
      function("twice",
               {node("join", {"x", "x"}, {"y"}, {field(1, "along") + field(21, "along")}, "local")},
               {"x"}, {"y"}, {integers("along", 0)}) +
      function("join", {node("Concat", {"a", "b"}, {"c"}, {axis})}, {"a", "b"}, {"c"});
  const Tensor x = tensor({{1, 2, 3}});
  CHECK(agree(result_of(loaded(file), x), repeat(x, {2, 2})));
}

TEST_CASE("whatever is added to a packed product broadcasts as usual", "[onnx.graphs]") {
  manual_seed(3);
  const Tensor x = randn({4, 5}), w = randn({5, 3});
  for (const Shape& shape :
       {Shape(), Shape{3}, Shape{1, 3}, Shape{4, 1}, Shape{4, 3}, Shape{2, 1, 3}}) {
    CAPTURE(shape);
    const Tensor term = randn(shape);
    CHECK(agree(run_nodes({node("MatMul", {"x", "w"}, {"a"}), node("Add", {"t", "a"}, {"b"}),
                           node("Add", {"b", "t"}, {"c"}), node("Relu", {"c"}, {"d"}),
                           node("Add", {"d", "t"}, {"y"})},
                          x, {stored("w", w), stored("t", term)}),
                relu(matmul(x, w) + 2 * term) + term));
  }
  CHECK(agree(run_nodes({node("MatMul", {"x", "w"}, {"a"}), node("Relu", {"a"}, {"b"}),
                         node("Sub", {"b", "a"}, {"y"})},
                        x, {stored("w", w)}),
              relu(-matmul(x, w))));
}

TEST_CASE("weights that are stored small give what their widened values would", "[onnx.graphs]") {
  manual_seed(4);
  const Tensor x = randn({3, 70}), scales = rand(37);
  const Tensor<half> halves = randn({70, 37});
  const Tensor levels = cast<std::int8_t>(rand({37, 70}) * 200 - 100);
  CHECK(agree(run_nodes({node("Cast", {"w"}, {"wide"}, {integers("to", 1)}),
                         node("MatMul", {"x", "wide"}, {"y"})},
                        x, {stored("w", halves)}),
              matmul(x, cast<float>(halves))));
  CHECK(agree(run_nodes({node("DequantizeLinear", {"w", "s"}, {"wide"}, {integers("axis", 0)}),
                         node("Gemm", {"x", "wide"}, {"y"}, {integers("transB", 1)})},
                        x, {stored("w", levels), stored("s", scales)}),
              matmul(x, t(levels) * scales), 1e-4));
}

TEST_CASE("a normalization that is spelled out keeps its axis", "[onnx.graphs]") {
  manual_seed(5);
  const Tensor x = randn({3, 20, 20}), scale = randn(20);
  for (const Int axis : {-1, 1, 2}) {
    const std::string axes = integers("axes", axis);
    const Tensor centred = x - mean(x, axis, {.keepdim = true});
    CHECK(
        agree(run_nodes({node("ReduceMean", {"x"}, {"m"}, {axes}), node("Sub", {"x", "m"}, {"d"}),
                         node("Pow", {"d", "two"}, {"s"}), node("ReduceMean", {"s"}, {"v"}, {axes}),
                         node("Add", {"v", "eps"}, {"e"}), node("Sqrt", {"e"}, {"r"}),
                         node("Div", {"d", "r"}, {"n"}), node("Mul", {"scale", "n"}, {"y"})},
                        x, {number("two", 2), number("eps", 0.25), stored("scale", scale)}),
              centred / sqrt(mean(square(centred), axis, {.keepdim = true}) + 0.25) * scale));
  }
}

TEST_CASE("attention that is spelled out keeps its meaning, where a row is all masked too",
          "[onnx.graphs]") {
  manual_seed(6);
  const Tensor x = randn({2, 5, 4}), k = randn({2, 4, 6}), v = randn({2, 6, 3});
  Tensor blind = zeros({5, 1});
  blind[2] = -inf;
  for (const Tensor<float>& mask : {randn(6), randn({3, 1, 5, 6}), blind}) {
    for (const Int axis : {-1, -2}) {
      CHECK(agree(
          run_nodes({node("MatMul", {"x", "k"}, {"s"}), node("Div", {"s", "two"}, {"t"}),
                     node("Add", {"mask", "t"}, {"u"}),
                     node("Softmax", {"u"}, {"p"}, {integers("axis", axis)}),
                     node("MatMul", {"p", "v"}, {"y"})},
                    x, {stored("k", k), stored("v", v), stored("mask", mask), number("two", 2)}),
          matmul(softmax(matmul(x, k) / 2 + mask, axis), v)));
    }
  }
}

TEST_CASE("random graphs of pointwise nodes and views give what each node would alone",
          "[onnx.graphs]") {
  std::mt19937 dice(7);
  manual_seed(7);
  for (int trial = 0; trial < 150; ++trial) {
    const Int side = 1 + trial % 5 * 13;
    const Tensor x = randn({side, side}), row = randn(side);
    std::vector<Tensor<float>> values{x};
    Texts names{"x"}, nodes;
    for (int i = 0, count = 2 + trial % 24; i < count; ++i) {
      const auto pick = [&] {
        return values.size() - 1 - dice() % std::min<std::size_t>(values.size(), 1 + dice() % 9);
      };
      const std::size_t a = pick(), b = pick(), kind = dice() % 6;
      const Tensor<float> p = values[a], q = values[b];
      const Texts kinds{"Add", "Mul", "Max", "Tanh", "Transpose", "Sub"};
      const Tensor<float> results[] = {p + q, p * q, maximum(p, q), tanh(p), t(p), p - row};
      names.push_back(i + 1 == count ? "y" : "v" + std::to_string(i)),
          values.push_back(results[kind]);
      nodes.push_back(node(kinds[kind],
                           kind < 3   ? Texts{names[a], names[b]}
                           : kind < 5 ? Texts{names[a]}
                                      : Texts{names[a], "row"},
                           {names.back()}));
    }
    CAPTURE(trial);
    CHECK(agree(run_nodes(nodes, x, {stored("row", row)}), values.back()));
  }
}

TEST_CASE("the layout of a result, and so the bits of its sum, is the same in steps",
          "[onnx.graphs]") {
  manual_seed(8);
  const Tensor x = randn({64, 64});
  CHECK(agree(run_nodes({node("Transpose", {"x"}, {"t"}), node("Relu", {"t"}, {"r"}),
                         node("Sum", {"x", "x", "r"}, {"s"}),
                         node("ReduceMean", {"s"}, {"y"}, {integers("axes", 1)})},
                        x),
              mean(2 * x + relu(t(x)), 1, {.keepdim = true})));
}

TEST_CASE("operators have the meaning of ONNX where its own cases are silent", "[onnx.graphs]") {
  const auto text = [](const std::string& name, const std::string& value) {
    return field(1, name) + field(4, value);
  };
  CHECK_THAT(run_nodes({node("Resize", {"x", "", "s"}, {"y"},
                             {text("coordinate_transformation_mode", "half_pixel_symmetric"),
                              text("nearest_mode", "floor")})},
                       tensor({0, 1, 2}), {stored("s", tensor({1.5}))}, 19),
             Holds({0, 0, 1, 2}));
  const Texts statistics{stored("one", ones(1)), stored("zero", zeros(1))};
  for (const Shape& shape : {Shape{2, 1}, Shape{2}}) {
    const Tensor x = view(tensor({1, 3}), shape);
    CHECK(agree(run_nodes({node("BatchNormalization", {"x", "one", "zero", "zero", "one"},
                                {"y", "", "", "", ""})},
                          x, statistics, 9),
                x));
  }
  const auto pooled = [](Int stride) {
    return run_nodes({node("AveragePool", {"x"}, {"y"},
                           {integers("kernel_shape", 4), integers("strides", stride)})},
                     tensor({{{1, 2, 6}}}));
  };
  CHECK_THAT(pooled(4), Holds({3}));
  CHECK(pooled(1).shape() == Shape{1, 1, 0});
}

TEST_CASE("a loop may run no times, and what it reads outlives its turns", "[onnx.graphs]") {
  const std::string body =
      graph({node("Mul", {"total", "outer"}, {"next"}), node("Neg", {"next"}, {"item"})},
            {"i", "go", "total"}, {"go", "next", "item"});
  onnx::Session session(loaded(
      model(graph({node("Abs", {"x"}, {"outer"}),
                   node("Loop", {"n", "", "outer"}, {"y", "items"}, {subgraph("body", body)})},
                  {"x", "n"}, {"y", "items"}))));
  session.set("x", tensor({-2}));
  for (const Int turns : {3, 0, 1}) {
    session.set("n", scalar_tensor<Int>(turns));
    session.run();
    CHECK_THAT(session.get("y"), Holds({std::ldexp(2, static_cast<int>(turns))}));
    CHECK(session.get("items").size(0) == turns);
  }
  CHECK_THAT(session.get("items"), Holds({-4}));
}

}  // namespace test
