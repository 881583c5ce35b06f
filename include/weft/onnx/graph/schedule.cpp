// The last step of loading: where each jump goes, and how long each value lives.
#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/graph/passes.hpp"

namespace weft::detail::runtime {
namespace {

bool is_shortcut(const Node& node) {
  return node.target >= 0 && node.op->role != Operator::control;
}

/// Puts the fallbacks behind their shortcuts, and turns labels into positions.
void resolve_jumps(Editor& editor) {
  List<Node> nodes;
  Table<Int, Int> places;
  for (Node& node : editor.program.nodes) {
    if (node.is("label")) {
      places[node.target] = nodes.count();
    } else if (is_shortcut(node)) {
      List<Node>& fallback = editor.fallbacks[node.target];
      node.target = nodes.count() + 1 + fallback.count();
      nodes.push_back(std::move(node));
      for (Node& member : fallback) nodes.emplace_back(std::move(member)).follows_shapes = false;
    } else {
      nodes.push_back(std::move(node));
    }
  }
  for (Node& node : nodes) {
    if (node.target >= 0 && node.op->role == Operator::control) node.target = places[node.target];
  }
  editor.program.nodes = std::move(nodes);
}

/// For each value, the last node that needs it, or -1 if it is never released. One that is made
/// outside a loop and read within it lasts until the jump at the loop's end.
List<Int> last_uses(const Program& program) {
  const Int count = program.nodes.count();
  List<Range> loops;  // from the outermost to the innermost of those that begin together
  for (Int i = count; i-- > 0;) {
    if (const Int top = program.nodes[i].target; top >= 0 && top <= i) loops.push_back({top, i});
  }
  std::sort(loops.begin(), loops.end(),
            [](Range a, Range b) { return std::pair(a.begin, b.end) < std::pair(b.begin, a.end); });

  auto first = List<Int>::of(program.constants.count(), count),
       last = List<Int>::of(first.count(), -1);
  for (const Id id : program.inputs) first[id] = -1;
  List<Range> open;
  for (Int i = 0, next = 0; i < count; ++i) {
    while (!open.empty() && open.back().end < i) open.pop_back();
    while (next < loops.count() && loops[next].begin == i) open.push_back(loops[next++]);
    const auto touch = [&](Id id) {
      first[id] = std::min(first[id], i);
      const auto around = std::find_if(open.begin(), open.end(),
                                       [&](Range loop) { return first[id] < loop.begin; });
      last[id] = std::max(last[id], around == open.end() ? i : around->end);
    };
    std::for_each(program.nodes[i].inputs.begin(), program.nodes[i].inputs.end(), touch);
    std::for_each(program.nodes[i].outputs.begin(), program.nodes[i].outputs.end(), touch);
  }
  for (Id id = 0; id < last.count(); ++id) {
    if (id == 0 || program.constants[id]) last[id] = -1;
  }
  for (const Id id : program.outputs) last[id] = -1;
  return last;
}

/// The last node that reads a loop's variable before it is assigned anew may take it, and so change
/// it in place.
void let_loops_take_variables(Program& program) {
  // For each value, the latest node that reads it, and as which input.
  auto reads = List<std::pair<Int, Int>>::of(program.constants.count(), {-1, 0});
  // The end of the latest loop, within which a node may run again before the assignment.
  Int inner_end = -1;
  for (Int at = 0; at < program.nodes.count(); ++at) {
    const Node& node = program.nodes[at];
    for (Int i = 0; i < node.inputs.count(); ++i) reads[node.inputs[i]] = {at, i};
    if (node.target < 0 || node.target > at) continue;
    for (const Id id : program.nodes[at - 1].outputs) {
      const auto [reader, i] = reads[id];
      if (reader >= node.target && reader > inner_end && i < 64)
        program.nodes[reader].dying |= std::uint64_t{1} << i;
    }
    inner_end = at;
  }
}

}  // namespace

void schedule(Editor& editor) {
  Program& program = editor.program;
  editor.find_shape_arithmetic();
  resolve_jumps(editor);
  for (Value& constant : program.constants) {
    if (constant && constant.numel() <= std::max<Int>(constant.storage().layout.numel(), 256))
      constant = dense(constant);
  }
  let_loops_take_variables(program);
  const List<Int> last = last_uses(program);
  for (Id id = 0; id < last.count(); ++id) {
    if (last[id] >= 0) program.nodes[last[id]].releases.push_back(id);
  }
  for (Int at = 0; at < program.nodes.count(); ++at) {
    Node& node = program.nodes[at];
    const Range own{at, is_shortcut(node) ? node.target : at + 1};
    for (Int i = 0; i < std::min<Int>(node.inputs.count(), 64); ++i) {
      const Id id = node.inputs[i];
      const bool is_last =
          std::find(node.inputs.begin() + i + 1, node.inputs.end(), id) == node.inputs.end();
      if (is_last && last[id] >= own.begin && last[id] < own.end)
        node.dying |= std::uint64_t{1} << i;
    }
  }
}

}  // namespace weft::detail::runtime
