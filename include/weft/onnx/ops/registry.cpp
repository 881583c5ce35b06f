// Finding an operator. Each file beside this one lists its own.
#include "weft/onnx/core/program.hpp"

namespace weft::detail::runtime {

std::span<const Operator> attention_operators();
std::span<const Operator> box_operators();
std::span<const Operator> chain_operators();
std::span<const Operator> code_operators();
std::span<const Operator> control_operators();
std::span<const Operator> conversion_operators();
std::span<const Operator> convolution_operators();
std::span<const Operator> creation_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> ngram_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> order_operators();
std::span<const Operator> pointwise_operators();
std::span<const Operator> pooling_operators();
std::span<const Operator> product_operators();
std::span<const Operator> quantized_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> sampling_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> signal_operators();

std::span<const Operator* const> all_operators() {
  struct Sorted {
    Sorted() {
      for (const auto family :
           {attention_operators, box_operators,        chain_operators,         code_operators,
            control_operators,   conversion_operators, convolution_operators,   creation_operators,
            indexing_operators,  ngram_operators,      normalization_operators, order_operators,
            pointwise_operators, pooling_operators,    product_operators,       quantized_operators,
            recurrent_operators, reduction_operators,  resize_operators,        sampling_operators,
            shape_operators,     signal_operators}) {
        for (const Operator& op : family()) all.at(count++) = &op;
      }
      std::sort(all.data(), all.data() + count, [](const Operator* a, const Operator* b) {
        return std::pair(a->name, a->since) < std::pair(b->name, b->since);
      });
    }

    std::array<const Operator*, 256> all;
    std::size_t count = 0;
  };
  static const Sorted sorted;
  return {sorted.all.data(), sorted.count};
}

namespace {

const Operator* latest_meaning(std::string_view name, Int opset) {
  const auto all = all_operators();
  const auto after = std::partition_point(all.begin(), all.end(), [&](const Operator* op) {
    return std::pair(op->name, op->since) <= std::pair(name, opset);
  });
  return after != all.begin() && after[-1]->name == name ? after[-1] : nullptr;
}

}  // namespace

const Operator* find_operator(std::string_view name, Int opset) {
  const Operator* const op = latest_meaning(name, opset);
  return op && op->since > 0 ? op : nullptr;
}

const Operator& operator_named(std::string_view name) {
  return *latest_meaning(name, newest_opset);
}

}  // namespace weft::detail::runtime
