// Attention, and the operators that go with it.
#include "weft/kernels/attention.hpp"
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// Attention by the tiled kernel, on `float`s of one batch shape, none of whose sizes is 0. The
/// `mask` may be absent. If a number is not finite, or if `needs_keys` and a query sees none, it
/// calls `otherwise(result)` instead.
template <class Otherwise>
Value attend_in_steps(const Value& q, const Value& k, const Value& v, const Value& mask,
                      float scale, std::optional<Int> lead, bool needs_keys, Jobs jobs,
                      Otherwise otherwise) {
  const Value y(Type::float32, with_size(q.shape(), -1, v.size(-1))),
      statistics(Type::float32, with_size(q.shape(), -1, 2));
  const Value terms = mask ? mask.expanded(with_size(q.shape(), -1, k.size(-2))) : mask;
  jobs.add([=, finite = true](Pace& pace) mutable {
    const auto matrices = [](const Value& x) {
      return x ? Matrices<const float>{x.data<float>(), x.layout()} : Matrices<const float>{};
    };
    const AttentionInputs<float> in{matrices(q),     matrices(k), matrices(v), {},
                                    matrices(terms), scale,       lead};
    pace.pieces(query_blocks(in), [&](Range some) {
      finite = finite && attend(in, {y.data<float>(), statistics.data<float>()}, some);
    });
    pace.step([&] {
      for (Int i = 1; finite && needs_keys && i < statistics.numel(); i += 2)
        finite = statistics.data<float>()[i] > 0;
      if (!finite) otherwise(y);
    });
  });
  return y;
}

/// The shortcut for attention that was spelled out. It reads the queries, the transposed keys, the
/// values, a mask, and a factor or a divisor.
void run_attend(Call& c) {
  const Int rank = c.any(0).is_tensor() ? c[0].rank() : 0, axis = c.node.integer("axis");
  for (Int i = 0; i < c.count(); ++i) {
    if (c.node.inputs[i] == 0) continue;
    if (c.any(i).type() != Type::float32 || c[i].numel() == 0 ||
        (i < 3 ? c[i].rank() != rank : c[i].rank() > rank) || (i > 3 && c[i].numel() != 1))
      return;
  }
  if (rank < 2 || (axis != -1 && axis != rank - 1)) return;
  const Value &q = c[0], keys = c[1].transposed(-2, -1), &v = c[2];
  const auto sizes = [&](Int rows, Int columns) {
    return splice(q.shape(), {rank - 2, rank}, {rows, columns});
  };
  const Layout scores = Layout::dense("attention", sizes(q.size(-2), keys.size(-2)));
  if (keys.shape() != sizes(keys.size(-2), q.size(-1)) ||
      v.shape() != sizes(keys.size(-2), v.size(-1)) ||
      (c.has(3) && !broadcasts_to(c[3].layout(), scores)))
    return;
  const double scale = c.has(4) ? real_of(c[4]) : c.has(5) ? 1 / real_of(c[5]) : 1;
  c.jumps = true;
  c.give(attend_in_steps(q, keys, v, c.any(3), static_cast<float>(scale), {}, true, c.jobs,
                         [&c](const Value& /*y*/) { c.jumps = false; }));
}

/// [batch, time, heads * size] as [batch, heads, time, size].
Value by_heads(const Value& x, Int heads) {
  require_rank(x, 3, 3);
  if (heads < 1 || x.size(2) % heads != 0)
    refuse("shape ", x.shape(), " does not hold ", heads, " heads");
  return reshaped(x, {x.size(0), x.size(1), heads, x.size(2) / heads}).transposed(1, 2);
}

Value without_heads(const Value& x, Jobs jobs = {}) {
  return reshaped(x.transposed(1, 2), {x.size(0), x.size(2), x.size(1) * x.size(3)}, jobs);
}

