// Normalizations. Those that measure their input share Weft's `standardized`.
#include "weft/ops/nn/normalization.hpp"
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// Normalizes each row of the dense `x`. The `scale` and the `shift` broadcast to it, and each has
/// one row or as many.
Value normalized_rows(const Value& x, bool centres, double eps, const Value& scale,
                      const Value& shift, Jobs jobs) {
  const Value y(x.type(), x.shape());
  if (x.numel() == 0) return y;
  jobs.add_blocks(x.size(0), x.size(1), [=](Range rows) {
    dispatch<float, double>(x.type(), [&]<class T>(T /*type*/) {
      const auto part = [&](const Value& all) {
        return (all.rank() == 2 && all.size(0) != rows.size() && all.size(0) > 1
                    ? all.narrowed(0, rows)
                    : all)
            .template as<T>();
      };
      const auto finish = [&](const auto& distance, const auto& factor, const auto& /*moments*/) {
        store("normalize", part(y), distance * factor * part(scale) + part(shift));
      };
      centres ? standardized<Centre::mean>("normalize", part(x), 1, eps, finish)
              : standardized<Centre::zero>("normalize", part(x), 1, eps, finish);
    });
  });
  return y;
}

/// Normalizes over the dimensions from `axis` on. The `scale` and the `shift` may be absent.
Value normalized_from(Int axis, const Value& given, bool centres, double eps, const Value& scale,
                      const Value& shift, Jobs jobs) {
  const Shape& shape = given.shape();
  const Type working = real_working_type(given.type());
  const Shape matrix{count_between(shape, 0, axis), count_between(shape, axis, given.rank())};
  const auto arranged = [&](const Value& parameter, double otherwise) {
    if (!parameter) return scalar(working, otherwise);
    const Value own = converted(parameter, working, jobs);
    if (own.rank() <= given.rank() - axis)
      return reshaped(own.expanded(sizes_between(shape, axis, given.rank())), matrix[1], jobs);
    return reshaped(own.expanded(shape), matrix, jobs);
  };
  const Value x = reshaped(dense(converted(given, working, jobs), jobs), matrix);
  return reshaped(normalized_rows(x, centres, eps, arranged(scale, 1), arranged(shift, -0.0), jobs),
                  shape);
}

Value variance_about(const Value& centre, const Value& x, const Dims& dims) {
  return reduced(Reduction::mean, pointwise("square", {x - centre}), dims);
}

void run_layer_normalization(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", -1));
  const double eps = c.node.real("epsilon", 1e-5F);
  const Value y = normalized_from(axis, c[0], c.node.is("LayerNormalization"), eps, c[1],
                                  c.optional(2), c.jobs);
  c.give(converted(y, c[c.node.is("LayerNormalization") ? 0 : 1].type(), c.jobs));
  if (!c.wants(1) && !c.wants(2)) return;
  const Value x = converted(c[0], y.type());
  const Dims dims = dims_between(axis, x.rank());
  const Value centre = reduced(Reduction::mean, x, dims);
  const Type stash = c.node.type("stash_type", Type::float32);
  c.give(converted(centre, stash), 1);
  c.give(converted(
             pointwise("Reciprocal", {pointwise("Sqrt", {variance_about(centre, x, dims) + eps})}),
             stash),
         2);
}

/// The shortcut for a normalization that was spelled out. It reads x, a scale, a bias and epsilon.
void run_normalize_rows(Call& c) {
  const Value& x = c.any(0);
  const Int axis = c.node.integer("axis");
  if (x.type() != Type::float32 || x.rank() == 0 || (axis != -1 && axis != x.rank() - 1)) return;
  for (const Int i : {1, 2, 3}) {
    if (c.has(i) && (c[i].type() != x.type() || c[i].rank() > x.rank() ||
                     !broadcasts_to(c[i].layout(), x.layout())))
      return;
  }
  c.give(normalized_from(x.rank() - 1, x, c.node.flag("centres"), real_of(c[3]), c.any(1), c.any(2),
                         c.jobs));
  c.jumps = true;
}

Value for_channels(const Call& c, Int i, Type type) {
  require_shape("a parameter", c[i], c[0].size(1));
  return reshaped(converted(c[i], type), channel_column(c[0].size(1), c[0].rank() - 2));
}

