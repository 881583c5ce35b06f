// Lengths of vectors, and distances between them. Each has slope 0 where it is 0.
#pragma once

#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/reduce/extremum.hpp"
#include "weft/ops/reduce/variance.hpp"
#include "weft/ops/revalued.hpp"
#include "weft/ops/shape/parts.hpp"
#include "weft/ops/shape/triangle.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `norm`.
struct NormOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal p = 2;  ///< any number, or an infinity; 0 counts the elements that are not zero
  Dims dim = {};          ///< by default, all
  bool keepdim = false;
};

/// The options of `vector_norm`.
struct VectorNormOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal ord = 2;
  Dims dim = {};
  bool keepdim = false;
};

/// The options of `normalize`.
struct NormalizeOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal p = 2;
  Dims dim = 1;
  detail::AnyReal eps = 1e-12;
};

/// The options of `cosine_similarity`.
struct CosineOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger dim = 1;
  detail::AnyReal eps = 1e-8;
};

/// The options of `pairwise_distance`.
struct PairwiseOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal p = 2;
  detail::AnyReal eps = 1e-6;  ///< added to each difference
  bool keepdim = false;
};

/// The options of `dist` and `cdist`.
struct DistanceOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal p = 2;
};

namespace detail {

/// x^p, which is given slope 0 at x = 0 whatever the exponent.
struct SizePower : Pow {
  static constexpr auto slope(First, auto x, auto p, auto /*y*/) {
    return only_where(x != 0, p * pow(where(x != 0, x, 1), p - 1));
  }
};

template <class X>
auto length_over(const X& x, const Reduced& reduced) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: a norm needs real elements; cast<float>() first");
  auto sums = sum_of_squares(working(X(x)), reduced);
  if (!fit_for_roots(sums)) return rounded_like<X>(careful_length(working(X(x)), reduced));
  return rounded_like<X>(apply_rule(reduced.operation, Length{}, std::move(sums)));
}

template <class X>
auto norm_over(const X& x, const Reduced& reduced, double p) -> decltype(length_over(x, reduced)) {
  using Result = decltype(length_over(x, reduced));
  const char* name = reduced.operation;
  if (p == 2) return length_over(x, reduced);
  if (simd::is_nan(p)) fail(name, "the order is NaN");
  if (p < 0) reduced.require_terms();
  const auto sizes = abs(working(X(x)));
  if (p == 1) return rounded_like<X>(sum_over(sizes, reduced));
  if (p == 0) return copy_as<Result>(sum_over(sizes != 0, reduced));
  if (p == infinity()) return rounded_like<X>(extremum_over<Greatest>(sizes, reduced));
  if (p == -infinity()) return rounded_like<X>(extremum_over<Least>(sizes, reduced));
  if (p > 1) {
    auto sums = sum_over(apply_rule(name, SizePower{}, sizes, p), reduced);
    // A sum of 0 may have underflowed.
    if (all_moderate(detached(sums), 3) && !any_size_between(detached(sums), 0, 0))
      return rounded_like<X>(apply_rule(name, SizePower{}, std::move(sums), 1 / p));
  }
  return rounded_like<X>(root_of_powers(sizes, reduced, p));
}

/// Whether `norms` are so far from both ends of the range that one can divide by them.
bool fit_for_division(const auto& norms) { return all_moderate(detached(norms), 4); }

/// `x` divided by its norms, for values of any scale. `norm_of` computes the norms, and one below
/// `eps` counts as `eps`.
template <class X>
auto careful_direction(const X& x, const Reduced& reduced, double eps, const auto& norm_of) {
  const auto units = units_over(x, reduced, eps);
  const auto scaled = eval(X(x) / units);
  return eval(scaled / clamp_min(norm_of(scaled), eps / units));
}

}  // namespace detail

/// The p-norm over `dim`, or of all elements.
auto norm(Operand auto&& x, const NormOptions& options) {
  using namespace detail;
  require_fresh("norm", WEFT_FORWARD(x));
  return norm_over(attach_to_graph(x), {"norm", x.shape(), options.dim, options.keepdim},
                   options.p);
}

/// The root of the sum of squares over `dims`, or of all elements.
WEFT_REDUCTION(frobenius_norm, length_over)

auto norm(detail::Dynamic auto&& x) { return frobenius_norm(WEFT_FORWARD(x)); }

template <detail::Scalar S>
auto norm(Operand auto&& x, S p, const Dims& dim = {}) {
  return norm(WEFT_FORWARD(x), {.p = p, .dim = dim});
}

namespace linalg {

/// `weft::norm`, with the option `ord` in place of `p`.
auto vector_norm(Operand auto&& x, const VectorNormOptions& options) {
  return weft::norm(WEFT_FORWARD(x),
                    {.p = options.ord, .dim = options.dim, .keepdim = options.keepdim});
}

auto vector_norm(Operand auto&& x) { return norm(WEFT_FORWARD(x)); }

}  // namespace linalg

