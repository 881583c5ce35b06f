// The steps from a file to a program, in their order.
#pragma once

#include <span>

#include "weft/onnx/file/contents.hpp"

namespace weft::detail::runtime {

/// Lays the graphs and functions out as one list of nodes, or refuses with all that is unsupported.
Program flatten(const FileModel& model, const TensorReader& tensors);

/// A program while it is being rewritten, which knows where each value comes from and how often it
/// is read.
class Editor {
 public:
  explicit Editor(Program& edited) : program(edited) { tidy(); }

  /// Drops the nodes and the constants that nothing reads, and counts afresh.
  void tidy();

  const Value& constant(Id id) const { return program.constants[id]; }
  Id add_constant(Value x);

  /// Whether nothing but these `readers` reads `id`.
  bool has_no_other_reader(Id id, const List<Node*>& readers) const;

  /// The node that computes `id`, if it runs whenever the `reader` does.
  Node* source(Id id, const Node& reader) const;
  /// The same, if nothing else reads any of that node's outputs.
  Node* sole_source(Id id, const Node& reader) const;

  /// A constant is freed as soon as nothing reads it.
  void set_input(Node& node, Int i, Id id);
  void remove(Node& node);
  /// Puts `node` in the place of `last`, with the outputs of that one.
  void replace(Node& last, Node node);
  /// Moves `earlier` to the place of `last`, whose work it has taken on.
  void absorb(Node& earlier, Node& last);
  /// Puts a shortcut in front of the `members`, which are moved together. The last of them has the
  /// result.
  void add_shortcut(Node shortcut, const List<Node*>& members);

  /// Sets `follows_shapes`.
  void find_shape_arithmetic();

  Program& program;
  List<List<Node>> fallbacks;  // of each shortcut, whose `target` is a position in this list

 private:
  void drop_use(Id id);

  List<Int> uses_;
  List<Int> sources_;  // the position of the only node that writes each value, or -1
};

/// Packs weights that are stored small, before folding would widen them.
void pack_small_weights(Editor& editor);
/// Computes what depends only on constants, and on the declared shapes of the `inputs`.
void fold_constants(Editor& editor, std::span<const onnx::Declaration> inputs, Region& memory);
/// Replaces what exporters spell out by single nodes: GELU, normalizations and attention.
void recognize_layers(Editor& editor);
/// Packs the other weights, and gives each product and convolution what follows it.
void pack_weights(Editor& editor);
void form_chains(Editor& editor);
/// Resolves the jumps, and decides when each value is released.
void schedule(Editor& editor);

inline bool casts_to_float(const Node& cast) {
  return cast.integer("to", 0) == static_cast<Int>(Type::float32);
}

/// Begins a message about a node.
inline void describe_node(Message& message, const Node& node) {
  describe(message, "node ", Quoted(node.name), " (", node.op->name, "): ");
}

/// Calls `work`, and adds the name of the node to its failure.
void on_behalf_of(const Node& node, const auto& work) {
  Message message;
  describe_node(message, node);
  if (!attempt(current_resource(), message, work)) refuse(message.c_str());
}

}  // namespace weft::detail::runtime
