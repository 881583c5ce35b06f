// Stand-ins for the best-known functions of the other headers. No call matches one, so they change
// nothing in valid code, but a compiler that finds no match quotes the line.
#pragma once

#include "weft/core/config.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct MissingHeader;

}  // namespace detail

// clang-format off
template <class...> void matmul(detail::MissingHeader&);  // needs #include <weft/linalg.hpp>
template <class...> void einsum(detail::MissingHeader&);  // needs #include <weft/linalg.hpp>
template <class...> void randn(detail::MissingHeader&);  // needs #include <weft/random.hpp>
template <class...> void randint(detail::MissingHeader&);  // needs #include <weft/random.hpp>
template <class...> void grad(detail::MissingHeader&);  // needs #include <weft/autodiff.hpp>
template <class...> void value_and_grad(detail::MissingHeader&);  // needs #include <weft/autodiff.hpp>
template <class...> void conv2d(detail::MissingHeader&);  // needs #include <weft/nn.hpp>
template <class...> void cross_entropy(detail::MissingHeader&);  // needs #include <weft/nn.hpp>
template <class...> void load_npy(detail::MissingHeader&);  // needs #include <weft/npy.hpp>
template <class...> void save_npy(detail::MissingHeader&);  // needs #include <weft/npy.hpp>
// clang-format on

}  // namespace weft::inline WEFT_TARGET
