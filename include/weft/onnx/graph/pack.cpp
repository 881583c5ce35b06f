// Laying constant weights out for the kernels, and folding into those what follows them.
//
// A `linear` node reads x, a bias and a residual. A convolution reads x, its weight, a bias and a
// residual. Either may have the attribute `rectifies`.
#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/graph/passes.hpp"

namespace weft::detail::runtime {
namespace {

bool is_convolution(const Node& node) { return node.is("Conv") || node.is("ConvTranspose"); }

/// Whether a node is x B + C, or x B, with B perhaps transposed.
bool is_plain_product(const Node& node) {
  return node.is("MatMul") ||
         (node.is("Gemm") && !node.flag("transA") && node.real("alpha", 1) == 1 &&
          (node.input(2) == 0 || node.real("beta", 1) == 1));
}

bool is_packable(const Value& weight) {
  return weight && weight.numel() > 0 && is_real(weight.type()) && !is_small(weight.type());
}

class Packer {
 public:
  explicit Packer(Editor& editor) : editor_(editor) {}

  /// A weight that is cast up from float16, or scaled up from int8, is kept as it is stored.
  void pack_small(Node& node) {
    const Node* const widens =
        is_plain_product(node) ? editor_.source(node.inputs[1], node) : nullptr;
    if (!widens || widens->inputs.empty()) return;
    const Value stored = editor_.constant(widens->inputs[0]);
    if (!stored || stored.rank() != 2 || stored.numel() == 0) return;
    if (widens->is("Cast") && stored.type() == Type::float16 && casts_to_float(*widens))
      return make_linear(node, stored, Type::float32);
    if (!widens->is("DequantizeLinear") || stored.type() != Type::int8 ||
        widens->integer("block_size", 0) != 0)
      return;
    const Value scales = editor_.constant(widens->inputs[1]),
                zero = editor_.constant(widens->input(2));
    if (!scales || scales.type() != Type::float32 ||
        widens->type("output_dtype", Type::float32) != Type::float32)
      return;
    if (widens->input(2) != 0 && (!zero || integers_of(zero) != List<Int>::of(zero.numel())))
      return;
    const Int columns = node.flag("transB") ? 0 : 1;
    if (scales.numel() == 1 || (scales.shape() == Shape{stored.size(columns)} &&
                                stored.axis(widens->integer("axis", 1)) == columns))
      make_linear(node, stored, Type::float32,
                  cloned(reshaped(scales, -1).expanded(stored.size(columns))));
  }

  void pack(Node& node) {
    const Value weight = editor_.constant(node.input(1));
    const auto drop = [&](std::initializer_list<Int> inputs) {
      for (const Int i : inputs) editor_.set_input(node, i, 0);
    };
    if (is_plain_product(node) && is_packable(weight) && weight.rank() == 2) {
      make_linear(node, weight, weight.type());
    } else if (is_convolution(node) && is_packable(weight) && weight.type() != Type::float64) {
      node.prepared = pack_filters(node, weight), drop({1});
    } else if (node.is("MatMulInteger") && weight && weight.rank() == 2 && weight.numel() > 0 &&
               (node.input(3) == 0 || editor_.constant(node.inputs[3]))) {
      node.prepared = pack_bytes(weight, editor_.constant(node.input(3))), drop({1, 3});
    } else if ((node.is("RNN") || node.is("GRU") || node.is("LSTM")) && weight &&
               editor_.constant(node.inputs[2])) {
      node.prepared = pack_recurrent(node, weight, editor_.constant(node.inputs[2])), drop({1, 2});
    }
  }

