// Reductions, softmax, and the losses.
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

template <class T>
Value reduce_numbers(Reduction how, const Tensor<T>& x, const Reduced& over) {
  if (how == Reduction::greatest) return fold<Greatest, T>(x, over);
  if (how == Reduction::least) return fold<Least, T>(x, over);
  if constexpr (std::floating_point<T>) {
    if (how == Reduction::mean) return mean_over(x, over);
  }
  if constexpr (!std::same_as<T, float>) {
    if (how == Reduction::product) return product_over(x, over);
  }
  if constexpr (std::same_as<T, double>) {
    if (how == Reduction::log_sum_exp) return logsumexp_over(x, over);
  }
  const Value total = sum_over(x, over);
  return how == Reduction::mean && over.terms > 0 ? total / static_cast<double>(over.terms) : total;
}

/// Reduces `before(x)`, and gives `after` of that. With `noop_with_empty_axes`, each element is
/// reduced alone.
void reduce_node(Call& c, Reduction how, std::string_view before = {},
                 std::string_view after = {}) {
  const Type type = c[0].type();
  const Dims axes = c.list(1, "axes");
  Value x = converted(c[0], before.empty() && after.empty() ? type
                            : after.empty()                 ? working_type(type)
                                                            : real_working_type(type));
  if (!before.empty()) x = pointwise(before, {x});
  if (!axes.empty() || !c.node.flag("noop_with_empty_axes"))
    x = reduced(how, x, axes, c.node.flag("keepdims", true));
  c.give(converted(after.empty() ? x : pointwise(after, {x}), type));
}

template <Reduction How>
void run_reduce(Call& c) {
  reduce_node(c, How);
}

template <Reduction How>
void run_global_pool(Call& c) {
  require_rank(c[0], 2);
  c.give(c[0].rank() == 2 ? c[0] : reduced(How, c[0], dims_between(2, c[0].rank())));
}

/// Before opset 13, all the dimensions from the axis on count as one.
template <Value (*Along)(const Value&, Int axis, Jobs)>
void run_along_axis(Call& c) {
  const Value& x = c[0];
  const Int axis = x.axis(c.node.integer("axis", c.node.opset < 13 ? 1 : -1));
  if (c.node.opset >= 13 || axis == x.rank() - 1) return c.give(Along(x, axis, c.jobs));
  const Value rows =
      reshaped(x, {count_between(x.shape(), 0, axis), count_between(x.shape(), axis, x.rank())});
  c.give(reshaped(Along(rows, 1, c.jobs), x.shape(), c.jobs));
}

Value softmax_along_axis(const Value& x, Int axis, Jobs jobs) {
  return softmax_of(x, axis, false, jobs);
}
Value log_softmax_along_axis(const Value& x, Int axis, Jobs jobs) {
  return softmax_of(x, axis, true, jobs);
}

Value hardmax_along_axis(const Value& x, Int axis, Jobs /*jobs*/) {
  if (x.numel() == 0) return x;
  const Value winners = argmax(converted(x, Type::float64).as<double>(), axis, {.keepdim = true});
  return converted(
      winners == reshaped(counting(x.size(axis)), line_along(axis, x.rank(), x.size(axis))),
      x.type());
}

/// The loss for the log-probabilities [batch, class, ...], with the targets and the weights of a
/// node.
Value likelihood_loss(const Call& c, const Value& scores) {
  require_rank(scores, 2);
  require_shape("its target", c[1], splice(scores.shape(), {1, 2}, {}));
  const Value target = converted(c[1], Type::int64), zero = scalar(scores.type(), 0);
  const Value ignored =
      c.node.find("ignore_index")
          ? target == reshaped(vector_of(std::array{c.node.integer("ignore_index")}), {})
          : scalar(Type::boolean, 0);
  const Value classes = chosen(ignored, scalar(Type::int64, 0), target);
  if (c.has(2)) require_shape("its weight", c.alike(2), scores.size(1));
  const Value each = c.has(2) ? taken(converted(c[2], scores.type()), 0, classes)
                              : scalar(scores.type(), 1).expanded(target.shape());
  const Value terms =
      chosen(ignored, zero, gathered(scores, 1, classes.unsqueezed(1)).selected(1, 0) * each * -1);
  const Int how = c.node.choice("reduction", {"mean", "sum", "none"});
  const Value total = how == 2 ? terms : reduced(Reduction::sum, terms, {}, false);
  return converted(
      how == 0 ? total / reduced(Reduction::sum, chosen(ignored, zero, each), {}, false) : total,
      c[0].type());
}

