// Runs all contestants interleaved, checks that they agree, and prints a table of ratios.
// Google Benchmark's flags apply: --benchmark_filter=sum picks rows. Further arguments name the
// files that pytorch.py, compile_time.py and the other scripts wrote. The chart goes to chart.svg.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "chart.hpp"
#include "contest.hpp"

namespace bench {
namespace {

struct Row {
  const char* name;
  const char* workload;
  double target;               // for Weft's time over that of the fastest peer,
  const char* peer = nullptr;  // or over that of this one
  double fast_enough = 0;      // microseconds that meet the target whatever the peers take
  double of_eigen = 0;         // a second target, for the time over Eigen's
};

constexpr Row rows[] = {
    {"affine_16", "`a*b - 2`, 16 elements", 2.0},
    {"affine_1", "the same on 1 element", 2.0},
    {"affine_7", "the same on 7 elements", 2.0},
    {"affine_15", "the same on 15 elements", 2.0},
    {"small_broadcast", "[5, 5] + [5]", 2.5},
    {"small_product", "`matmul` of [5, 5] and [5]", 2.5},
    {"arithmetic_16", "`a*b + c*d - 0.5`, 16 elements", 1.6, "xtensor", 0.025},
    {"arithmetic_1000", "`a*b + c*d - 0.5`, 1000 elements", 1.25},
    {"arithmetic_8M", "`a*b + c*d - 0.5`, 8M elements", 1.0},
    {"transcendental", "`tanh(a)*exp(-b*b) + sigmoid(c)`, 70000", 1.0},
    {"masked", "`where(a > 0, a*b, b*0.1)`, 70000", 1.05},
    {"row_broadcast", "`(x - m)*g + b`, [250, 500] with [500]", 1.05},
    {"column_broadcast", "`(x - s)*t`, [250, 500] with [250, 1]", 1.1},
    {"short_rows", "`p + v*0.01 + g`, [50000, 3] with [3]", 1.1},
    {"short_rows_dynamic", "the same, Eigen's 3 not a constant", 0.4},
    {"short_columns", "`p + v*m`, [50000, 3] with [50000, 1]", 1.1},
    {"short_columns_dynamic", "the same, Eigen's 3 not a constant", 0.55},
    {"transposed", "`a + t(b)`, [1000, 1000]", 0.7, "Eigen"},
    {"stencil", "five-point stencil, [1000, 1000]", 1.05},
    {"stepped", "`a[::2] * b[1::2]`, 70000 results", 1.25},
    {"distance", "`sum(square(a - b))`, [1000, 1000]", 1.05},
    {"absolute_distance", "`sum(abs(a - b))`, 100000", 1.05},
    {"power", "`pow(x, -1.5)`, 70000", 1.2},
    {"sum_0", "`sum(a, 0)`, [1000, 1000]", 1.05},
    {"sum_1", "`sum(a, 1)`, [1000, 1000]", 1.05},
    {"softmax", "`softmax(a, 1)`, [1000, 1000]", 0.9},
    {"matmul_60", "`matmul`, 60x60", 1.0},
    {"matmul_500", "`matmul`, 500x500", 1.1},
    {"rosenbrock", "Rosenbrock and gradient, 100000 doubles", 1.5, "by hand"},
    {"logsumexp", "`logsumexp` and gradient, 100000 doubles", 1.1, "by hand"},
    {"fixed_arithmetic", "100 `Fixed`: `a*a + a*b - 0.5` on 16", 1.1},
    {"fixed_product", "100 `Fixed`: 4x4 product", 1.1},
    {"fixed_inverse", "100 `Fixed`: 3x3 inverse", 1.1},
    {"fixed_cross", "100 `Fixed`: cross product", 1.1},
    {"fixed_normalize", "100 `Fixed`: normalize", 1.1},
    {"reprojection", "reprojection Jacobian, 2x12 doubles", 1.0},
    {"tetrahedron", "neo-Hookean gradient, 4x3 doubles", 0.5},
    {"mesh", "the same by `vmap`, 100000 in float", 0.35},
    {"chain", "gradient of 1000 steps of 250 masses", 0.1},
    {"wave", "gradient of 100 steps of a 60^3 wave", 0.25},
    {"mixture", "gradient of a Gaussian mixture", 0.5},
    {"mixture_blocks", "the same through `blockwise`", 0.25},
    {"black_scholes", "Black-Scholes call, put and delta, 1M", 0.6, "JAX"},
    {"updates", "three updates that share a force, 250000", 1.1},
    {"small_update", "`map_into` of `a*b - 2`, 16 elements", 1.0},
    {"gravity", "N-body forces by `vmap_sum`, 2000", 1.25},
    {"gravity_broadcasts", "the same by broadcasts and `sum`", 4},
    {"nearest_3", "nearest of 60 centres, [50000, 3]", 1.25},
    {"nearest_16", "nearest of 60 centres, [50000, 16]", 1.25},
    {"rotate", "rotating 10000 vectors by quaternions", 1.0},
    {"skin", "skinning 10000 vertices, 4 of 60 bones", 1.0},
    {"skin_gradient", "its gradient in the bones", 1.5},
    {"elastic", "neo-Hookean energy, 20250 tetrahedra", 1.0},
    {"elastic_gradient", "its gradient", 1.0},
    {"hessians", "its 12x12 Hessians", 1.0},
    {"springs", "gradient of 60750 springs", 1.5},
    {"loop_3", "`taped` gradient of 20 steps, 3 inputs", 10},
    {"loop_24", "the same in 24 inputs", 10},
    {"loops_3", "3 inputs under `vmap`, 1000 items", 5},
    {"loops_24", "24 inputs under `vmap`, 1000 items", 5},
    {"residuals", "`jacfwd` of 10000 residuals in 2", 8},
    {"ripples", "gradient of 100 steps of a 500^2 wave", 1.5},
    {"svd", "3x3 `svd` under `vmap`, 10000 in float", 0.1},
    {"rigid_gradient", "as-rigid-as-possible gradient, 20250", 0.5},
    {"project_psd", "12x12 `project_psd` under `vmap`, 1000", 0.3},
    {"assembly", "projected sparse Hessian, 20250", 0.35},
    {"sparse_product", "that matrix times a vector", 1.05},
    {"least_squares", "`least_squares`, 10000 residuals in 3", 0.5},
    {"large_solve", "`solve`, 700x700 doubles, 700 sides", 0.9, "Eigen"},
    {"large_cholesky", "`cholesky` of that size", 0.9, "Eigen"},
    {"large_qr", "`qr`", 0.9, "Eigen"},
    {"large_eigh", "`eigh`", 1.5},
    {"large_svd", "`svd`", 1.5},
    {"large_svdvals", "`svdvals`", 1.5},
    {"perceptron", "training step of 784-128-10, batch 64", 0.7},
    {"layer_norm", "`layer_norm`, [500, 768]", 1.0},
    {"gelu", "`gelu`, [500, 768]", 1.0},
    {"cross_entropy", "`cross_entropy`, [250, 1000]", 1.0},
    {"max_pool", "3x3 `max_pool2d` by 2, [64, 112, 112]", 1.0},
    {"interpolate", "bilinear `interpolate`, [15, 120, 120] x2", 1.0},
    {"cumsum", "`cumsum(a, 1)`, [1000, 1000]", 1.0},
    {"argmax", "`argmax(a, 1)`, [1000, 1000]", 1.0},
    {"sort", "`sort`, [250, 1000]", 1.0},
    {"index_select", "`index_select`, 4000 of [10000, 250]", 1.0},
    {"cat", "`cat` of two [1000, 500], side by side", 1.0},
    {"conv_3x3", "3x3 `conv2d`, [64, 56, 56]", 1.25},
    {"conv_depthwise", "depthwise `conv2d`, [128, 56, 56]", 1.25},
    {"policy_1", "perceptron 64-256-256-16, batch 1", 1.3},
    {"policy_packed_1", "the same, packed", 1.0},
    {"policy_2", "the perceptron, batch 2", 0.7, "ONNX", 0, 1.0},
    {"policy_packed_2", "the same, packed", 0.7, "ONNX", 0, 1.0},
    {"policy_3", "the perceptron, batch 3", 0.7, "ONNX", 0, 1.0},
    {"policy_packed_3", "the same, packed", 0.7, "ONNX", 0, 1.0},
    {"policy_8", "the perceptron, batch 8", 0.7, "ONNX", 0, 1.0},
    {"policy_packed_8", "the same, packed", 0.7, "ONNX", 0, 1.0},
    {"gru_step", "`gru_cell`, 64 hidden", 1.3},
    {"minilm_16", "MiniLM, 16 tokens", 0.9},
    {"minilm_128", "MiniLM, 128 tokens", 0.8},
    {"gpt2", "distilgpt2, one token", 1.15},
    {"gpt2_half", "the same with `half` weights", 0.6},
    {"gpt2_int8", "the same with `int8` weights", 0.35},
    {"packed_64", "packed 3x3 `conv2d`, [64, 56, 56]", 0.7},
    {"packed_128", "packed 3x3 `conv2d`, [128, 28, 28]", 0.7},
    {"resnet18", "ResNet-18, one image", 0.8, "ONNX"},
    {"vocoder", "Piper's vocoder, 100 frames", 0.9},
    {"threads_math", "2 threads: `tanh(x)*exp(-x*x)`, 1M", 0.6},
    {"threads_sum", "2 threads: `sum(exp(x))`, 1M", 0.6},
    {"threads_matmul", "2 threads: `matmul`, 500x500", 0.6},
    {"threads_conv", "2 threads: 3x3 `conv2d`, [64, 56, 56]", 0.6},
    {"threads_least", "2 threads: `x*x + 1`, 70000", 1.0},
    {"threads_small", "2 threads: `x*x + 1`, 1000", 1.0},
    {"threads_affine", "`a*b - 2`, 16, once a thread has run", 2.0},
    {"compile_tensor", "compiling a statement, `tensor.hpp`", 1.3},
    {"compile_all", "compiling a statement, `weft.hpp`", 2.5},
    {"compile_quick", "the same, compiled and precompiled", 0.6},
    {"compile_further", "compiling each further statement", 0, nullptr, 1e5},
    {"compile_hessians", "compiling the 12x12 Hessians, at `-O3`", 0, nullptr, 25e6},
};

struct Contestant {
  const char* name;
  std::vector<Entry> (*entries)();
};

constexpr Contestant contestants[] = {
    {"Weft", weft_entries},
    {"Weft", weft_small_entries},
    {"rsqrt(x)/x", by_roots_entries},
    {"Weft", weft_simulation_entries},
    {"Weft", weft_network_entries},
    {"Weft", weft_layer_entries},
    {"Weft", two_thread_entries},
    {"one thread", one_thread_entries},
    {"Eigen", eigen_entries},
    {"xtensor", xtensor_entries},
    {"by hand", by_hand_entries},
    {"Fixed loop", fixed_loop_entries},
    {"Weft", weft_whole_entries},
    {"Weft", weft_solid_entries},
    {"Weft", weft_hessian_entries},
    {"Weft", weft_taped_entries},
    {"value", loop_value_entries},
    {"value", residual_entries},
    {"SIMD loop", simd_by_hand_entries},
    {"by hand", loops_by_hand_entries},
    {"Weft", weft_geometry_entries},
    {"Weft", weft_solver_entries},
    {"Eigen", eigen_solver_entries},
    {"by hand", solvers_by_hand_entries},
    {"Weft", weft_decomposition_entries},
    {"Eigen", eigen_decomposition_entries},
    {"Weft", weft_inference_entries},
    {"Eigen", eigen_inference_entries},
    {"reading", reading_entries},
    {"float", float_entries},
#ifdef WEFT_HAS_CERES
    {"Ceres", ceres_solver_entries},
    {"Ceres Jet", ceres_entries},
#endif
};

/// Whether two answers differ by no more than long chains of operations on floats can.
bool agree(const std::vector<double>& a, const std::vector<double>& b) {
  const double tolerance = a.size() == 1 ? 5e-3 : 1e-4;
  return !a.empty() && std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](double x, double y) {
    return std::abs(x - y) <= tolerance * (1 + std::abs(x));
  });
}

