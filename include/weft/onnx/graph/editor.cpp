// Keeping count while a program is rewritten.
#include "weft/onnx/graph/passes.hpp"

namespace weft::detail::runtime {

void Editor::tidy() {
  uses_ = List<Int>::of(program.constants.count());
  sources_ = List<Int>::of(program.constants.count(), -1);
  const auto count_reads = [&](const Node& node) {
    for (const Id id : node.inputs) ++uses_[id];
  };
  for (const Id id : program.outputs) ++uses_[id];
  for (const Node& node : program.nodes) count_reads(node);
  for (const List<Node>& fallback : fallbacks)
    std::for_each(fallback.begin(), fallback.end(), count_reads);

  for (Int i = program.nodes.count(); i-- > 0;) {
    Node& node = program.nodes[i];
    if (!node.op || node.op->role == Operator::control) continue;
    for (Id& id : node.outputs) id = uses_[id] > 0 ? id : 0;
    if (std::count(node.outputs.begin(), node.outputs.end(), 0) == node.outputs.count())
      remove(node);
  }
  std::erase_if(program.nodes, [](const Node& node) { return !node.op; });
  for (Id id = 0; id < uses_.count(); ++id) {
    if (uses_[id] == 0) program.constants[id] = {};
  }
  for (Int i = 0; i < program.nodes.count(); ++i) {
    for (const Id id : program.nodes[i].outputs)
      sources_[id] = id == 0 || program.nodes[i].op->role == Operator::control ? -1 : i;
  }
}

Id Editor::add_constant(Value x) {
  uses_.push_back(0), sources_.push_back(-1);
  return program.new_value(std::move(x));
}

bool Editor::has_no_other_reader(Id id, const List<Node*>& readers) const {
  Int reads = 0;
  for (const Node* node : readers)
    reads += std::count(node->inputs.begin(), node->inputs.end(), id);
  return reads == uses_[id];
}

Node* Editor::source(Id id, const Node& reader) const {
  Node* const node = sources_[id] < 0 ? nullptr : &program.nodes[sources_[id]];
  return node && node->op && node->stretch == reader.stretch ? node : nullptr;
}

Node* Editor::sole_source(Id id, const Node& reader) const {
  Node* const node = source(id, reader);
  const auto is_unread = [&](Id other) { return other == id || other == 0; };
  return node && uses_[id] == 1 &&
                 std::all_of(node->outputs.begin(), node->outputs.end(), is_unread)
             ? node
             : nullptr;
}

void Editor::drop_use(Id id) {
  if (id != 0 && --uses_[id] == 0) program.constants[id] = {};
}

void Editor::set_input(Node& node, Int i, Id id) {
  if (i >= node.inputs.count()) node.inputs.resize(static_cast<std::size_t>(i + 1));
  ++uses_[id];
  drop_use(std::exchange(node.inputs[i], id));
}

void Editor::remove(Node& node) {
  for (const Id id : node.inputs) drop_use(id);
  node = {};
}

void Editor::replace(Node& last, Node node) {
  for (const Id id : node.inputs) ++uses_[id];
  node.outputs = last.outputs, node.stretch = last.stretch,
  node.is_conditional = last.is_conditional;
  if (node.name.empty()) node.name = last.name;
  remove(last);
  last = std::move(node);
}

void Editor::absorb(Node& earlier, Node& last) {
  replace(last, earlier);
  remove(earlier);
}

void Editor::add_shortcut(Node shortcut, const List<Node*>& members) {
  List<Node> fallback;
  for (Node* member : members) {
    fallback.push_back(*member);
    for (const Id id : member->inputs) ++uses_[id];
    if (member != members.back()) remove(*member);
  }
  shortcut.target = fallbacks.count();
  fallbacks.push_back(std::move(fallback));
  replace(*members.back(), std::move(shortcut));
}

void Editor::find_shape_arithmetic() {
  const auto is_settled = [&](Id id) {
    return id == 0 || constant(id) ||
           (sources_[id] >= 0 && program.nodes[sources_[id]].follows_shapes);
  };
  for (Node& node : program.nodes) {
    node.follows_shapes = node.op->role == Operator::pure && !node.is_conditional &&
                          node.target < 0 &&
                          (node.is("Shape") || node.is("Size") ||
                           std::all_of(node.inputs.begin(), node.inputs.end(), is_settled));
  }
}

}  // namespace weft::detail::runtime
