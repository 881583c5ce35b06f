// Quantization, and the products and convolutions of quantized tensors.
#include "weft/kernels/product/bytes.hpp"
#include "weft/kernels/product/panels.hpp"
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// A scale or a zero point, as this `type` and arranged to broadcast to `x`. An absent one is 0.
Value spread_over(const Value& x, const Value& given, Type type, Int axis, Int block = 0) {
  if (!given) return scalar(type, 0);
  const Value numbers = converted(given, type);
  if (numbers.numel() == 1 && block == 0) return reshaped(numbers, {});
  const Int d = x.axis(axis);
  if (block <= 0) {
    require_shape("its scale or zero point", numbers, x.size(d));
    return reshaped(numbers, line_along(d, x.rank(), x.size(d)));
  }
  require_shape("its scale or zero point", numbers,
                with_size(x.shape(), d, x.size(d) == 0 ? 0 : (x.size(d) - 1) / block + 1));
  return taken(numbers, d,
               counting(x.size(d)) / static_cast<double>(std::min(block, max_elements)));
}

/// The arguments have one real type.
Value quantized_to(Type type, const Value& x, const Value& scale, const Value& zero, Jobs jobs,
                   const Rounding& rounding = {}) {
  if (is_real(type))
    return converted(pointwise("Add", {pointwise("Div", {x, scale}, jobs), zero}, jobs), type, jobs,
                     rounding);
  const auto [low, high] = range_of(type);
  if (info(type).bits != 8 || x.type() != Type::float32)
    return converted(pointwise("quantize", {x, scale, zero}, jobs, {low, high}), type, jobs);
  // After adding this, the lowest byte of a `float` is the level itself, which saves a conversion.
  constexpr double shift = 0x1.8p23;
  const Value levels =
      pointwise("quantize", {x, scale, zero + shift}, jobs, {low + shift, high + shift});
  return converted(levels.as_type(Type::int32), Type::uint8, jobs).as_type(type);
}

void run_quantize(Call& c) {
  const Type type = c.has(2) ? c[2].type() : c.node.type("output_dtype", Type::uint8);
  const Type precision = c.node.type(
      "precision", is_real(c[1].type()) && !is_small(c[1].type()) ? c[1].type() : Type::float32);
  const Type working =
      info(type).bits > 16 && !is_real(type) ? Type::float64 : real_working_type(precision);
  const auto spread = [&](Int i) {
    return spread_over(c[0], c.optional(i), working, c.node.integer("axis", 1),
                       c.node.integer("block_size", 0));
  };
  Value x = converted(c[0], working, c.jobs), scale = spread(1);
  if (size_of(precision) < 4) {
    x = converted(converted(pointwise("Div", {x, scale}, c.jobs), precision, c.jobs), working,
                  c.jobs);
    scale = scalar(working, 1);
  }
  c.give(quantized_to(type, x, scale,
                      c.has(2) || !is_real(type) ? spread(2) : scalar(working, -0.0), c.jobs,
                      {c.node.flag("saturate", true)}));
}

void run_dequantize(Call& c) {
  const Type type =
                 c.node.type("output_dtype", is_small(c[1].type()) ? Type::float32 : c[1].type()),
             working = real_working_type(type);
  const auto spread = [&](Int i) {
    return spread_over(c[0], c.optional(i), working, c.node.integer("axis", 1),
                       c.node.integer("block_size", 0));
  };
  c.give(converted(
      pointwise("dequantize", {converted(c[0], working, c.jobs), spread(1), spread(2)}, c.jobs),
      type, c.jobs));
}

void run_dynamic_quantize(Call& c) {
  if (c[0].type() != Type::float32) refuse("it does not take ", name_of(c[0].type()));
  const auto extreme = [&](Reduction how) {
    return static_cast<float>(real_of(reduced(how, c[0], {})));
  };
  const float low = std::min(extreme(Reduction::least), 0.F),
              high = std::max(extreme(Reduction::greatest), 0.F);
  const float step = high == low ? 1 : (high - low) / 255;
  const Value scale = scalar(Type::float32, step),
              zero = scalar(Type::float32, std::nearbyint(std::clamp(-low / step, 0.F, 255.F)));
  c.give(quantized_to(Type::uint8, c[0], scale, zero, c.jobs));
  c.give(scale, 1), c.give(converted(zero, Type::uint8), 2);
}

void require_bytes(const Value& x) {
  if (x.type() != Type::uint8 && x.type() != Type::int8)
    refuse("it takes bytes, not ", name_of(x.type()));
}

/// What a byte of this type gains when it becomes a `Part` of a word.
template <class Part>
int shift_to(Type type) {
  return sizeof(Part) > 1 ? 0 : 128 * (int{type == Type::int8} - int{std::is_signed_v<Part>});
}