  /// Folds a normalization, or a product or a sum with a constant for each channel, into the weight
  /// and the bias of a convolution.
  void fold_into_convolution(Node& node) {
    const bool normalizes =
        node.is("BatchNormalization") && node.outputs.count() == 1 && !node.flag("training_mode");
    if (!normalizes && !node.is("Add") && !node.is("Mul")) return;
    const Int side = !normalizes && editor_.constant(node.inputs[0]) ? 1 : 0;
    Node* const layer = editor_.sole_source(node.inputs[side], node);
    if (!layer || !is_convolution(*layer) || (!node.is("Add") && layer->flag("rescaled"))) return;
    const Value weight = editor_.constant(layer->inputs[1]),
                bias = editor_.constant(layer->input(2));
    const Int axis = layer->is("Conv") ? 0 : 1;
    if (!is_packable(weight) || weight.type() != working_type(weight.type()) || weight.rank() < 3 ||
        (axis == 1 && layer->integer("group", 1) != 1))
      return;
    const Type type = weight.type();
    const Shape channels{weight.size(axis)};
    const auto fits = [&](const Value& x) {
      return x && x.type() == type && x.shape() == channels;
    };
    if (layer->input(2) != 0 && !fits(bias)) return;
    Value scale, shift = bias ? bias : constant_of(type, channels, 0);
    if (normalizes) {
      const auto part = [&](Int i) { return editor_.constant(node.inputs[i]); };
      if (!fits(part(1)) || !fits(part(2)) || !fits(part(3)) || !fits(part(4))) return;
      scale = part(1) / pointwise("Sqrt", {part(4) + node.real("epsilon", 1e-5)});
      shift = (shift - part(3)) * scale + part(2);
    } else {
      const Value other = editor_.constant(node.inputs[1 - side]);
      if (!other || other.type() != type || other.rank() > weight.rank() ||
          with_rank(other.shape(), weight.rank()) != line_along(1, weight.rank(), channels[0]))
        return;
      if (node.is("Mul")) scale = reshaped(other, channels);
      shift = scale ? shift * scale : shift + reshaped(other, channels);
    }
    if (scale) {
      const Value scaled =
          weight * reshaped(scale, channel_column(channels[0], weight.rank() - 1 - axis));
      if (!simd::is_finite(real_of(reduced(Reduction::sum, scaled, {})))) return;
      editor_.set_input(*layer, 1, editor_.add_constant(scaled));
      layer->set("rescaled", 1);
    }
    editor_.set_input(*layer, 2, editor_.add_constant(shift));
    editor_.absorb(*layer, node);
  }

  /// Gives a packed layer the `Add` or the `Relu` that alone reads it.
  void follow(Node& node) {
    for (Int side = node.is("Add") ? 2 : node.is("Relu") ? 1 : 0; side-- > 0;) {
      Node* const layer = editor_.sole_source(node.inputs[side], node);
      if (!layer || !layer->prepared || !(layer->is("linear") || is_convolution(*layer)) ||
          layer->flag("rectifies"))
        continue;
      if (node.is("Relu")) {
        layer->set("rectifies", 1);
      } else if (!add_to(*layer, node.inputs[1 - side])) {
        continue;
      }
      editor_.absorb(*layer, node);
      return;
    }
  }

 private:
  bool add_to(Node& layer, Id term) {
    const Int residual = layer.is("linear") ? 2 : 3;
    if (layer.input(residual) != 0) return false;
    const Value& constant = editor_.constant(term);
    const auto* matrix = layer.is("linear") ? layer.prepared_as<PackedMatrix>() : nullptr;
    const bool is_bias = matrix && layer.input(1) == 0 && constant &&
                         constant.type() == matrix->type && constant.shape() == Shape{matrix->n};
    editor_.set_input(layer, is_bias ? 1 : residual, term);
    return true;
  }

  void make_linear(Node& node, const Value& weight, Type type, const Value& scales = {}) {
    // Layers that share a weight share its panels.
    const bool transposed = node.is("Gemm") && node.flag("transB");
    auto& packed = matrices_[2 * node.inputs[1] + (transposed ? 1 : 0)];
    if (!packed)
      packed = make<PackedMatrix>(
          pack_matrix(transposed ? weight.transposed(0, 1) : weight, type, scales));
    Node layer{&operator_named("linear"), {node.inputs[0]}};
    layer.prepared = packed;
    const Id term = node.input(2);
    if (term != 0) layer.inputs.append(List<Id>{0, term});
    editor_.replace(node, std::move(layer));
    // Copying the panels over a weight that is no longer needed is quicker than the system maps new
    // memory.
    if (weight.is_private() && weight.type() == packed->panels.type() &&
        weight.storage().layout.numel() == packed->panels.numel()) {
      const Value room = weight.with(packed->panels.layout());
      copy(room, std::exchange(packed->panels, room));
    }
    if (term == 0) return;
    const Value constant = editor_.constant(term);
    if (!constant || constant.type() != type ||
        with_rank(constant.shape(), 2) != Shape{1, packed->n})
      return;
    editor_.set_input(node, 1, editor_.add_constant(reshaped(constant, packed->n)));
    editor_.set_input(node, 2, 0);
  }

  Editor& editor_;
  Table<Id, std::shared_ptr<PackedMatrix>> matrices_;
};

void apply(Editor& editor, void (Packer::*step)(Node&)) {
  Packer packer(editor);
  for (Node& node : editor.program.nodes) {
    if (node.op) on_behalf_of(node, [&] { (packer.*step)(node); });
  }
  editor.tidy();
}

}  // namespace

void pack_small_weights(Editor& editor) { apply(editor, &Packer::pack_small); }

void pack_weights(Editor& editor) {
  for (const auto step : {&Packer::fold_into_convolution, &Packer::pack, &Packer::follow})
    apply(editor, step);
}

}  // namespace weft::detail::runtime
