// What a session promises about its inputs, its outputs and its failures.
#include "onnx/running.hpp"

namespace test {

TEST_CASE("a model says what it takes and gives", "[onnx.sessions]") {
  const onnx::Model policy(onnx_file("policy.onnx"));
  REQUIRE(policy.inputs().size() == 1);
  CHECK((policy.inputs()[0].type == onnx::Type::float32 &&
         policy.inputs()[0].shape == Shape{-1, 64}));
  CHECK(policy.inputs()[0].description == "float32 [batch, 64]");
  const onnx::Model noted =
      loaded(model(graph({}, {"x"}, {"x"})) + field(14, field(1, "rate") + field(2, "22050")));
  CHECK((noted.metadata("rate") == "22050" && !noted.metadata("other")));
}

TEST_CASE("a wrong input is named, with both shapes or types, and changes nothing",
          "[onnx.sessions]") {
  onnx::Session session{onnx::Model(onnx_file("policy.onnx"))};
  CHECK_FAILS("the input \"observation\" has not been set", session.run());
  session.set("observation", ones({3, 64}));
  CHECK_FAILS("\"observation\" is float32 [batch, 64], but was given float32 [1, 63]",
              session.set("observation", ones({1, 63})));
  CHECK_FAILS("but was given float64 [1, 64]", session.set("observation", ones<double>({1, 64})));
  CHECK_FAILS("but was given a sequence", session.set("observation", std::vector{ones({1, 64})}));
  CHECK_FAILS("no input \"x\"; it has \"observation\"", session.set("x", ones(1)));
  CHECK(session.try_set("observation", ones(64)).has_value());
  CHECK_FAILS("no outputs until a run has finished", session.get("action"));
  CHECK(!session.try_run());
  CHECK(session.get("action").shape() == Shape{3, 2});
  CHECK_FAILS("holds float32, but was asked for as int32", session.get<int>("action"));
}

TEST_CASE("an input may be any operand, and is copied", "[onnx.sessions]") {
  onnx::Session session(loaded(model(graph({node("Neg", {"x"}, {"y"})}, {"x"}, {"y"}))));
  const auto negated = [&](auto&& x) {
    return session.set("x", x), session.run(), session.get("y");
  };
  Tensor x = tensor({{1, 2}, {3, 4}});
  CHECK_THAT(negated(t(x)), Holds({-1, -3, -2, -4}));
  CHECK_THAT(negated(x + 1), Holds({-2, -3, -4, -5}));
  CHECK_THAT(negated(Fixed<float, 2>{7, 8}), Holds({-7, -8}));
  session.set("x", x);
  x.zero_();
  session.run(), session.run();
  CHECK_THAT(session.get("y"), Holds({-1, -2, -3, -4}));
}

TEST_CASE("setting an input affects neither the run under way nor the last outputs",
          "[onnx.sessions]") {
  onnx::Session session(loaded(model(
      graph({node("Neg", {"x"}, {"a"}), node("Concat", {"a", "x"}, {"y"}, {integers("axis", 0)})},
            {"x"}, {"y", "x"}))));
  session.set("x", tensor({1}));
  for (float next = 2; !session.run_for({}); ++next) session.set("x", tensor({next}));
  session.set("x", tensor({50}));
  CHECK_THAT(session.get("y"), Holds({-1, 1}));
  CHECK_THAT(session.get("x"), Holds({1}));
  CHECK(!session.run_for({}));
  session.run();
  CHECK_THAT(session.get("y"), Holds({-50, 50}));

  session.set("x", session.get("y"));
  CHECK(!session.run_for({}));
  session.cancel();
  session.run();
  CHECK_THAT(session.get("y"), Holds({50, -50, -50, 50}));
}

TEST_CASE("a run that fails names its node, and the next one works", "[onnx.sessions]") {
  const Int before = current_memory_allocated();
  {
    onnx::Session session(loaded(model(graph({node("Gather", {"table", "x"}, {"y"})}, {"x"}, {"y"},
                                             {stored("table", tensor({5, 6}))}))));
    session.set("x", at({2}));
    CHECK_FAILS("node \"y\" (Gather): index: index 2 is out of range", session.run());
    CHECK(session.try_run_for(std::chrono::seconds(1)).error.has_value());
    session.set("x", at({-1}));
    session.run();
    CHECK_THAT(session.get("y"), Holds({6}));
  }
  CHECK(current_memory_allocated() == before);
}

TEST_CASE("a session keeps to its limit of memory", "[onnx.sessions]") {
  onnx::Session session(loaded(model(graph({node("ConstantOfShape", {"x"}, {"y"})}, {"x"}, {"y"}))),
                        {.memory_limit = 1 << 20});
  session.set("x", at({1 << 20}));
  CHECK_FAILS("more memory than its limit of 1048576 bytes", session.run());
  session.set("x", at({1 << 16}));
  session.run();
  CHECK(session.get("y").numel() == 1 << 16);
}

TEST_CASE("one large product or convolution goes in many steps", "[onnx.sessions]") {
  manual_seed(2);
  const auto steps_of = [](const std::string& kind, const Tensor<float>& x, const Tensor<float>& w,
                           bool is_constant) {
    onnx::Session session(loaded(model(graph({node(kind, {"x", "w"}, {"y"})}, {"x", "w"}, {"y"},
                                             is_constant ? Texts{stored("w", w)} : Texts{}))));
    session.set("x", x);
    if (!is_constant) session.set("w", w);
    session.run();
    const Tensor<float> whole = session.get("y");
    const int steps = run_in_steps(session);
    CHECK(same_bits(session.get("y"), whole));
    CHECK(agree(whole, kind == "MatMul" ? matmul(x, w) : conv2d(x, w), 1e-3));
    return steps;
  };
  for (const bool is_constant : {true, false}) {
    CHECK(steps_of("MatMul", randn({400, 500}), randn({500, 450}), is_constant) > 10);
    CHECK(steps_of("Conv", randn({1, 64, 16, 16}), randn({128, 64, 3, 3}), is_constant) > 10);
  }
}

TEST_CASE("sequences go in and out", "[onnx.sessions]") {
  onnx::Session session(loaded(model(graph({node("SequenceErase", {"x"}, {"y"})}, {"x"}, {"y"}))));
  session.set("x", std::vector{tensor({1}), tensor({2, 3}), tensor({4})});
  session.run(), session.run();
  CHECK((session.count("y") == 2 && session.type("y") == onnx::Type::float32));
  CHECK_THAT(session.get("y", 1), Holds({2, 3}));
  CHECK_FAILS("has 2 tensors, and so no number 2", session.get("y", 2));
  CHECK_FAILS("is a sequence", session.get("y"));
}

TEST_CASE("random operators follow the session's seed, and their distributions",
          "[onnx.sessions]") {
  const onnx::Model noise = loaded(model(graph(
      {node("RandomNormalLike", {"x"}, {"y"}), node("Bernoulli", {"x"}, {"coins"}),
       node("Multinomial", {"logits"}, {"classes"}, {integers("sample_size", 10000)})},
      {"x"}, {"y", "coins", "classes"}, {stored("logits", Tensor(log(tensor({{1, 0, 3}}))))})));
  const Tensor x = full(10000, 0.2);
  onnx::Session first(noise), same(noise), other(noise, {.seed = 1});
  for (onnx::Session* session : {&first, &same, &other}) session->set("x", x), session->run();
  CHECK((same_bits(first.get("y"), same.get("y")) && !same_bits(first.get("y"), other.get("y"))));
  CHECK(std::abs(mean(first.get("y")).item()) < 0.04);
  CHECK(std::abs(var(first.get("y")).item() - 1) < 0.06);
  CHECK(std::abs(mean(first.get("coins")).item() - 0.2) < 0.02);
  CHECK(std::abs(count_nonzero(first.get<int>("classes") == 2).item() - 7500) < 200);
  CHECK(count_nonzero(first.get<int>("classes") == 1).item() == 0);
  first.run();
  CHECK(!same_bits(first.get("y"), same.get("y")));
}

}  // namespace test
