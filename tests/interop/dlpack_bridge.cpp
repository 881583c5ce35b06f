// The C functions that with_python.py calls.
#include <complex>
#include <cstdint>
#include <string>
#include <weft/interop/dlpack.hpp>

using namespace weft;

namespace {

std::string last_error;

template <class M, class T, class... Rest>
M* transpose_as(int type, M* managed) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type > 0) return transpose_as<M, Rest...>(type - 1, managed);
  }
  const Tensor<T> x = from_dlpack<T>(managed);
  return to_dlpack<M>(x.dim() < 2 ? x : transpose(x, 0, -1));
}

template <class M>
void* transpose_any(int type, void* managed) {
  return transpose_as<M, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                      std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float, double,
                      std::complex<float>, std::complex<double>>(type, static_cast<M*>(managed));
}

}  // namespace

extern "C" {

/// Takes over a tensor, and gives it back with its first and last dimensions exchanged, or null.
void* transposed(int type, bool versioned, void* managed) {
  try {
    return versioned ? transpose_any<DLManagedTensorVersioned>(type, managed)
                     : transpose_any<DLManagedTensor>(type, managed);
  } catch (const Error& error) {
    last_error = error.what();
    return nullptr;
  }
}

void* squares(int count) {
  return to_dlpack<DLManagedTensorVersioned>(square(arange<float>(count)));
}

void* constants() {
  static constexpr float elements[] = {1, 2, 3};
  return to_dlpack<DLManagedTensorVersioned>(borrow(elements));
}

const char* error_text() { return last_error.c_str(); }
std::int64_t bytes_allocated() { return static_cast<std::int64_t>(current_memory_allocated()); }
}
