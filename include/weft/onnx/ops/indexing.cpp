// Reading and writing by tensors of indices, through Weft's `Places`.
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// A copy of some indices, which may be turned into positions.
Tensor<Int> indices_of(const Value& indices) {
  if (is_real(indices.type())) refuse("its indices hold ", name_of(indices.type()));
  return cloned(converted(indices, Type::int64)).as<Int>();
}

Value take_places(const Value& x, const Places& places) {
  return dispatch_size(
             x.type(),
             [&]<class U>(U /*bits*/) { return Value(Take{{}, places}.value(x.as<U>())); })
      .as_type(x.type());
}

Places elements_along(const Value& x, Int axis, const Value& indices) {
  if (indices.rank() != x.rank())
    refuse("indices of shape ", indices.shape(), " do not fit shape ", x.shape());
  return elements_at("index", x.shape(), x.axis(axis), indices_of(indices), Negative::wraps);
}

/// The places that the rows of `indices` name, behind so many dimensions that both have in common.
Places slices_named(const Value& x, const Value& indices, Int batch_dims) {
  require_rank(indices, 1);
  const Int width = indices.size(-1), rows_rank = indices.rank() - 1;
  if (batch_dims < 0 || batch_dims > rows_rank || width > x.rank() - batch_dims ||
      sizes_between(indices.shape(), 0, batch_dims) != sizes_between(x.shape(), 0, batch_dims))
    refuse("indices of shape ", indices.shape(), " do not fit shape ", x.shape());
  const Value coordinates = indices_of(indices),
              positions(Type::int64, sizes_between(indices.shape(), 0, rows_rank));
  const Int in_batch = count_between(indices.shape(), batch_dims, rows_rank);
  for (Int row = 0; row < positions.numel(); ++row) {
    Int& position = positions.data<Int>()[row] = row / in_batch;
    for (Int i = 0, d = batch_dims; i < width; ++i, ++d)
      position = position * x.size(d) +
                 wrap_index("index", x.layout(), d, coordinates.data<Int>()[row * width + i]);
  }
  return {"index", x.shape(), {0, batch_dims + width}, positions.as<Int>()};
}

enum class Combine : std::uint8_t { none, add, mul, max, min, mean };

/// Writes `updates` to the places of `x`, which is changed unless someone else can see it.
Value put_places(Value x, const Places& places, const Value& given, Combine how) {
  require_alike(x, given);
  require_shape("its update", given, places.shape());
  const Type type = x.type(), working = how == Combine::none ? type : widest_type(type);
  x = converted(x, working);
  Value y = x.is_private() && x.is_dense() ? x : cloned(x);
  const Value updates = dense(converted(given, working));
  if (how == Combine::none) {
    dispatch_size(type, [&]<class U>(U /*bits*/) {
      places.for_each(y.data<U>(), y.layout(),
                      [from = updates.data<U>()](U& to, Int i) { to = from[i]; });
    });
    return y;
  }
  const Value counts = constant_of(working, how == Combine::mean ? y.shape() : Shape(), 1);
  dispatch<double, Int>(working, [&]<class T>(T /*type*/) {
    const auto is_below = [&](T a, T b) {
      return type == Type::uint64 ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b)
                                  : a < b;
    };
    places.for_each(y.data<T>(), y.layout(), [&](T& to, Int i) {
      const T term = updates.data<T>()[i];
      if (how == Combine::add || how == Combine::mean) to = simd::add(to, term);
      if (how == Combine::mul) to = simd::multiply(to, term);
      if (how == Combine::max && (is_below(to, term) || simd::is_nan(term))) to = term;
      if (how == Combine::min && (is_below(term, to) || simd::is_nan(term))) to = term;
      if (how == Combine::mean) counts.data<T>()[&to - y.data<T>()] += 1;
    });
  });
  if (how != Combine::mean) return converted(y, type);
  return converted((is_real(type) ? y : y - pointwise("Mod", {y, counts})) / counts, type);
}

