// RNN, GRU and LSTM. With the usual options a step is one product and the loop of Weft's own cell.
// With any others it is a formula.
#include "weft/onnx/core/loops.hpp"
#include "weft/ops/nn/cells.hpp"

namespace weft::detail::runtime {
namespace {

enum class CellKind : std::uint8_t { plain = 1, gru = 3, lstm = 4 };  // which count their gates

struct RecurrentWeights {
  struct Direction {
    PackedMatrix input;
    PackedMatrix hidden;
    PackedMatrix candidate;  // the last third of R, for a GRU that resets before it multiplies
  };

  CellKind kind;
  bool resets_first;
  Int size;  // of the state
  List<Direction> directions;
};

/// Weft's cell, with its gates in ONNX's order.
template <class Cell, int... Order>
struct Reordered {
  static constexpr Int gates = Cell::gates;

  WEFT_INLINE static auto next(const auto& x, const auto& h, const auto& state) {
    return Cell::next(std::array{x[Order]...}, std::array{h[Order]...}, state);
  }
};

struct GateFunction {
  std::string_view name;
  Coefficients coefficients = {};
};

/// The activations of all the directions. Each takes the next of the coefficients that it has a use
/// for.
List<GateFunction> gate_functions(const Node& node, const RecurrentWeights& weights) {
  const Int each = weights.kind == CellKind::lstm ? 3 : weights.kind == CellKind::gru ? 2 : 1;
  const Attribute* const names = node.find("activations");
  List<GateFunction> all;
  Int used[2] = {};
  for (Int i = 0; i < each * weights.directions.count(); ++i) {
    if (names && i >= names->texts.count()) refuse("it has too few activations");
    const std::string_view name = names                       ? std::string_view(names->texts[i])
                                  : each > 1 && i % each == 0 ? "Sigmoid"
                                                              : "Tanh";
    constexpr std::string_view known[] = {
        "Sigmoid",    "Tanh",        "Relu", "Affine",   "LeakyRelu", "ThresholdedRelu",
        "ScaledTanh", "HardSigmoid", "Elu",  "Softsign", "Softplus"};
    const auto* const found = std::find_if(known, std::end(known), [&](std::string_view other) {
      return std::equal(name.begin(), name.end(), other.begin(), other.end(),
                        [](char a, char b) { return (a | 32) == (b | 32); });
    });
    if (found == std::end(known)) refuse("the activation ", Quoted(name), " is unknown");
    const Pointwise& op = *operator_named(*found).pointwise;
    const auto next = [&](const Setting& setting, std::string_view key, Int& count) {
      const Attribute* const given = setting.name.empty() ? nullptr : node.find(key);
      return given && count < given->reals.count() ? given->reals[count++] : setting.otherwise;
    };
    all.push_back(
        {*found,
         {next(op.alpha, "activation_alpha", used[0]), next(op.beta, "activation_beta", used[1])}});
  }
  return all;
}

/// One direction of a layer. Its tensors have the working type, and the states are dense.
struct Sweep {
  void operator()(Pace& pace) const {
    const Int steps = inputs.size(0);
    pace.pieces(h.numel() > 0 ? steps : 0, [&](Range some) {
      for (Int i = some.begin; i < some.end; ++i) {
        const Int t = backwards ? steps - 1 - i : i;
        functions.empty() ? fused_step(t) : general_step(t);
      }
    });
  }

  void fused_step(Int t) const {
    const Int batch = h.size(0), size = h.size(1), width = inputs.size(2);
    Scratch<8192> scratch;
    float* const hidden = scratch.take<float>(batch * width);
    Pace unlimited;
    multiply_rows(weights->hidden, h.data(), batch, hidden, {bias}, unlimited);
    const float* const x = inputs.data<float>() + t * batch * width;
    float* const state = h.data<float>();
    if (kind == CellKind::plain)
      run_gates<PlainCell<Tanh>, float, 1>(batch, size, x, hidden, state, {state});
    if (kind == CellKind::gru)
      run_gates<Reordered<GruCell, 1, 0, 2>, float, 1>(batch, size, x, hidden, state, {state});
    if (kind == CellKind::lstm)
      run_gates<Reordered<LstmCell, 0, 2, 3, 1>, float, 2>(
          batch, size, x, hidden, cell.data<float>(), {state, cell.data<float>()});
    for (Int row = 0; outputs && row < batch; ++row)
      std::copy_n(state + row * size, size,
                  outputs.data<float>() + t * outputs.layout().stride(0) +
                      row * outputs.layout().stride(1));
  }

