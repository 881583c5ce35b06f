// The layers that exporters spell out in elementary operators.
#include "weft/onnx/graph/pattern.hpp"

namespace weft::detail::runtime {
namespace {

constexpr Rule spellings[] = {
    {"gate", "Add(Erf(Div(x, 1.4142135623730951)|Mul(x, 0.7071067811865476)), 1)"},
    {"cube", "cube(x)|Mul(Mul(x, x), x)"},
    {"tanh_gate", "Add(Tanh(Mul(Add(x, Mul($cube, 0.044715)), 0.7978845608028654)), 1)"},

    {"centred", "Sub(x, ReduceMean(x))"},
    {"standard",
     "Div($centred, Sqrt(Add(ReduceMean(square($centred)|Mul($centred, $centred)), #eps)))"},
    {"root", "Sqrt(Add(ReduceMean(square(x)|Mul(x, x)), #eps))"},
    {"normal", "$standard|Div(x, $root)|Mul(x, Reciprocal($root)|Div(1, $root))"},

    {"scores", "Div(MatMul(q, k), divisor)|Mul(MatMul(q, k), factor)|MatMul(q, k)"},
    {"weights", "Softmax(Add($scores, mask)|$scores)"},
};

void replace_powers(Editor& editor) {
  for (Node& node : editor.program.nodes) {
    if (!node.is("Pow") || !editor.constant(node.inputs[1]) ||
        editor.constant(node.inputs[1]).rank() != 0)
      continue;
    const double exponent = real_of(editor.constant(node.inputs[1]));
    if (exponent == 2 || exponent == 3)
      editor.replace(node, {&operator_named(exponent == 2 ? "square" : "cube"), {node.inputs[0]}});
  }
}

void recognize_activation(Editor& editor, Pattern& pattern, Node& last) {
  const auto replace = [&](std::string_view formula, std::string_view name) {
    if (!last.is("Mul") || !pattern.matches(formula, last)) return;
    const List<Node*> members = pattern.nodes();
    editor.replace(last, {&operator_named(name), {pattern["x"]}});
    for (Node* member : members) {
      if (member != &last) editor.remove(*member);
    }
  };
  replace("Mul(Mul(x, $gate), 0.5)|Mul(Mul(x, 0.5), $gate)|Mul(x, Mul($gate, 0.5))", "Gelu");
  replace("Mul(Mul(x, $tanh_gate), 0.5)|Mul(Mul(x, 0.5), $tanh_gate)|Mul(x, Mul($tanh_gate, 0.5))",
          "gelu_tanh");
}

void recognize_normalization(Editor& editor, Pattern& pattern, Node& last) {
  if (!pattern.matches("Add(Mul($normal, #scale), #bias)|Mul($normal, #scale)|$normal", last))
    return;
  // All the means must be over one axis, the same for each.
  std::optional<Int> axis;
  const bool suits = pattern.all_of("ReduceMean", [&](const Node& mean) {
    const Value& given = editor.constant(mean.input(1));
    const List<Int> axes = given               ? integers_of(given)
                           : mean.find("axes") ? mean.find("axes")->integers
                                               : List<Int>();
    if (axes.count() != 1 || axes[0] != axis.value_or(axes[0])) return false;
    return axis = axes[0], mean.flag("keepdims", true);
  });
  if (!suits || editor.constant(pattern["eps"]).rank() != 0) return;
  Node shortcut{&operator_named("normalize_rows"),
                {pattern["x"], pattern["scale"], pattern["bias"], pattern["eps"]}};
  shortcut.set("axis", *axis), shortcut.set("centres", pattern.first("Sub") != nullptr);
  editor.add_shortcut(std::move(shortcut), pattern.nodes());
}

void recognize_attention(Editor& editor, Pattern& pattern, Node& last) {
  if (!last.is("MatMul") ||
      !pattern.matches("MatMul(Where(IsNaN($weights), 0, $weights)|Cast($weights)|$weights, v)",
                       last))
    return;
  if (!pattern.all_of("Cast", casts_to_float)) return;
  const Node& softmax = *pattern.first("Softmax");
  Node shortcut{&operator_named("attend"),
                {pattern["q"], pattern["k"], pattern["v"], pattern["mask"], pattern["factor"],
                 pattern["divisor"]}};
  shortcut.set("axis", softmax.integer("axis", softmax.opset < 13 ? 1 : -1));
  editor.add_shortcut(std::move(shortcut), pattern.nodes());
}

}  // namespace

void recognize_layers(Editor& editor) {
  replace_powers(editor);
  Pattern pattern(editor, spellings);
  for (const auto recognize :
       {recognize_activation, recognize_normalization, recognize_attention}) {
    // From the end, so that the largest formula is tried first.
    for (Int i = editor.program.nodes.count(); i-- > 0;)
      recognize(editor, pattern, editor.program.nodes[i]);
  }
  editor.tidy();
}

}  // namespace weft::detail::runtime