Combine combination(const Node& node) {
  return static_cast<Combine>(
      node.choice("reduction", {"none", "add", "mul", "max", "min", "mean"}));
}

void run_gather(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", 0));
  const bool is_view = c[1].rank() == 0 && !is_real(c[1].type());
  c.give(is_view ? c[0].selected(axis, integer_of(c[1])) : taken(c[0], axis, c[1]));
}

void run_gather_elements(Call& c) { c.give(gathered(c[0], c.node.integer("axis", 0), c[1])); }
void run_gather_nd(Call& c) {
  c.give(take_places(c[0], slices_named(c[0], c[1], c.node.integer("batch_dims", 0))));
}

void run_scatter_elements(Call& c) {
  const Places places = elements_along(c[0], c.node.integer("axis", 0), c[1]);
  const Value updates = c[2];
  c.give(put_places(c.take(0), places, updates, combination(c.node)));
}

void run_scatter_nd(Call& c) {
  const Places places = slices_named(c[0], c[1], 0);
  const Value updates = c[2];
  c.give(put_places(c.take(0), places, updates, combination(c.node)));
}

Value positions_of_nonzero(const Value& x) {
  const Value mask = dense(converted(x, Type::boolean));
  return true_positions("nonzero", mask.data<bool>(), mask.numel());
}

void run_compress(Call& c) {
  require_rank(c[1], 1, 1);
  const bool flattens = !c.node.find("axis");
  c.give(taken(flattens ? reshaped(c[0], c[0].numel()) : c[0], c.node.integer("axis", 0),
               positions_of_nonzero(c[1])));
}

void run_non_zero(Call& c) {
  const Value positions = positions_of_nonzero(c[0]),
              y(Type::int64, {c[0].rank(), positions.numel()});
  for (Int i = 0; Int rest : positions.elements<Int>()) {
    for (Int d = y.size(0); d-- > 0; rest /= c[0].size(d))
      y.data<Int>()[d * y.size(1) + i] = rest % c[0].size(d);
    ++i;
  }
  c.give(y);
}

/// Writes new keys or values into a cache of a fixed length.
void run_tensor_scatter(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", -2)), length = c[0].size(axis),
            count = c.alike(1).size(axis);
  require_shape("its update", c[1], with_size(c[0].shape(), axis, count));
  if (axis == 0 || count > length)
    refuse("it cannot write ", count, " slices along dimension ", axis, " of shape ", c[0].shape());
  if (c.has(2)) require_shape("write_indices", c[2], c[0].size(0));
  const bool wraps = c.node.choice("mode", {"linear", "circular"}) == 1;
  const List<Int> starts = c.has(2) ? c.list(2) : List<Int>::of(c[0].size(0));
  const Value update = c[1], past = c.take(0),
              y = past.is_private() && past.is_dense() ? past : cloned(past, c.jobs);
  for (Int i = 0; i < starts.count() && count > 0; ++i) {
    const Int start = wraps ? starts[i] % length : starts[i];
    if (start < 0 || (!wraps && start > length - count))
      refuse("it cannot write ", count, " slices at ", start, " of ", length);
    const Int first = std::min(count, length - start);
    const Value to = y.selected(0, i), from = update.selected(0, i);
    copy(to.narrowed(axis - 1, {start, start + first}), from.narrowed(axis - 1, {0, first}),
         c.jobs);
    copy(to.narrowed(axis - 1, {0, count - first}), from.narrowed(axis - 1, {first, count}),
         c.jobs);
  }
  c.give(y);
}

void run_max_unpool(Call& c) {
  require_rank(c[0], 3);
  const Shape image = sizes_between(c[0].shape(), 2, c[0].rank());
  const SlidingWindow window = window_of(c.node, c.node.integers("kernel_shape"), image);
  Shape shape = c[0].shape();
  for (Int d = 0; d < window.rank(); ++d) {
    Layout::dense("unpool", {image[d], window.stride[d]});
    shape[d + 2] =
        (image[d] - 1) * window.stride[d] + window.kernel[d] - window.before[d] - window.after[d];
  }
  if (c.has(2)) shape = c.list(2);
  const Places places =
      elements_numbered("index", Layout::dense("unpool", shape).shape(), indices_of(c[1]));
  c.give(put_places(constant_of(c[0].type(), shape, 0), places, c[0], Combine::none));
}

