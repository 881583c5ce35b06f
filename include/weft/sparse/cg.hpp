// Iterative solutions of symmetric positive definite systems, and their derivatives.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/autodiff/tensors/captures.hpp"
#include "weft/autodiff/transforms/generic.hpp"
#include "weft/sparse/conjugate_gradients.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The result with its `x` as a `C`. If that is tracked, `system()` gives the matrix.
template <class C, class T>
sparse::CgResult<C> with_derivatives(sparse::CgResult<Tensor<T>> found, const auto& residual,
                                     const auto& system) {
  if constexpr (Tracked<C>) {
    return {follow_root<C, T>(found.x, residual, system()), found.residual, found.iterations,
            found.converged, found.reason};
  } else {
    return found;
  }
}

/// A user's product, which a backward pass runs again long after the call. A probe makes sure that
/// it is still the same one.
template <class T>
class WatchedSystem final : public LinearSystem<T> {
 public:
  WatchedSystem(LinearMap<T> product, const Tensor<T>& like, Ref<LinearSystem<T>> system)
      : product_(std::move(product)), probe_(probe_like(like)), system_(std::move(system)) {}

  Tensor<T> solve(const Tensor<T>& b, bool transposed) const override {
    if (witness() != first_) fail_as_changed("cg");
    return system_->solve(b, transposed);
  }

 private:
  Fingerprint witness() const { return fingerprint_of(product_(probe_)); }

  LinearMap<T> product_;
  Tensor<T> probe_;
  Ref<LinearSystem<T>> system_;
  Fingerprint first_ = witness();
};

}  // namespace detail

namespace sparse {

/// Solves `matmul(a, x) == b` by preconditioned conjugate gradients, for a symmetric positive
/// definite `a`. The result says whether it converged. Its `x` is differentiable in `a` and `b`, by
/// another solve.
template <class T, class Values, Operand B>
auto cg(const Matrix<T, Values>& a, B&& b,
        const CgOptions<detail::CommonElement<Values, B>>& options = {}) {
  using namespace detail;
  using U = CommonElement<Values, B>;
  using C = ContainerFor<U, Values, std::remove_cvref_t<B>>;
  const auto right = container_of<U>(WEFT_FORWARD(b));
  if (a.size(0) != a.size(1)) fail("cg", "shape ", a.shape(), " is not square");
  require_operand("cg", sparsity_of(a), right.shape(), 0, a.size(0));
  // A backward pass needs the values as they are now.
  const Tensor<U> values = dense_values<U>("cg", a.values());
  auto system = Ref<ConjugateGradients<U>>::make(
      "cg", a.with_values(Tracked<C> ? clone(values) : values), options);
  return with_derivatives<C>(
      system->run(detached(right), options.start),
      [&](const auto& x) { return sparse::matmul(a, x) - right; }, [&] { return system; });
}

/// The same for a function in place of the matrix: `a(x)` is the product, and `x` and `b` may have
/// any one shape. It is differentiable in `b`, and in what the function captures.
template <class F, Operand B, class T = detail::RealOf<detail::ElementOf<B>>>
  requires std::invocable<const F&, const Tensor<T>&>
auto cg(F a, B&& b, const std::type_identity_t<CgOptions<T>>& options = {}) {
  using namespace detail;
  static_assert(std::floating_point<T>, "weft: cg() needs float or double elements");
  const auto right = container_of<T>(WEFT_FORWARD(b));
  using C = ContainerFor<T, std::remove_cvref_t<std::invoke_result_t<const F&, const Tensor<T>&>>,
                         std::remove_cvref_t<B>>;
  const LinearMap<T> plain = [a](const Tensor<T>& x) { return dense_values<T>("cg", a(x)); };
  const auto system = Ref<ConjugateGradients<T>>::make("cg", plain, options);
  return with_derivatives<C>(
      system->run(detached(right), options.start),
      [&](const auto& x) { return eval(a(x)) - right; },
      [&] { return Ref<WatchedSystem<T>>::make(plain, detached(right), system); });
}

}  // namespace sparse
}  // namespace weft::inline WEFT_TARGET
