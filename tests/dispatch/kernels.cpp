// The first of two dispatched files.
#include "kernels.hpp"

#include <cstdio>
#include <numeric>

using namespace weft;

namespace game {

WEFT_DISPATCH(register_bytes, [] { return register_bytes_of_other_file(); });
WEFT_DISPATCH(doubled_rows, [](const Tensor<float>& x) { return sum(x + x, 1); });
WEFT_DISPATCH(packed, [](const Tensor<float>& weight) { return PackedWeight<float>(weight); });
WEFT_DISPATCH(layer, [](const Tensor<float>& x, const PackedWeight<float>& weight) {
  return linear(x, weight);
});

namespace {

/// Its constructor and destructor compute, and so would stop an old processor if the wrong level's
/// ran. The constructor also calls a dispatched function.
struct Global {
  Global() : numbers(ramp(register_bytes() > 0 ? 100 : 0)) { ++constructions; }
  ~Global() { std::printf("destroyed %g\n", total()); }
  float total() const { return std::accumulate(numbers.begin(), numbers.end(), 0.F); }

  std::vector<float> numbers;
};

const Global global;

std::string weigh(std::unique_ptr<Weigher> weigher) {
  return std::to_string(weigher->weigh(2) + std::make_unique<Weigher>()->weigh(make_ramp(3)[2]));
}

}  // namespace

WEFT_DISPATCH(total_of_globals, [] { return global.total(); });
WEFT_DISPATCH(weighed, weigh);

}  // namespace game
