// The functions that are also members: `x.f(args)` is `f(x, args)`. C++20 cannot say that once for
// all names, so here are the lists. Containers, expressions and `Fixed` values get these members,
// and a `Dual` does not. Every expression declares them all, and one that is no template compiles
// in a third of the time, so those without arguments are listed apart.
#pragma once

// clang-format off

/// Functions of `x` alone. They also have `x.f_()`, which writes the result into `x`.
#define WEFT_UNARY_MEMBERS(M) \
  M(abs) M(absolute) M(neg) M(negative) M(sign) M(sgn) M(square) M(reciprocal) M(sqrt) M(rsqrt)    \
  M(cbrt) M(exp) M(exp2) M(expm1) M(log) M(log2) M(log10) M(log1p) M(sigmoid) M(sin) M(cos) M(tan) \
  M(asin) M(acos) M(atan) M(sinh) M(cosh) M(tanh) M(asinh) M(acosh) M(atanh) M(arcsin) M(arccos)   \
  M(arctan) M(arcsinh) M(arccosh) M(arctanh) M(sinc) M(deg2rad) M(rad2deg) M(erf) M(erfc)          \
  M(erfinv) M(lgamma) M(tgamma) M(digamma) M(i0) M(i1) M(floor) M(ceil) M(trunc) M(fix) M(round)   \
  M(frac) M(conj) M(angle) M(logical_not) M(bitwise_not) M(relu) M(relu6) M(selu) M(silu) M(mish)  \
  M(gelu) M(hardswish) M(hardsigmoid) M(hardtanh) M(log_sigmoid) M(softsign) M(tanhshrink)         \
  M(logsigmoid) M(negate) M(positive) M(fabs) M(erfcx) M(ndtr) M(ndtri) M(log_ndtr)

/// Functions with further arguments that also have `x.f_(args)`.
#define WEFT_UPDATING_MEMBERS(M) \
  M(add) M(sub) M(subtract) M(rsub) M(mul) M(multiply) M(div) M(divide) M(true_divide)             \
  M(floor_divide) M(fmod) M(remainder) M(pow) M(float_power) M(addcmul) M(addcdiv) M(lerp)         \
  M(atan2) M(arctan2) M(hypot) M(copysign) M(nextafter) M(ldexp) M(logaddexp) M(logaddexp2)        \
  M(xlogy) M(logit) M(polygamma) M(mvlgamma) M(igamma) M(igammac) M(nan_to_num) M(maximum)         \
  M(minimum) M(fmax) M(fmin) M(clamp) M(clip) M(clamp_min) M(clamp_max) M(masked_fill) M(eq) M(ne) \
  M(lt) M(le) M(gt) M(ge) M(logical_and) M(logical_or) M(logical_xor) M(bitwise_and) M(bitwise_or) \
  M(bitwise_xor) M(bitwise_left_shift) M(bitwise_right_shift) M(leaky_relu) M(prelu) M(elu)        \
  M(celu) M(softplus) M(threshold) M(hardshrink) M(softshrink) M(cumsum) M(cumprod) M(tril)      \
  M(triu) M(fake_quantize_per_tensor_affine) M(fake_quantize_per_channel_affine) M(gcd) M(lcm)     \
  M(heaviside)

/// The options struct of each, and the number of other arguments that come before it.
#define WEFT_UPDATING_OPTIONS(M) \
  M(add, AlphaOptions, 1) M(sub, AlphaOptions, 1) M(subtract, AlphaOptions, 1)                     \
  M(div, DivOptions, 1) M(divide, DivOptions, 1) M(addcmul, ValueOptions, 2)                       \
  M(addcdiv, ValueOptions, 2) M(round, RoundOptions, 0) M(logit, LogitOptions, 0)                  \
  M(nan_to_num, NanToNumOptions, 0) M(clamp, ClampOptions, 0) M(clip, ClampOptions, 0)             \
  M(leaky_relu, LeakyReluOptions, 0) M(elu, AlphaOptions, 0) M(celu, AlphaOptions, 0)              \
  M(gelu, GeluOptions, 0) M(softplus, SoftplusOptions, 0) M(hardtanh, HardtanhOptions, 0)          \
  M(hardsigmoid, HardsigmoidOptions, 0) M(hardshrink, ShrinkOptions, 0)                            \
  M(softshrink, ShrinkOptions, 0) M(tril, TriangleOptions, 0) M(triu, TriangleOptions, 0)