  void general_step(Int t) const {
    const Int size = h.size(1);
    const auto gates = [&](const Value& all, Int first, Int count = 1) {
      return all ? all.narrowed(-1, {first * size, (first + count) * size}) : all;
    };
    const auto activate = [&](Int i, const Value& x) {
      return pointwise(functions[i].name,
                       {clip > 0 ? pointwise("Clip", {x}, {}, {-clip, clip}) : x}, {},
                       functions[i].coefficients);
    };
    const Value x = inputs.selected(0, t), one = scalar(h.type(), 1);
    const Value own = linear(h, weights->hidden, {resets_first ? gates(bias, 0, 2) : bias});
    const auto total = [&](Int gate) { return gates(x, gate) + gates(own, gate); };
    Value next, next_cell;
    if (kind == CellKind::plain) {
      next = activate(0, total(0));
    } else if (kind == CellKind::gru) {
      const Value keep = activate(0, total(0)), reset = activate(0, total(1));
      const Value recalled = resets_first ? linear(reset * h, weights->candidate, {gates(bias, 2)})
                                          : reset * gates(own, 2);
      next = (one - keep) * activate(1, gates(x, 2) + recalled) + keep * h;
    } else {
      const auto peeping = [&](Int gate, const Value& seen) {
        return activate(0, peepholes ? total(gate) + gates(peepholes, gate) * seen : total(gate));
      };
      const Value admit = peeping(0, cell);
      next_cell = (couples ? one - admit : peeping(2, cell)) * cell + admit * activate(1, total(3));
      next = peeping(1, next_cell) *
             pointwise(functions[2].name, {next_cell}, {}, functions[2].coefficients);
    }
    const Value alive =
        lengths ? scalar(Type::int64, static_cast<double>(t)) < lengths : scalar(Type::boolean, 1);
    copy(h, chosen(alive, next, h));
    if (cell) copy(cell, chosen(alive, next_cell, cell));
    if (outputs) copy(outputs.selected(0, t), chosen(alive, next, scalar(h.type(), 0)));
  }

  const RecurrentWeights::Direction* weights;
  CellKind kind;
  bool backwards;
  Value inputs;   // the gates from the input, as [time, batch, gate]
  Value bias;     // of the gates from the state
  Value h, cell;  // as [batch, size]
  Value outputs;  // as [time, batch, size]

