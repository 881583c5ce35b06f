// Operators that rearrange elements. Most give views.
#include "weft/onnx/core/call.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::detail::runtime {
namespace {

void run_shape(Call& c) {
  const Shape& shape = c[0].shape();
  const Selection part =
      selection_of({c.node.integer("start", 0), c.node.integer("end", max_rank)}, rank_of(shape));
  c.give(vector_of({shape.data() + part.start, static_cast<std::size_t>(part.count)}));
}

void run_size(Call& c) { c.give(reshaped(vector_of(std::array{c[0].numel()}), {})); }

void run_reshape(Call& c) {
  Shape shape = c.list(1);
  for (Int d = 0; d < rank_of(shape); ++d) {
    if (shape[d] == 0 && !c.node.flag("allowzero")) shape[d] = c[0].size(d);
  }
  c.give(reshaped(c[0], shape, c.jobs));
}

void run_flatten(Call& c) {
  const Int given = c.node.integer("axis", 1), rank = c[0].rank();
  const Int axis = given == rank ? rank : c[0].axis(given);
  c.give(reshaped(c[0],
                  {count_between(c[0].shape(), 0, axis), count_between(c[0].shape(), axis, rank)},
                  c.jobs));
}

void run_squeeze(Call& c) {
  const Dims axes = c.list(1, "axes");
  DimSet dropped = axes.empty() ? DimSet::all() : DimSet();
  for (const Int axis : axes) {
    if (c[0].size(axis) != 1)
      refuse("dimension ", axis, " of shape ", c[0].shape(), " does not have size 1");
    dropped.insert(c[0].axis(axis));
  }
  c.give(c[0].with(squeezed(c[0].layout(), dropped)));
}

void run_unsqueeze(Call& c) {
  const Dims axes = c.list(1, "axes");
  const Int rank = c[0].rank() + rank_of(axes);
  if (rank > max_rank) refuse("its result would have more than ", max_rank, " dimensions");
  const DimSet added("unsqueeze", axes, rank);
  LayoutBuilder result("unsqueeze", c[0].layout());
  for (Int d = 0, next = 0; d < rank; ++d)
    added.contains(d) ? result.insert_before(next) : result.keep(next++);
  c.give(c[0].with(result.finish()));
}

void run_transpose(Call& c) {
  Dims reversed = dims_between(0, c[0].rank());
  std::reverse(reversed.begin(), reversed.end());
  c.give(c[0].permuted(c.node.integers("perm", reversed)));
}

void run_expand(Call& c) {
  c.give(c[0].expanded(Layout::dense("expand", broadcast(c[0].shape(), c.list(1))).shape()));
}

void run_tile(Call& c) {
  const Shape repeats = c.list(1);
  if (rank_of(repeats) != c[0].rank())
    refuse("repeats ", repeats, " do not fit shape ", c[0].shape());
  Layout::dense("tile", repeats);
  Value y = c[0];
  for (Int d = y.rank(); d-- > 0;) {
    if (repeats[d] == 1) continue;
    const Value copies = y.unsqueezed(d).expanded(splice(y.shape(), {d, d}, repeats[d]));
    y = reshaped(copies, with_size(y.shape(), d, repeats[d] * y.size(d)), c.jobs);
  }
  c.give(y);
}

void run_concat(Call& c) {
  List<Value> parts;
  parts.reserve(c.node.inputs.size());
  for (Int i = 0; i < c.count(); ++i) parts.push_back(c[i]);
  c.give(joined(parts, c.node.integer("axis"), c.jobs));
}

void run_split(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", 0)), size = c[0].size(axis),
            count = c.node.outputs.count();
  List<Int> sizes = c.list(1, "split");
  if (sizes.empty() && size % count != 0 && c.node.opset < 18)
    refuse(size, " slices do not make ", count, " equal parts");
  for (Int left = size, each = (size + count - 1) / count, more = sizes.empty() ? count : 0;
       more-- > 0; left -= sizes.back())
    sizes.push_back(std::min(each, left));
  if (sizes.count() != count) refuse("it has ", sizes.count(), " sizes for ", count, " outputs");
  for (Int i = 0; const Value& part : parts_of(c[0], axis, sizes)) c.give(part, i++);
}

void run_slice(Call& c) {
  const Shape starts = c.list(1, "starts"), ends = c.list(2, "ends"), steps = c.list(4);
  Dims axes = c.list(3, "axes");
  if (axes.empty()) axes = dims_between(0, rank_of(starts));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      (!steps.empty() && steps.size() != starts.size()))
    refuse("its starts, ends, axes and steps differ in length");
  Value y = c[0];
  for (Int i = 0; i < rank_of(starts); ++i) {
    // Unlike Python's, a start before the first element means that element when stepping back too.
    y = y.sliced(axes[i], Slice(std::max(starts[i], -y.size(axes[i])), ends[i],
                                steps.empty() ? 1 : steps[i]));
  }
  c.give(y);
}

