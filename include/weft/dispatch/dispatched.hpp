// A function that is built for several levels of processor, and called in the best one.
//
//   extern const Dispatched<void(View<float>)> damp;     // in a header
//
//   static void damp_here(View<float> x) { x *= 0.99; }  // in a file of weft_dispatch_sources
//   WEFT_DISPATCH(damp, damp_here);
//
// That file is compiled once for each level, and each *copy* is then *sealed*:
// cmake/weft-seal.cmake makes its functions and constants private, so that no linker can give them
// to another level. In each copy the macro defines a variable, the *version*, which stays visible
// and points to the function. In the baseline's copy it also defines `damp`, which lists the
// versions.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <initializer_list>

#include "weft/dispatch/cpu_level.hpp"
#include "weft/dispatch/initializers.hpp"

namespace weft {
namespace detail_abi {

template <class Function>
struct Version {
  CpuLevel level;
  Function* function;
  bool (*initialize)();
};

}  // namespace detail_abi

template <class Function>
class Dispatched;

/// A function that has been compiled for several levels of processor. The first call chooses the
/// highest that `cpu_level()` allows. Declare it `extern const` in a header. Define it by
/// `WEFT_DISPATCH(name, function);`, in the same namespace, in a file of `weft_dispatch_sources`.
template <class Result, class... Arguments>
class Dispatched<Result(Arguments...)> {
  using Function = Result(Arguments...);

 public:
  /// What `WEFT_DISPATCH` defines for each level.
  using Version = detail_abi::Version<Function>;

  /// A function that has only one version, so that nothing is ever chosen.
  constexpr Dispatched(Function* only) : chosen_(only) {}

  /// `versions` are in ascending order of level, and begin with the baseline's.
  constexpr Dispatched(std::initializer_list<const Version*> versions) {
    std::copy(versions.begin(), versions.end(), versions_.begin());
  }

  /// Calls the best version. Any number of threads may do so.
  WEFT_PER_TARGET Result operator()(Arguments... arguments) const {
    Function* const function = chosen_.load(std::memory_order_acquire);
    return (function ? function : choose())(WEFT_FORWARD(arguments)...);
  }

  /// The level of the version that calls go to.
  WEFT_PER_TARGET CpuLevel level() const {
    return versions_[0] ? best().level : CpuLevel::baseline;
  }

 private:
  WEFT_PER_TARGET const Version& best() const {
    const CpuLevel usable = cpu_level();
    const Version* found = versions_[0];
    for (const Version* version : versions_) {
      if (version && version->level <= usable) found = version;
    }
    return *found;
  }

  WEFT_PER_TARGET WEFT_COLD Function* choose() const {
    const Version& version = best();
    if (version.initialize()) chosen_.store(version.function, std::memory_order_release);
    return version.function;
  }

  mutable std::atomic<Function*> chosen_ = nullptr;
  std::array<const Version*, detail::cpu_level_names.size()> versions_ = {};
};

}  // namespace weft

// In each copy, weft_dispatch_sources defines WEFT_COPY, a name that no other copy has, and
// WEFT_COPY_LEVEL. In the baseline's it also defines WEFT_EACH_OTHER_LEVEL(F, name), as `F(name,
// avx2) F(name, avx512)` or the like.
#if !defined(WEFT_COPY)

#define WEFT_DISPATCH(name, ...) constinit decltype(name) name(__VA_ARGS__)

#else

#define WEFT_VERSION_OF(name, level) WEFT_PREFIXED(name##_weft_version_, level)
#define WEFT_DECLARE_VERSION(name, level) \
  extern decltype(name)::Version WEFT_VERSION_OF(name, level);
#define WEFT_LIST_VERSION(name, level) , &WEFT_VERSION_OF(name, level)
#define WEFT_DEFINE_VERSION(name, ...)                                         \
  WEFT_DECLARE_VERSION(name, WEFT_COPY_LEVEL)                                  \
  constinit decltype(name)::Version WEFT_VERSION_OF(name, WEFT_COPY_LEVEL) = { \
      ::weft::CpuLevel::WEFT_COPY_LEVEL, __VA_ARGS__, ::weft::detail_abi::WEFT_COPY::initialize}

#if defined(WEFT_EACH_OTHER_LEVEL)
#define WEFT_DISPATCH(name, ...)                                    \
  WEFT_DEFINE_VERSION(name, __VA_ARGS__);                           \
  WEFT_EACH_OTHER_LEVEL(WEFT_DECLARE_VERSION, name)                 \
  constinit decltype(name) name = {&WEFT_VERSION_OF(name, baseline) \
                                       WEFT_EACH_OTHER_LEVEL(WEFT_LIST_VERSION, name)}
#else
#define WEFT_DISPATCH(name, ...) WEFT_DEFINE_VERSION(name, __VA_ARGS__)
#endif

#endif