/// The operator `Attention`. Queries that share their keys get a dimension of their own, so that
/// nothing is repeated.
class AttentionNode {
 public:
  explicit AttentionNode(const Call& c) : c_(c), working_(real_working_type(c[0].type())) {
    const auto heads = [&](Int i, std::string_view count) {
      const Value x = c[i].rank() == 3 ? by_heads(c[i], c.node.integer(count)) : c[i];
      require_rank(x, 4, 4);
      return i > 0 && c.has(i + 3) ? joined({c[i + 3], x}, 2) : x;
    };
    const Value q = heads(0, "q_num_heads"), k = heads(1, "kv_num_heads"),
                v = heads(2, "kv_num_heads");
    require_alike(q, k);
    const auto [batch, all, queries, depth] = unpack<4>(q.shape());
    const Int groups = k.size(1), keys = k.size(2);
    require_shape("its key", k, {batch, groups, keys, depth}),
        require_shape("its value", v, {batch, groups, keys, v.size(3)});
    if (groups == 0 || all % groups != 0) refuse(all, " heads cannot share ", groups);
    c.give(k, 1), c.give(v, 2);
    scores_ = {batch, all, queries, keys};
    const auto shared = [&](const Value& x) {
      return converted(x, working_)
          .unsqueezed(2)
          .expanded({batch, groups, all / groups, keys, x.size(3)});
    };
    q_ = reshaped(converted(q, working_), {batch, groups, all / groups, queries, depth}),
    k_ = shared(k), v_ = shared(v);
    scale_ = c.node.real("scale", 1 / std::sqrt(static_cast<double>(depth)));
    lead_ = c.has(4) ? c[4].size(2) : 0;
  }

  void run() const {
    const bool is_plain = working_ == Type::float32 && !c_.wants(3) &&
                          c_.node.real("softcap", 0) == 0 && q_.numel() > 0 && v_.numel() > 0;
    const bool leads = is_plain && c_.node.flag("is_causal") && !c_.has(6);
    const Value y =
        !is_plain ? by_formula()
                  : attend_in_steps(q_, k_, v_, grouped(bias(!leads)), static_cast<float>(scale_),
                                    leads ? std::optional(lead_) : std::nullopt, false, c_.jobs,
                                    [*this](const Value& result) { copy(result, by_formula()); });
    const Value heads =
        converted(reshaped(y, with_size(scores_, 3, v_.size(-1)), c_.jobs), c_[0].type(), c_.jobs);
    c_.give(c_[0].rank() == 3 ? without_heads(heads, c_.jobs) : heads);
  }

 private:
  Value grouped(const Value& x) const {
    return x ? reshaped(x.expanded(scores_), with_size(q_.shape(), -1, scores_[3])) : x;
  }

  /// What the masks add to the scores, or nothing.
  Value bias(bool with_causal_mask) const {
    const Value zero = scalar(working_, 0), hidden = scalar(working_, -infinity());
    Value terms;
    const auto keep = [&](const Value& seen) {
      terms = chosen(seen, terms ? terms : zero, hidden);
    };
    if (c_.has(3)) {
      c_[3].type() == Type::boolean ? keep(c_[3]) : void(terms = converted(c_[3], working_));
      if (terms.rank() > 0 && terms.size(-1) < scores_[3])
        terms = padded(terms, -1, 0, scores_[3] - terms.size(-1), -infinity());
    }
    const Int left = c_.node.integer("left_window_size", -1),
              right = c_.node.integer("right_window_size", -1);
    const bool is_causal = with_causal_mask && c_.node.flag("is_causal");
    if (!c_.has(6) && !is_causal && left < 0 && right < 0) return terms;
    const Value keys = counting(scores_[3]);
    Value places = counting(scores_[2]).unsqueezed(1) + static_cast<double>(lead_);
    if (c_.has(6)) {
      const Value lengths = reshaped(converted(c_[6], Type::int64), {scores_[0], 1, 1, 1});
      keep(keys < lengths);
      if (!c_.has(4)) places = places + lengths - static_cast<double>(scores_[2]);
    }
    if (is_causal) keep(keys <= places);
    if (left >= 0) keep(places - static_cast<double>(std::min(left, max_elements)) <= keys);
    if (right >= 0) keep(keys <= places + static_cast<double>(std::min(right, max_elements)));
    return terms;
  }

  Value by_formula() const {
    const auto show = [&](Int stage, const Value& x) {
      if (c_.wants(3) && c_.node.integer("qk_matmul_output_mode", 0) == stage)
        c_.give(converted(reshaped(x, scores_), c_[0].type()), 3);
    };
    Value scores = product(q_ * scale_, k_.transposed(-2, -1));
    show(0, scores);
    if (const double cap = c_.node.real("softcap", 0); cap != 0)
      scores = pointwise("ScaledTanh", {scores}, {}, {cap, 1 / cap});
    show(1, scores);
    if (const Value terms = grouped(bias(true)))
      scores = chosen(terms == -infinity(), terms, scores + terms);
    show(2, scores);
    const Value blind = reduced(Reduction::greatest, scores, -1) == -infinity();
    const Value weights = chosen(blind, scalar(working_, 0), softmax_of(scores, -1));
    show(3, weights);
    return product(weights, v_);
  }

  const Call& c_;
  Type working_;
  Value q_, k_, v_;
  Shape scores_;
  double scale_;
  Int lead_;  // how many keys come before the first query
};

