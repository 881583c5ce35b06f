// The pointwise operators. Each is a lambda in Weft's own functions.
#include "weft/onnx/core/loops.hpp"

namespace weft::detail::runtime {
namespace {

/// The types that an operator has loops for.
enum Types : std::uint8_t {
  reals = 1,
  integers = 2,
  naturals = 4,
  masks = 8,
  numbers = 3,
  ordered = 7
};

template <class T, std::size_t>
using Each = T;

enum class Gives : std::uint8_t { same, mask, quotient };

template <std::size_t Arity, int Taken, Gives Result, class F>
constexpr Pointwise loops_for(Setting alpha, Setting beta) {
  const auto loop = []<class T, std::size_t... I>(T /*type*/, std::index_sequence<I...>) {
    return loop_of<F, std::conditional_t<Result == Gives::mask, bool, T>, Each<T, I>...>();
  };
  constexpr std::make_index_sequence<Arity> each;
  Pointwise all{Arity, Result == Gives::mask, Result == Gives::quotient};
  if constexpr ((Taken & reals) != 0)
    all.floats = loop(float(), each), all.doubles = loop(double(), each);
  if constexpr ((Taken & integers) != 0) all.integers = loop(Int(), each);
  if constexpr ((Taken & naturals) != 0) all.naturals = loop(std::uint64_t(), each);
  if constexpr ((Taken & masks) != 0) all.masks = loop(bool(), each);
  all.alpha = alpha, all.beta = beta;
  return all;
}

/// The loop for inputs of this type, and the type that it works in.
std::pair<Loop, Type> loop_for(const Pointwise& op, Type type) {
  if (type == Type::boolean && op.masks) return {op.masks, type};
  if (type == Type::uint64 && op.naturals) return {op.naturals, type};
  if (!is_real(type) && op.integers) return {op.integers, Type::int64};
  if (!op.floats) refuse("it does not take ", name_of(type));
  return real_working_type(type) == Type::float32 ? std::pair(op.floats, Type::float32)
                                                  : std::pair(op.doubles, Type::float64);
}

Value evaluate(const Pointwise& op, std::span<const Value> inputs, Coefficients coefficients,
               Jobs jobs) {
  const Type type = inputs[0].type();
  for (const Value& x : inputs) require_alike(inputs[0], x);
  const auto [loop, working] = loop_for(op, type);
  if (op.divides && !is_real(type) && integers_of(inputs[1]).contains(0))
    refuse("it divides an integer by zero");
  Value widened[3];
  for (std::size_t i = 0; working != type && i < inputs.size(); ++i)
    widened[i] = converted(inputs[i], working, jobs);
  if (working != type) inputs = {widened, inputs.size()};
  const Value y = result_for(op.gives_mask ? Type::boolean : working, inputs);
  run_loop({loop.run, nullptr, loop.lanes}, coefficients, inputs, y, jobs);
  return op.gives_mask ? y : converted(y, type, jobs);
}

void run_pointwise(Call& c) {
  const Pointwise& op = *c.node.op->pointwise;
  Value inputs[3];
  for (Int i = 0; i < op.arity; ++i) inputs[i] = c.take_tensor(i);
  c.give(evaluate(op, {inputs, static_cast<std::size_t>(op.arity)}, op.coefficients_of(c.node),
                  c.jobs));
}

/// The runtime's own operators have no opset.
constexpr Int internal = 0;

/// An operator together with the loops that it points to.
struct Entry {
  template <std::size_t Arity, int Taken, Gives Result = Gives::same, class F>
  static constexpr Entry of(std::string_view name, Int since, F /*lambda*/, Setting alpha = {},
                            Setting beta = {}) {
    return {{name, since, Arity, Arity, run_pointwise},
            loops_for<Arity, Taken, Result, F>(alpha, beta)};
  }

  constexpr Entry run_by(void (*run)(Call&), Int least, Int most) const {
    return {{op.name, op.since, least, most, run}, loops};
  }