/// Adds each element of a block to its place in the padded image, and then crops that.
void run_col2im(Call& c) {
  require_rank(c[0], 3, 3);
  const Shape image = Layout::dense("image_shape", c.list(1)).shape();
  const SlidingWindow window = window_of(c.node, c.list(2), image);
  const Shape places = window.places(image);
  const Int taps = count_of(window.kernel), rank = window.rank();
  if (c[0].size(1) % taps != 0 || c[0].size(2) != count_of(places))
    refuse("shape ", c[0].shape(), " is not blocks of ", window.kernel, " at ", places, " places");
  Shape whole = image;
  for (Int d = 0; d < rank; ++d) whole[d] += window.before[d] + window.after[d];
  const Layout grid = Layout::dense("col2im", whole);
  LayoutBuilder blocks("col2im", grid);
  for (Int d = 0; d < rank; ++d)
    blocks.add(window.kernel[d], window.kernel[d] > 1 ? grid.stride(d) * window.dilation[d] : 0);
  for (Int d = 0; d < rank; ++d)
    blocks.add(places[d], places[d] > 1 ? grid.stride(d) * window.stride[d] : 0);
  const Value targets = reshaped(cloned(counting(grid.numel()).with(blocks.finish_checked())), -1);
  const Shape planes{c[0].size(0), c[0].size(1) / taps},
      flat = splice(planes, {2, 2}, grid.numel());
  Value y =
      put_places(constant_of(c[0].type(), flat, 0), {"col2im", flat, {2, 3}, targets.as<Int>()},
                 reshaped(c[0], splice(planes, {2, 2}, targets.numel())), Combine::add);
  y = reshaped(y, splice(planes, {2, 2}, whole));
  for (Int d = 0; d < rank; ++d)
    y = y.narrowed(d + 2, {window.before[d], window.before[d] + image[d]});
  c.give(y);
}

}  // namespace

Value taken(const Value& x, Int axis, const Value& indices) {
  const Range along{x.axis(axis), x.axis(axis) + 1};
  const Tensor positions = indices_of(indices);
  wrap_indices("index", positions, x.shape(), along, Negative::wraps);
  // A vector of indices leaves the dimensions where they are in memory.
  const Dims order = indices.rank() == 1 ? memory_order(x.layout()) : dims_between(0, x.rank());
  if (std::is_sorted(order.begin(), order.end()))
    return take_places(x, {"index", x.shape(), along, positions});
  const Value stored = x.permuted(order);
  const Int d = inverse_of(order)[along.begin];
  return take_places(stored, {"index", stored.shape(), {d, d + 1}, positions})
      .permuted(inverse_of(order));
}

Value gathered(const Value& x, Int axis, const Value& indices) {
  return take_places(x, elements_along(x, axis, indices));
}

std::span<const Operator> indexing_operators() {
  static constexpr Operator all[] = {
      {"Gather", 1, 2, 2, run_gather},
      {"GatherElements", 11, 2, 2, run_gather_elements},
      {"GatherND", 11, 2, 2, run_gather_nd},
      {"Scatter", 9, 3, 3, run_scatter_elements},
      {"ScatterElements", 11, 3, 3, run_scatter_elements},
      {"ScatterND", 11, 3, 3, run_scatter_nd},
      {"Compress", 9, 2, 2, run_compress},
      {"NonZero", 9, 1, 1, run_non_zero},
      {"TensorScatter", 24, 2, 3, run_tensor_scatter},
      {"MaxUnpool", 9, 2, 3, run_max_unpool},
      {"Col2Im", 18, 3, 3, run_col2im},
  };
  return all;
}

}  // namespace weft::detail::runtime