/// Functions that write their first argument.
#define WEFT_WRITING_MEMBERS(M) \
  M(index_add_) M(index_copy_) M(index_fill_) M(index_put_) M(scatter_) M(scatter_add_)            \
  M(masked_scatter_) M(uniform_) M(normal_) M(bernoulli_) M(exponential_) M(scatter_reduce_)       \
  M(index_reduce_)

#define WEFT_WRITING_OPTIONS(M) \
  M(index_add_, AlphaOptions, 3) M(uniform_, RandomOptions, 0) M(uniform_, RandomOptions, 2)       \
  M(normal_, RandomOptions, 0) M(normal_, RandomOptions, 2) M(bernoulli_, RandomOptions, 1)        \
  M(exponential_, RandomOptions, 1) M(scatter_reduce_, CombineOptions, 4)                          \
  M(index_reduce_, CombineOptions, 4)

/// These also have `x.f_(args)`, which makes `x` that view of its elements.
#define WEFT_VIEW_MEMBERS(M) \
  M(transpose) M(swapaxes) M(swapdims) M(t) M(permute) M(movedim) M(squeeze) M(unsqueeze)          \
  M(select) M(narrow) M(slice) M(diagonal) M(unfold) M(expand) M(expand_as) M(broadcast_to)        \
  M(view) M(view_as) M(unflatten) M(as_strided)

/// Functions of `x` alone that have no form with `_`.
#define WEFT_QUERY_MEMBERS(M) \
  M(clone) M(contiguous) M(detach) M(real) M(imag) M(isnan) M(isinf) M(isposinf) M(isneginf)       \
  M(isfinite) M(signbit) M(nonzero) M(is_floating_point) M(is_complex) M(trace) M(det)       \
  M(inverse) M(mT) M(fliplr) M(flipud) M(matrix_exp)

/// Functions with further arguments that have no form with `_`.
#define WEFT_OTHER_MEMBERS(M) \
  M(reshape) M(reshape_as) M(flatten) M(repeat) M(tile) M(repeat_interleave) M(flip) M(roll)       \
  M(diag) M(diag_embed) M(split) M(split_with_sizes) M(chunk) M(unbind) M(type_as) M(isclose)      \
  M(allclose) M(equal) M(sum) M(mean) M(prod) M(amax) M(amin) M(aminmax) M(max) M(min) M(argmax)   \
  M(argmin) M(all) M(any) M(count_nonzero) M(var) M(std) M(logsumexp) M(softmax) M(log_softmax)    \
  M(norm) M(dist) M(sort) M(argsort) M(topk) M(kthvalue) M(median) M(unique) M(bincount) M(gather) \
  M(take) M(take_along_dim) M(index_select) M(index_add) M(index_copy) M(index_fill) M(index_put)  \
  M(scatter) M(scatter_add) M(masked_select) M(masked_scatter) M(new_empty) M(new_zeros)           \
  M(new_ones) M(new_full) M(matmul) M(dot) M(cross) M(outer) M(mm) M(bmm) M(mv) M(nansum)       \
  M(nanmean) M(nanmedian) M(logcumsumexp) M(scatter_reduce) M(index_reduce) M(tensor_split) M(rot90)

#define WEFT_OTHER_OPTIONS(M) \
  M(isclose, CloseOptions, 1) M(allclose, CloseOptions, 1) M(max, ReduceOptions, 0)                \
  M(max, ReduceOptions, 1) M(min, ReduceOptions, 0) M(min, ReduceOptions, 1)                       \
  M(median, ReduceOptions, 0) M(median, ReduceOptions, 1) M(norm, NormOptions, 0)                  \
  M(sort, SortOptions, 0) M(argsort, SortOptions, 0) M(topk, TopkOptions, 1)                       \
  M(unique, UniqueOptions, 0) M(diag, TriangleOptions, 0) M(index_add, AlphaOptions, 3)        \
  M(cross, CrossOptions, 1) M(topk, TopkOptions, 0) M(kthvalue, ReduceOptions, 1)                  \
  M(softmax, DimOptions, 0) M(log_softmax, DimOptions, 0) M(cumsum, DimOptions, 0)                 \
  M(cumprod, DimOptions, 0) M(unsqueeze, DimOptions, 0) M(unbind, DimOptions, 0)                   \
  M(split, DimOptions, 1) M(chunk, DimOptions, 1) M(repeat_interleave, DimOptions, 1)              \
  M(take_along_dim, DimOptions, 1) M(flatten, FlattenOptions, 0) M(roll, RollOptions, 0)         \
  M(scatter_reduce, CombineOptions, 4) M(index_reduce, CombineOptions, 4)                          \
  M(nanmedian, ReduceOptions, 0) M(nanmedian, ReduceOptions, 1) M(logcumsumexp, DimOptions, 0)

