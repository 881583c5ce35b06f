// Weft's operations on values of any type. Each is compiled once, with its family in ops/, and the
// other operators are composed of them. Those that take `jobs` leave their work to it.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "weft/kernels/convolution/shapes.hpp"
#include "weft/onnx/core/jobs.hpp"
#include "weft/onnx/core/program.hpp"
#include "weft/onnx/core/small_reals.hpp"

namespace weft::detail::runtime {

inline void require_alike(const Value& a, const Value& b) {
  if (a.type() != b.type())
    refuse("its inputs hold both ", name_of(a.type()), " and ", name_of(b.type()));
}

inline void require_shape(const char* what, const Value& x, const Shape& shape) {
  if (x.shape() != shape) refuse(what, " has shape ", x.shape(), ", where ", shape, " is needed");
}

inline void require_rank(const Value& x, Int least, Int most = max_rank) {
  if (x.rank() < least || x.rank() > most)
    refuse("shape ", x.shape(), " has too ", x.rank() < least ? "few" : "many", " dimensions");
}

// ops/conversion.cpp

/// Writes `from`, which broadcasts and has the type of `to`.
void copy(const Value& to, const Value& from, Jobs jobs = {});
/// New dense elements.
Value cloned(const Value& x, Jobs jobs = {});
/// The next three give `x` itself, or a view of it, where that will do.
Value dense(const Value& x, Jobs jobs = {});
Value reshaped(const Value& x, const Shape& shape, Jobs jobs = {});
/// An absent value stays absent.
Value converted(const Value& x, Type type, Jobs jobs = {}, const Rounding& rounding = {});
Value scalar(Type type, double number);
Value constant_of(Type type, const Shape& shape, double number, Jobs jobs = {});
/// A vector of int64.
Value vector_of(std::span<const Int> numbers);
inline Value counting(Int count) { return arange<Int>(count); }
List<Int> integers_of(const Value& x);
List<double> reals_of(const Value& x);
/// For a tensor of one element.
Int integer_of(const Value& x);
double real_of(const Value& x);

// ops/pointwise.cpp

/// The attributes of a pointwise operator.
struct Coefficients {
  double alpha = 0;
  double beta = 0;
};

/// The pointwise operator of this name. It may write into an input that is private.
Value pointwise(std::string_view name, std::initializer_list<Value> inputs, Jobs jobs = {},
                Coefficients coefficients = {});
Value chosen(const Value& mask, const Value& a, const Value& b, Jobs jobs = {});

#define WEFT_VALUE_OPERATOR(symbol, name)                 \
  inline Value operator symbol(Value a, Value b) {        \
    return pointwise(name, {std::move(a), std::move(b)}); \
  }                                                       \
  inline Value operator symbol(const Value& a, double b) { return a symbol scalar(a.type(), b); }
WEFT_VALUE_OPERATOR(+, "Add")
WEFT_VALUE_OPERATOR(-, "Sub")
WEFT_VALUE_OPERATOR(*, "Mul")
WEFT_VALUE_OPERATOR(/, "Div")
WEFT_VALUE_OPERATOR(<, "Less")
WEFT_VALUE_OPERATOR(<=, "LessOrEqual")
WEFT_VALUE_OPERATOR(==, "Equal")
#undef WEFT_VALUE_OPERATOR

/// For `x` that was converted from `type` to int64, or is about to be converted back: if that is
/// uint64, it flips the top bit, which keeps the order.
inline Value in_signed_order(const Value& x, Type type) {
  return type == Type::uint64 ? pointwise("BitwiseXor", {x, scalar(Type::int64, -0x1p63)}) : x;
}

// ops/shapes.cpp

Value joined(std::span<const Value> parts, Int axis, Jobs jobs = {});
inline Value joined(std::initializer_list<Value> parts, Int axis, Jobs jobs = {}) {
  return joined(std::span(parts), axis, jobs);
}
/// Views of these sizes.
List<Value> parts_of(const Value& x, Int axis, const List<Int>& sizes);
/// `x` with so much of `border` before and after it along one axis. Negative widths crop.
Value padded(const Value& x, Int axis, Int before, Int after, double border = 0);

// ops/indexing.cpp

/// The slices along `axis` that the `indices` name, which may count from the end.
Value taken(const Value& x, Int axis, const Value& indices);
/// The same for single elements, as `gather` takes them.
Value gathered(const Value& x, Int axis, const Value& indices);

// ops/reductions.cpp

enum class Reduction : std::uint8_t { sum, mean, greatest, least, product, log_sum_exp };
/// No `dims` means all.
Value reduced(Reduction how, const Value& x, const Dims& dims, bool keeps = true);
Value softmax_of(const Value& x, Int axis, bool logarithm = false, Jobs jobs = {});

// ops/products.cpp

/// A constant right factor.
struct PackedMatrix {
  Type type;     // of the left factor and the result
  Value panels;  // of that type's working type, of float16, or of int8
  Value scales;  // for each column, with int8
  Int k;
  Int n;
};

/// What follows a product or a convolution. Any part may be absent.
struct Following {
  Value bias = {};
  Value residual = {};
  bool rectifies = false;
};

PackedMatrix pack_matrix(const Value& b, Type type, const Value& scales = {});
/// The kernel alone, on dense rows of the working type.
void multiply_rows(const PackedMatrix& b, const void* x, Int rows, void* y, const Following& then,
                   Pace& pace);
/// `b` must outlive the jobs.
Value linear(const Value& x, const PackedMatrix& b, Following then = {}, Jobs jobs = {});
/// Adds the residual and rectifies, for a kernel that could not.
Value followed(Value y, const Following& then, Jobs jobs);
/// As NumPy's `matmul`.
Value product(const Value& a, const Value& b, Jobs jobs = {});

// ops/convolution.cpp

/// The window that a node's attributes describe, on images of these sizes.
SlidingWindow window_of(const Node& node, const Shape& kernel, const Shape& image);
ConvolutionShapes shapes_of(const Node& node, const Shape& x, const Shape& weight);
Value convolved(const Value& x, const Value& weight, const ConvolutionShapes& shapes,
                const Following& then = {}, Jobs jobs = {});

// Each of these gives what a node's operator finds as `prepared`.

std::shared_ptr<const void> pack_filters(const Node& node, const Value& weight);
std::shared_ptr<const void> pack_bytes(const Value& b, const Value& zero_point);
std::shared_ptr<const void> pack_recurrent(const Node& node, const Value& input_weights,
                                           const Value& hidden_weights);
/// For pointwise `nodes` in their order, which read the `inputs`. It is null if they need too many
/// buffers.
std::shared_ptr<const void> plan_chain(std::span<const Node> nodes, const List<Id>& inputs);
bool suits_chain(const Node& node);

}  // namespace weft::detail::runtime
