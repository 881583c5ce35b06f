// Finding the pointwise nodes that can run as one loop.
#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/graph/passes.hpp"

namespace weft::detail::runtime {
namespace {

/// Whether a node only combines the scales of quantized tensors, which a chain would do again for
/// each element.
bool combines_scales(const Editor& editor, const Node& node) {
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](Id id) {
    const Node* const source = editor.source(id, node);
    return editor.constant(id) || (source && source->is("DynamicQuantizeLinear"));
  });
}

/// `last`, and the nodes before it that nothing else reads, in the order of the program.
List<Node*> chain_ending_in(const Editor& editor, Node& last, Int most) {
  List<Node*> members{&last};
  for (bool grew = true; grew;) {
    grew = false;
    for (Int i = 0; i < members.count(); ++i) {
      for (const Id id : members[i]->inputs) {
        Node* const source = members[i]->is("Cast") ? nullptr : editor.source(id, last);
        if (!source || members.count() == most || members.contains(source) ||
            source->follows_shapes || combines_scales(editor, *source))
          continue;
        // The type of a cast's argument is known only after a product of integers.
        const Node* const before =
            source->is("Cast") ? editor.source(source->inputs[0], last) : nullptr;
        const bool scales_sums = before && before->is("MatMulInteger") && casts_to_float(*source);
        if ((suits_chain(*source) || scales_sums) && editor.has_no_other_reader(id, members))
          members.push_back(source), grew = true;
      }
    }
  }
  std::sort(members.begin(), members.end());
  return members;
}

}  // namespace

void form_chains(Editor& editor) {
  editor.find_shape_arithmetic();
  for (Int i = editor.program.nodes.count(); i-- > 0;) {
    Node& last = editor.program.nodes[i];
    if (!last.op || !suits_chain(last) || last.follows_shapes) continue;
    const List<Node*> members = chain_ending_in(editor, last, 16);
    if (members.count() == 1) continue;
    List<Node> steps;
    Node shortcut{&operator_named("chain")};
    for (const Node* member : members) {
      for (const Id id : member->inputs) {
        if (!members.contains(editor.source(id, last)) && !shortcut.inputs.contains(id))
          shortcut.inputs.push_back(id);
      }
      steps.push_back(*member);
    }
    shortcut.prepared = plan_chain(steps, shortcut.inputs);
    if (shortcut.prepared) editor.add_shortcut(std::move(shortcut), members);
  }
  editor.tidy();
}

}  // namespace weft::detail::runtime
