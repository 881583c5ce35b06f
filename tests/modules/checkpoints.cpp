// Saving and resuming: the state of models and of optimizers, groups and schedules.
#include <weft/modules.hpp>
#include <weft/npz.hpp>
#include <weft/safetensors.hpp>

#include "io/folder.hpp"
#include "support.hpp"

namespace test::checkpoints {
namespace {

auto small_model() {
  return nn::Sequential{nn::Linear(3, 8), nn::BatchNorm(8), nn::Dropout{0.2}, nn::Linear(8, 1)};
}

std::vector<Numbers> contents_of(const StateDict& state) {
  std::vector<Numbers> all;
  for (const std::string& name : state.names()) all.push_back(numbers_of(state.load<double>(name)));
  return all;
}

/// Trains until `last` steps are done, from a checkpoint if there is one, and saves another.
template <class Optimizer>
StateDict train_until(Int last, const typename Optimizer::Options& options,
                      const std::filesystem::path& path) {
  auto model = small_model();
  Optimizer optimizer(nn::parameters(std::get<0>(model.layers)), options);
  optimizer.add_param_group(nn::parameters(std::get<3>(model.layers)), {.lr = 0.03});
  optimizer.schedule = optim::warmup_schedule(3, optim::cosine_schedule(9));
  if (std::filesystem::exists(path)) {
    const Safetensors file(path);
    nn::load_state_dict(model, file, {.prefix = "model."});
    optimizer.load_state_dict(file, {.prefix = "optimizer."});
    manual_seed(file.load<Int>("random")(0))
        .set_offset(static_cast<std::uint64_t>(file.load<Int>("random")(1)));
  }
  while (optimizer.steps() < last) {
    const Tensor x = randn({16, 3});
    optimizer.zero_grad();
    mse_loss(model(x), sum(x, 1, {.keepdim = true})).backward();
    optimizer.step();
  }
  StateDict all;
  all.add("model.", nn::state_dict(model)), all.add("optimizer.", optimizer.state_dict());
  all.add("random", tensor<std::uint64_t>(
                        {default_generator().initial_seed(), default_generator().offset()}));
  save_safetensors(path, all);
  return all;
}

template <class Optimizer>
void check_resuming(const typename Optimizer::Options& options) {
  const TemporaryFolder folder("");
  manual_seed(1);
  const StateDict through = train_until<Optimizer>(12, options, folder.path / "through");
  manual_seed(1);
  const StateDict halfway = train_until<Optimizer>(5, options, folder.path / "ended");
  manual_seed(2);
  CHECK(contents_of(train_until<Optimizer>(12, {}, folder.path / "ended")) == contents_of(through));
  CHECK(contents_of(halfway) != contents_of(through));
}

TEST_CASE("training that is resumed has the bits of training that ran through",
          "[modules.checkpoints]") {
  check_resuming<optim::AdamW<float>>({.lr = 0.02, .betas = {0.8, 0.9}});
  check_resuming<optim::SGD<float>>({.lr = 0.02, .momentum = 0.9, .nesterov = true});
}

TEST_CASE("a checkpoint that does not fit is named, and changes nothing", "[modules.checkpoints]") {
  auto model = small_model();
  const auto before = contents_of(nn::state_dict(model));
  const StateDict other = nn::state_dict(
      nn::Sequential{nn::Linear(3, 8), nn::Linear(8, 8), nn::ReLU(), nn::ReLU(), nn::Linear(1, 1)});
  CHECK_FAILS(
      "missing: 1.running_mean, 1.running_var, 3.bias, 3.weight; unexpected: 4.bias, 4.weight; "
      "of the wrong shape: 1.weight is [8, 8] and not [8]",
      nn::load_state_dict(model, other));
  CHECK_FAILS("wrong shape", nn::load_state_dict(model, other, {.strict = false}));
  CHECK(contents_of(nn::state_dict(model)) == before);
  StateDict part;
  part.add("3.bias", tensor<half>({7})), part.add("other", ones(1));
  CHECK(nn::load_state_dict(model, part, {.strict = false}).unexpected_keys ==
        std::vector<std::string>{"other"});
  CHECK(std::get<3>(model.layers).bias->item() == 7);

  nn::Sequential narrow{nn::Linear<PackedWeight<half>>(1, 1, {.bias = false}),
                        nn::Linear<PackedWeight<half>>(1, 1, {.bias = false})};
  StateDict huge;
  huge.add("0.weight", full({1, 1}, 3)), huge.add("1.weight", full({1, 1}, 1e6));
  CHECK_FAILS("cannot be packed", nn::load_state_dict(narrow, huge));
  CHECK(std::get<0>(narrow.layers).weight.unpack().item() != 3);
}

TEST_CASE("an optimizer's state of version 1 still loads", "[modules.checkpoints]") {
  // Adam wrote it after one step of these two groups, with the gradients 2 and -4.
  const Safetensors file(WEFT_TEST_DIR "/modules/adam_version_1.safetensors");
  const Tensor a = zeros<double>(1), b = zeros<double>(1);
  optim::Adam adam({a});
  CHECK_FAILS("unexpected: param_groups.1.beta1", adam.load_state_dict(file));
  CHECK((adam.steps() == 0 && adam.options.lr == 1e-3));
  adam.add_param_group({b}, {});
  adam.load_state_dict(file);
  CHECK((adam.steps() == 1 && adam.options.lr == 0.5 && adam.param_group(1).lr == 0.25));
  // With a gradient of 0, the moments are 0.09 g / 0.19 and 0.000999 g² / 0.001999.
  adam.step({zeros<double>(1), zeros<double>(1)});
  const double step = 0.09 / 0.19 / std::sqrt(0.000999 / 0.001999);
  CHECK_THAT(cat({a, b}), Holds({-0.5 * step, 0.25 * step}).within(1e-7));

  StateDict newer;
  newer.add("version", full<Int>({}, 2));
  CHECK_FAILS("has version 2", adam.load_state_dict(newer));
  CHECK_FAILS("in group 0 already", adam.add_param_group({a}, {}));
}

TEST_CASE("the state of 16-bit parameters keeps their lost digits", "[modules.checkpoints]") {
  const Tensor w = ones<bfloat16>(1);
  const TemporaryFolder folder("");
  for (int run = 0; run < 100; ++run) {
    optim::SGD sgd({w}, {.lr = 1e-4});
    if (run > 0) sgd.load_state_dict(Npz(folder.path / "sgd.npz"));
    sgd.step({ones<bfloat16>(1)});
    save_npz(folder.path / "sgd.npz", sgd.state_dict());
  }
  CHECK(w(0) == bfloat16(0.99));
  StateDict state;
  state.add("w", w);
  CHECK_FAILS("no bfloat16", save_npz(folder.path / "w.npz", state));
}

TEST_CASE("schedules scale the learning rate", "[modules.checkpoints]") {
  const auto rates = [](const optim::Schedule& schedule) {
    const Tensor w = zeros<double>(6);
    optim::SGD sgd({w}, {.lr = 2});
    sgd.schedule = schedule;
    for (Int i = 0; i < 6; ++i) sgd.step({eval(-cast<double>(arange(6) == i))});
    return w;
  };
  CHECK_THAT(rates(optim::step_schedule(2, 0.5)), Holds({2, 2, 1, 1, 0.5, 0.5}));
  CHECK_THAT(rates(optim::cosine_schedule(3, 0.5)), Holds({2, 1.75, 1.25, 1, 1, 1}).within(1e-15));
  CHECK_THAT(rates(optim::warmup_schedule(4, optim::step_schedule(1, 0.5))),
             Holds({0.5, 1, 1.5, 2, 2, 1}));
  CHECK_FAILS("the schedule gives -1", rates([](Int) { return -1.0; }));
}

TEST_CASE("a group has its optimizer's options, but for those that it names",
          "[modules.checkpoints]") {
  const Tensor a = zeros<double>(1), b = zeros<double>(1);
  optim::Adam adam({a}, {.lr = 0.5, .betas = {0.8, 0.95}, .weight_decay = 0.1});
  adam.add_param_group({b}, {.weight_decay = 0});
  const optim::AdamOptions& own = adam.param_group(1);
  CHECK((own.lr == 0.5 && own.betas[1] == 0.95 && own.weight_decay == 0));
}

struct Assorted {
  nn::Linear<PackedWeight<float>> layer{2, 2};
  Fixed<float, 2> mean{};
  Tensor<float> table = zeros({1, 2});
  nn::GELU activation = {};

  void parts(nn::Parts& list) { list("layer", layer), list("mean", mean), list("table", t(table)); }
};

TEST_CASE("loading reaches views, Fixed values and the copies of a packed layer",
          "[modules.checkpoints]") {
  StateDict state;
  state.add("layer.weight", eye(2) * 3), state.add("layer.bias", ones(2));
  state.add("mean", tensor({1, 2})), state.add("table", tensor({{5}, {6}}));
  Assorted model{};
  const auto copy = model.layer;
  const Var<float> earlier = sum(copy(Var<float>(ones(2))));
  nn::load_state_dict(model, state);
  CHECK_THAT(copy(Tensor(model.mean)), Holds({4, 7}));
  CHECK_THAT(model.table, Holds({5, 6}));
  CHECK_FAILS("loaded anew", earlier.backward());

  model = {.table = expand(ones(1), {1, 2})};
  CHECK_FAILS("broadcast", nn::load_state_dict(model, state));
  CHECK_THAT(model.mean, Holds({0, 0}));

  state.add("mask", arange(2) > 0);
  CHECK_THAT(state.load<bool>("mask"), Holds({0, 1}));
}

}  // namespace
}  // namespace test::checkpoints