  constexpr Entry unless(std::string_view (*variant)(const Node&)) const {
    Entry changed = *this;
    return changed.op.variant = variant, changed;
  }

  Operator op;
  Pointwise loops;
};

/// `Max`, `Min` and `Sum` of any number of inputs.
void run_variadic(Call& c) {
  Value total = c.take_tensor(0);
  for (Int i = 1; i < c.count(); ++i) {
    const Value pair[] = {std::move(total), c.take_tensor(i)};
    total = evaluate(*c.node.op->pointwise, pair, {}, c.jobs);
  }
  c.give(total);
}

void run_mean(Call& c) {
  const Type working = working_type(c[0].type());
  Value total = converted(c[0], working, c.jobs);
  for (Int i = 1; i < c.count(); ++i)
    total = pointwise("Add", {total, converted(c.alike(i), working, c.jobs)}, c.jobs);
  c.give(
      converted(pointwise("Div", {total, scalar(working, static_cast<double>(c.count()))}, c.jobs),
                c[0].type(), c.jobs));
}

void run_clip(Call& c) {
  if (c.has(1) && c.has(2)) return run_pointwise(c);
  c.give(c.has(1)   ? pointwise("Max", {c[0], c[1]}, c.jobs)
         : c.has(2) ? pointwise("Min", {c[0], c[2]}, c.jobs)
                    : c[0]);
}

/// The exponent may have another type. The result has that of the base.
void run_pow(Call& c) {
  const Type base = c[0].type(), exponent = c[1].type();
  const Type common = base == exponent || (is_real(base) && working_type(exponent) == Type::float32)
                          ? working_type(base)
                      : is_real(base) || is_real(exponent) ? Type::float64
                                                           : Type::int64;
  const Value pair[] = {converted(c[0], common, c.jobs), converted(c[1], common, c.jobs)};
  c.give(converted(evaluate(*c.node.op->pointwise, pair, {}, c.jobs), base, c.jobs));
}

void run_where(Call& c) { c.give(chosen(c[0], c[1], c[2], c.jobs)); }

template <class X>
inline constexpr bool is_whole = std::integral<ElementOf<X>>;

#define WEFT_OF_X(...) [](auto x) WEFT_LAMBDA { return __VA_ARGS__; }
#define WEFT_OF_A_B(...) [](auto a, auto b) WEFT_LAMBDA { return __VA_ARGS__; }
#define WEFT_OF_K_X(...) [](Coefficients k, auto x) WEFT_LAMBDA { return __VA_ARGS__; }

constexpr auto quotient = [](auto a, auto b) WEFT_LAMBDA {
  if constexpr (is_whole<decltype(a)>) {
    return apply_rule("Div", IntegerQuotient{}, a, b);
  } else {
    return a / b;
  }
};

/// The result has the sign of the divisor, even where it is 0.
constexpr auto floored_remainder = [](auto a, auto b) WEFT_LAMBDA {
  if constexpr (is_whole<decltype(a)>) {
    return remainder(a, b);
  } else {
    return copysign(remainder(a, b), b);
  }
};

constexpr auto leaky = [](auto x, auto slope) WEFT_LAMBDA { return where(x < 0, x * slope, x); };

std::string_view gelu_variant(const Node& node) {
  return node.choice("approximate", {"none", "tanh"}) == 1 ? "gelu_tanh" : "Gelu";
}

constexpr Entry entries[] = {
    Entry::of<2, numbers>("Add", 7, WEFT_OF_A_B(a + b)),
    Entry::of<2, numbers>("Sub", 7, WEFT_OF_A_B(a - b)),
    Entry::of<2, numbers>("Mul", 7, WEFT_OF_A_B(a* b)),
    Entry::of<2, ordered, Gives::quotient>("Div", 7, quotient),
    Entry::of<2, ordered, Gives::quotient>("Mod", 10, floored_remainder)
        .unless(
            [](const Node& node) -> std::string_view { return node.flag("fmod") ? "fmod" : ""; }),
    Entry::of<2, ordered, Gives::quotient>("fmod", internal, WEFT_OF_A_B(fmod(a, b))),
    Entry::of<2, numbers>("Pow", 7, WEFT_OF_A_B(pow(a, b))).run_by(run_pow, 2, 2),
    Entry::of<2, ordered>("Max", 1, WEFT_OF_A_B(maximum(a, b)))
        .run_by(run_variadic, 1, Operator::many),
    Entry::of<2, ordered>("Min", 1, WEFT_OF_A_B(minimum(a, b)))
        .run_by(run_variadic, 1, Operator::many),
    Entry::of<2, numbers>("Sum", 1, WEFT_OF_A_B(a + b))
        .run_by(run_variadic, 1, Operator::many)
        .unless([](const Node& node) -> std::string_view {
          return node.inputs.count() == 2 ? "Add" : "";
        }),
    Entry::of<1, reals>("Clip", 1, WEFT_OF_K_X(clamp(x, k.alpha, k.beta)),
                        {"min", std::numeric_limits<float>::lowest()},
                        {"max", std::numeric_limits<float>::max()}),
    Entry::of<3, ordered>("Clip", 11,
                          [](auto x, auto low, auto high)
                              WEFT_LAMBDA { return minimum(maximum(x, low), high); })
        .run_by(run_clip, 1, 3),
    Entry::of<3, reals>("multiply_add", internal,
                        [](auto x, auto scale, auto shift)
                            WEFT_LAMBDA { return x * scale + shift; }),
    Entry::of<3, reals>("quantize", internal,
                        [](Coefficients k, auto x, auto scale, auto zero) WEFT_LAMBDA {
                          return clamp(round(x / scale) + zero, k.alpha, k.beta);
                        }),
    Entry::of<3, reals>("dequantize", internal,
                        [](auto x, auto scale, auto zero)
                            WEFT_LAMBDA { return (x - zero) * scale; }),

    Entry::of<1, numbers>("Neg", 1, WEFT_OF_X(-x)),
    Entry::of<1, ordered>("Abs", 1, WEFT_OF_X(abs(x))),
    Entry::of<1, ordered>("Sign", 9, WEFT_OF_X(where(x != x, x, sign(x)))),
    Entry::of<1, reals>("Floor", 1, WEFT_OF_X(floor(x))),
    Entry::of<1, reals>("Ceil", 1, WEFT_OF_X(ceil(x))),
    Entry::of<1, reals>("Round", 11, WEFT_OF_X(round(x))),
    Entry::of<1, reals>("Reciprocal", 1, WEFT_OF_X(reciprocal(x))),
    Entry::of<1, reals>("Sqrt", 1, WEFT_OF_X(sqrt(x))),
    Entry::of<1, numbers>("square", internal, WEFT_OF_X(x* x)),
    Entry::of<1, numbers>("cube", internal, WEFT_OF_X(x* x* x)),
    Entry::of<1, reals>("Exp", 1, WEFT_OF_X(exp(x))),
    Entry::of<1, reals>("Expm1", 29, WEFT_OF_X(expm1(x))),
    Entry::of<1, reals>("Log", 1, WEFT_OF_X(log(x))),
    Entry::of<1, reals>("Log1p", 29, WEFT_OF_X(log1p(x))),
    Entry::of<1, reals>("Erf", 9, WEFT_OF_X(erf(x))),
    Entry::of<1, reals>("Sin", 7, WEFT_OF_X(sin(x))),
    Entry::of<1, reals>("Cos", 7, WEFT_OF_X(cos(x))),
    Entry::of<1, reals>("Tan", 7, WEFT_OF_X(tan(x))),
    Entry::of<1, reals>("Asin", 7, WEFT_OF_X(asin(x))),
    Entry::of<1, reals>("Acos", 7, WEFT_OF_X(acos(x))),
    Entry::of<1, reals>("Atan", 7, WEFT_OF_X(atan(x))),
    Entry::of<1, reals>("Sinh", 9, WEFT_OF_X(sinh(x))),
    Entry::of<1, reals>("Cosh", 9, WEFT_OF_X(cosh(x))),
    Entry::of<1, reals>("Tanh", 1, WEFT_OF_X(tanh(x))),
    Entry::of<1, reals>("Asinh", 9, WEFT_OF_X(asinh(x))),
    Entry::of<1, reals>("Acosh", 9, WEFT_OF_X(acosh(x))),
    Entry::of<1, reals>("Atanh", 9, WEFT_OF_X(atanh(x))),

    Entry::of<1, numbers>("Relu", 1, WEFT_OF_X(relu(x))),
    Entry::of<1, reals>("LeakyRelu", 1, WEFT_OF_K_X(leaky(x, k.alpha)), {"alpha", 0.01F}),
    Entry::of<2, ordered>("PRelu", 7, leaky),
    Entry::of<1, reals>("ThresholdedRelu", 10, WEFT_OF_K_X(where(x > k.alpha, x, 0)), {"alpha", 1}),
    Entry::of<1, reals>(
        "Shrink", 9,
        WEFT_OF_K_X(where(x < -k.beta, x + k.alpha, where(x > k.beta, x - k.alpha, 0))),
        {"bias", 0}, {"lambd", 0.5}),
    Entry::of<1, reals>("Elu", 1, WEFT_OF_K_X(Elu{{}, 1, k.alpha, 1}.on_numbers(x)), {"alpha", 1}),
    Entry::of<1, reals>("Celu", 12, WEFT_OF_K_X(Elu{{}, 1, k.alpha, 1 / k.alpha}.on_numbers(x)),
                        {"alpha", 1}),
    Entry::of<1, reals>("Selu", 6, WEFT_OF_K_X(Elu{{}, k.beta, k.alpha* k.beta, 1}.on_numbers(x)),
                        {"alpha", 1.67326319217681884765625}, {"gamma", 1.05070102214813232421875}),
    Entry::of<1, reals>("Sigmoid", 1, WEFT_OF_X(sigmoid(x))),
    Entry::of<1, reals>("HardSigmoid", 1,
                        WEFT_OF_K_X(hardsigmoid(x, {.alpha = k.alpha, .beta = k.beta})),
                        {"alpha", 0.2F}, {"beta", 0.5}),
    Entry::of<1, reals>("HardSwish", 14, WEFT_OF_X(hardswish(x))),
    Entry::of<1, reals>("Swish", 24, WEFT_OF_K_X(x* sigmoid(k.alpha* x)), {"alpha", 1}),
    Entry::of<2, reals>("SwiGLU", 28,
                        [](Coefficients k, auto x, auto b)
                            WEFT_LAMBDA { return x * sigmoid(k.alpha * x) * b; },
                        {"alpha", 1}),
    Entry::of<1, reals>("Softplus", 1, WEFT_OF_X(-log_sigmoid(-x))),
    Entry::of<1, reals>("Softsign", 1, WEFT_OF_X(softsign(x))),
    Entry::of<1, reals>("Mish", 18, WEFT_OF_X(mish(x))),
    Entry::of<1, reals>("Gelu", 20, WEFT_OF_X(Gelu{{}, false}.on_numbers(x))).unless(gelu_variant),
    Entry::of<1, reals>("gelu_tanh", internal, WEFT_OF_X(Gelu{{}, true}.on_numbers(x))),
    Entry::of<1, reals>("Affine", internal, WEFT_OF_K_X(k.alpha* x + k.beta), {"alpha", 1},
                        {"beta", 0}),
    Entry::of<1, reals>("ScaledTanh", internal, WEFT_OF_K_X(k.alpha* tanh(k.beta* x)), {"alpha", 1},
                        {"beta", 1}),

    Entry::of<2, numbers | masks, Gives::mask>("Equal", 7, WEFT_OF_A_B(a == b)),
    Entry::of<2, ordered, Gives::mask>("Less", 7, WEFT_OF_A_B(a < b)),
    Entry::of<2, ordered, Gives::mask>("LessOrEqual", 12, WEFT_OF_A_B(a <= b)),
    Entry::of<2, ordered, Gives::mask>("Greater", 7, WEFT_OF_A_B(a > b)),
    Entry::of<2, ordered, Gives::mask>("GreaterOrEqual", 12, WEFT_OF_A_B(a >= b)),
    Entry::of<1, reals, Gives::mask>("IsNaN", 9, WEFT_OF_X(isnan(x))),
    Entry::of<1, reals, Gives::mask>(
        "IsInf", 10, WEFT_OF_K_X(isinf(x) && ((x < 0 && k.alpha != 0) || (x > 0 && k.beta != 0))),
        {"detect_negative", 1}, {"detect_positive", 1}),
    Entry::of<1, masks>("Not", 1, WEFT_OF_X(!x)),
    Entry::of<2, masks>("And", 7, WEFT_OF_A_B(a&& b)),
    Entry::of<2, masks>("Or", 7, WEFT_OF_A_B(a || b)),
    Entry::of<2, masks>("Xor", 7, WEFT_OF_A_B(logical_xor(a, b))),
    Entry::of<1, integers>("BitwiseNot", 18, WEFT_OF_X(~x)),
    Entry::of<2, integers>("BitwiseAnd", 18, WEFT_OF_A_B(a& b)),
    Entry::of<2, integers>("BitwiseOr", 18, WEFT_OF_A_B(a | b)),
    Entry::of<2, integers>("BitwiseXor", 18, WEFT_OF_A_B(a ^ b)),
    Entry::of<2, integers>("BitShift", 11, WEFT_OF_A_B(a << b))
        .unless([](const Node& node) -> std::string_view {
          return node.choice("direction", {"LEFT", "RIGHT"}) == 1 ? "shift_right" : "";
        }),
    Entry::of<2, integers | naturals>("shift_right", internal, WEFT_OF_A_B(a >> b)),
};

#undef WEFT_OF_X
#undef WEFT_OF_A_B
#undef WEFT_OF_K_X

void run_gated_gelu(Call& c) {
  const Type working = working_type(c[0].type());
  require_shape("its second input", c.alike(1), c[0].shape());
  const Value gate = pointwise(gelu_variant(c.node), {converted(c[0], working, c.jobs)}, c.jobs);
  c.give(converted(pointwise("Mul", {gate, converted(c[1], working, c.jobs)}, c.jobs), c[0].type(),
                   c.jobs));
}

constexpr auto pointwise_table = [] {
  std::array<Operator, std::size(entries) + 3> all{{{"Where", 9, 3, 3, run_where},
                                                    {"Mean", 1, 1, Operator::many, run_mean},
                                                    {"GeGLU", 29, 2, 2, run_gated_gelu}}};
  for (std::size_t i = 3; const Entry& entry : entries)
    (all[i++] = entry.op).pointwise = &entry.loops;
  return all;
}();

}  // namespace

Value pointwise(std::string_view name, std::initializer_list<Value> inputs, Jobs jobs,
                Coefficients coefficients) {
  const auto* op =
      std::find_if(pointwise_table.begin(), pointwise_table.end(), [&](const Operator& each) {
        return each.name == name && each.pointwise->arity == std::ssize(inputs);
      });
  return evaluate(*op->pointwise, inputs, coefficients, jobs);
}

Value chosen(const Value& mask, const Value& a, const Value& b, Jobs jobs) {
  if (mask.type() != Type::boolean)
    refuse("its condition holds ", name_of(mask.type()), ", not bool");
  require_alike(a, b);
  const auto select = [](auto where_first, auto first, auto second)
                          WEFT_LAMBDA { return where(where_first, first, second); };
  const Loop loop = dispatch_size(
      a.type(), []<class U>(U /*bits*/) { return loop_of<decltype(select), U, bool, U, U>(); });
  const Value inputs[] = {mask, a, b};
  Value y = result_for(a.type(), inputs);
  return run_loop({loop.run, nullptr, loop.lanes}, {}, inputs, y, jobs), y;
}

std::span<const Operator> pointwise_operators() { return pointwise_table; }

}  // namespace weft::detail::runtime