#define WEFT_REDUCTION_OPTIONS(M) \
  M(sum, ReduceOptions) M(mean, ReduceOptions) M(prod, ReduceOptions) M(amax, ReduceOptions)       \
  M(amin, ReduceOptions) M(aminmax, ReduceOptions) M(argmax, ReduceOptions)                        \
  M(argmin, ReduceOptions) M(all, ReduceOptions) M(any, ReduceOptions)                             \
  M(count_nonzero, ReduceOptions) M(logsumexp, ReduceOptions) M(var, VarOptions)                  \
  M(std, VarOptions) M(nansum, ReduceOptions) M(nanmean, ReduceOptions)

/// Members that take other braces, with their parameters and the names of those. Views come first.
#define WEFT_BRACED_VIEW_MEMBERS(M) \
  M(permute, (const Dims& a), (a))                                                                 \
  M(movedim, (const Dims& a, const Dims& b), (a, b))                                               \
  M(diagonal, (const DiagonalOptions& a), (a))                                                     \
  M(expand, (const Shape& a), (a))                                                                 \
  M(broadcast_to, (const Shape& a), (a))                                                           \
  M(view, (const Shape& a), (a))                                                                   \
  M(unflatten, (std::int64_t a, const Shape& b), (a, b))                                           \
  M(as_strided, (const Shape& a, const Strides& b, OptionalInteger c = none), (a, b, c))

#define WEFT_BRACED_MEMBERS(M) \
  M(reshape, (const Shape& a), (a))                                                                \
  M(repeat, (const Shape& a), (a))                                                                 \
  M(tile, (const Shape& a), (a))                                                                   \
  M(roll, (const Dims& a, const Dims& b), (a, b))                                                  \
  M(split, (IntegerList a, std::int64_t b = 0), (a, b))                                            \
  M(split, (IntegerList a, const DimOptions& b), (a, b))                                           \
  M(split_with_sizes, (IntegerList a, std::int64_t b = 0), (a, b))                                 \
  M(tensor_split, (IntegerList a, std::int64_t b = 0), (a, b))                                     \
  M(rot90, (std::int64_t a, const Dims& b), (a, b))                                                \
  M(new_empty, (const Shape& a), (a))                                                              \
  M(new_zeros, (const Shape& a), (a))                                                              \
  M(new_ones, (const Shape& a), (a))                                                               \
  M(new_full, (const Shape& a, Scalar auto b), (a, b))

#define WEFT_INDEX_PUT_FORMS(M, name) \
  M(name, (IndexList a, auto&& b), (a, WEFT_FORWARD(b)))                                           \
  M(name, (IndexList a, auto&& b, const IndexPutOptions& c), (a, WEFT_FORWARD(b), c))              \
  M(name, (const auto& a, auto&& b, const IndexPutOptions& c), (a, WEFT_FORWARD(b), c))

// clang-format on

// The parameters of a member with options, and their names.
#define WEFT_PARAMETERS_0(Options) (const Options& o)
#define WEFT_PARAMETERS_1(Options) (auto&& a, const Options& o)
#define WEFT_PARAMETERS_2(Options) (auto&& a, auto&& b, const Options& o)
#define WEFT_PARAMETERS_3(Options) (auto&& a, auto&& b, auto&& c, const Options& o)
#define WEFT_PARAMETERS_4(Options) (auto&& a, auto&& b, auto&& c, auto&& d, const Options& o)
#define WEFT_ARGUMENTS_0 (o)
#define WEFT_ARGUMENTS_1 (WEFT_FORWARD(a), o)
#define WEFT_ARGUMENTS_2 (WEFT_FORWARD(a), WEFT_FORWARD(b), o)
#define WEFT_ARGUMENTS_3 (WEFT_FORWARD(a), WEFT_FORWARD(b), WEFT_FORWARD(c), o)
#define WEFT_ARGUMENTS_4 (WEFT_FORWARD(a), WEFT_FORWARD(b), WEFT_FORWARD(c), WEFT_FORWARD(d), o)
