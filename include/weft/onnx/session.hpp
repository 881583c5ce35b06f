// Running a model.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "weft/onnx/model.hpp"
#include "weft/ops/containers.hpp"

namespace weft::onnx {

/// The result of `Session::try_run_for`.
struct [[nodiscard]] Progress {
  bool finished = false;  ///< whether the outputs are ready
  std::optional<Error> error;
};

/// The buffers of one caller of a model, which one thread at a time may use. They come from the
/// resource that is current when the session is made, and are kept, so once shapes repeat nothing
/// is allocated.
class Session {
 public:
  /// The session keeps its model alive.
  explicit Session(const Model& model, const SessionOptions& options = {})
      : model_(model), state_(model.loaded_->open(options)) {}
  Session(Session&&) noexcept = default;
  /// Takes the place of this session by exchanging the two.
  Session& operator=(Session&& other) noexcept {
    state_.swap(other.state_), std::swap(model_, other.model_);
    return *this;
  }

  /// Copies an input, which must have the declared type and sizes. It stays until it is set again,
  /// and does not affect a run that is under way. A sequence is given as a range of tensors or
  /// views.
  template <class X>
  WEFT_PER_TARGET void set(std::string_view name, X&& x) {
    require(copy_input(name, WEFT_FORWARD(x)));
  }

  /// Runs the model, or the rest of a run that `run_for` has begun.
  WEFT_PER_TARGET void run() {
    bool finished = false;
    require(state().run({}, finished));
  }

  /// Begins a run or goes on with it, for about this long, and returns whether it has finished.
  /// Each call makes some progress. The results have the same bits as those of `run`.
  WEFT_PER_TARGET bool run_for(std::chrono::duration<double> budget) {
    bool finished = false;
    require(state().run(nanoseconds_in(budget), finished));
    return finished;
  }

  /// Abandons a run that is under way.
  WEFT_PER_TARGET void cancel() { state().cancel(); }

  /// An output of the last run, which must hold `T`. The view is contiguous, and lasts until the
  /// next run begins.
  template <Element T = float>
  WEFT_PER_TARGET View<const T> get(std::string_view name) const WEFT_LIFETIMEBOUND {
    return output<T>(name, {});
  }

  /// The same for one tensor of an output that is a sequence.
  template <Element T = float>
  WEFT_PER_TARGET View<const T> get(std::string_view name,
                                    std::int64_t item) const WEFT_LIFETIMEBOUND {
    return output<T>(name, item);
  }

  /// How many tensors an output has: the length of a sequence, 0 for an optional one that is
  /// absent, and otherwise 1.
  WEFT_PER_TARGET std::int64_t count(std::string_view name) const {
    std::int64_t tensors = 0;
    Type elements = Type::undefined;
    require(state().inspect(name, tensors, elements));
    return tensors;
  }

  /// The type of the elements of an output, or `undefined` if it has no tensor.
  WEFT_PER_TARGET Type type(std::string_view name) const {
    std::int64_t tensors = 0;
    Type elements = Type::undefined;
    require(state().inspect(name, tensors, elements));
    return elements;
  }

  /// `set`, but it returns its error, if any. A call that fails changes nothing.
  template <class X>
  [[nodiscard]] WEFT_PER_TARGET std::optional<Error> try_set(std::string_view name, X&& x) {
    return error_from(copy_input(name, WEFT_FORWARD(x)));
  }

  /// `run`, but it returns its error, if any. A run that fails is over, and the session can run
  /// again.
  [[nodiscard]] WEFT_PER_TARGET std::optional<Error> try_run() {
    bool finished = false;
    return error_from(state().run({}, finished));
  }

  /// `run_for`, but it gives `[finished, error]`.
  WEFT_PER_TARGET Progress try_run_for(std::chrono::duration<double> budget) {
    Progress progress;
    progress.error = error_from(state().run(nanoseconds_in(budget), progress.finished));
    return progress;
  }

 private:
  WEFT_PER_TARGET static void require(const char* failure) {
    if (failure) detail::raise_error(failure);
  }

  static std::optional<Error> error_from(const char* failure) {
    return failure ? std::optional(Error(failure)) : std::nullopt;
  }

  static std::int64_t nanoseconds_in(std::chrono::duration<double> budget) {
    return budget.count() > 0 ? static_cast<std::int64_t>(std::min(budget.count() * 1e9, 1e18)) : 0;
  }

  WEFT_PER_TARGET detail_abi::OnnxSession& state() const {
    if (!state_) detail::fail("onnx::Session", "this session has been moved from");
    return *state_;
  }

  template <class X>
  WEFT_PER_TARGET const char* copy_input(std::string_view name, X&& x) {
    using namespace detail;
    const auto described = []<class C>(const C& c) {
      return OnnxTensor{type_of<ElementOf<C>>, data_of(c), c.shape(),
                        Internals::layout(c).strides()};
    };
    if constexpr (Lazy<X> || Tracked<X>) {
      return copy_input(name, eval(detach(WEFT_FORWARD(x))));
    } else if constexpr (Operand<X>) {
      const OnnxTensor one = described(x);
      return state().set(name, {&one, 1}, false);
    } else {
      static_assert(
          requires {
            { *std::begin(x) } -> Operand;
          },
          "weft: an input is a tensor, a view or a range of them; see borrow() and "
          "scalar_tensor()");
      static_assert(
          std::is_lvalue_reference_v<decltype(*std::begin(x))> ||
              Borrowed<decltype(*std::begin(x))>,
          "weft: this range makes tensors that would not last; put them into a std::vector");
      Scratch<4096> scratch;
      auto* const all = scratch.take<OnnxTensor>(std::ssize(x));
      std::size_t count = 0;
      for (const auto& item : x) std::construct_at(all + count++, described(item));
      return state().set(name, {all, count}, true);
    }
  }

  template <class T>
  WEFT_PER_TARGET View<const T> output(std::string_view name,
                                       std::optional<std::int64_t> item) const {
    detail_abi::OnnxTensor found{type_of<T>, nullptr, {}, {}};
    require(state().get(name, item, found));
    return detail::Internals::make<View<const T>>(static_cast<const T*>(found.data),
                                                  detail::Layout(found.shape, found.strides, 0));
  }

  Model model_;
  std::shared_ptr<detail_abi::OnnxSession> state_;
};

}  // namespace weft::onnx
