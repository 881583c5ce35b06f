// Running a pointwise loop, in pieces if it must be interruptible.
#include "weft/onnx/core/loops.hpp"

namespace weft::detail::runtime {
namespace {

/// Runs the kernel on a `part` of dimension `d`, or on everything if `d` is negative.
void run_part(const Kernel& kernel, std::span<const Value> inputs, const Value& result, Int d,
              Range part) {
  Port ports[most_loop_inputs + 1];
  const std::size_t count = inputs.size() + 1;
  for (std::size_t i = 0; i < inputs.size(); ++i) ports[i] = inputs[i].port(Access::read);
  ports[inputs.size()] = result.port(Access::write);
  List<Layout> layouts;
  layouts.reserve(d < 0 ? 0 : count);
  for (Port& port : std::span(ports, d < 0 ? 0 : count)) {
    const Layout whole = detail::expanded("pointwise", *port.layout, result.shape());
    port.data += part.begin * whole.stride(d) * port.mover->size;
    port.layout =
        &layouts.emplace_back(with_size(whole.shape(), d, part.size()), whole.strides(), 0);
  }
  run_statement("pointwise", kernel, {ports, count});
}

/// The outermost dimension whose slices are no larger than a piece, or else the longest.
Int dimension_to_cut(const Value& x) {
  for (const Int d : memory_order(x.layout())) {
    if (x.numel() / x.size(d) <= piece_cost) return d;
  }
  return std::max_element(x.shape().begin(), x.shape().end()) - x.shape().begin();
}

/// Whether no element is repeated, so that a loop may write it.
bool is_writable(const Value& x) {
  return x.is_dense() ||
         detail::permuted("pointwise", x.layout(), memory_order(x.layout())).contiguous();
}

}  // namespace

void run_loop(const Kernel& kernel, Coefficients coefficients, std::span<const Value> inputs,
              const Value& result, Jobs jobs) {
  const auto bound = [kernel](const Coefficients& own) {
    return Kernel{kernel.loop, kernel.formula ? kernel.formula : &own, kernel.lanes};
  };
  if (result.numel() == 0) return;
  if (!jobs.wait()) return run_part(bound(coefficients), inputs, result, -1, {});
  jobs.add([=, held = List<Value>(inputs.begin(), inputs.end())](Pace& pace) {
    if (result.numel() <= piece_cost)
      return pace.step([&] { run_part(bound(coefficients), held, result, -1, {}); });
    const Int d = dimension_to_cut(result);
    const Int size = result.size(d);
    const Int each = std::max<Int>(piece_cost / 2 / (result.numel() / size), 1);
    pace.pieces((size - 1) / each + 1, [&](Range some) {
      run_part(bound(coefficients), held, result, d,
               {some.begin * each, std::min(some.end * each, size)});
    });
  });
}

Value result_for(Type type, std::span<const Value> inputs) {
  Shape shape = inputs[0].shape();
  for (const Value& x : inputs.subspan(1)) {
    if (x.shape() != shape) shape = broadcast(shape, x.shape());
  }
  // The layout must not depend on which inputs are private, since that differs while jobs wait.
  const Value* model = nullptr;
  for (const Value& x : inputs) {
    if (x.shape() == shape && (!model || (!is_writable(*model) && is_writable(x)))) model = &x;
  }
  if (!model) return {type, shape};
  if (!is_writable(*model)) return allocate_like(*model, type, shape);
  const Strides& strides = model->layout().strides();
  for (const Value& x : inputs) {
    if (x.type() == type && x.is_private() && x.shape() == shape && x.layout().strides() == strides)
      return x;
  }
  const Value fresh(type, shape);
  return fresh.layout().strides() == strides ? fresh : fresh.with(Layout(shape, strides, 0));
}

}  // namespace weft::detail::runtime
