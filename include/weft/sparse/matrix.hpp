// The sparse matrix, and the ways into and out of it.
#pragma once

#include <Eigen/SparseCore>
#include <concepts>
#include <cstdint>
#include <utility>

#include "weft/expr/borrow.hpp"
#include "weft/ops/index/gather.hpp"
#include "weft/sparse/sparsity.hpp"

namespace weft::inline WEFT_TARGET {
namespace sparse {

/// A matrix that is compressed by rows, with 32-bit indices. A copy shares the values, as that of a
/// `Tensor` does. If they are tracked, `Values` is their container, such as `Var<T>`.
template <class T, class Values = Tensor<T>>
class Matrix {
  static_assert(std::same_as<T, float> || std::same_as<T, double>,
                "weft: a sparse matrix holds float or double; cast<float>() first");

 public:
  /// The type of an entry.
  using value_type = T;

  /// A matrix of shape [0, 0].
  Matrix() : state_{{0, 0, zeros<detail::SparseIndex>(1), {}}, {}} {}

  /// The numbers of rows and of columns.
  Shape shape() const { return state_.sparsity.shape(); }
  /// One of those.
  std::int64_t size(std::int64_t d) const { return shape()[detail::wrap_dim("size", d, 2)]; }
  /// The number of entries that are stored.
  std::int64_t nnz() const { return state_.sparsity.size(); }

  /// The stored entries, row by row. They may be written.
  Values values() const { return state_.values; }
  /// Where each row begins among the entries, and where the last one ends.
  View<const std::int32_t> crow_indices() const { return state_.sparsity.starts; }
  /// The column of each entry. They ascend within a row.
  View<const std::int32_t> col_indices() const { return state_.sparsity.indices; }

  /// The matrix that has other `values` in the same places. It shares them if they are contiguous.
  template <Operand X>
  auto with_values(X&& values) const {
    using namespace detail;
    using C = ContainerFor<ElementOf<X>, std::remove_cvref_t<X>>;
    const C given = convert_to<C>(WEFT_FORWARD(values));
    if (given.shape() != Shape{nnz()})
      fail("with_values", "shape ", given.shape(), " is not that of the ", nnz(), " entries");
    return Internals::make<Matrix<ElementOf<X>, C>>(state_.sparsity, contiguous(given));
  }

 private:
  friend detail::Internals;

  struct State {
    detail::Sparsity sparsity;
    Values values;  // contiguous
  };

  explicit Matrix(State state) : state_(std::move(state)) {}

  State state_;
};

}  // namespace sparse

namespace detail {

template <class T, class Values>
const Sparsity& sparsity_of(const sparse::Matrix<T, Values>& a) {
  return Internals::state(a).sparsity;
}

template <class Values>
auto sparse_matrix(Sparsity sparsity, Values values) {
  return Internals::make<sparse::Matrix<ElementOf<Values>, Values>>(std::move(sparsity),
                                                                    std::move(values));
}

/// The matrix with the sum of `values[k]` at `(rows[k], columns[k])`, which are in range.
template <class Values>
auto sum_triplets(const char* operation, const Int* rows, const Int* columns, const Values& values,
                  const Shape& shape) {
  const Sparsity sparsity = find_sparsity(operation, shape[0], shape[1], [&](const auto& visit) {
    for (Int k = 0; k < values.numel(); ++k) visit(rows[k], columns[k]);
  });
  const auto entries = generate<Int>(operation, values.numel(),
                                     [&](Int k) { return sparsity.find(rows[k], columns[k]); });
  return sparse_matrix(sparsity,
                       index_add(zeros<ElementOf<Values>>(sparsity.size()), 0, entries, values));
}

/// The row and the column of each entry.
inline std::pair<Tensor<Int>, Tensor<Int>> coordinates_of(const char* operation,
                                                          const Sparsity& sparsity) {
  const auto rows = allocate_tensor<Int>(operation, sparsity.size());
  const auto columns = allocate_tensor<Int>(operation, sparsity.size());
  sparsity.for_each(
      [&](Int entry, Int i, Int j) { data_of(rows)[entry] = i, data_of(columns)[entry] = j; });
  return {rows, columns};
}

/// In column-major `Order` it is the transpose, and the matrix must be square.
template <class T, int Order>
auto eigen_map(const Sparsity& sparsity, const T* values) {
  return Eigen::Map<const Eigen::SparseMatrix<T, Order, SparseIndex>>(
      sparsity.rows, sparsity.columns, sparsity.size(), data_of(sparsity.starts),
      data_of(sparsity.indices), values);
}

}  // namespace detail

namespace sparse {

/// The matrix of the given `shape` that has `values[k]` in row `rows[k]` and column `columns[k]`.
/// Repeats add up, and zeros are stored. The three arguments broadcast to any one shape.
template <Operand I, Operand J, class V>
  requires(detail::role_of<V> != detail::Role::foreign)
auto from_triplets(I&& rows, J&& columns, V&& values, const Shape& shape) {
  using namespace detail;
  constexpr const char* name = "from_triplets";
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    fail(name, "shape ", shape, " is not that of a matrix");
  const Tensor<Int> i = index_values(name, WEFT_FORWARD(rows));
  const Tensor<Int> j = index_values(name, WEFT_FORWARD(columns));
  const auto v =
      convert_to<ContainerFor<RealOf<ElementOf<V>>, std::remove_cvref_t<V>>>(WEFT_FORWARD(values));
  Shape all = i.shape();
  if (!broadcast_into(all, j.shape()) || !broadcast_into(all, v.shape()))
    fail(name, "shapes ", i.shape(), ", ", j.shape(), " and ", v.shape(), " do not broadcast");
  const Tensor<Int> each[] = {dense_values<Int>(name, expand(i, all)),
                              dense_values<Int>(name, expand(j, all))};
  for (Int k = 0; k < each[0].numel(); ++k) {
    const Int row = data_of(each[0])[k];
    const Int column = data_of(each[1])[k];
    if (row < 0 || row >= shape[0] || column < 0 || column >= shape[1])
      fail(name, "triplet ", k, " has row ", row, " and column ", column, ", outside shape ",
           shape);
  }
  return sum_triplets(name, data_of(each[0]), data_of(each[1]), flatten(expand(v, all)), shape);
}

/// The transpose, as a new matrix.
template <class T, class Values>
Matrix<T, Values> transpose(const Matrix<T, Values>& a) {
  using namespace detail;
  const auto [rows, columns] = coordinates_of("transpose", sparsity_of(a));
  return sum_triplets("transpose", data_of(columns), data_of(rows), a.values(),
                      {a.size(1), a.size(0)});
}

/// The matrix as a tensor.
template <class T, class Values>
Values to_dense(const Matrix<T, Values>& a) {
  using namespace detail;
  const auto [rows, columns] = coordinates_of("to_dense", sparsity_of(a));
  const Tensor<T> none_yet = flatten(filled<T>("to_dense", a.shape(), 0));
  return view(index_add(none_yet, 0, rows * a.size(1) + columns, a.values()), a.shape());
}

/// Eigen's read-only map of the matrix, which copies nothing. It lasts as long as the matrix does.
template <class T>
auto as_eigen(const Matrix<T>& a) {
  return detail::eigen_map<T, Eigen::RowMajor>(detail::sparsity_of(a), detail::data_of(a.values()));
}

WEFT_REFUSE("this temporary matrix would be gone before its map; name it first", (class T),
            void as_eigen(Matrix<T>&&))

}  // namespace sparse
}  // namespace weft::inline WEFT_TARGET