template <class Part>
void pack_as_words(const Value& rows, Range some, Matrix<std::int32_t> words) {
  dispatch<std::uint8_t, std::int8_t>(rows.type(), [&]<class X>(X /*byte*/) {
    const Int pitch = rows.layout().stride(0);
    pack_words<Part, X>({rows.data<X>() + some.begin * pitch, pitch, rows.layout().stride(1)},
                        some.size(), rows.size(1), shift_to<Part>(rows.type()), words);
  });
}

/// A right factor of bytes. With the zero points a and b,
///
///     (A - a)(B - b) = AB - b sum(A) - a sum(B - b).
struct PackedBytes {
  Panels<std::int32_t, std::int32_t> panels() const {
    return {words.data<std::int32_t>(), (k - 1) / WordTerms::in_word + 1, n};
  }

  Int k;
  Int n;
  Value words;
  Value zero_points;  // for each column, as packed, or nothing if all are 0
  Value totals;       // sum(B - b)
};

constexpr Int each_row = -2, each_column = -1;

/// `spread_over` for a factor of a product, whose scale or zero point may also be a batch of rows
/// or columns.
Value over_factor(const Value& x, const Value& given, Type type, Int axis) {
  return given && given.rank() > 1 ? converted(given, type) : spread_over(x, given, type, axis);
}

/// The sum of all the numbers in so many words of the left factor.
std::uint32_t total_of_parts(const std::int32_t* words, Int count) {
  using R = WordTerms::R;
  constexpr Int lanes = R::size;
  const R ones(WordTerms::in_word == 4 ? 0x01010101 : WordTerms::in_word == 2 ? 0x00010001 : 1);
  R totals(0);
  for (Int i = 0; i < count; i += lanes)
    totals =
        WordTerms::dot(simd::load_first(words + i, std::min(lanes, count - i), R(0)), ones, totals);
  return xsimd::reduce_add(xsimd::bitwise_cast<std::uint32_t>(totals));
}

Value multiply_packed(const Value& given, const Value& zero_point, const PackedBytes& b,
                      Jobs jobs) {
  if (given.rank() == 0 || given.size(-1) != b.k)
    refuse("shape ", given.shape(), " cannot be multiplied by shape ", Shape{b.k, b.n});
  const Int m = given.numel() / b.k, depth = b.panels().k;
  const Shape column = with_size(given.shape(), -1, 1);
  const Value zeros = dense(over_factor(given, zero_point, Type::int32, each_row).expanded(column)),
              a = reshaped(given, {m, b.k}, jobs);
  const Value y(Type::int32, with_size(given.shape(), -1, b.n));
  if (m == 0) return y;
  const bool are_words = a.type() == type_of<WordTerms::Left> && b.k % 4 == 0 && a.is_dense() &&
                         a.layout().offset() == 0 && !a.storage().foreign;
  const Value words = are_words ? a : Value(Type::int32, {m, depth});
  jobs.add_blocks(are_words ? 0 : m, b.k / 4, [=](Range rows) {
    pack_as_words<WordTerms::Left>(a, rows,
                                   {words.data<std::int32_t>() + rows.begin * depth, depth});
  });
  jobs.add([=, &b](Pace& pace) {
    multiply_panels<WordTerms, std::int32_t, std::int32_t>(
        {{words.data<std::int32_t>(), depth}, m, depth}, b.panels(), {y.data<std::int32_t>(), b.n},
        {}, pace);
  });
  // Unsigned arithmetic wraps, as the sums do.
  jobs.add_blocks(
      m, b.n / 2 + b.k, [=, &b, shift = shift_to<WordTerms::Left>(a.type())](Range rows) {
        using Word = std::uint32_t;
        for (Int i = rows.begin, n = b.n; i < rows.end; ++i) {
          Word* const sums = y.data<Word>() + i * n;
          const auto subtract = [&](const Word* each, Word factor) {
            for (Int j = 0; j < n; ++j) sums[j] -= factor * each[j];
          };
          subtract(b.totals.data<Word>(), zeros.data<Word>()[i] + static_cast<Word>(shift));
          if (!b.zero_points) continue;
          subtract(b.zero_points.data<Word>(),
                   total_of_parts(words.data<std::int32_t>() + i * depth, depth));
        }
      });
  return y;
}

/// The sums of (a - its zero point) times (b - its zero point), as int32.
Value integer_product(const Call& c, Int a, Int a_zero, Int b, Int b_zero, Jobs jobs) {
  require_bytes(c[a]);
  if (c.node.prepared)
    return multiply_packed(c[a], c.optional(a_zero), *c.node.prepared_as<PackedBytes>(), jobs);
  require_bytes(c[b]);
  constexpr Type exact = Type::float64;
  const Value left =
      converted(c[a], exact) - over_factor(c[a], c.optional(a_zero), exact, each_row);
  const Value right =
      converted(c[b], exact) - over_factor(c[b], c.optional(b_zero), exact, each_column);
  return converted(product(left, right, jobs), Type::int32, jobs);
}

