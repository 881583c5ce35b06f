// What an operator is given: its node, the values of that node's inputs, and a place for its
// outputs.
#pragma once

#include <string_view>
#include <utility>

#include "weft/core/generator.hpp"
#include "weft/onnx/core/jobs.hpp"
#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/core/program.hpp"

namespace weft::detail::runtime {

class Call {
 public:
  Call(const Node& called, Value* values, Jobs queue, Generator* draws)
      : node(called), jobs(queue), generator(draws), values_(values) {}

  Int count() const { return node.inputs.count(); }
  bool has(Int i) const { return static_cast<bool>(any(i)); }

  /// An input, of whichever kind.
  const Value& any(Int i) const { return values_[node.input(i)]; }

  /// An input that must be a tensor.
  const Value& operator[](Int i) const {
    if (!any(i).is_tensor())
      refuse("its input ", i, " is ", has(i) ? "a sequence" : "absent",
             ", where a tensor is needed");
    return any(i);
  }

  /// One that may also be absent.
  const Value& optional(Int i) const { return has(i) ? (*this)[i] : any(i); }

  /// One that must have the type of the first.
  const Value& alike(Int i) const {
    require_alike((*this)[0], (*this)[i]);
    return any(i);
  }

  const List<Value>& items(Int i) const {
    if (!any(i).is_sequence()) refuse("its input ", i, " is not a sequence");
    return any(i).items();
  }

  /// An input, which the session lets go of if no later node reads it. It may then be private.
  Value take(Int i) const {
    return i < 64 && (node.dying >> i & 1) != 0 ? std::exchange(values_[node.inputs[i]], {})
                                                : any(i);
  }

  Value take_tensor(Int i) const { return (*this)[i], take(i); }

  /// Integers that newer opsets give as input `i`, and older ones as an attribute.
  WEFT_NOINLINE List<Int> list(Int i, std::string_view key = {}) const {
    if (has(i)) return integers_of((*this)[i]);
    const Attribute* found = node.find(key);
    return found ? found->integers : List<Int>();
  }

  Int integer(Int i, Int otherwise) const { return has(i) ? integer_of((*this)[i]) : otherwise; }

  bool wants(Int i) const { return i < node.outputs.count() && node.outputs[i] != 0; }

  void give(Value result, Int i = 0) const {
    if (wants(i)) values_[node.outputs[i]] = std::move(result);
  }

  const Node& node;
  Jobs jobs;
  Generator* generator;
  bool jumps = false;  // to the node's target, once its jobs are done

 private:
  Value* values_;
};

}  // namespace weft::detail::runtime
