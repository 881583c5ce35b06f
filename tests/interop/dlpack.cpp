#include <weft/interop/dlpack.hpp>

#include "support.hpp"

using namespace test;

namespace {

/// Another library's 2 x 3 tensor, which counts the calls of its deleter.
template <class M = DLManagedTensor>
struct Producer {
  Producer() {
    managed.dl_tensor = {elements, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
    managed.manager_ctx = &deleted;
    managed.deleter = [](M* self) { ++*static_cast<int*>(self->manager_ctx); };
  }

  float elements[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  std::int64_t shape[2] = {2, 3};
  int deleted = 0;
  M managed{};
};

template <class T>
void check_type(int code, int bits) {
  T element{};
  DLManagedTensor* managed = to_dlpack(borrow(&element, {}));
  const DLDataType type = managed->dl_tensor.dtype;
  CHECK(std::array<int, 3>{type.code, type.bits, type.lanes} == std::array{code, bits, 1});
  CHECK(from_dlpack<T>(managed).data() == &element);
}

template <class X>
constexpr bool exports = requires { to_dlpack(std::declval<X>()); };

}  // namespace

static_assert(exports<View<float>> && !exports<View<const float>> && !exports<Var<float>>);

TEST_CASE("element types have DLPack's codes", "[interop.dlpack]") {
  check_type<bool>(6, 8);
  check_type<std::int8_t>(0, 8);
  check_type<std::uint64_t>(1, 64);
  check_type<half>(2, 16);
  check_type<bfloat16>(4, 16);
  check_type<std::complex<double>>(5, 128);
}

TEST_CASE("an exported tensor keeps its elements until its deleter runs", "[interop.dlpack]") {
  const auto before = current_memory_allocated();
  DLManagedTensor* managed = to_dlpack(t(iota({3, 4}))[Slice(1, 3)]);
  const DLTensor& x = managed->dl_tensor;
  CHECK((x.device.device_type == kDLCPU && x.ndim == 2 && x.byte_offset == 0));
  CHECK(Shape{x.shape[0], x.shape[1], x.strides[0], x.strides[1]} == Shape{2, 3, 1, 4});
  CHECK(static_cast<float*>(x.data)[1 + 2 * 4] == 10);
  managed->deleter(managed);
  CHECK(current_memory_allocated() == before);

  const Tensor shared = iota(3);
  CHECK(from_dlpack<float>(to_dlpack(shared)).data() == shared.data());
  CHECK_THAT(from_dlpack<float>(to_dlpack(shared + 1)), Holds({1, 2, 3}));
  CHECK(from_dlpack<float>(to_dlpack(iota({0, 2}))).shape() == Shape{0, 2});
}

TEST_CASE("an imported tensor is deleted once, by its last view", "[interop.dlpack]") {
  Producer producer;
  Tensor row = from_dlpack<float>(&producer.managed)[1];
  CHECK((row.data() == producer.elements + 3 && producer.deleted == 0));
  row = Tensor<float>();
  CHECK(producer.deleted == 1);

  std::int64_t strides[] = {1, -2};
  producer.managed.dl_tensor.strides = strides;
  producer.managed.dl_tensor.byte_offset = 5 * sizeof(float);
  CHECK_THAT(borrow<float>(producer.managed.dl_tensor), Holds({2, 3}, {5, 3, 1, 6, 4, 2}));
  producer.managed.deleter = nullptr;
  CHECK_THAT(from_dlpack<float>(&producer.managed), Holds({2, 3}, {5, 3, 1, 6, 4, 2}));
  CHECK(producer.deleted == 1);
}

TEST_CASE("a tensor that is refused stays the caller's", "[interop.dlpack]") {
  const std::pair<const char*, void (*)(DLTensor&)> faults[] = {
      {"on a device of type 2", [](DLTensor& x) { x.device.device_type = kDLCUDA; }},
      {"are int32, not float32", [](DLTensor& x) { x.dtype.code = kDLInt; }},
      {"are float64, not float32", [](DLTensor& x) { x.dtype.bits = 64; }},
      {"are of code 10 and 8 bits", [](DLTensor& x) { x.dtype = {10, 8, 1}; }},
      {"have 4 lanes", [](DLTensor& x) { x.dtype.lanes = 4; }},
      {"not aligned to 4 bytes", [](DLTensor& x) { x.byte_offset = 2; }},
      {"offset is too large", [](DLTensor& x) { x.byte_offset = ~std::uint64_t{3}; }},
      {"has 17 dimensions", [](DLTensor& x) { x.ndim = 17; }},
      {"has -1 dimensions", [](DLTensor& x) { x.ndim = -1; }},
      {"shape of 2 dimensions is null", [](DLTensor& x) { x.shape = nullptr; }},
      {"from_dlpack: shape [-2, 3] has a negative size", [](DLTensor& x) { x.shape[0] = -2; }},
      {"from_dlpack: the pointer for shape [2, 3] is null", [](DLTensor& x) { x.data = nullptr; }},
  };
  for (const auto& [message, spoil] : faults) {
    Producer producer;
    spoil(producer.managed.dl_tensor);
    CHECK_FAILS(message, from_dlpack<float>(&producer.managed));
    CHECK(producer.deleted == 0);
  }
  CHECK_FAILS("is null", from_dlpack<float>(static_cast<DLManagedTensor*>(nullptr)));

  Producer producer;
  const MemoryScope no_memory(std::pmr::null_memory_resource());
  CHECK_THROWS(from_dlpack<float>(&producer.managed));
  CHECK(producer.deleted == 0);
}

#if defined(DLPACK_MAJOR_VERSION)
TEST_CASE("the versioned struct has a version and a read-only flag", "[interop.dlpack]") {
  const Tensor x = iota(3);
  auto* writable = to_dlpack<DLManagedTensorVersioned>(x);
  CHECK((writable->version.major == 1 && writable->flags == 0));
  CHECK(from_dlpack<float>(writable).data() == x.data());

  auto* read_only = to_dlpack<DLManagedTensorVersioned>(View<const float>(x));
  CHECK(read_only->flags == 1);
  CHECK_FAILS("from_dlpack: the tensor is read-only", from_dlpack<float>(read_only));
  CHECK_FAILS("borrow: the tensor is read-only", borrow<float>(*read_only));
  CHECK(borrow<const float>(*read_only).data() == x.data());
  read_only->deleter(read_only);

  Producer<DLManagedTensorVersioned> later;
  later.managed.version = {2, 0};
  CHECK_FAILS("version 2, not 1", from_dlpack<float>(&later.managed));
  later.managed.version = {1, 99};
  CHECK_THAT(from_dlpack<float>(&later.managed), Holds({0, 1, 2, 3, 4, 5}));
  CHECK(later.deleted == 1);
}
#endif
