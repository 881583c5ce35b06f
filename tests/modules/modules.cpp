// The modules against PyTorch's, whose state and results make_data.py wrote.
#include <numeric>
#include <weft/modules.hpp>
#include <weft/safetensors.hpp>

#include "support.hpp"

namespace test::modules {
namespace {

template <class P>
struct Everything {
  auto read() const {
    const auto x = rms(norms[1](norms[0](words(at({{1, 4, 2}, {3, 3, 0}})))));
    const auto text = attention(x, x, x,
                                {.key_padding_mask = view(arange(6) == 5, {2, 3}),
                                 .attn_mask = triu(ones<bool>({3, 3}), 1)});
    const auto [h, c] = lstm_cell(text[0], gru_cell(text[0], text[1]), text[1]);
    const auto [output, last_h, last_c] = lstm(text);
    return cat({flatten(gru(text).output), flatten(output), flatten(last_h), flatten(last_c),
                flatten(h), flatten(c)});
  }

  void parts(nn::Parts& list) {
    list("images", images), list("words", words), list("norms", norms), list("rms", rms),
        list("attention", attention);
    list("gru", gru), list("lstm", lstm), list("gru_cell", gru_cell), list("lstm_cell", lstm_cell);
  }

  nn::Sequential<nn::Conv2d<P>, nn::BatchNorm<P>, nn::ReLU, nn::Dropout, nn::ConvTranspose2d<P>,
                 nn::GroupNorm<P>, nn::Linear<P>, nn::InstanceNorm<P>>
      images{{4, 6, 3, {.padding = 1, .groups = 2, .bias = false}},
             nn::BatchNorm<P>(6),
             {},
             {0},
             {6, 4, {2, 3}, {.stride = 2}},
             {2, 4},
             {7, 2},
             nn::InstanceNorm<P>(4)};
  nn::Embedding<P> words{5, 4, {.padding_idx = 0}};
  std::vector<nn::LayerNorm<P>> norms{nn::LayerNorm<P>(4), nn::LayerNorm<P>(4, {.bias = false})};
  nn::RMSNorm<P> rms{4};
  nn::MultiheadAttention<P> attention{4, 2, {.batch_first = true}};
  nn::GRU<P> gru{4, 3, {.num_layers = 2, .batch_first = true}};
  nn::LSTM<P> lstm{4, 5, {.num_layers = 2, .bidirectional = true, .proj_size = 3}};
  nn::GRUCell<P> gru_cell{4, 4, {.bias = false}};
  nn::LSTMCell<P> lstm_cell{4, 4};
};

TEMPLATE_TEST_CASE("modules load PyTorch's state, and compute what its do", "[modules.modules]",
                   Var<float>, PackedWeight<float>) {
  const Safetensors file(WEFT_TEST_DIR "/modules/pytorch.safetensors");
  const auto like = [&](const char* name) {
    return Holds(file.shape(name), numbers_of(file.load(name))).within(2e-5);
  };
  Everything<TestType> model;
  nn::load_state_dict(model, file, {.prefix = "model."});
  CHECK_THAT(detach(model.images(file.load("x"))), like("trained"));
  CHECK(nn::state_dict(model).template load<Int>("images.1.num_batches_tracked").item() == 1);
  nn::eval(model);
  CHECK_THAT(detach(model.images(file.load("x"))), like("evaluated"));
  const auto read = model.read();
  CHECK_THAT(detach(read), like("read"));
  if constexpr (std::same_as<TestType, Var<float>>) {
    sum(square(read)).backward();
    CHECK_THAT(model.words.weight.grad(), like("gradient"));
  } else {
    CHECK_FAILS("no Var", nn::parameters(model));
  }
}

TEST_CASE("modules start with PyTorch's distributions", "[modules.modules]") {
  const auto is_uniform = [](const Var<float>& x, double bound) {
    const Numbers all = numbers_of(x.value());
    const auto [least, most] = std::ranges::minmax(all);
    return least >= -bound && most <= bound && most - least > 1.9 * bound;
  };
  manual_seed(1);
  const nn::Linear linear(25, 400);
  CHECK((is_uniform(linear.weight, 0.2) && is_uniform(*linear.bias, 0.2)));
  CHECK(is_uniform(nn::Conv2d(8, 40, 5, {.groups = 2}).weight, 0.1));
  CHECK(is_uniform(nn::ConvTranspose1d(50, 4, 4).weight, 0.25));
  CHECK(is_uniform(nn::LSTM(3, 16).weights[1], 0.25));
  const nn::MultiheadAttention attention(24, 2);
  CHECK((is_uniform(attention.in_proj_weight, 0.25) &&
         !any(attention.out_proj.bias->value() != 0).item()));
  const nn::Embedding table(100, 100, {.padding_idx = 3});
  CHECK((std::abs(mean(square(table.weight.value())).item() - 1) < 0.05 &&
         !any(table.weight.value()[3] != 0).item()));
  CHECK_FAILS("5 heads do not divide 24", nn::MultiheadAttention(24, 5));
  CHECK_FAILS("do not make 3 groups", nn::Conv1d(4, 6, 1, {.groups = 3}));
}

TEST_CASE("nn::init draws with PyTorch's deviations", "[modules.modules]") {
  const Var<float> w(empty({100, 30, 5}));
  const auto has = [&](double deviation, bool bounded) {
    const Numbers all = numbers_of(w.value());
    const double found =
        std::sqrt(std::inner_product(all.begin(), all.end(), all.begin(), 0.0) / 15000);
    return std::abs(found / deviation - 1) < 0.02 &&
           (std::ranges::max(all) < 1.74 * deviation) == bounded;
  };
  // The deviations are those of three million of PyTorch's numbers.
  manual_seed(1);
  CHECK((nn::init::xavier_uniform_(w, {.gain = 2}), has(0.1110, true)));
  CHECK((nn::init::xavier_normal_(w), has(0.0555, false)));
  CHECK((nn::init::kaiming_uniform_(w), has(0.1155, true)));
  CHECK((nn::init::kaiming_normal_(w, {.a = 0.5, .mode = "fan_out"}), has(0.0565, false)));
  CHECK((nn::init::kaiming_normal_(w, {.nonlinearity = "tanh"}), has(0.1360, false)));
  CHECK((nn::init::kaiming_uniform_(w.value(), {.nonlinearity = "selu"}), has(0.0613, true)));
  CHECK_FAILS("no gain is known", nn::init::kaiming_normal_(w, {.nonlinearity = "gelu"}));
  CHECK_FAILS("has no inputs and outputs", nn::init::xavier_normal_(zeros(3)));
}

TEST_CASE("a shared parameter is trained once", "[modules.modules]") {
  const nn::Linear layer(2, 2);
  nn::Sequential twice{layer, nn::Dropout{1}, layer};
  CHECK(nn::parameters(twice).size() == 2);
  CHECK(nn::state_dict(twice).names() ==
        std::vector<std::string>{"0.bias", "0.weight", "2.bias", "2.weight"});
  nn::Sequential apart = twice;
  std::get<2>(apart.layers).weight = Var<float>(layer.weight.value());
  CHECK(nn::parameters(apart).size() == 3);
  CHECK_FAILS("0.weight has another element type", nn::parameters<double>(twice));
  CHECK_THAT(twice(ones(2)).value(), Holds(numbers_of(layer.bias->value())));
  nn::eval(twice);
  CHECK_THAT(twice(ones(2)).value(), Holds(numbers_of(layer(layer(ones(2))).value())));
}

}  // namespace
}  // namespace test::modules