void run_group_normalization(Call& c) {
  require_rank(c[0], 2);
  const Value& x = c[0];
  const Type working = real_working_type(x.type());
  const Int channels = x.size(1),
            groups = c.node.is("GroupNormalization") ? c.node.integer("num_groups") : channels;
  if (x.numel() == 0) return c.give(x);
  if (groups < 1 || channels % groups != 0)
    refuse(channels, " channels do not make ", groups, " groups");
  const double eps = c.node.real("epsilon", 1e-5F);
  const Value rows = reshaped(x, {x.size(0), groups, -1}, c.jobs);
  // Before opset 21, a group normalization has its scale and its bias for each group.
  if (groups == channels || c.node.opset < 21) {
    require_shape("its scale", c[1], groups), require_shape("its bias", c[2], groups);
    const Value y =
        normalized_from(2, rows, true, eps, c[1].unsqueezed(1), c[2].unsqueezed(1), c.jobs);
    return c.give(converted(reshaped(y, x.shape()), x.type(), c.jobs));
  }
  const Value y =
      pointwise("multiply_add",
                {reshaped(normalized_from(2, rows, true, eps, {}, {}, c.jobs), x.shape()),
                 for_channels(c, 1, working), for_channels(c, 2, working)},
                c.jobs);
  c.give(converted(y, x.type(), c.jobs));
}

void run_batch_normalization(Call& c) {
  require_rank(c[0], 1);
  const Type working = real_working_type(c[0].type());
  const bool per_element = !c.node.flag("spatial", true) || c[0].rank() == 1;
  const auto parameter = [&](Int i) {
    return per_element ? converted(c[i], working) : for_channels(c, i, working);
  };
  const Value x = converted(c[0], working);
  Value centre = parameter(3), variance = parameter(4);
  if (c.node.flag("training_mode", c.node.opset < 14 && c.node.outputs.count() > 1)) {
    const Dims dims = splice(dims_between(2, x.rank()), {}, 0);
    centre = reduced(Reduction::mean, x, dims), variance = variance_about(centre, x, dims);
    const double momentum = c.node.real("momentum", 0.9F);
    for (const Int i : {3, 4}) {
      const Value fresh = reshaped(i == 3 ? centre : variance, c[i].shape());
      c.give(converted(converted(c[i], working) * momentum + fresh * (1 - momentum), c[i].type()),
             i - 2);
      c.give(converted(fresh, c[i].type()), i);
    }
  }
  const Value scale = parameter(1) / pointwise("Sqrt", {variance + c.node.real("epsilon", 1e-5F)});
  const Value y = pointwise("multiply_add",
                            {pointwise("Sub", {x, centre}, c.jobs), scale, parameter(2)}, c.jobs);
  c.give(converted(y, c[0].type(), c.jobs));
}

void run_mean_variance_normalization(Call& c) {
  const Value x = converted(c[0], real_working_type(c[0].type()));
  const Dims dims = c.node.integers("axes", {0, 2, 3});
  const Value centre = reduced(Reduction::mean, x, dims);
  c.give(converted((x - centre) / (pointwise("Sqrt", {variance_about(centre, x, dims)}) +
                                   c.node.real("epsilon", 1e-9F)),
                   c[0].type()));
}

/// A slice of zeros stays so.
void run_lp_normalization(Call& c) {
  const Int p = c.node.integer("p", 2);
  if (p != 1 && p != 2) refuse("its p cannot be ", p);
  const Value x = converted(c[0], Type::float64);
  const Value total = reduced(Reduction::sum, pointwise(p == 1 ? "Abs" : "square", {x}),
                              x.axis(c.node.integer("axis", -1)));
  const Value length = p == 1 ? total : pointwise("Sqrt", {total});
  c.give(converted(x / chosen(length == 0, scalar(x.type(), 1), length), c[0].type()));
}

void run_local_response(Call& c) {
  require_rank(c[0], 2);
  const Value x = converted(c[0], real_working_type(c[0].type()));
  const Int size = c.node.integer("size"), channels = x.size(1);
  if (size < 1) refuse("its size cannot be ", size);
  const Int before = std::min((size - 1) / 2, channels), after = std::min(size / 2, channels);
  const Value squares = padded(pointwise("square", {x}), 1, before, after);
  const Value totals =
      reduced(Reduction::sum, squares.with(unfolded(squares.layout(), 1, before + after + 1, 1)),
              -1, false);
  const Value base =
      totals * (c.node.real("alpha", 1e-4F) / static_cast<double>(size)) + c.node.real("bias", 1);
  c.give(converted(x / pointwise("Pow", {base, scalar(x.type(), c.node.real("beta", 0.75))}),
                   c[0].type()));
}

}  // namespace

std::span<const Operator> normalization_operators() {
  static constexpr Operator all[] = {
      {"LayerNormalization", 17, 2, 3, run_layer_normalization, 3},
      {"RMSNormalization", 23, 2, 2, run_layer_normalization},
      {"normalize_rows", 0, 4, 4, run_normalize_rows},
      {"GroupNormalization", 18, 3, 3, run_group_normalization},
      {"InstanceNormalization", 1, 3, 3, run_group_normalization},
      {"BatchNormalization", 7, 5, 5, run_batch_normalization, 5},
      {"MeanVarianceNormalization", 9, 1, 1, run_mean_variance_normalization},
      {"LpNormalization", 1, 1, 1, run_lp_normalization},
      {"LRN", 1, 1, 1, run_local_response},
  };
  return all;
}

}  // namespace weft::detail::runtime
