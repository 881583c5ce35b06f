// Copies, conversions, and numbers to and from tensors.
#include <array>
#include <cstring>

#include "weft/onnx/core/loops.hpp"

namespace weft::detail::runtime {
namespace {

template <class From, class To>
constexpr Loop cast_loop() {
  using Formula = std::conditional_t<std::same_as<From, To>, Input<To>,
                                     detail::Call<Cast<To>, To, Input<From>>>;
  return {pointwise_loop<Formula>, lanes_for<Formula, To>};
}

/// Each type converts directly to and from the working types, and to the others through those.
template <class... T>
constexpr auto conversion_table() {
  std::array<std::array<Loop, 17>, 17> table;
  const auto connect = [&]<class A, class B>(A /*one*/, B /*other*/) {
    constexpr auto a = static_cast<std::size_t>(type_of<A>),
                   b = static_cast<std::size_t>(type_of<B>);
    if constexpr (a != b) table[a][b] = cast_loop<A, B>(), table[b][a] = cast_loop<B, A>();
  };
  ((connect(T(), float()), connect(T(), double()), connect(T(), Int())), ...);
  connect(std::int32_t(), std::uint8_t());  // for quantizing
  return table;
}

void run_conversion(Loop loop, const Value& from, const Value& to, Jobs jobs) {
  run_loop({loop.run, nullptr, loop.lanes}, {}, {&from, 1}, to, jobs);
}

/// `f` of each element.
template <class To, class From, class F>
Value each_element(const Value& given, Type type, Jobs jobs, F f) {
  const Value x = dense(given, jobs);
  Value y(type, x.shape());
  jobs.add_blocks(x.numel(), 8, [=](Range some) {
    std::transform(x.data<From>() + some.begin, x.data<From>() + some.end,
                   y.data<To>() + some.begin, f);
  });
  return y;
}

Value decoded(const Value& x, Jobs jobs) {
  if (!is_real(x.type())) return x.as_type(stored_as(x.type()));
  std::array<float, 256> numbers;
  for (int code = 0; float& number : numbers) number = SmallReal(x.type()).decode(code++);
  return each_element<float, std::uint8_t>(x, Type::float32, jobs,
                                           [numbers](std::uint8_t code) { return numbers[code]; });
}

// NOLINTNEXTLINE(misc-no-recursion): once
Value encoded(const Value& x, Type type, Jobs jobs, const Rounding& rounding) {
  if (is_real(type)) {
    return each_element<std::uint8_t, double>(converted(x, Type::float64, jobs), type, jobs,
                                              [rounding, format = SmallReal(type)](double number) {
                                                return format.encode(number, rounding);
                                              });
  }
  const Int least = static_cast<Int>(range_of(type).first),
            all_bits = (Int{1} << info(type).bits) - 1;
  return each_element<std::uint8_t, Int>(
      converted(x, Type::int64, jobs), type, jobs, [=](Int number) {
        return static_cast<std::uint8_t>((((number & all_bits) - least) & all_bits) + least);
      });
}

Rounding rounding_of(const Node& node) {
  node.choice("round_mode", {"up", "down", "nearest"});
  return {node.flag("saturate", true), node.text("round_mode", "up")};
}

void run_cast(Call& c) {
  c.give(converted(c[0], type_numbered(c.node.integer("to")), c.jobs, rounding_of(c.node)));
}
void run_cast_like(Call& c) { c.give(converted(c[0], c[1].type(), c.jobs, rounding_of(c.node))); }

void run_bit_cast(Call& c) {
  const Type from = c[0].type(), to = type_numbered(c.node.integer("to"));
  if (info(from).bits != info(to).bits)
    refuse(name_of(from), " and ", name_of(to), " differ in size");
  // Masks and the smallest integers have one byte for each value, and no other may reach a kernel.
  const bool is_partial = to == Type::boolean || info(to).bits < 8;
  if (!is_partial) return c.give(c[0].as_type(to));
  const Type bits = is_real(to) ? Type::uint4 : to;
  c.give(converted(c[0].as_type(Type::uint8), bits, c.jobs).as_type(to));
}

void require_one_element(const Value& x) {
  if (x.numel() != 1) refuse("shape ", x.shape(), " is given where one number is needed");
}

template <class T>
List<T> list_of(const Value& x) {
  const Value numbers = dense(converted(x, type_of<T>));
  return {numbers.data<T>(), numbers.data<T>() + numbers.numel()};
}

}  // namespace

Loop conversion(Type from, Type to) {
  static constexpr auto table =
      conversion_table<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                       std::uint32_t, Int, std::uint64_t, half, bfloat16, float, double>();
  return table[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)];
}