void run_rotary_embedding(Call& c) {
  const Type working = real_working_type(c[0].type());
  const Value x =
      converted(c[0].rank() == 3 ? by_heads(c[0], c.node.integer("num_heads")) : c[0], working);
  require_rank(x, 4, 4);
  const Int size = c.node.integer("rotary_embedding_dim", 0) == 0
                       ? x.size(3)
                       : c.node.integer("rotary_embedding_dim");
  if (size < 0 || size > x.size(3) || size % 2 != 0)
    refuse("it cannot rotate ", size, " of ", x.size(3), " elements");
  const auto table = [&](Int i) {
    const Value rows = converted(c.has(3) ? taken(c.alike(i), 0, c[3]) : c.alike(i), working);
    return rows.expanded({x.size(0), x.size(2), size / 2}).unsqueezed(1);
  };
  const auto half_of = [&](const Value& all, Int i) {
    return all.sliced(3, c.node.flag("interleaved") ? Slice(i, size, 2)
                                                    : Slice(i * size / 2, (i + 1) * size / 2));
  };
  const Value cosines = table(1), sines = table(2), y = allocate_like(x, working, x.shape());
  copy(half_of(y, 0), cosines * half_of(x, 0) - sines * half_of(x, 1));
  copy(half_of(y, 1), sines * half_of(x, 0) + cosines * half_of(x, 1));
  copy(y.narrowed(3, {size, x.size(3)}), x.narrowed(3, {size, x.size(3)}));
  c.give(converted(c[0].rank() == 3 ? without_heads(y) : y, c[0].type()));
}

void run_linear_attention(Call& c) {
  constexpr Type working = Type::float32;
  const Int key_heads = c.node.integer("kv_num_heads");
  const Int states =
      c.node.integer("v_num_heads", 0) == 0 ? key_heads : c.node.integer("v_num_heads");
  const auto input = [&](Int i, Int heads) {
    return by_heads(converted(c.alike(i), working), heads);
  };
  const auto repeated = [](const Value& x, Int heads) {
    if (heads % x.size(1) != 0) refuse(heads, " heads cannot share ", x.size(1));
    return reshaped(x.unsqueezed(2).expanded(splice(x.shape(), {2, 2}, heads / x.size(1))),
                    with_size(x.shape(), 1, heads));
  };
  const Value v = input(2, states), k = repeated(input(1, key_heads), states),
              given = input(0, c.node.integer("q_num_heads"));
  const Value q = repeated(given, std::max(given.size(1), states));
  const auto [batch, heads, steps, depth] = unpack<4>(q.shape());
  require_shape("its key", k, {batch, states, steps, depth}),
      require_shape("its value", v, {batch, states, steps, v.size(3)});
  const Int rule = c.node.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const Value decay = rule <= 1 ? pointwise("Exp", {input(4, states)}) : Value();
  const Value rate = rule % 2 == 0 ? input(5, c[5].size(-1)) : Value();
  const double scale = c.node.real("scale", 0) == 0 ? 1 / std::sqrt(static_cast<double>(depth))
                                                    : c.node.real("scale", 0);

  const Shape shape{batch, states, depth, v.size(3)};
  Value state = c.has(3) ? converted(c[3], working) : constant_of(working, shape, 0);
  require_shape("past_state", state, shape);
  const Value y(working, {batch, heads, steps, shape[3]}),
      history(working, splice(shape, {1, 1}, c.wants(2) ? steps : 0));
  for (Int t = 0; t < steps; ++t) {
    const auto row = [&](const Value& x) { return x.narrowed(2, {t, t + 1}); };
    if (decay) state = state * row(decay).transposed(2, 3);
    const Value update = rate ? row(rate) * (row(v) - product(row(k), state)) : row(v);
    state = state + row(k).transposed(2, 3) * update;
    const Value readers = reshaped(row(q), {batch, states, heads / states, depth});
    copy(row(y), reshaped(product(readers, state) * scale, {batch, heads, 1, shape[3]}));
    if (c.wants(2)) copy(history.selected(1, t), state);
  }
  const Type kept = c[c.has(3) ? 3 : 0].type();
  c.give(converted(without_heads(y), c[0].type())), c.give(converted(state, kept), 1),
      c.give(converted(history, kept), 2);
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr Operator all[] = {
      {"attend", 0, 6, 6, run_attend},
      {"Attention", 23, 3, 7, [](Call& c) { AttentionNode(c).run(); }, 4},
      {"RotaryEmbedding", 23, 3, 4, run_rotary_embedding},
      {"LinearAttention", 27, 3, 6, run_linear_attention, 3},
  };
  return all;
}

}  // namespace weft::detail::runtime
