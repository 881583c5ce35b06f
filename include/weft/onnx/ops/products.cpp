// Matrix products, with a right factor that is packed or plain.
#include "weft/kernels/linalg/triangular.hpp"
#include "weft/kernels/product/panels.hpp"
#include "weft/kernels/unbounded.hpp"
#include "weft/onnx/core/call.hpp"
#include "weft/ops/linalg/einsum.hpp"

namespace weft::detail::runtime {
namespace {

/// `f(T(), W())` for the type of the sums and that of the weights.
void dispatch_panels(Type weights, const auto& f) {
  dispatch<float, half, std::int8_t, double>(weights, [&]<class W>(W weight) {
    f(std::conditional_t<std::same_as<W, double>, double, float>(), weight);
  });
}

template <class T>
Matrix<const T> matrix_at(const Value& x, const Layout& batch, Int item) {
  return {x.data<T>() + batch.position_of(item), x.layout().stride(x.rank() - 2),
          x.layout().stride(x.rank() - 1)};
}

/// `y = a b` for batches of one shape, none of whose sizes is 0. Large matrices go in blocks, which
/// their sizes alone decide.
template <class T>
void multiply_in_blocks(const Value& a, const Value& b, const Value& y, Jobs jobs) {
  const Int m = y.size(-2), n = y.size(-1), k = a.size(-1);
  constexpr Int most_products = 128 * piece_cost;
  const Int height = even_piece(m, std::clamp<Int>(most_products / panel_width<T> / k, 24, 192));
  const Int width = std::min(
      n, round_up(even_piece(n, std::max(most_products / std::max<Int>(height, 8) / k, Int{1})),
                  panel_width<T>));
  const Int down = (m - 1) / height + 1, across = (n - 1) / width + 1;
  jobs.add_blocks(
      y.numel() / m / n * down * across, cost_of({height, width, k}) + 256, [=](Range blocks) {
        const Layout left = part_of(a.layout(), {0, a.rank() - 2}),
                     right = part_of(b.layout(), {0, b.rank() - 2});
        for (Int i = blocks.begin; i < blocks.end; ++i) {
          const Int item = i / (down * across), row = i % down * height,
                    column = i / down % across * width;
          Matrix<const T> rows = matrix_at<T>(a, left, item),
                          columns = matrix_at<T>(b, right, item);
          rows.data += row * rows.row_stride, columns.data += column * columns.column_stride;
          const ProductSizes sizes{std::min(height, m - row), std::min(width, n - column), k};
          T* const to = y.data<T>() + (item * m + row) * n + column;
          across == 1 ? Multiplier<T, T>(sizes)(rows, columns, to)
                      : multiply_matrices<T, T>(sizes, rows, columns, {to, n}, false, {});
        }
      });
}

void run_mat_mul(Call& c) { c.give(product(c[0], c[1], c.jobs)); }

void run_linear(Call& c) {
  c.give(linear(c[0], *c.node.prepared_as<PackedMatrix>(),
                {c.optional(1), c.optional(2), c.node.flag("rectifies")}, c.jobs));
}

void run_gemm(Call& c) {
  require_rank(c[0], 1), require_rank(c.alike(1), 2, 2);
  const double alpha = c.node.real("alpha", 1), beta = c.node.real("beta", 1);
  const Type working = working_type(c[0].type());
  const auto factor = [&](Int i, std::string_view key) {
    return converted(c.node.flag(key) && c[i].rank() > 1 ? c[i].transposed(-2, -1) : c[i], working,
                     c.jobs);
  };
  const auto scaled = [&](const Value& x, double by) {
    const Type real = real_working_type(working);
    return by == 1
               ? x
               : converted(pointwise("Mul", {converted(x, real, c.jobs), scalar(real, by)}, c.jobs),
                           working, c.jobs);
  };
  Value y = scaled(product(factor(0, "transA"), factor(1, "transB"), c.jobs), alpha);
  if (c.has(2) && beta != 0)
    y = pointwise("Add",
                  {y, scaled(converted(c.alike(2), working, c.jobs), beta).expanded(y.shape())},
                  c.jobs);
  c.give(converted(y, c[0].type(), c.jobs));
}

void run_grouped_mat_mul(Call& c) {
  require_rank(c[0], 2, 2), require_rank(c.alike(1), 3, 3), require_rank(c[2], 2, 2);
  const Type working = working_type(c[0].type());
  const Value weights = converted(c.node.flag("transB") ? c[1].transposed(1, 2) : c[1], working),
              x = converted(c[0], working);
  const Int choices = c[2].size(1), n = weights.size(2);
  require_shape("group_indices", c[2], {x.size(0), choices});
  if (c.has(3)) require_shape("its bias", c.alike(3), {weights.size(0), n});
  const Value y(working, {c[2].numel(), n});
  const List<Int> groups = c.list(2);
  List<Int> order = integers_of(counting(groups.count()));
  std::sort(order.begin(), order.end(),
            [&](Int a, Int b) { return std::pair(groups[a], a) < std::pair(groups[b], b); });
  // Each group multiplies all its tokens at once.
  for (Int first = 0, end = 0; first < order.count(); first = end) {
    const Int group = groups[order[first]];
    if (group < 0) refuse("group ", group, " is out of range");
    List<Int> tokens;
    for (; end < order.count() && groups[order[end]] == group; ++end)
      tokens.push_back(order[end] / choices);
    Value rows = product(taken(x, 0, vector_of(tokens)), weights.selected(0, group));
    if (c.has(3)) rows = rows + converted(c[3].selected(0, group), working);
    for (Int i = first; i < end; ++i) copy(y.selected(0, order[i]), rows.selected(0, i - first));
  }
  c.give(converted(reshaped(y, {x.size(0), choices, n}), c[0].type()));
}

void run_einsum(Call& c) {
  const Type working = working_type(c[0].type());
  const Value y = dispatch<float, double, Int>(working, [&]<class T>(T /*type*/) -> Value {
    List<Tensor<T>> factors;
    for (Int i = 0; i < c.count(); ++i) factors.push_back(converted(c.alike(i), working).as<T>());
    return einsum(c.node.text("equation"), factors);
  });
  c.give(converted(y, c[0].type()));
}

void run_det(Call& c) {
  require_rank(c[0], 2);
  const Int n = c[0].size(-1);
  if (c[0].size(-2) != n) refuse("shape ", c[0].shape(), " is not that of square matrices");
  const Value factors = cloned(converted(c[0], Type::float64)),
              y(Type::float64, sizes_between(c[0].shape(), 0, c[0].rank() - 2));
  List<Int> pivots = List<Int>::of(n);
  for (double* lu = factors.data<double>(); double& determinant : y.elements<double>()) {
    factor_lu(Submatrix<double>::by_columns(lu, n, n), pivots.data());
    Unbounded<double> total = 1;
    for (Int k = 0; k < n; ++k)
      total = total * Unbounded<double>(pivots[k] == k ? lu[k * n + k] : -lu[k * n + k]);
    determinant = total.rounded<double>(), lu += n * n;
  }
  c.give(converted(y, c[0].type()));
}

}  // namespace

PackedMatrix pack_matrix(const Value& b, Type type, const Value& scales) {
  const bool stays_small = scales || b.type() == Type::float16;
  const Value weights = stays_small ? b : converted(b, real_working_type(type));
  PackedMatrix packed{type, {}, scales, b.size(0), b.size(1)};
  dispatch_panels(weights.type(), [&]<class T, class W>(T /*sum*/, W /*weight*/) {
    const Panels<T, W> layout{nullptr, packed.k, packed.n};
    // The packing may write a register beyond the end.
    packed.panels = Value(weights.type(), layout.size() + Int{simd::register_bytes})
                        .narrowed(0, {0, layout.size()});
    if (b.numel() > 0)
      pack_panels(matrix_at<W>(weights, {}, 0), 0, packed.k, {0, packed.n}, layout.width,
                  layout.lanes, packed.panels.data<W>());
  });
  return packed;
}

Value followed(Value y, const Following& then, Jobs jobs) {
  if (then.residual) y = pointwise("Add", {std::move(y), then.residual}, jobs);
  return then.rectifies ? pointwise("Relu", {std::move(y)}, jobs) : y;
}

void multiply_rows(const PackedMatrix& b, const void* x, Int rows, void* y, const Following& then,
                   Pace& pace) {
  dispatch_panels(b.panels.type(), [&]<class T, class W>(T /*sum*/, W /*weight*/) {
    const auto data = [](const Value& part) { return part ? part.data<T>() : nullptr; };
    const Epilogue<T> epilogue{data(b.scales), data(then.bias), data(then.residual),
                               then.rectifies};
    const LeftFactor<T> a{{static_cast<const T*>(x), b.k},
                          rows,
                          std::max<Int>(b.k, 1),
                          {only_run, b.k > 0 ? 1U : 0U}};
    multiply_panels<Broadcasting, T, W>(a, {b.panels.data<W>(), b.k, b.n},
                                        {static_cast<T*>(y), b.n}, epilogue, pace);
  });
}

Value linear(const Value& given, const PackedMatrix& b, Following then, Jobs jobs) {
  if (given.type() != b.type)
    refuse("its inputs hold both ", name_of(given.type()), " and ", name_of(b.type));
  if (given.rank() == 0 || given.size(-1) != b.k)
    refuse("shape ", given.shape(), " cannot be multiplied by shape ", Shape{b.k, b.n});
  const Type working = real_working_type(b.type);
  const auto ready = [&](const Value& x) {
    return !x || (x.type() == working && x.is_dense()) ? x
                                                       : dense(converted(x, working, jobs), jobs);
  };
  const Value y(working, with_size(given.shape(), -1, b.n));
  Following later;
  if (then.residual) require_alike(given, then.residual);
  if (then.residual && then.residual.shape() != y.shape())
    later = {{},
             converted(std::exchange(then.residual, {}), working, jobs),
             std::exchange(then.rectifies, false)};
  then.bias = ready(then.bias), then.residual = ready(then.residual);
  if (y.numel() > 0) {
    jobs.add([x = ready(given), &b, y, fused = std::move(then)](Pace& pace) {
      multiply_rows(b, x.data(), y.numel() / b.n, y.data(), fused, pace);
    });
  }
  return converted(later.residual ? followed(y, later, jobs) : y, b.type, jobs);
}

Value product(const Value& left, const Value& right, Jobs jobs) {
  require_alike(left, right);
  const Type working = working_type(left.type());
  if (left.rank() == 0 || right.rank() == 0 ||
      left.size(-1) != right.size(right.rank() == 1 ? 0 : -2))
    refuse("shape ", left.shape(), " cannot be multiplied by shape ", right.shape());
  const Value a = converted(left.rank() == 1 ? left.unsqueezed(0) : left, working, jobs);
  const Value b = converted(right.rank() == 1 ? right.unsqueezed(1) : right, working, jobs);
  const Shape batch = broadcast(sizes_between(a.shape(), 0, a.rank() - 2),
                                sizes_between(b.shape(), 0, b.rank() - 2));
  const auto in_batch = [&](Int rows, Int columns) { return splice({rows, columns}, {}, batch); };
  Value y(working, in_batch(a.size(-2), b.size(-1)));
  if (a.size(-1) == 0) {
    copy(y, scalar(working, 0), jobs);
  } else if (y.numel() > 0) {
    dispatch<float, double, Int>(working, [&]<class T>(T /*type*/) {
      multiply_in_blocks<T>(a.expanded(in_batch(a.size(-2), a.size(-1))),
                            b.expanded(in_batch(b.size(-2), b.size(-1))), y, jobs);
    });
  }
  if (left.rank() == 1) y = y.selected(-2, 0);
  return converted(right.rank() == 1 ? y.selected(-1, 0) : y, left.type(), jobs);
}

std::span<const Operator> product_operators() {
  static constexpr Operator all[] = {
      {"MatMul", 1, 2, 2, run_mat_mul},
      {"Gemm", 7, 2, 3, run_gemm},
      {"linear", 0, 1, 3, run_linear},
      {"GroupedMatMul", 29, 3, 4, run_grouped_mat_mul},
      {"Einsum", 12, 1, Operator::many, run_einsum},
      {"Det", 11, 1, 1, run_det},
  };
  return all;
}

}  // namespace weft::detail::runtime
