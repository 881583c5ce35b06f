// Several pointwise operators on `float` as one kernel.
//
// The driver hands the kernel its streams as it would any other. The kernel cuts those into tiles
// of a few kilobytes, and runs each operator's own loop on a tile in turn. So the values in between
// never leave the first-level cache.
#include "weft/onnx/core/loops.hpp"

namespace weft::detail::runtime {
namespace {

/// A step reads and writes *places*: first the inputs, then the result, and then the buffers.
struct Chain {
  static constexpr Int most_buffers = 6;
  static constexpr Int tile_bytes = 2048;
  static constexpr Int lanes = simd::Register<float>::size;
  static constexpr Int pack_bytes = lanes * Int{sizeof(float)};

  struct Step {
    Loop loop;
    Coefficients coefficients;
    List<Int> places;  // the last of which it writes
  };

  static void run(const void* erased, const Stream* streams, Int rows, Int packs) {
    const Chain& chain = *static_cast<const Chain*>(erased);
    alignas(buffer_alignment) std::byte buffers[most_buffers][tile_bytes];
    const Int width = std::min(packs, tile_bytes / pack_bytes);
    const Int height = tile_bytes / pack_bytes / std::max<Int>(width, 1);
    const Int ports = chain.types.count() + 1;
    Stream places[most_loop_inputs + 1 + most_buffers];
    std::copy_n(streams, ports, places);
    for (Int i = 0; i < most_buffers; ++i)
      places[ports + i] = {buffers[i], pack_bytes, width * pack_bytes, false};
    for (Int row = 0; row < rows; row += height) {
      for (Int pack = 0; pack < packs; pack += width) {
        for (Int i = 0; i < ports; ++i)
          places[i].data = streams[i].data + row * streams[i].row_step + pack * streams[i].step;
        for (const Step& step : chain.steps) {
          Stream own[4];
          for (Int i = 0; i < step.places.count(); ++i) own[i] = places[step.places[i]];
          step.loop.run(&step.coefficients, own, std::min(height, rows - row),
                        std::min(width, packs - pack));
        }
      }
    }
  }

  List<Type> types;  // of the inputs
  List<Step> steps;
};

void run_chain(Call& c) {
  const Chain& chain = *c.node.prepared_as<Chain>();
  for (Int i = 0; i < c.count(); ++i) {
    if (c.any(i).type() != chain.types[i]) return;
  }
  Value taken_inputs[most_loop_inputs];
  for (Int i = 0; i < c.count(); ++i) taken_inputs[i] = c.take(i);
  const std::span<const Value> inputs(taken_inputs, c.node.inputs.size());
  const Value y = result_for(Type::float32, inputs);
  run_loop({Chain::run, &chain, Chain::lanes}, {}, inputs, y, c.jobs);
  c.give(y), c.jumps = true;
}

}  // namespace

bool suits_chain(const Node& node) {
  const Pointwise* op = node.op->pointwise;
  return op && op->floats && !op->gives_mask && op->arity == node.inputs.count() &&
         !node.inputs.contains(0);
}

std::shared_ptr<const void> plan_chain(std::span<const Node> nodes, const List<Id>& inputs) {
  if (inputs.count() > most_loop_inputs) return nullptr;
  const auto chain = make<Chain>();
  chain->types = List<Type>::of(inputs.count(), Type::float32);
  List<Id> holders = inputs;  // the value in each place
  holders.push_back(nodes.back().outputs[0]);
  holders.append(List<Id>::of(Chain::most_buffers));
  const auto place_of = [&](Id id) {
    return std::find(holders.begin(), holders.end(), id) - holders.begin();
  };
  for (auto node = nodes.begin(); node != nodes.end(); ++node) {
    const Pointwise* op = node->op->pointwise;
    Chain::Step step{op ? op->floats : conversion(Type::int32, Type::float32),
                     op ? op->coefficients_of(*node) : Coefficients(),
                     {}};
    for (const Id id : node->inputs) step.places.push_back(place_of(id));
    if (!op) chain->types[step.places[0]] = Type::int32;
    for (const Int place : step.places) {
      const auto reads = [&](const Node& later) { return later.inputs.contains(holders[place]); };
      if (place > inputs.count() && std::none_of(node + 1, nodes.end(), reads)) holders[place] = 0;
    }
    const Int result = node + 1 == nodes.end() ? inputs.count() : place_of(0);
    if (result == holders.count()) return nullptr;
    holders[result] = node->outputs[0];
    step.places.push_back(result);
    chain->steps.push_back(std::move(step));
  }
  return chain;
}

std::span<const Operator> chain_operators() {
  static constexpr Operator all[] = {{"chain", 0, 1, most_loop_inputs, run_chain}};
  return all;
}

}  // namespace weft::detail::runtime