void run_likelihood_loss(Call& c) {
  c.give(likelihood_loss(c, converted(c[0], real_working_type(c[0].type()))));
}

void run_cross_entropy(Call& c) {
  const Value scores = softmax_of(converted(c[0], real_working_type(c[0].type())), 1, true);
  c.give(likelihood_loss(c, scores)), c.give(converted(scores, c[0].type()), 1);
}

}  // namespace

Value reduced(Reduction how, const Value& x, const Dims& dims, bool keeps) {
  const Type type = x.type();
  const Reduced over("reduce", x.shape(), dims, keeps);
  const bool picks = how == Reduction::greatest || how == Reduction::least;
  if (picks && over.terms == 0 && working_type(type) != type) {
    if (type == Type::uint64 && how == Reduction::least)
      return constant_of(Type::int64, over.result, -1).as_type(type);
    return constant_of(type, over.result,
                       how == Reduction::least ? range_of(type).second : range_of(type).first);
  }
  const Type working = how == Reduction::log_sum_exp ? Type::float64
                       : how == Reduction::product   ? widest_type(type)
                                                     : working_type(type);
  const Value terms = picks ? in_signed_order(converted(x, working), type) : converted(x, working);
  const Value y = dispatch<float, double, Int>(
      working, [&]<class T>(T /*type*/) { return reduce_numbers(how, terms.as<T>(), over); });
  return converted(picks ? in_signed_order(y, type) : y, type);
}

Value softmax_of(const Value& given, Int axis, bool logarithm, Jobs jobs) {
  if (given.numel() == 0) return given;
  const Int width = given.size(axis), count = given.numel() / width;
  const Value last =
      dense(converted(given, real_working_type(given.type()), jobs).moved(axis, -1), jobs);
  const Value x = reshaped(last, {count, width}), y(x.type(), x.shape());
  jobs.add_blocks(count, 4 * width, [=](Range rows) {
    dispatch<float, double>(x.type(), [&]<class T>(T /*type*/) {
      if (Rows<T>::suit(width))
        return (logarithm ? softmax_rows<true, T>
                          : softmax_rows<false, T>)(x.data<T>(), y.data<T>(), width, rows);
      const Tensor some = x.narrowed(0, rows).as<T>();
      const Reduced along("softmax", some.shape(), 1, true);
      copy(y.narrowed(0, rows),
           logarithm ? Softmax<true>{along}.of(some) : Softmax<false>{along}.of(some));
    });
  });
  return converted(reshaped(y, last.shape()).moved(-1, axis), given.type(), jobs);
}

std::span<const Operator> reduction_operators() {
  using enum Reduction;
  static constexpr Operator all[] = {
      {"ReduceSum", 1, 1, 2, run_reduce<sum>},
      {"ReduceMean", 1, 1, 2, run_reduce<mean>},
      {"ReduceMax", 1, 1, 2, run_reduce<greatest>},
      {"ReduceMin", 1, 1, 2, run_reduce<least>},
      {"ReduceProd", 1, 1, 2, run_reduce<product>},
      {"ReduceLogSumExp", 1, 1, 2, run_reduce<log_sum_exp>},
      {"ReduceL1", 1, 1, 2, [](Call& c) { reduce_node(c, sum, "Abs"); }},
      {"ReduceL2", 1, 1, 2, [](Call& c) { reduce_node(c, sum, "square", "Sqrt"); }},
      {"ReduceSumSquare", 1, 1, 2, [](Call& c) { reduce_node(c, sum, "square"); }},
      {"ReduceLogSum", 1, 1, 2, [](Call& c) { reduce_node(c, sum, {}, "Log"); }},
      {"GlobalAveragePool", 1, 1, 1, run_global_pool<mean>},
      {"GlobalMaxPool", 1, 1, 1, run_global_pool<greatest>},
      {"Softmax", 1, 1, 1, run_along_axis<softmax_along_axis>},
      {"LogSoftmax", 1, 1, 1, run_along_axis<log_softmax_along_axis>},
      {"Hardmax", 1, 1, 1, run_along_axis<hardmax_along_axis>},
      {"NegativeLogLikelihoodLoss", 12, 2, 3, run_likelihood_loss},
      {"SoftmaxCrossEntropyLoss", 12, 2, 3, run_cross_entropy, 2},
  };
  return all;
}

}  // namespace weft::detail::runtime
