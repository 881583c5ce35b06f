// Operators that make tensors from a few numbers, or from random ones.
#include "weft/onnx/core/call.hpp"
#include "weft/random.hpp"

namespace weft::detail::runtime {
namespace {

/// Loading turns the attribute `value` into a second input.
void run_constant_of_shape(Call& c) {
  const Value each = c.has(1) ? reshaped(c[1], {}) : scalar(Type::float32, 0);
  c.give(each.expanded(Layout::dense("shape", c.list(0)).shape()));
}

void run_range(Call& c) {
  const Type type = c[0].type(), working = working_type(type);
  const Value start = converted(reshaped(c[0], {}), working),
              step = converted(reshaped(c.alike(2), {}), working);
  const double count = std::ceil(real_of(converted(c.alike(1), working) - start) / real_of(step));
  if (real_of(step) == 0 || !(count < static_cast<double>(max_elements)))
    refuse("its range would never end");
  const Value steps = converted(counting(static_cast<Int>(std::max(count, 0.0))), working);
  c.give(converted(steps * step + start, type));
}

void run_eye_like(Call& c) {
  require_rank(c[0], 2, 2);
  const Value diagonal =
      counting(c[0].size(0)).unsqueezed(1) + static_cast<double>(c.node.integer("k", 0));
  c.give(converted(diagonal == counting(c[0].size(1)), c.node.type("dtype", c[0].type())));
}

void run_one_hot(Call& c) {
  const Int depth = integer_of(c[1]),
            axis = wrap_dim("axis", c.node.integer("axis", -1), c[0].rank() + 1);
  require_shape("its pair of values", c[2], 2);
  if (depth < 0) refuse("its depth cannot be ", depth);
  const Value given = converted(c[0], Type::int64).unsqueezed(axis);
  const Value indices =
      c.node.opset < 11 ? given : chosen(given < 0, given + static_cast<double>(depth), given);
  const Value classes = reshaped(counting(depth), line_along(axis, given.rank(), depth));
  c.give(chosen(indices == classes, c[2].selected(0, 1), c[2].selected(0, 0), c.jobs));
}

/// Numbers from the session's stream. A node's own seed selects another stream, at the same
/// position.
Value drawn(const Call& c, const Shape& shape, bool normal) {
  Generator own = *c.generator;
  if (c.node.find("seed"))
    own.manual_seed(own.initial_seed() ^ std::bit_cast<std::uint64_t>(c.node.real("seed", 0)))
        .set_offset(c.generator->offset());
  const Value x =
      normal ? randn<double>(shape, {.generator = own}) : rand<double>(shape, {.generator = own});
  c.generator->set_offset(own.offset());
  return x;
}

template <bool Normal>
void run_random(Call& c) {
  const Value x = drawn(c, c.has(0) ? c[0].shape() : c.node.integers("shape"), Normal);
  const double origin = c.node.real(Normal ? "mean" : "low", 0);
  const double scale = Normal ? c.node.real("scale", 1) : c.node.real("high", 1) - origin;
  c.give(
      converted(x * scale + origin, c.node.type("dtype", c.has(0) ? c[0].type() : Type::float32)));
}

void run_bernoulli(Call& c) {
  c.give(converted(drawn(c, c[0].shape(), false) < converted(c[0], Type::float64),
                   c.node.type("dtype", c[0].type())));
}

void run_multinomial(Call& c) {
  require_rank(c[0], 2, 2);
  if (c[0].size(1) == 0) refuse("it has no class to draw");
  const Tensor totals = cumsum(softmax_of(converted(c[0], Type::float64), 1).as<double>(), 1);
  const Value draws = drawn(c, {c[0].size(0), c.node.integer("sample_size", 1)}, false);
  const Value passed =
      Value(totals).narrowed(1, {0, c[0].size(1) - 1}).unsqueezed(1) <= draws.unsqueezed(2);
  c.give(converted(reduced(Reduction::sum, converted(passed, Type::int64), 2, false),
                   c.node.type("dtype", Type::int32)));
}

void run_dropout(Call& c) {
  const double ratio = c.has(1) ? real_of(c[1]) : 0.5;
  const Type mask_type = c.node.opset < 10 ? c[0].type() : Type::boolean;
  if (c.integer(2, 0) == 0 || ratio == 0)
    return c.give(c[0]), c.give(scalar(mask_type, 1).expanded(c[0].shape()), 1);
  if (!(ratio > 0 && ratio < 1)) refuse("its ratio cannot be ", ratio);
  const Value kept = scalar(Type::float64, ratio) <= drawn(c, c[0].shape(), false);
  c.give(chosen(kept, c[0] * (1 / (1 - ratio)), scalar(c[0].type(), 0))), c.give(kept, 1);
}

}  // namespace

std::span<const Operator> creation_operators() {
  static constexpr Operator all[] = {
      {"ConstantOfShape", 9, 1, 1, run_constant_of_shape},
      {"Range", 11, 3, 3, run_range},
      {"EyeLike", 9, 1, 1, run_eye_like},
      {"OneHot", 9, 3, 3, run_one_hot},
      {"RandomNormal", 1, 0, 0, run_random<true>, 1, Operator::random},
      {"RandomNormalLike", 1, 1, 1, run_random<true>, 1, Operator::random},
      {"RandomUniform", 1, 0, 0, run_random<false>, 1, Operator::random},
      {"RandomUniformLike", 1, 1, 1, run_random<false>, 1, Operator::random},
      {"Bernoulli", 15, 1, 1, run_bernoulli, 1, Operator::random},
      {"Multinomial", 7, 1, 1, run_multinomial, 1, Operator::random},
      {"Dropout", 7, 1, 3, run_dropout, 2, Operator::random},
  };
  return all;
}

}  // namespace weft::detail::runtime
