// Runs ONNX's own cases: `weft_onnx_cases FOLDER [EXPECTED_FAILURES]`.
//
// Each case runs as it is, and with its later inputs made constants, which loading then folds and
// packs. A second run must allocate nothing, and one in the smallest steps must give the same bits.
// The exit status is 1 unless exactly those cases fail whose names begin the lines of the second
// file.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <vector>
#include <weft/onnx.hpp>
#include <weft/onnx/file/wire.hpp>

#include "counting.hpp"
#include "protobuf.hpp"

using namespace weft;
using test::field;
namespace fs = std::filesystem;

namespace {

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The contents of each field of a message that has this number.
std::vector<std::string> fields_of(const std::string& message, int number) {
  detail::runtime::Source source(test::as_bytes(message));
  std::vector<std::string> found;
  for (detail::runtime::Fields each(source, source.whole()); each.next();) {
    if (each.number == number) found.emplace_back(each.text());
  }
  return found;
}

/// The tensors in a file that holds one, a sequence or an optional.
std::vector<std::string> tensors_in(const std::string& message, const onnx::Declaration& declared) {
  if (!declared.is_optional || !declared.is_sequence)
    return declared.is_optional || declared.is_sequence ? fields_of(message, 3)
                                                        : std::vector{message};
  const std::vector<std::string> held = fields_of(message, 5);
  return held.empty() ? held : fields_of(held[0], 3);
}

/// A session whose output "stored" is this tensor, and whose output "wide" is the same in `double`.
onnx::Session holding(const std::string& tensor) {
  const std::string cast = field(1, "stored") + field(2, "wide") + field(4, "Cast") +
                           field(5, field(1, "to") + field(3, 11));
  const std::string graph = field(1, cast) + field(5, tensor + field(8, "stored")) +
                            field(12, field(1, "stored")) + field(12, field(1, "wide"));
  onnx::Session session(onnx::Model(test::as_bytes(field(7, graph) + field(8, field(2, 21)))));
  session.run();
  return session;
}

std::string bits_of(const onnx::Session& session, std::string_view name,
                    std::optional<std::int64_t> item) {
  return onnx::with_element_type(session.type(name), [&]<class T>(T) {
    const View<const T> x = item ? session.get<T>(name, *item) : session.get<T>(name);
    return std::string(reinterpret_cast<const char*>(x.data()),
                       static_cast<std::size_t>(x.numel()) * sizeof(T));
  });
}

/// To the tolerance of ONNX's own runner. Integers must be equal, and so must the codes of the
/// smallest reals.
void compare(const onnx::Session& session, std::string_view name, std::optional<std::int64_t> item,
             const std::string& tensor) {
  const onnx::Session expected = holding(tensor);
  if (session.type(name) != expected.type("stored")) throw Error("an output has another type");
  onnx::with_element_type(session.type(name), [&]<class T>(T) {
    const View<const T> x = item ? session.get<T>(name, *item) : session.get<T>(name),
                        stored = expected.get<T>("stored");
    const double* const wide = expected.get<double>("wide").data();
    if (x.shape() != stored.shape())
      throw Error(detail::text_from("shape ", x.shape(), " should be ", stored.shape()));
    for (std::int64_t i = 0; i < x.numel(); ++i) {
      const auto found = detail::convert_scalar<double>(x.data()[i]);
      const double tolerance =
          1e-7 + (std::same_as<T, bfloat16> ? 0x1p-6 : 1e-3) * std::abs(wide[i]);
      const bool agrees = std::integral<T> ? x.data()[i] == stored.data()[i]
                                           : found == wide[i] ||
                                                 (std::isfinite(wide[i]) &&
                                                  std::abs(found - wide[i]) <= tolerance) ||
                                                 (std::isnan(found) && std::isnan(wide[i]));
      if (!agrees)
        throw Error(
            detail::text_from("element ", i, " of ", name, " is ", found, ", not ", wide[i]));
    }
  });
}

void set_input(onnx::Session& session, const onnx::Declaration& input,
               const std::vector<std::string>& tensors) {
  std::vector<onnx::Session> held;
  std::transform(tensors.begin(), tensors.end(), std::back_inserter(held), holding);
  onnx::with_element_type(held.empty() ? input.type : held[0].type("stored"), [&]<class T>(T) {
    std::vector<View<const T>> views;
    std::transform(held.begin(), held.end(), std::back_inserter(views),
                   [](const onnx::Session& each) { return each.get<T>("stored"); });
    if (!views.empty() || !input.is_optional)
      input.is_sequence ? session.set(input.name, views) : session.set(input.name, views[0]);
  });
}

/// The inputs from `first_constant` on become initializers.
void run_case(const fs::path& folder, std::size_t first_constant) {
  const std::string file = contents_of(folder / "model.onnx");
  const onnx::Model original(test::as_bytes(file));
  const auto data = [&](const char* side, std::size_t i, const onnx::Declaration& declared) {
    return tensors_in(contents_of(folder / "test_data_set_0" / (side + std::to_string(i) + ".pb")),
                      declared);
  };
  const auto is_constant = [&](std::size_t i) {
    return i >= first_constant && !original.inputs()[i].is_sequence &&
           !original.inputs()[i].is_optional;
  };
  std::string graph = fields_of(file, 7)[0];
  for (std::size_t i = 0; i < original.inputs().size(); ++i) {
    if (is_constant(i))
      graph += field(
          5, data("input_", i, original.inputs()[i])[0] + field(8, original.inputs()[i].name));
  }
  const onnx::Model model(test::as_bytes(file + field(7, graph)));

  test::CountingResource memory;
  const auto open = [&] {
    const MemoryScope scope(&memory);
    onnx::Session session(model);
    for (std::size_t i = 0; i < original.inputs().size(); ++i) {
      if (!is_constant(i))
        set_input(session, original.inputs()[i], data("input_", i, original.inputs()[i]));
    }
    return session;
  };
  onnx::Session whole = open(), stepped = open();
  whole.run();
  while (!stepped.run_for({})) {
  }
  for (std::size_t i = 0; const onnx::Declaration& output : model.outputs()) {
    const std::vector<std::string> expected = data("output_", i++, output);
    if (whole.count(output.name) != std::ssize(expected))
      throw Error("an output has another number of tensors");
    for (std::int64_t k = 0; const std::string& tensor : expected) {
      const auto item = output.is_sequence ? std::optional(k++) : std::nullopt;
      if (bits_of(whole, output.name, item) != bits_of(stepped, output.name, item))
        throw Error("run_for gives other bits");
      compare(whole, output.name, item, tensor);
    }
  }
  const int before = memory.allocations;
  whole.run();
  if (memory.allocations != before) throw Error("a second run allocates");
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) return std::puts("usage: weft_onnx_cases FOLDER [EXPECTED_FAILURES]"), 1;
  std::set<std::string> expected;
  std::istringstream lines(count > 2 ? contents_of(words[2]) : "");
  for (std::string line; std::getline(lines, line);)
    expected.insert(line.substr(0, line.find(' ')));

  const std::set<fs::path> folders(fs::directory_iterator(words[1]), {});
  int passed = 0, surprises = 0;
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename().string();
    std::string failure;
    try {
      for (const std::size_t first_constant : {1000U, 1U, 0U}) run_case(folder, first_constant);
      ++passed;
    } catch (const Error& error) {
      failure = error.what();
    }
    if (failure.empty() != expected.contains(name)) continue;
    std::printf("%s %s\n", name.c_str(),
                failure.empty() ? "passes, but is listed as a failure" : failure.c_str());
    ++surprises;
  }
  std::printf("%d of %zu cases pass\n", passed, folders.size());
  return surprises == 0 && passed > 0 ? 0 : 1;
}