/// Where a border that repeats the elements takes each of its own from.
Value extension_indices(Int mode, Int size, Int before, Int after) {
  const Value indices(Type::int64, size + before + after);
  const Extension how = mode == 1   ? Extension::reflect
                        : mode == 2 ? Extension::replicate
                                    : Extension::circular;
  const Int period = how == Extension::reflect ? std::max<Int>(2 * size - 2, 1) : size;
  for (Int i = -before; Int & index : indices.elements<Int>())
    index = extended(how, how == Extension::replicate ? i : i % period, size), ++i;
  return indices;
}

/// Crops by the widths that are negative, and leaves those that are still to be added. Cropping may
/// reach into the other border.
Value cropped(Value x, Shape& before, Shape& after) {
  for (Int d = 0; d < x.rank(); ++d) {
    const Int least = std::min(before[d], after[d]), most = std::max(before[d], after[d]);
    if (least < -max_elements || most > max_elements || x.size(d) + least + most < 0)
      refuse("the widths ", before, " and ", after, " do not fit shape ", x.shape());
    const Int total = x.size(d) + least + most, first = std::max<Int>(-before[d], 0);
    if (least < 0)
      x = x.narrowed(d, {first, std::max(first, x.size(d) + std::min<Int>(after[d], 0))});
    before[d] = std::clamp<Int>(before[d], 0, total), after[d] = total - before[d] - x.size(d);
  }
  return x;
}

Value within_border(const Value& given, Shape before, Shape after, const Value& border, Jobs jobs) {
  Value x = cropped(given, before, after);
  Shape shape = x.shape();
  for (Int d = 0; d < x.rank(); ++d) shape[d] += before[d] + after[d];
  if (shape == x.shape()) return x;
  const Value y = allocate_like(x, x.type(), shape);
  Value inside = y;
  for (Int d = 0; d < x.rank(); ++d) {
    if (before[d] > 0) copy(inside.narrowed(d, {0, before[d]}), border, jobs);
    if (after[d] > 0) copy(inside.narrowed(d, {shape[d] - after[d], shape[d]}), border, jobs);
    if (shape[d] != x.size(d)) inside = inside.narrowed(d, {before[d], shape[d] - after[d]});
  }
  return copy(inside, x, jobs), y;
}

void run_pad(Call& c) {
  const List<Int> widths = c.list(1, "pads");
  const Dims axes = c.has(3) ? Dims(c.list(3)) : dims_between(0, c[0].rank());
  if (widths.count() != 2 * rank_of(axes))
    refuse("it has ", widths.count(), " widths for ", rank_of(axes), " dimensions");
  Shape before = List<Int>::of(c[0].rank()), after = before;
  for (Int i = 0; i < rank_of(axes); ++i)
    before[c[0].axis(axes[i])] = widths[i], after[axes[i]] = widths[rank_of(axes) + i];
  const Int mode = c.node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == 0) {
    const Value border = c.has(2) && c[2].numel() > 0
                             ? reshaped(c.alike(2), {})
                             : scalar(c[0].type(), c.node.real("value", 0));
    return c.give(within_border(c[0], before, after, border, c.jobs));
  }
  Value y = cropped(c[0], before, after);
  for (Int d = 0; d < y.rank(); ++d) {
    if (before[d] + after[d] == 0) continue;
    if (y.size(d) == 0) refuse("an empty dimension has no elements to repeat");
    y = taken(y, d, extension_indices(mode, y.size(d), before[d], after[d]));
  }
  c.give(y);
}

void run_center_crop_pad(Call& c) {
  const Shape sizes = Layout::dense("shape", c.list(1)).shape();
  const Dims axes = c.node.integers("axes", dims_between(0, c[0].rank()));
  if (sizes.size() != axes.size()) refuse("the sizes ", sizes, " do not fit the axes ", axes);
  Value y = c[0];
  for (Int i = 0; i < rank_of(axes); ++i) {
    const Int added = sizes[i] - y.size(axes[i]);
    y = padded(y, axes[i], added / 2, added - added / 2);
  }
  c.give(y);
}

Int block_size(const Call& c) {
  require_rank(c[0], 4, 4);
  const Int block = c.node.integer("blocksize");
  if (block < 1 || block > 1 << 20) refuse("its blocksize cannot be ", block);
  return block;
}

void run_depth_to_space(Call& c) {
  const Int block = block_size(c);
  const auto [n, channels, h, w] = unpack<4>(c[0].shape());
  const Int depth = channels / block / block;
  const Value cells =
      c.node.choice("mode", {"DCR", "CRD"}) == 0
          ? reshaped(c[0], {n, block, block, depth, h, w}, c.jobs).permuted({0, 3, 4, 1, 5, 2})
          : reshaped(c[0], {n, depth, block, block, h, w}, c.jobs).permuted({0, 1, 4, 2, 5, 3});
  c.give(reshaped(cells, {n, depth, h * block, w * block}, c.jobs));
}