void copy(const Value& to, const Value& from, Jobs jobs) {
  require_alike(to, from);
  if (!jobs.wait() && to.numel() <= piece_cost && to.is_dense() && from.is_dense() &&
      to.shape() == from.shape()) {
    if (to.numel() > 0)
      std::memmove(to.data(), from.data(),
                   static_cast<std::size_t>(to.numel() * size_of(to.type())));
    return;
  }
  if (!broadcasts_to(from.layout(), to.layout()) || from.rank() > to.rank())
    refuse("shape ", from.shape(), " does not broadcast to ", to.shape());
  run_conversion(dispatch_size(to.type(), []<class U>(U /*bits*/) { return cast_loop<U, U>(); }),
                 from, to, jobs);
}

Value cloned(const Value& x, Jobs jobs) {
  Value y(x.type(), x.shape());
  return copy(y, x, jobs), y;
}

Value dense(const Value& x, Jobs jobs) { return x.is_dense() ? x : cloned(x, jobs); }

Value reshaped(const Value& x, const Shape& shape, Jobs jobs) {
  if (shape == x.shape()) return x;
  const Shape sizes = resolve("reshape", x.shape(), shape);
  const std::optional<Layout> layout = try_view(x.layout(), sizes);
  return layout ? x.with(*layout) : cloned(x, jobs).with(Layout::dense("reshape", sizes));
}

// NOLINTNEXTLINE(misc-no-recursion): through at most three types
Value converted(const Value& x, Type type, Jobs jobs, const Rounding& rounding) {
  if (!x || x.type() == type) return x;
  if (is_small(x.type())) return converted(decoded(x, jobs), type, jobs, rounding);
  if (is_small(type)) return encoded(x, type, jobs, rounding);
  const Loop loop = conversion(x.type(), type);
  if (!loop)
    return converted(converted(x, is_real(x.type()) ? Type::float32 : widest_type(type), jobs),
                     type, jobs);
  Value y = allocate_like(x, type, x.shape());
  return run_conversion(loop, x, y, jobs), y;
}

Value scalar(Type type, double number) {
  const Value x(type == Type::float32 ? type : Type::float64, Shape());
  if (type == Type::float32) *x.data<float>() = static_cast<float>(number);
  if (type != Type::float32) *x.data<double>() = number;
  return converted(x, type);
}

Value constant_of(Type type, const Shape& shape, double number, Jobs jobs) {
  return cloned(scalar(type, number).expanded(Layout::dense("fill", shape).shape()), jobs);
}

Value vector_of(std::span<const Int> numbers) {
  Value x(Type::int64, std::ssize(numbers));
  std::copy(numbers.begin(), numbers.end(), x.data<Int>());
  return x;
}

List<Int> integers_of(const Value& x) { return list_of<Int>(x); }
List<double> reals_of(const Value& x) { return list_of<double>(x); }
Int integer_of(const Value& x) {
  return require_one_element(x), *converted(x, Type::int64).data<Int>();
}

double real_of(const Value& x) {
  require_one_element(x);
  return x.type() == Type::float32 ? *x.data<float>() : *converted(x, Type::float64).data<double>();
}

std::span<const Operator> conversion_operators() {
  static constexpr Operator all[] = {
      {"Cast", 6, 1, 1, run_cast},
      {"CastLike", 15, 2, 2, run_cast_like},
      {"BitCast", 26, 1, 1, run_bit_cast},
  };
  return all;
}

}  // namespace weft::detail::runtime