/// The scripts give only every 97th number of a long answer.
std::vector<double> sample_of(const std::vector<double>& answer) {
  std::vector<double> sample;
  for (std::size_t i = 0; i < answer.size(); i += answer.size() > 1000 ? 97 : 1)
    sample.push_back(answer[i]);
  return sample;
}

class Table : public benchmark::BenchmarkReporter {
 public:
  void enter(const std::string& contestant, const Entry& entry) {
    const std::string name = entry.row + "/" + contestant;
    benchmark::RegisterBenchmark(name.c_str(), [this, name, entry](benchmark::State& state) {
      std::vector<double> answer;
      Heat heat(state, answer);
      entry.run(heat);
      if (!agree(answers_.try_emplace(entry.row, answer).first->second, answer)) disputed_ = name;
      if (samples_.contains(entry.row) && !agree(samples_[entry.row], sample_of(answer)))
        disputed_ = name;
    })->Unit(benchmark::kMicrosecond);
  }

  /// Enters lines of a row, a contestant, a time and perhaps a sample of the answer.
  void enter(std::istream& lines) {
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string row;
      std::string contestant;
      words >> row >> contestant;
      words >> times_[row.append("/").append(contestant)];
      if (const std::vector<double> sample(std::istream_iterator<double>(words), {});
          !sample.empty())
        samples_[row.substr(0, row.find('/'))] = sample;
    }
  }

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      double& best = times_.try_emplace(run.run_name.function_name, HUGE_VAL).first->second;
      best = std::min(best, run.GetAdjustedRealTime());
    }
  }

  /// Returns whether all contestants agreed.
  bool print() {
    std::puts(
        "\n| Microseconds, best of all rounds           |    Weft |   Eigen | xtensor | PyTorch "
        "|     JAX | Other peer       | Ratio | Target | Over target |\n"
        "|--------------------------------------------|--------:|--------:|--------:|--------:"
        "|--------:|-----------------:|------:|-------:|------------:|");
    for (const Row& row : rows) print(row);
    std::ofstream chart("chart.svg");
    draw_chart(chart, bars_);
    if (!disputed_.empty())
      std::printf("\n%s computes something else than its peers\n", disputed_.c_str());
    return disputed_.empty();
  }

 private:
  double time(const Row& row, const char* contestant) const {
    const auto found = times_.find(std::string(row.name) + "/" + contestant);
    return found == times_.end() ? HUGE_VAL : found->second;
  }

  static std::string cell(double microseconds) {
    if (std::isinf(microseconds)) return "";
    char text[32];
    std::snprintf(text, sizeof text, "%.*f",
                  microseconds < 1     ? 3
                  : microseconds < 100 ? 1
                                       : 0,
                  microseconds);
    return text;
  }

  void print(const Row& row) {
    const double ours = time(row, "Weft");
    if (std::isinf(ours)) return;
    double fastest = std::min(
        {time(row, "Eigen"), time(row, "xtensor"), time(row, "PyTorch"), time(row, "JAX")});
    std::string other;
    for (const char* name : {"by hand", "SIMD loop", "value", "rsqrt(x)/x", "Fixed loop",
                             "Ceres Jet", "Ceres", "ONNX", "reading", "float", "one thread"}) {
      if (std::isinf(time(row, name))) continue;
      fastest = std::min(fastest, time(row, name));
      other.append(name).append(" ").append(cell(time(row, name)));
    }
    std::printf("| %-42s | %7s | %7s | %7s | %7s | %7s | %16s |", row.workload, cell(ours).c_str(),
                cell(time(row, "Eigen")).c_str(), cell(time(row, "xtensor")).c_str(),
                cell(time(row, "PyTorch")).c_str(), cell(time(row, "JAX")).c_str(), other.c_str());
    const double peer = row.peer ? time(row, row.peer) : fastest;
    double allowed = std::max(row.target * peer, row.fast_enough);
    if (row.of_eigen > 0) allowed = std::min(allowed, row.of_eigen * time(row, "Eigen"));
    if (row.target == 0) {
      std::printf("       | %6.0f | %11.2f |\n", row.fast_enough, ours / row.fast_enough);
    } else if (std::isinf(peer)) {
      std::printf("       | %6.2f |     no peer |\n", row.target);
    } else {
      std::printf(" %5.2f | %6.2f | %11.2f |\n", ours / peer, allowed / peer, ours / allowed);
      bars_.push_back({row.workload, ours / peer, allowed / peer});
    }
  }

  std::map<std::string, std::vector<double>> answers_;
  std::map<std::string, std::vector<double>> samples_;
  std::vector<Bar> bars_;
  std::map<std::string, double> times_;
  std::string disputed_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  // Defaults go first, so that the command line overrides them.
  std::string defaults[] = {"--benchmark_enable_random_interleaving=true",
                            "--benchmark_repetitions=15", "--benchmark_min_time=0.02"};
  std::vector<char*> arguments{argv[0]};
  for (std::string& flag : defaults) arguments.push_back(flag.data());
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());

  bench::Table table;
  for (int i = 1; i < count; ++i) {
    std::ifstream file(arguments.data()[i]);
    if (!file) {
      std::fprintf(stderr, "%s is neither an option nor a file\n", arguments.data()[i]);
      return 2;
    }
    table.enter(file);
  }
  // Weft counts references without atomics until a thread has started, so those rows come last.
  for (const bool threaded : {false, true}) {
    for (const auto& [name, entries] : bench::contestants) {
      for (const bench::Entry& entry : entries()) {
        if (entry.row.starts_with("threads_") == threaded) table.enter(name, entry);
      }
    }
    benchmark::RunSpecifiedBenchmarks(&table);
    benchmark::ClearRegisteredBenchmarks();
  }
  return table.print() ? 0 : 1;
}