void run_space_to_depth(Call& c) {
  const Int block = block_size(c);
  const auto [n, channels, h, w] = unpack<4>(c[0].shape());
  const Value cells = reshaped(c[0], {n, channels, h / block, block, w / block, block}, c.jobs);
  const Dims order =
      c.node.choice("mode", {"DCR", "CRD"}) == 0 ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4};
  c.give(
      reshaped(cells.permuted(order), {n, channels * block * block, h / block, w / block}, c.jobs));
}

void run_trilu(Call& c) {
  require_rank(c[0], 2);
  const Int k = std::clamp(c.integer(1, 0), -c[0].size(-2), c[0].size(-1));
  const Value diagonal = (counting(c[0].size(-2)) + static_cast<double>(k)).unsqueezed(1),
              columns = counting(c[0].size(-1));
  const Value kept = c.node.flag("upper", true) ? diagonal <= columns : columns <= diagonal;
  c.give(chosen(kept, c[0], scalar(c[0].type(), 0), c.jobs));
}

void run_reverse_sequence(Call& c) {
  const Int time = c.node.integer("time_axis", 0), batch = c.node.integer("batch_axis", 1);
  if (time < 0 || time > 1 || batch != 1 - time)
    refuse("its axes of time and batch must be 0 and 1");
  require_rank(c[0], 2);
  require_shape("sequence_lens", c[1], c[0].size(batch));
  const Value y = cloned(c[0], c.jobs);
  for (Int i = 0; const Int length : c.list(1)) {
    if (length < 0 || length > y.size(time))
      refuse("the length ", length, " does not fit shape ", y.shape());
    copy(y.selected(batch, i).narrowed(0, {0, length}),
         c[0].selected(batch, i).narrowed(0, {0, length}).flipped(0), c.jobs);
    ++i;
  }
  c.give(y);
}

}  // namespace

Value joined(std::span<const Value> parts, Int axis, Jobs jobs) {
  if (parts.empty()) refuse("it has nothing to join");
  const Value* model = parts.data();
  const Int d = model->axis(axis);
  const Shape others = with_size(model->shape(), d, 0);
  Int total = 0;
  for (const Value& part : parts) {
    require_alike(parts[0], part);
    if (part.rank() != rank_of(others) || with_size(part.shape(), d, 0) != others)
      refuse("shapes ", parts[0].shape(), " and ", part.shape(),
             " cannot be joined along dimension ", d);
    total = std::min(total + part.size(d), max_elements);
    if (part.numel() > model->numel()) model = &part;
  }
  if (model->size(d) == total) return *model;
  Value y = allocate_like(*model, model->type(), with_size(others, d, total));
  for (Int done = 0; const Value& part : parts)
    copy(y.narrowed(d, {done, done + part.size(d)}), part, jobs), done += part.size(d);
  return y;
}

List<Value> parts_of(const Value& x, Int axis, const List<Int>& sizes) {
  List<Value> parts;
  Int done = 0;
  for (const Int size : sizes) {
    if (size < 0 || size > x.size(axis) - done) break;
    parts.push_back(x.narrowed(axis, {done, done + size})), done += size;
  }
  if (parts.size() != sizes.size() || done != x.size(axis))
    refuse("the sizes ", sizes, " do not make up dimension ", axis, " of shape ", x.shape());
  return parts;
}

Value padded(const Value& x, Int axis, Int before, Int after, double border) {
  const Shape nothing = List<Int>::of(x.rank());
  return within_border(x, with_size(nothing, x.axis(axis), before), with_size(nothing, axis, after),
                       scalar(x.type(), border), {});
}

std::span<const Operator> shape_operators() {
  static constexpr Operator all[] = {
      {"Shape", 1, 1, 1, run_shape},
      {"Size", 1, 1, 1, run_size},
      {"Reshape", 5, 2, 2, run_reshape},
      {"Flatten", 1, 1, 1, run_flatten},
      {"Squeeze", 1, 1, 2, run_squeeze},
      {"Unsqueeze", 1, 1, 2, run_unsqueeze},
      {"Transpose", 1, 1, 1, run_transpose},
      {"Expand", 8, 2, 2, run_expand},
      {"Tile", 6, 2, 2, run_tile},
      {"Concat", 4, 1, Operator::many, run_concat},
      {"Split", 2, 1, 2, run_split, Operator::many},
      {"Slice", 1, 1, 5, run_slice},
      {"Pad", 2, 1, 4, run_pad},
      {"CenterCropPad", 18, 2, 2, run_center_crop_pad},
      {"DepthToSpace", 1, 1, 1, run_depth_to_space},
      {"SpaceToDepth", 1, 1, 1, run_space_to_depth},
      {"Trilu", 14, 1, 2, run_trilu},
      {"ReverseSequence", 10, 2, 2, run_reverse_sequence},
  };
  return all;
}

}  // namespace weft::detail::runtime
