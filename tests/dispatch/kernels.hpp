// What a host calls in its dispatched files.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>
#include <weft/dispatch.hpp>
#include <weft/nn.hpp>

namespace game {

/// Its virtual table is defined wherever it is used, so each level has a candidate for it.
struct Weigher {
  virtual ~Weigher() = default;
  virtual float weigh(float x) const { return x * x + 0.5F; }
};

/// Every file has a copy of this, in its own instructions.
inline std::vector<float> ramp(std::size_t count) {
  std::vector<float> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = 0.5F * static_cast<float>(i);
  return all;
}

/// A variable that all levels share, and that starts with a pointer to code.
inline constinit decltype(&ramp) make_ramp = ramp;

/// How many times the dispatched files have constructed their global object.
inline constinit int constructions = 0;

extern const weft::Dispatched<std::size_t()> register_bytes;
extern const weft::Dispatched<float()> total_of_globals;
extern const weft::Dispatched<weft::Tensor<float>(const weft::Tensor<float>& x)> doubled_rows;
extern const weft::Dispatched<std::string(std::unique_ptr<Weigher> weigher)> weighed;
extern const weft::Dispatched<weft::PackedWeight<float>(const weft::Tensor<float>& weight)> packed;
extern const weft::Dispatched<weft::Tensor<float>(const weft::Tensor<float>& x,
                                                  const weft::PackedWeight<float>& weight)>
    layer;

/// The dispatched files call this among themselves.
std::size_t register_bytes_of_other_file();

}  // namespace game
