// A model as it is run: one list of nodes, which read and write numbered values.
//
// Functions are inlined, and `If`, `Loop` and `Scan` become jumps, so the whole state of a run is
// a position in the list. A *shortcut* is a node that stands in front of those that it was fused
// from. It does their work and jumps over them, or leaves it to them if its arguments do not suit
// it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "weft/onnx/core/value.hpp"

namespace weft::detail::runtime {

/// The newest opset that the operators have been checked against.
inline constexpr Int newest_opset = 29;

/// The number of a value. Value 0 is always nothing, and stands for an argument that is left out.
using Id = Int;

class Call;
struct Node;
struct Pointwise;

/// One meaning of an operator.
struct Operator {
  enum Role : std::uint8_t {
    pure,  // its outputs depend on its inputs alone
    random,
    control,   // it jumps, or writes a value that is written elsewhere too
    expanded,  // loading replaces it by other nodes
  };

  static constexpr Int many = Int{1} << 40;

  std::string_view name;
  Int since;  // the first opset with this meaning, or 0 for an operator of the runtime's own
  Int least_inputs;
  Int most_inputs;
  void (*run)(Call&);
  Int most_outputs = 1;
  Role role = pure;
  const Pointwise* pointwise = nullptr;
  /// Names an operator that does the same for this node, or nothing.
  std::string_view (*variant)(const Node&) = nullptr;
};

/// All of them, in the order of their names, and then of their opsets.
std::span<const Operator* const> all_operators();

/// The meaning that `name` has in a file of this opset, or null.
const Operator* find_operator(std::string_view name, Int opset);

/// The newest meaning of `name`, which may be one of the runtime's own.
const Operator& operator_named(std::string_view name);

/// One number or text is a list of one.
struct Attribute {
  String name;
  List<Int> integers = {};
  List<float> reals = {};
  List<String> texts = {};
};

struct Node {
  bool is(std::string_view kind) const { return op && op->name == kind; }
  Id input(Int i) const { return i < inputs.count() ? inputs[i] : 0; }

  const Attribute* find(std::string_view key) const {
    for (const Attribute& each : attributes) {
      if (each.name == key) return &each;
    }
    return nullptr;
  }

  WEFT_NOINLINE Int integer(std::string_view key) const {
    const Attribute* found = find(key);
    if (!found || found->integers.count() != 1)
      refuse("it needs an integer as its attribute ", key);
    return found->integers[0];
  }

  WEFT_NOINLINE Int integer(std::string_view key, Int otherwise) const {
    return find(key) ? integer(key) : otherwise;
  }
  bool flag(std::string_view key, bool otherwise = false) const {
    return integer(key, otherwise) != 0;
  }

  WEFT_NOINLINE double real(std::string_view key, double otherwise) const {
    const Attribute* found = find(key);
    if (!found) return otherwise;
    return found->reals.count() == 1 ? found->reals[0] : static_cast<double>(integer(key));
  }

  WEFT_NOINLINE std::string_view text(std::string_view key, std::string_view otherwise = {}) const {
    const Attribute* found = find(key);
    if (found && found->texts.count() != 1) refuse("it needs a text as its attribute ", key);
    return found ? found->texts[0] : otherwise;
  }

  /// The position of a text among those that it may be. The first is the default.
  WEFT_NOINLINE Int choice(std::string_view key,
                           std::initializer_list<std::string_view> all) const {
    const std::string_view given = text(key, *all.begin());
    const auto* found = std::find(all.begin(), all.end(), given);
    if (found == all.end()) refuse("its ", key, " cannot be ", Quoted(given));
    return found - all.begin();
  }

  WEFT_NOINLINE Shape integers(std::string_view key, const Shape& otherwise = {}) const {
    const Attribute* found = find(key);
    return found ? Shape(found->integers) : otherwise;
  }

  /// An attribute that names an element type.
  Type type(std::string_view key, Type otherwise) const {
    return integer(key, 0) == 0 ? otherwise : type_numbered(integer(key));
  }

  void set(std::string_view key, Int number) { attributes.push_back({String(key), {number}}); }

  template <class T>
  const T* prepared_as() const {
    return static_cast<const T*>(prepared.get());
  }

  const Operator* op = nullptr;  // or null, once the node has been removed
  List<Id> inputs = {};
  List<Id> outputs = {};
  List<Attribute> attributes = {};
  String name = {};
  Int opset = newest_opset;
  std::shared_ptr<const void> prepared = {};  // what its operator has made of its constants
  Int stretch = 0;                            // nodes that no jump separates have the same number
  bool is_conditional = false;                // whether it lies in a branch or a loop
  Int target = -1;  // of a jump: a label while loading, and then a position

  // The rest is filled in last, by `schedule`.
  List<Id> releases = {};       // the values that nothing after it reads
  std::uint64_t dying = 0;      // a bit for each input that it may take for its own
  bool follows_shapes = false;  // whether its outputs depend only on shapes and constants
};

struct Program {
  Id new_value(Value constant = {}) {
    return constants.push_back(std::move(constant)), constants.count() - 1;
  }

  List<Node> nodes;
  List<Value> constants = List<Value>::of(1);  // for each value, or nothing if it is computed
  List<Id> inputs;
  List<Id> outputs;
};

}  // namespace weft::detail::runtime
