// Convolutions. Their results keep the channels innermost, which is how the next one wants them.
#include "weft/onnx/core/call.hpp"
#include "weft/ops/nn/packed_convolution.hpp"

namespace weft::detail::runtime {
namespace {

struct Filters {
  Type type;
  PackedWeight<float> packed;
};

enum class AutoPad : std::uint8_t { none, same_upper, same_lower, valid };

AutoPad auto_pad_of(const Node& node) {
  if (node.text("auto_pad").empty()) return AutoPad::none;
  return static_cast<AutoPad>(
      node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
}

bool pads_to_same(const Node& node) {
  return auto_pad_of(node) == AutoPad::same_upper || auto_pad_of(node) == AutoPad::same_lower;
}

/// An attribute with a number for each dimension, which some exporters leave empty.
Shape steps_of(const Node& node, std::string_view key, Int otherwise) {
  const Shape given = node.integers(key);
  return given.empty() ? Shape{otherwise} : given;
}

ConvolutionShapes transposed_shapes(const Node& node, SlidingWindow window, const Shape& x,
                                    const Shape& weight) {
  const Int rank = window.rank();
  const Shape extra =
      for_each_dim("conv", "output padding", steps_of(node, "output_padding", 0), rank, 0);
  Shape wanted = node.integers("output_shape");
  if (!wanted.empty())
    wanted = for_each_dim("conv", "output shape",
                          rank_of(wanted) == rank + 2 ? sizes_between(wanted, 2, rank + 2) : wanted,
                          rank, 1);
  Shape sizes;
  for (Int d = 0; d < rank; ++d) {
    const Int same = count_of({x[d + 2], window.stride[d]});
    const Int whole = same - window.stride[d] + window.span(d) + extra[d];
    if (!wanted.empty() || pads_to_same(node)) {
      const Int cropped = whole - (wanted.empty() ? same : wanted[d]);
      window.before[d] = cropped < 0                                ? 0
                         : auto_pad_of(node) == AutoPad::same_upper ? cropped / 2
                                                                    : cropped - cropped / 2;
      window.after[d] = cropped - window.before[d];
    }
    sizes.push_back(whole - window.before[d] - window.after[d]);
    if (sizes[d] < 1) refuse("its padding leaves nothing of shape ", x);
  }
  ConvolutionShapes shapes = convolution_shapes(window, x, weight, node.integer("group", 1), true);
  shapes.input = splice(shapes.input, {2, rank + 2}, sizes);
  return shapes;
}

/// A convolution that goes band by band, and can stop within one.
class PacedConvolution {
 public:
  PacedConvolution(const SlidingWindow& window, const BlockedConvolution<float, float>& job)
      : window_(window), job_{window_, job.filters, job.x, job.y, job.epilogue} {}

  void resume(Pace& pace) {
    for (; next_ < bands_.count; ++next_) {
      convolver_.run(next_, pace);
      if (pace.stopped()) return;
      pace.restart();
    }
  }

 private:
  SlidingWindow window_;
  BlockedConvolution<float, float> job_;
  Bands bands_{job_};
  BandConvolver<float, float> convolver_{job_, bands_};
  Int next_ = 0;
};

/// The residual and the rectifier are left in `then` if the kernel cannot apply them.
Value convolve_floats(const Value& x, const PackedWeight<float>& weight,
                      const ConvolutionShapes& shapes, Following& then, Jobs jobs) {
  const Shape& shape = weight.options().transposed ? shapes.input : shapes.output;
  const Value y = allocate_in_order(Type::float32, shape, channels_last(rank_of(shape)));
  Following fused{std::exchange(then.bias, {})};
  if (!then.residual || then.residual.shape() == shape)
    std::swap(fused.residual, then.residual), std::swap(fused.rectifies, then.rectifies);
  if (fused.residual && fused.residual.layout().strides() != y.layout().strides()) {
    const Value laid_out = Value(Type::float32, y.numel()).with(y.layout());
    copy(laid_out, std::exchange(fused.residual, laid_out), jobs);
  }
  jobs.add([x, y, fused, &weight, window = shapes.window,
            paced = std::shared_ptr<PacedConvolution>()](Pace& pace) mutable {
    const auto data = [](const Value& part) { return part ? part.data<float>() : nullptr; };
    const BlockedConvolution<float, float> job{
        window,
        Internals::state(weight).filters(),
        x.view<const float>(),
        y.view<float>(),
        {nullptr, data(fused.bias), data(fused.residual), fused.rectifies}};
    if (pace.is_free()) return convolve_blocked(job);
    if (!paced) paced = make<PacedConvolution>(window, job);
    paced->resume(pace);
  });
  return y;
}

Value convolve_doubles(const Value& x, const Value& weight, const ConvolutionShapes& shapes,
                       bool transposed, Jobs jobs) {
  const Value y = constant_of(Type::float64, transposed ? shapes.input : shapes.output, 0, jobs);
  jobs.add([=](Pace& pace) {
    pace.step([&] {
      (transposed ? convolve_to_input<double>
                  : detail::convolve<double>)(shapes, x.view<const double>(), weight.data<double>(),
                                              y.view<double>());
    });
  });
  return y;
}

/// With `filters`, the `weight` is not needed.
Value convolve_any(const Value& given, const Value& weight, const Filters* filters,
                   const ConvolutionShapes& shapes, bool transposed, Following then, Jobs jobs) {
  const Shape& shape = transposed ? shapes.input : shapes.output;
  const Type type = given.type(), working = real_working_type(type);
  for (Value* part : {&then.bias, &then.residual}) {
    if (*part) require_alike(given, *part), *part = converted(*part, working, jobs);
  }
  if (then.bias) require_shape("its bias", then.bias, shape[1]), then.bias = dense(then.bias, jobs);
  const Value x = converted(given, working, jobs);
  Value y;
  if (x.numel() == 0 || count_of(shape) == 0 || count_of(shapes.weight) == 0) {
    y = constant_of(working, shape, 0, jobs);
  } else if (working == Type::float64) {
    y = convolve_doubles(x, dense(converted(weight, working, jobs), jobs), shapes, transposed,
                         jobs);
  } else if (filters) {
    y = convolve_floats(x, filters->packed, shapes, then, jobs);
  } else {
    const auto packed = make<PackedWeight<float>>(
        converted(weight, working).as<float>(),
        PackOptions{.groups = shapes.groups, .transposed = transposed, .winograd = false});
    y = convolve_floats(x, *packed, shapes, then, jobs);
    jobs.keep(packed);
  }
  if (then.bias)
    y = pointwise("Add",
                  {std::move(y), reshaped(then.bias, channel_column(shape[1], rank_of(shape) - 2))},
                  jobs);
  return converted(followed(std::move(y), then, jobs), type, jobs);
}

void run_convolution(Call& c) {
  const Filters* const filters = c.node.prepared_as<Filters>();
  if (c[0].type() != (filters ? filters->type : c[1].type()))
    refuse("its input holds ", name_of(c[0].type()), ", and its weight does not");
  const ConvolutionShapes shapes =
      shapes_of(c.node, c[0].shape(), filters ? filters->packed.shape() : c[1].shape());
  c.give(convolve_any(c[0], c.optional(1), filters, shapes, c.node.is("ConvTranspose"),
                      {c.optional(2), c.optional(3), c.node.flag("rectifies")}, c.jobs));
}

void run_causal_convolution(Call& c) {
  require_rank(c[0], 3, 3), require_rank(c.alike(1), 3, 3);
  const Type type = c[0].type(), working = real_working_type(type);
  const auto [batch, channels, length] = unpack<3>(c[0].shape());
  const SlidingWindow window("conv", 1, c[1].size(2), 1, 0, c.node.integer("dilation", 1));
  const Shape state{batch, channels, window.span(0) - 1};
  if (c.has(3)) require_shape("past_state", c[3], state);
  require_shape("its weight", c[1], {channels, 1, c[1].size(2)});
  const Value all = joined({c.has(3) ? c[3] : scalar(type, 0).expanded(state), c[0]}, 2);
  const ConvolutionShapes shapes{window, channels, all.shape(), c[1].shape(), c[0].shape()};
  Value y = convolved(converted(all, working), converted(c[1], working), shapes,
                      {converted(c.optional(2), working)});
  if (c.node.choice("activation", {"none", "silu", "swish"}) > 0)
    y = pointwise("Swish", {y}, {}, {1});
  c.give(converted(y, type)), c.give(all.narrowed(2, {length, all.size(2)}), 1);
}

}  // namespace

SlidingWindow window_of(const Node& node, const Shape& kernel, const Shape& image) {
  const Int rank = rank_of(image);
  if (rank == 0 || kernel.size() != image.size())
    refuse("a kernel of ", kernel, " does not fit images of ", image);
  SlidingWindow window("window", rank, kernel, steps_of(node, "strides", 1), 0,
                       steps_of(node, "dilations", 1));
  const Attribute* const pads = auto_pad_of(node) == AutoPad::none ? node.find("pads") : nullptr;
  if (pads && !pads->integers.empty()) {
    if (pads->integers.count() != 2 * rank)
      refuse("the pads ", pads->integers, " do not fit images of ", image);
    const std::span<const Int> all = pads->integers;
    window.before = for_each_dim("window", "padding", all.first(image.size()), rank, 0);
    window.after = for_each_dim("window", "padding", all.last(image.size()), rank, 0);
  }
  for (Int d = 0; d < rank && pads_to_same(node); ++d) {
    const Int total = std::max<Int>(
        (image[d] - 1) / window.stride[d] * window.stride[d] + window.span(d) - image[d], 0);
    window.before[d] = auto_pad_of(node) == AutoPad::same_upper ? total / 2 : total - total / 2;
    window.after[d] = total - window.before[d];
  }
  return window;
}

ConvolutionShapes shapes_of(const Node& node, const Shape& x, const Shape& weight) {
  if (x.size() < 3 || x.size() != weight.size())
    refuse("weights of shape ", weight, " do not fit shape ", x);
  const Shape image = sizes_between(x, 2, rank_of(x));
  const SlidingWindow window = window_of(node, sizes_between(weight, 2, rank_of(weight)), image);
  if (node.is("ConvTranspose")) return transposed_shapes(node, window, x, weight);
  ConvolutionShapes shapes = convolution_shapes(window, x, weight, node.integer("group", 1), false);
  shapes.output = splice(shapes.output, {2, rank_of(x)}, window.places(image));
  return shapes;
}

Value convolved(const Value& x, const Value& weight, const ConvolutionShapes& shapes,
                const Following& then, Jobs jobs) {
  return convolve_any(x, weight, nullptr, shapes, false, then, jobs);
}

std::shared_ptr<const void> pack_filters(const Node& node, const Value& weight) {
  require_rank(weight, 3, 5);
  const PackOptions options{.stride = steps_of(node, "strides", 1),
                            .dilation = steps_of(node, "dilations", 1),
                            .groups = node.integer("group", 1),
                            .transposed = node.is("ConvTranspose")};
  return make<Filters>(Filters{
      weight.type(), PackedWeight<float>(converted(weight, Type::float32).as<float>(), options)});
}

std::span<const Operator> convolution_operators() {
  static constexpr Operator all[] = {
      {"Conv", 1, 2, 3, run_convolution},
      {"ConvTranspose", 1, 2, 3, run_convolution},
      {"CausalConvWithState", 27, 2, 4, run_causal_convolution, 2},
  };
  return all;
}

}  // namespace weft::detail::runtime
