// DLPack in both directions. Needs dlpack/dlpack.h, 0.6 or later, so weft.hpp leaves it out.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include <dlpack/dlpack.h>

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/tensor.hpp"
// clang-format on

namespace weft::inline WEFT_TARGET {
namespace detail {

#if defined(DLPACK_MAJOR_VERSION)
template <class M>
concept DlVersioned = std::same_as<M, DLManagedTensorVersioned>;
#else
template <class M>
concept DlVersioned = false;
#endif

template <class M>
concept DlManaged = std::same_as<M, DLManagedTensor> || DlVersioned<M>;

/// kDLBool, which headers before 0.8 do not name.
inline constexpr int dl_bool = 6;

template <Element T>
constexpr DLDataType dl_type() {
  const int code = std::same_as<T, bool>       ? dl_bool
                   : std::unsigned_integral<T> ? int{kDLUInt}
                   : std::signed_integral<T>   ? int{kDLInt}
                   : std::same_as<T, bfloat16> ? int{kDLBfloat}
                   : Complex<T>                ? int{kDLComplex}
                                               : int{kDLFloat};
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

inline std::string dl_name(DLDataType type) {
  constexpr const char* names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  if (type.code > dl_bool) return text_from("of code ", type.code, " and ", type.bits, " bits");
  return text_from(names[type.code], type.bits);
}

template <class T>
View<T> dl_view(const char* operation, const DLTensor& x) {
  // Memory that is pinned for a GPU is still the host's.
  const int device = x.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost)
    fail(operation, "the tensor is on a device of type ", device, ", not in the CPU's memory");
  if (x.dtype.lanes != 1) fail(operation, "the elements have ", x.dtype.lanes, " lanes, not 1");
  constexpr DLDataType wanted = dl_type<std::remove_const_t<T>>();
  if (x.dtype.code != wanted.code || x.dtype.bits != wanted.bits)
    fail(operation, "the elements are ", dl_name(x.dtype), ", not ", dl_name(wanted));
  if (x.ndim < 0 || x.ndim > max_rank)
    fail(operation, "the tensor has ", x.ndim, " dimensions, not 0 to ", max_rank);
  if (x.ndim > 0 && !x.shape) fail(operation, "the shape of ", x.ndim, " dimensions is null");

  const auto rank = static_cast<std::size_t>(x.ndim);
  const Shape shape = std::span(x.shape, rank);
  const Layout layout =
      foreign_layout(operation, x.data,
                     x.strides ? Layout::checked(operation, shape, std::span(x.strides, rank), 0)
                               : Layout::dense(operation, shape));
  if (layout.numel() == 0) return Internals::make<View<T>>(nullptr, layout);

  if (x.byte_offset > std::uint64_t{PTRDIFF_MAX}) fail(operation, "the byte offset is too large");
  void* first = static_cast<std::byte*>(x.data) + x.byte_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % alignof(T) != 0)
    fail(operation, "the elements are not aligned to ", alignof(T), " bytes");
  return Internals::make<View<T>>(static_cast<T*>(first), layout);
}

template <class T, DlManaged M>
View<T> dl_view(const char* operation, const M& managed) {
#if defined(DLPACK_MAJOR_VERSION)
  if constexpr (DlVersioned<M>) {
    if (managed.version.major != DLPACK_MAJOR_VERSION) {
      fail(operation, "the tensor is of DLPack version ", managed.version.major, ", not ",
           DLPACK_MAJOR_VERSION);
    }
    if (!std::is_const_v<T> && (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
      fail(operation, "the tensor is read-only; borrow<const T> gives a view of it");
  }
#endif
  return dl_view<T>(operation, managed.dl_tensor);
}

/// A managed tensor, and all that it points to. It owns itself until its deleter is called.
template <class M, class Container>
struct DlExport final : Shared {
  explicit DlExport(Container x)
      : elements(std::move(x)), shape(elements.shape()), strides(elements.strides()) {
    using T = ElementOf<Container>;
    DLTensor& tensor = managed.dl_tensor;
    tensor.data = elements.numel() > 0 ? const_cast<T*>(elements.data()) : nullptr;
    tensor.device = {kDLCPU, 0};
    tensor.ndim = static_cast<std::int32_t>(shape.size());
    tensor.dtype = dl_type<T>();
    tensor.shape = shape.data();
    tensor.strides = strides.data();
    managed.manager_ctx = this;
    managed.deleter = [](M* done) {
      const Ref<DlExport> last = std::move(static_cast<DlExport*>(done->manager_ctx)->self);
    };
#if defined(DLPACK_MAJOR_VERSION)
    if constexpr (DlVersioned<M>) {
      managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
      if (std::same_as<Container, View<const T>>) managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    }
#endif
  }

  Container elements;
  Shape shape;
  Strides strides;
  M managed{};
  Ref<DlExport> self;
};

}  // namespace detail

/// `x` for another library, which calls the deleter once. A Tensor is shared until then, a View
/// stays borrowed, and anything else becomes a new Tensor. A `View<const T>` needs
/// `to_dlpack<DLManagedTensorVersioned>`, which can say that it is read-only.
template <detail::DlManaged M = DLManagedTensor, Operand X>
  requires(!detail::Tracked<X> &&
           (detail::DlVersioned<M> || !detail::IsA<X, View<const detail::ElementOf<X>>>))
[[nodiscard]] M* to_dlpack(X&& x) {
  using namespace detail;
  using Container = std::conditional_t<Borrowed<X>, std::remove_cvref_t<X>, Tensor<ElementOf<X>>>;
  const auto exported = Ref<DlExport<M, Container>>::make(Container(WEFT_FORWARD(x)));
  exported->self = exported;
  return &exported->managed;
}

/// Takes over a managed tensor of `T`, whose deleter runs when the last tensor that shares it is
/// gone. If this fails, the caller still owns it.
template <Element T, detail::DlManaged M>
Tensor<T> from_dlpack(M* managed) {
  if (!managed) detail::fail("from_dlpack", "the tensor is null");
  const View<T> x = detail::dl_view<T>("from_dlpack", *managed);
  return from_blob(x.data(), x.shape(), x.strides(), [managed](T* /*data*/) {
    if (managed->deleter) managed->deleter(managed);
  });
}

/// A view of a `DLTensor` or a managed tensor of `T`, which stays the caller's. One that is
/// read-only needs `borrow<const T>`.
template <class T, class M>
  requires(std::same_as<M, DLTensor> || detail::DlManaged<M>)
View<T> borrow(const M& tensor) {
  return detail::dl_view<T>("borrow", tensor);
}

}  // namespace weft::inline WEFT_TARGET

#include "weft/core/epilogue.hpp"
