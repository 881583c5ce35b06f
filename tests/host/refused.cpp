// Tracked values that a function captures, where no derivative could reach them.
#include <weft/autodiff.hpp>

void capture([[maybe_unused]] const weft::Tensor<float>& x,
             [[maybe_unused]] const weft::Var<float>& w) {
#if defined(WEFT_REFUSE_CHECKPOINT)
  weft::checkpoint([&](auto /*a*/) { return w * 2; }, w);
#elif defined(WEFT_REFUSE_CUSTOM_VJP)
  weft::custom_vjp([&](auto a) { return a * w; },
                   [](auto g, auto /*y*/, auto /*a*/) { return g; })(w);
#elif defined(WEFT_REFUSE_GRAD)
  weft::grad([&](auto a) { return sum(a * w); })(x);
#elif defined(WEFT_REFUSE_VMAP)
  weft::grad([&](auto k) {
    return sum(weft::vmap<weft::Fixed<float>>([&](auto a) { return a * k; })(x));
  })(2.0F);
#endif
}
