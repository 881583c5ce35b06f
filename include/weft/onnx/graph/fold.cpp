// Computing at load what does not depend on the values of the inputs.
#include "weft/onnx/core/call.hpp"
#include "weft/onnx/graph/passes.hpp"

namespace weft::detail::runtime {
namespace {

/// Whether it is a view that repeats a few elements very many times.
bool is_inflated(const Value& x) {
  return x.numel() > std::max(x.storage().layout.numel(), Int{1} << 20);
}

/// A bound on the work of a node, in bytes of a simple loop. For some operators each element may
/// meet all the others.
double work_of(const Node& node, const List<Value>& values) {
  double bytes = 0, meetings = 1;
  for (const Id id : node.inputs) {
    if (id != 0)
      bytes += static_cast<double>(values[id].numel() * size_of(values[id].type())),
          meetings *= static_cast<double>(values[id].numel() + 1);
  }
  for (const char* word : {"Attention", "Conv", "Det", "Einsum", "Gemm", "GRU", "LRN", "LSTM",
                           "MatMul", "NonMax", "Pool", "RNN", "RoiAlign", "TfIdf"}) {
    if (node.op->name.find(word) != std::string_view::npos)
      return bytes + (node.inputs.count() == 1 ? meetings * meetings : meetings);
  }
  return bytes;
}

class Folder {
 public:
  Folder(Editor& editor, Region& memory)
      : editor_(editor), values_(editor.program.constants), memory_(memory) {}

  void fold(Node& node) {
    Int bytes = 0;
    for (const Id id : node.inputs) {
      if (id != 0 && !values_[id]) return;
      if (id != 0) bytes += values_[id].numel() * size_of(values_[id].type());
    }
    if (node.op->role != Operator::pure || node.prepared) return;
    const double work = work_of(node, values_);
    if (work > work_left_) return;
    work_left_ -= work;

    // A result that is far larger than its arguments waits for run time. So does a failure in a
    // branch, which may never be taken.
    const Int limit = std::exchange(
        memory_.limit, std::min(memory_.held() + 16 * bytes + (Int{16} << 20), memory_.limit / 2));
    memory_.was_exhausted = false;
    Message failure;
    describe_node(failure, node);
    Call call(node, values_.data(), {}, nullptr);
    const bool succeeded = attempt(&memory_, failure, [&] { node.op->run(call); });
    if (!succeeded)
      work_left_ -= static_cast<double>(std::max<Int>(memory_.limit - memory_.held(), 0));
    memory_.limit = limit;
    if (!succeeded && !memory_.was_exhausted && !node.is_conditional) refuse(failure.c_str());

    bool keeps = succeeded;
    for (const Id id : node.outputs) {
      keeps = keeps && (id == 0 || (values_[id].is_tensor() && !is_inflated(values_[id])));
      if (values_[id].is_tensor())
        work_left_ -= static_cast<double>(
            std::min(values_[id].numel(), values_[id].storage().layout.numel()));
    }
    if (keeps) return editor_.remove(node);
    for (const Id id : node.outputs) values_[id] = {};
  }

  /// Folds `Shape` or `Size` of a tensor that is known to have this `shape`.
  void fold_with(Node& node, const Shape& shape) {
    const Id input = node.inputs[0];
    values_[input] =
        Value::borrowed(Type::boolean, nullptr, Layout::dense("the declared shape", shape));
    Call call(node, values_.data(), {}, nullptr);
    on_behalf_of(node, [&] { node.op->run(call); });
    values_[input] = {};
    editor_.remove(node);
  }

 private:
  Editor& editor_;
  List<Value>& values_;
  Region& memory_;
  double work_left_ = static_cast<double>(memory_.limit);  // so that loading stays quick
};

}  // namespace

void fold_constants(Editor& editor, std::span<const onnx::Declaration> inputs, Region& memory) {
  Table<Id, Shape> shapes;
  for (Int i = 0; const onnx::Declaration& input : inputs) {
    const Id id = editor.program.inputs[i++];
    if (input.shape && !input.is_sequence && !input.is_optional &&
        std::count(input.shape->begin(), input.shape->end(), -1) == 0)
      shapes.emplace(id, *input.shape);
  }
  Folder folder(editor, memory);
  for (Node& node : editor.program.nodes) {
    const auto known =
        node.is("Shape") || node.is("Size") ? shapes.find(node.inputs[0]) : shapes.end();
    known != shapes.end() ? folder.fold_with(node, known->second) : folder.fold(node);
  }
  editor.tidy();
}

}  // namespace weft::detail::runtime
