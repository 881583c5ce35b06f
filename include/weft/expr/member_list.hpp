// The functions that are also members: `x.f(args)` is `f(x, args)`. C++20 cannot say that once for
// all names, so here is the list.
#pragma once

// clang-format off

/// Each of these also has `x.f_(args)`, which writes the result into `x`.
#define WEFT_POINTWISE_MEMBERS(MEMBER) \
  MEMBER(add) MEMBER(sub) MEMBER(mul) MEMBER(div) MEMBER(neg) MEMBER(abs) MEMBER(sign)             \
  MEMBER(square) MEMBER(reciprocal) MEMBER(sqrt) MEMBER(rsqrt) MEMBER(pow)                         \
  MEMBER(exp) MEMBER(log) MEMBER(sin) MEMBER(cos) MEMBER(tanh) MEMBER(sigmoid) MEMBER(relu)        \
  MEMBER(tan) MEMBER(asin) MEMBER(acos) MEMBER(atan) MEMBER(atan2) MEMBER(hypot) MEMBER(sinh)      \
  MEMBER(cosh) MEMBER(asinh) MEMBER(acosh) MEMBER(atanh) MEMBER(exp2) MEMBER(expm1) MEMBER(log1p)  \
  MEMBER(log2) MEMBER(log10) MEMBER(erf) MEMBER(erfc) MEMBER(floor) MEMBER(ceil) MEMBER(trunc)     \
  MEMBER(maximum) MEMBER(minimum) MEMBER(clamp) MEMBER(clamp_min) MEMBER(clamp_max)                \
  MEMBER(eq) MEMBER(ne) MEMBER(lt) MEMBER(le) MEMBER(gt) MEMBER(ge)                                \
  MEMBER(logical_and) MEMBER(logical_or) MEMBER(logical_xor) MEMBER(logical_not)                   \
  MEMBER(bitwise_and) MEMBER(bitwise_or) MEMBER(bitwise_xor) MEMBER(bitwise_not)

/// Those of the above whose options may be given in braces.
#define WEFT_POINTWISE_OPTIONS(MEMBER) \
  MEMBER(clamp, ClampOptions)

/// Each of these also has `x.f_(args)`, which makes `x` that view of its elements.
#define WEFT_VIEW_MEMBERS(MEMBER) \
  MEMBER(transpose) MEMBER(swapaxes) MEMBER(swapdims) MEMBER(t) MEMBER(permute) MEMBER(movedim)    \
  MEMBER(squeeze) MEMBER(unsqueeze) MEMBER(select) MEMBER(narrow) MEMBER(slice) MEMBER(diagonal)   \
  MEMBER(unfold) MEMBER(expand) MEMBER(expand_as) MEMBER(broadcast_to) MEMBER(view)                \
  MEMBER(view_as) MEMBER(unflatten) MEMBER(as_strided)

#define WEFT_OTHER_MEMBERS(MEMBER) \
  MEMBER(clone) MEMBER(contiguous) MEMBER(detach) MEMBER(reshape) MEMBER(reshape_as)               \
  MEMBER(flatten) MEMBER(repeat) MEMBER(split) MEMBER(split_with_sizes) MEMBER(chunk)              \
  MEMBER(unbind) MEMBER(sum) MEMBER(mean) MEMBER(amax) MEMBER(amin) MEMBER(max) MEMBER(min)      \
  MEMBER(fmax) MEMBER(fmin) MEMBER(isnan) MEMBER(isinf) MEMBER(isfinite) MEMBER(matmul)            \
  MEMBER(dot) MEMBER(cross) MEMBER(outer) MEMBER(trace) MEMBER(norm) MEMBER(det)

/// Members that take braces, with their parameters and the names of those. Views come first.
#define WEFT_BRACED_VIEW_MEMBERS(MEMBER) \
  MEMBER(permute, (const Dims& a), (a))                                                            \
  MEMBER(movedim, (const Dims& a, const Dims& b), (a, b))                                          \
  MEMBER(squeeze, (const Dims& a), (a))                                                            \
  MEMBER(diagonal, (const DiagonalOptions& a), (a))                                                \
  MEMBER(expand, (const Shape& a), (a))                                                            \
  MEMBER(broadcast_to, (const Shape& a), (a))                                                      \
  MEMBER(view, (const Shape& a), (a))                                                              \
  MEMBER(unflatten, (std::int64_t a, const Shape& b), (a, b))                                      \
  MEMBER(as_strided, (const Shape& a, const Strides& b, OptionalInteger c = none), (a, b, c))

#define WEFT_BRACED_MEMBERS(MEMBER) \
  MEMBER(reshape, (const Shape& a), (a))                                                           \
  MEMBER(repeat, (const Shape& a), (a))                                                            \
  MEMBER(split, (IntegerList a, std::int64_t b = 0), (a, b))                                       \
  MEMBER(split_with_sizes, (IntegerList a, std::int64_t b = 0), (a, b))

#define WEFT_REDUCTION_OPTIONS(MEMBER) \
  MEMBER(sum, ReduceOptions) MEMBER(mean, ReduceOptions)                                           \
  MEMBER(amax, ReduceOptions) MEMBER(amin, ReduceOptions)

// clang-format on