  // These are for the formula alone.
  List<GateFunction> functions = {};
  bool resets_first = false;
  bool couples = false;
  double clip = 0;
  Value peepholes = {};
  Value lengths = {};
};

/// A column of the lengths of the sequences, or nothing if all are full.
Value lengths_of(const Call& c, Int steps, Int batch) {
  if (!c.has(4)) return {};
  require_shape("sequence_lens", c[4], batch);
  const List<Int> lengths = c.list(4);
  for (const Int length : lengths) {
    if (length < 0 || length > steps)
      refuse("the length ", length, " does not fit ", steps, " steps");
  }
  return std::count(lengths.begin(), lengths.end(), steps) == batch
             ? Value()
             : vector_of(lengths).unsqueezed(1);
}

void run_recurrent(Call& c) {
  const Node& node = c.node;
  const auto packed = node.prepared ? nullptr : pack_recurrent(node, c.alike(1), c.alike(2));
  const auto& weights =
      *static_cast<const RecurrentWeights*>((packed ? packed : node.prepared).get());
  require_rank(c[0], 3, 3);
  const Type type = c[0].type(), working = real_working_type(type);
  const bool batch_first = node.flag("layout");
  const auto turned = [&](const Value& x) { return batch_first ? x.transposed(0, 1) : x; };
  const Value x = turned(converted(c[0], working, c.jobs));
  const Int steps = x.size(0), batch = x.size(1), size = weights.size,
            directions = weights.directions.count();
  const Int width = static_cast<Int>(weights.kind) * size;
  const auto parameter = [&](Int i, const char* what, const Shape& shape) {
    if (c.has(i)) require_shape(what, i == 5 || i == 6 ? turned(c.alike(i)) : c.alike(i), shape);
    return c.has(i) ? dense(converted(c[i], working)) : Value();
  };
  const auto state = [&](Int i) {
    const Value given = parameter(i, "its initial state", {directions, batch, size});
    return given ? cloned(turned(given)) : constant_of(working, {directions, batch, size}, 0);
  };
  const Value biases = parameter(3, "its bias", {directions, 2 * width}),
              peepholes = parameter(7, "its peephole", {directions, 3 * size});
  const Value h = state(5), cell = weights.kind == CellKind::lstm ? state(6) : Value(),
              lengths = lengths_of(c, steps, batch);
  const Value y = c.wants(0) ? Value(working, {steps, directions, batch, size}) : Value();

  List<GateFunction> functions =
      node.find("activations") ? gate_functions(node, weights) : List<GateFunction>();
  const auto is_usual = [&, i = Int{0},
                         each = functions.count() / directions](const GateFunction& f) mutable {
    return f.name == (each > 1 && i++ % each == 0 ? "Sigmoid" : "Tanh");
  };
  const bool fuses = working == Type::float32 && !weights.resets_first && !peepholes && !lengths &&
                     !node.find("clip") && !node.flag("input_forget") &&
                     std::all_of(functions.begin(), functions.end(), is_usual);
  if (!fuses) functions = gate_functions(node, weights);
  for (Int d = 0; d < directions; ++d) {
    const auto own = [&](const Value& all, Int axis = 0) {
      return all ? all.selected(axis, d) : all;
    };
    const auto bias = [&](Int half) {
      return biases
                 ? biases.with(Layout(width, 1, biases.layout().offset() + (2 * d + half) * width))
                 : biases;
    };
    Sweep sweep{&weights.directions[d],
                weights.kind,
                d == 1 || node.text("direction") == "reverse",
                linear(x, weights.directions[d].input, {bias(0)}, c.jobs),
                bias(1),
                own(h),
                own(cell),
                own(y, 1)};
    if (!fuses) {
      const Int each = functions.count() / directions;
      sweep.functions.assign(functions.begin() + d * each, functions.begin() + (d + 1) * each);
      sweep.resets_first = weights.resets_first, sweep.couples = node.flag("input_forget"),
      sweep.clip = node.real("clip", 0);
      sweep.peepholes = own(peepholes), sweep.lengths = lengths;
    }
    c.jobs.add(std::move(sweep));
  }
  if (packed) c.jobs.keep(packed);
  if (y) c.give(converted(batch_first ? y.permuted({2, 0, 1, 3}) : y, type, c.jobs));
  c.give(converted(turned(h), type, c.jobs), 1);
  if (cell) c.give(converted(turned(cell), type, c.jobs), 2);
}

}  // namespace

std::shared_ptr<const void> pack_recurrent(const Node& node, const Value& input_weights,
                                           const Value& hidden_weights) {
  require_rank(input_weights, 3, 3), require_rank(hidden_weights, 3, 3),
      require_alike(input_weights, hidden_weights);
  const CellKind kind = node.is("LSTM")  ? CellKind::lstm
                        : node.is("GRU") ? CellKind::gru
                                         : CellKind::plain;
  const Int size = hidden_weights.size(2), width = static_cast<Int>(kind) * size;
  const Int directions =
      node.choice("direction", {"forward", "reverse", "bidirectional"}) == 2 ? 2 : 1;
  require_shape("W", input_weights, {directions, width, input_weights.size(2)}),
      require_shape("R", hidden_weights, {directions, width, size});
  const auto all = make<RecurrentWeights>(
      RecurrentWeights{kind, kind == CellKind::gru && !node.flag("linear_before_reset"), size, {}});
  const Int split = all->resets_first ? 2 * size : width;
  for (Int d = 0; d < directions; ++d) {
    const auto pack = [&](const Value& weights, Range rows) {
      return pack_matrix(weights.selected(0, d).narrowed(0, rows).transposed(0, 1),
                         real_working_type(weights.type()));
    };
    all->directions.push_back({pack(input_weights, {0, width}), pack(hidden_weights, {0, split}),
                               pack(hidden_weights, {split, width})});
  }
  return all;
}

std::span<const Operator> recurrent_operators() {
  static constexpr Operator all[] = {
      {"RNN", 7, 3, 6, run_recurrent, 2},
      {"GRU", 7, 3, 6, run_recurrent, 2},
      {"LSTM", 7, 3, 8, run_recurrent, 3},
  };
  return all;
}

}  // namespace weft::detail::runtime
