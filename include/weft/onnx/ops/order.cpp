// Operators that sort or scan along an axis.
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// `f` of the tensor in `double` or in int64, in which its elements keep their order.
auto in_order(const Value& x, const auto& f) {
  const Value wide = in_signed_order(converted(x, widest_type(x.type())), x.type());
  return dispatch<double, Int>(wide.type(), [&]<class T>(T /*type*/) { return f(wide.as<T>()); });
}

template <bool Greatest>
void run_arg(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", 0));
  const bool from_end = c.node.flag("select_last_index");
  const auto find = [&](const auto& x) -> Value {
    if constexpr (Greatest) return argmax(x, axis, {.keepdim = c.node.flag("keepdims", true)});
    if constexpr (!Greatest) return argmin(x, axis, {.keepdim = c.node.flag("keepdims", true)});
  };
  const Value x = from_end ? c[0].flipped(axis) : c[0];
  const Value found = x.type() == Type::float32 ? find(x.as<float>()) : in_order(x, find);
  c.give(from_end ? scalar(Type::int64, static_cast<double>(x.size(axis) - 1)) - found : found);
}

void run_top_k(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", -1)),
            k = c.has(1) ? integer_of(c[1]) : c.node.integer("k");
  const Value indices = in_order(c[0], [&](const auto& x) -> Value {
    return topk(x, k, {.dim = axis, .largest = c.node.flag("largest", true)}).indices;
  });
  c.give(gathered(c[0], axis, indices)), c.give(indices, 1);
}

void run_unique(Call& c) {
  const Value x = c.node.find("axis") ? c[0] : reshaped(c[0], c[0].numel());
  const Int axis = x.axis(c.node.integer("axis", 0));
  auto [groups, counts] = in_order(x, [&](const auto& all) {
    const auto found = unique(all, {.dim = axis});
    return std::pair(integers_of(found.inverse), Value(found.counts));
  });
  List<Int> firsts = List<Int>::of(counts.numel(), -1), order;
  for (Int i = 0; i < groups.count(); ++i) {
    if (firsts[groups[i]] < 0) firsts[groups[i]] = i, order.push_back(groups[i]);
  }
  if (c.node.flag("sorted", true)) std::sort(order.begin(), order.end());
  List<Int> ranks = order;
  for (Int i = 0; i < order.count(); ++i) ranks[order[i]] = i;
  const Value indices = taken(vector_of(firsts), 0, vector_of(order));
  c.give(taken(x, axis, indices)), c.give(indices, 1);
  c.give(taken(vector_of(ranks), 0, vector_of(groups)), 2),
      c.give(taken(counts, 0, vector_of(order)), 3);
}

template <bool Multiplies>
void run_cumulative(Call& c) {
  const Int axis = c[0].axis(integer_of(c[1]));
  const auto turned = [&](const Value& x) { return c.node.flag("reverse") ? x.flipped(axis) : x; };
  Value x = turned(converted(c[0], widest_type(c[0].type())));
  if (c.node.flag("exclusive") && x.size(axis) > 0) x = padded(x, axis, 1, -1, Multiplies ? 1 : 0);
  const Value y = dispatch<double, Int>(x.type(), [&]<class T>(T /*type*/) -> Value {
    if constexpr (Multiplies) return cumprod(x.as<T>(), axis);
    if constexpr (!Multiplies) return cumsum(x.as<T>(), axis);
  });
  c.give(converted(turned(y), c[0].type()));
}

void run_log_cum_sum_exp(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", 0));
  c.give(converted(logcumsumexp(converted(c[0], Type::float64).as<double>(), axis), c[0].type()));
}

}  // namespace

std::span<const Operator> order_operators() {
  static constexpr Operator all[] = {
      {"ArgMax", 1, 1, 1, run_arg<true>},
      {"ArgMin", 1, 1, 1, run_arg<false>},
      {"TopK", 1, 1, 2, run_top_k, 2},
      {"Unique", 11, 1, 1, run_unique, 4},
      {"CumSum", 11, 2, 2, run_cumulative<false>},
      {"CumProd", 26, 2, 2, run_cumulative<true>},
      {"LogCumSumExp", 29, 1, 1, run_log_cum_sum_exp},
  };
  return all;
}

}  // namespace weft::detail::runtime