void run_mat_mul_integer(Call& c) { c.give(integer_product(c, 0, 2, 1, 3, c.jobs)); }

/// The `sums` times the `scale`, quantized by the last two of a node's first 8 inputs.
Value requantized(const Call& c, const Value& sums, const Value& scale) {
  constexpr Type real = Type::float32;
  const Value levels = pointwise(
      "Mul", {converted(sums, real, c.jobs), scale / spread_over(sums, c[6], real, 1)}, c.jobs);
  return quantized_to(c[7].type(), levels, scalar(real, 1), spread_over(sums, c[7], real, 1),
                      c.jobs);
}

void run_linear_mat_mul(Call& c) {
  constexpr Type real = Type::float32;
  const bool has_reals = is_real(c[0].type()) || (c.has(3) && is_real(c[3].type()));
  const Value sums =
      has_reals ? product(converted(c[0], real) - over_factor(c[0], c[2], real, each_row),
                          converted(c[3], real) - over_factor(c[3], c[5], real, each_column))
                : integer_product(c, 0, 2, 3, 5, c.jobs);
  c.give(requantized(
      c, sums,
      over_factor(c[0], c[1], real, each_row) * over_factor(sums, c[4], real, each_column)));
}

/// `float` is exact while no sum can pass 2^24, and `double` beyond that.
Value integer_convolution(const Call& c, Int x, Int x_zero, Int w, Int w_zero) {
  require_bytes(c[x]), require_bytes(c[w]);
  const ConvolutionShapes shapes = shapes_of(c.node, c[x].shape(), c[w].shape());
  const Value weights =
      converted(c[w], Type::float32) - spread_over(c[w], c.optional(w_zero), Type::float32, 0);
  const Value sizes =
      reduced(Reduction::sum, pointwise("Abs", {weights}), dims_between(1, weights.rank()));
  const Type exact = 255 * real_of(reduced(Reduction::greatest, sizes, {})) < 0x1p24
                         ? Type::float32
                         : Type::float64;
  const Value centred = pointwise(
      "Sub", {converted(c[x], exact, c.jobs), spread_over(c[x], c.optional(x_zero), exact, 1)},
      c.jobs);
  return converted(convolved(centred, converted(weights, exact), shapes, {}, c.jobs), Type::int32,
                   c.jobs);
}

void run_conv_integer(Call& c) { c.give(integer_convolution(c, 0, 2, 1, 3)); }

void run_linear_conv(Call& c) {
  Value sums = integer_convolution(c, 0, 2, 3, 5);
  if (c.has(8)) sums = pointwise("Add", {sums, spread_over(sums, c[8], Type::int32, 1)}, c.jobs);
  c.give(requantized(
      c, sums,
      spread_over(sums, c[1], Type::float32, 1) * spread_over(sums, c[4], Type::float32, 1)));
}

}  // namespace

std::shared_ptr<const void> pack_bytes(const Value& b, const Value& zero_point) {
  require_bytes(b);
  const Int k = b.size(0), n = b.size(1);
  const auto packed = make<PackedBytes>(PackedBytes{k, n, Value(Type::int32, 0), {}, {}});
  const auto layout = packed->panels();
  const Value plain(Type::int32, {layout.k, n});
  pack_as_words<WordTerms::Right>(dense(b).transposed(0, 1), {0, n},
                                  {plain.data<std::int32_t>(), 1, n});
  packed->words = Value(Type::int32, layout.size() + layout.lanes);
  pack_panels<std::int32_t>({plain.data<std::int32_t>(), n}, 0, layout.k, {0, n}, layout.width,
                            layout.lanes, packed->words.data<std::int32_t>());

  const Value zeros =
      reshaped(over_factor(b, zero_point, Type::int64, each_column).expanded({1, n}), n);
  packed->totals = converted(
      reduced(Reduction::sum, converted(b, Type::int64), 0, false) - zeros * static_cast<double>(k),
      Type::int32);
  const Value shifted = dense(converted(zeros + shift_to<WordTerms::Right>(b.type()), Type::int32));
  if (integers_of(shifted) != List<Int>::of(n)) packed->zero_points = shifted;
  return packed;
}

std::span<const Operator> quantized_operators() {
  static constexpr Operator all[] = {
      {"QuantizeLinear", 10, 2, 3, run_quantize},
      {"DequantizeLinear", 10, 2, 3, run_dequantize},
      {"DynamicQuantizeLinear", 11, 1, 1, run_dynamic_quantize, 3},
      {"MatMulInteger", 10, 2, 4, run_mat_mul_integer},
      {"QLinearMatMul", 10, 8, 8, run_linear_mat_mul},
      {"ConvInteger", 10, 2, 4, run_conv_integer},
      {"QLinearConv", 10, 8, 9, run_linear_conv},
  };
  return all;
}

}  // namespace weft::detail::runtime
