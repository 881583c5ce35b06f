// Runs least_squares, with its default options, on the nonlinear regression problems of NIST's
// Statistical Reference Datasets. Its argument is the folder that holds their .dat files.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numbers>
#include <set>
#include <sstream>
#include <string>
#include <vector>
#include <weft/minimize.hpp>

using namespace weft;

namespace {

/// The rows of numbers in some lines of a file, after any `=`.
Tensor<double> table_in(const std::filesystem::path& path, int first, int last) {
  std::ifstream file(path);
  std::vector<double> numbers;
  std::int64_t rows = 0;
  std::string line;
  for (int number = 1; std::getline(file, line) && number <= last; ++number) {
    if (number < first || (number < 61 && line.find('=') == std::string::npos)) continue;
    std::istringstream words(line.substr(line.find('=') + 1));
    const auto before = numbers.size();
    numbers.insert(numbers.end(), std::istream_iterator<double>(words), {});
    rows += numbers.size() > before ? 1 : 0;
  }
  return view(borrow(numbers), {rows, -1});
}

template <class B>
B model(const std::string& name, const B& b, const Tensor<double>& data) {
  constexpr double pi = std::numbers::pi;
  const Tensor<double> x = data[{Slice(), 1}];
  const auto decay = [&](int height, int rate) -> B { return b[height] * exp(-b[rate] * x); };
  const auto bump = [&](int i) -> B { return b[i] * exp(-square((x - b[i + 1]) / b[i + 2])); };
  const auto wave = [&](int i, const B& period) -> B {
    return b[i] * cos(2 * pi * x / period) + b[i + 1] * sin(2 * pi * x / period);
  };
  const auto powers = [&](std::int64_t first, std::int64_t count) {
    B total = b[first + count - 1] * x;
    while (--count > 0) total = (total + b[first + count - 1]) * x;
    return total;
  };
  if (name == "Bennett5") return b[0] * pow(b[1] + x, -1 / b[2]);
  if (name == "BoxBOD" || name == "Misra1a") return b[0] - decay(0, 1);
  if (name.starts_with("Chwirut")) return exp(-b[0] * x) / (b[1] + b[2] * x);
  if (name == "DanWood") return b[0] * pow(x, b[1]);
  if (name == "ENSO") return b[0] + wave(1, b[0] * 0 + 12) + wave(4, b[3]) + wave(7, b[6]);
  if (name == "Eckerle4") return b[0] / b[1] * exp(-0.5 * square((x - b[2]) / b[1]));
  if (name.starts_with("Gauss")) return decay(0, 1) + bump(2) + bump(5);
  if (name.starts_with("Lanczos")) return decay(0, 1) + decay(2, 3) + decay(4, 5);
  if (name == "MGH09") return b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]);
  if (name == "MGH10") return b[0] * exp(b[1] / (x + b[2]));
  if (name == "MGH17") return b[0] + decay(1, 3) + decay(2, 4);
  if (name == "Misra1b") return b[0] * (1 - 1 / square(1 + b[1] * x / 2));
  if (name == "Misra1c") return b[0] * (1 - rsqrt(1 + 2 * b[1] * x));
  if (name == "Misra1d") return b[0] * b[1] * x / (1 + b[1] * x);
  if (name == "Nelson") return b[0] - b[1] * x * exp(-b[2] * data[{Slice(), 2}]);
  if (name == "Rat42") return b[0] / (1 + exp(b[1] - b[2] * x));
  if (name == "Rat43") return b[0] / pow(1 + exp(b[1] - b[2] * x), 1 / b[3]);
  if (name == "Roszman1") return b[0] - b[1] * x - atan(b[2] / (x - b[3])) / pi;
  const std::int64_t degree = b.numel() / 2;  // Hahn1, Kirby2 and Thurber
  return (b[0] + powers(1, degree)) / (1 + powers(degree + 1, degree));
}

double digits(const Tensor<double>& found, const Tensor<double>& certified) {
  return std::min(11.0, -std::log10(max(abs(found / certified - 1)).item()));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || !std::filesystem::is_directory(argv[1])) {
    std::fputs("usage: weft_bench_nist FOLDER\n", stderr);
    return 2;
  }
  int solved = 0;
  std::puts("problem   start digits  of errors  iterations");
  const std::filesystem::directory_iterator folder(argv[1]);
  for (const std::filesystem::path& path : std::set<std::filesystem::path>(folder, {})) {
    if (path.extension() != ".dat") continue;
    const std::string name = path.stem().string();
    const Tensor<double> given = t(table_in(path, 41, 50));  // two starts, values, and their errors
    const Tensor<double> data = table_in(path, 61, 10000);
    Tensor<double> y = data[{Slice(), 0}];
    if (name == "Nelson") y = log(y);
    bool both = true;
    for (const int start : {0, 1}) {
      const auto fit =
          optim::least_squares([&](auto b) { return model(name, b, data) - y; }, given[start]);
      const double right = digits(fit.x, given[2]);
      const double of_errors = right > 4 ? digits(sqrt(diagonal(fit.covariance())), given[3]) : 0;
      std::printf("%-9s %5d %6.1f %10.1f %11d  %s: %s\n", name.c_str(), start + 1, right, of_errors,
                  static_cast<int>(fit.iterations), fit.converged ? "converged" : "NOT converged",
                  describe(fit.reason));
      both = both && right >= 6 && fit.converged;
    }
    solved += both ? 1 : 0;
  }
  std::printf("%d problems have 6 digits from both starts\n", solved);
}