/// Scales slices along `dim` to unit p-norm; a norm below `eps` counts as `eps`.
template <Operand X>
auto normalize(X&& x, const NormalizeOptions& options) {
  using namespace detail;
  const Reduced reduced("normalize", x.shape(), options.dim, true);
  const auto whole = working(as_container("normalize", WEFT_FORWARD(x)));
  const auto norm_of = [&](const auto& y) { return norm_over(y, reduced, options.p); };
  const auto length = norm_of(whole);
  if (fit_for_division(length))
    return rounded_like<X>(whole / clamp_min(length, options.eps.value));
  return rounded_like<X>(careful_direction(whole, reduced, options.eps, norm_of));
}

auto normalize(detail::Dynamic auto&& x) { return normalize(WEFT_FORWARD(x), {}); }

/// The cosine of the angle between slices along `dim`; a length below `eps` counts as `eps`.
template <Operand A, Operand B>
auto cosine_similarity(A&& a, B&& b, const CosineOptions& options = {}) {
  using namespace detail;
  const char* name = "cosine_similarity";
  const auto first = as_container(name, WEFT_FORWARD(a));
  const auto second = as_container(name, WEFT_FORWARD(b));
  const Shape shape = apply_rule(name, Mul{}, first, second).shape();
  const Reduced reduced(name, shape, options.dim.value, true);
  const double eps = options.eps;
  const auto length_of = [&](const auto& x) { return length_over(x, reduced); };
  const auto inner = [&](const auto& u, const auto& v) {
    return rounded_like<CommonElement<A, B>>(sum(u * v, options.dim.value));
  };
  const auto x = working(expand(first, shape));
  const auto y = working(expand(second, shape));
  const auto x_length = length_of(x);
  const auto y_length = length_of(y);
  if (fit_for_division(x_length) && fit_for_division(y_length))
    return inner(x / clamp_min(x_length, eps), y / clamp_min(y_length, eps));
  return inner(careful_direction(x, reduced, eps, length_of),
               careful_direction(y, reduced, eps, length_of));
}

/// The p-norm of a - b, over all elements.
auto dist(Operand auto&& a, Operand auto&& b, const DistanceOptions& options = {}) {
  return norm(WEFT_FORWARD(a) - WEFT_FORWARD(b), {.p = options.p});
}

/// The p-norm of a - b + eps, along the last dimension.
auto pairwise_distance(Operand auto&& a, Operand auto&& b, const PairwiseOptions& options = {}) {
  return norm(WEFT_FORWARD(a) - WEFT_FORWARD(b) + options.eps.value,
              {.p = options.p, .dim = -1, .keepdim = options.keepdim});
}

/// The distances from each row of `a` to each row of `b`: [..., n, d] and [..., m, d] give
/// [..., n, m]. They come from the differences, so those of near points are accurate.
auto cdist(Operand auto&& a, Operand auto&& b, const DistanceOptions& options = {}) {
  using namespace detail;
  if (a.dim() < 2 || b.dim() < 2 || a.size(-1) != b.size(-1)) {
    fail("cdist", "shapes ", a.shape(), " and ", b.shape(), " are not rows of one length");
  }
  require_between("cdist", "p", options.p, 0, infinity());
  const auto rows = unsqueeze(as_container("cdist", WEFT_FORWARD(a)), -2);
  const auto columns = unsqueeze(as_container("cdist", WEFT_FORWARD(b)), -3);
  const auto distances = [&](const auto& some) {
    auto lengths = norm(some - columns, {.p = options.p, .dim = -1});
    // As in PyTorch, and unlike in `norm`, each coordinate that ties gets the whole derivative.
    if constexpr (Tracked<decltype(lengths)>) {
      const auto greatest = [&](const auto& sizes) {
        return sum(where(sizes == unsqueeze(detached(lengths), -1), sizes, 0), -1);
      };
      if (options.p == infinity())
        lengths = with_derivatives_of(detached(lengths), greatest, abs(some - columns));
    }
    return lengths;
  };
  using Result = decltype(distances(rows));
  if constexpr (!Tracked<Result>) {
    // The sums of a block of rows are still in the cache when their roots are taken.
    constexpr Int block_size = Int{128} * 1024;
    Shape shape = apply_rule("cdist", Mul{}, rows, columns).shape();
    shape = splice(shape, {rank_of(shape) - 1, rank_of(shape)}, {});
    const Int total = Layout::dense("cdist", shape).numel();
    if (const Int count = rows.size(-3); total > 2 * block_size) {
      Result all = allocate_tensor<ElementOf<Result>>("cdist", shape);
      for (Int first = 0, step = std::max<Int>(block_size / (total / count), 1); first < count;
           first += step) {
        const Int length = std::min(step, count - first);
        narrow(all, -2, first, length) = distances(narrow(rows, -3, first, length));
      }
      return all;
    }
  }
  return distances(rows);
}

/// The distances between all pairs of different rows of a matrix, in the order of `triu_indices`.
auto pdist(Operand auto&& x, const DistanceOptions& options = {}) {
  using namespace detail;
  if (x.dim() != 2) fail("pdist", "shape ", x.shape(), " is no matrix");
  const auto rows = as_container("pdist", WEFT_FORWARD(x));
  const auto pairs = triu_indices<Deferred<Int, decltype(rows)>>(rows.size(0), rows.size(0), 1);
  return take(cdist(rows, rows, options), pairs[0] * rows.size(0) + pairs[1]);
}
WEFT_FIRST_OPTION(pdist, DistanceOptions, p)

}  // namespace weft::inline WEFT_TARGET
