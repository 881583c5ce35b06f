#include "pytorch_tables/table.hpp"

#include <cfenv>
#include <cstdlib>
#include <fstream>

#include "autodiff/differences.hpp"
#include "heap.hpp"
#include "stack.hpp"

namespace test {

struct Table::WeightedSum {
  template <class C>
  C of(const Results<C>& results) const {
    C total = detail::convert_to<C>(zeros<double>({}));
    Dice dice(3);
    for (const auto& [values, type] : results)
      total = total + sum(values * dice.reals(values.shape()));
    return total;
  }

  Forward operator()(const Forward& a, const Forward& b) const { return of(f(a, b)); }

  Function<Forward> f;
};

namespace {

using Arguments = std::array<Tensor<double>, 2>;

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Shape shape_from(std::string_view text) {
  Shape shape;
  for (const std::string& size : split(text, 'x')) shape.push_back(std::stoll(size));
  return shape;
}

/// As make_data.py has them. In the empty form, every size that equals the first becomes 0.
Arguments arguments_for(const std::vector<std::string>& words, std::string_view form) {
  Arguments arguments;
  for (std::size_t which = 0; which < arguments.size(); ++which) {
    const bool given = which < words.size() && words[which][0] != '!' && form != "0d";
    Shape shape = given ? shape_from(words[which]) : Shape{};
    if (form == "empty") std::replace(shape.begin(), shape.end(), shape_from(words[0])[0], Int{0});
    arguments[which] = empty<double>(shape);
    for (Int i = 0; i < arguments[which].numel(); ++i) {
      const Int step = (i * (i + 3) * 331 + 677 + 1013 * static_cast<Int>(which) * (i + 1)) % 4001;
      arguments[which].data()[i] = (static_cast<double>(step) - 2000.25) / 1024;
    }
  }
  return arguments;
}

Tensor<double> strided(const Tensor<double>& x, Dice& dice) {
  Tensor<double> copy = dice.scattered<double>(x.shape());
  std::copy(x.begin(), x.end(), copy.begin());
  return copy;
}

/// The reference has, for each result, its type, its shape and its values.
template <class T>
void check_values(const Results<Tensor<T>>& results, const std::string& reference) {
  constexpr bool single = std::same_as<T, float>;
  const std::vector<std::string> expected = split(reference, ';');
  REQUIRE(results.size() == expected.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::vector<std::string> words = split(expected[i], ' ');
    Numbers numbers;
    for (std::size_t w = 2; w < words.size(); ++w)
      numbers.push_back(std::strtod(words[w].c_str(), nullptr));
    CHECK((results[i].type == words[0] || (single && words[0] == "float64")));
    CHECK_THAT(results[i].values, Holds(words[1] == "-" ? Shape{} : shape_from(words[1]), numbers)
                                      .within(single                  ? 1e-4
                                              : words[0] == "float32" ? 1e-6
                                                                      : 1e-9));
  }
}

void check_slopes(const Table::Row& row, const Arguments& x) {
  const Table::WeightedSum total{row.forward};
  Dice dice(7);
  const Arguments along{dice.reals(x[0].shape()), dice.reals(x[1].shape())};
  const auto after = [&](double step) {
    return total.of(row.plain(moved(x[0], along[0], step), moved(x[1], along[1], step))).item();
  };
  const double expected = (after(1e-6) - after(-1e-6)) / 2e-6;
  if (!std::isfinite(after(0))) return;

  const Var<double> a(x[0]);
  const Var<double> b(x[1]);
  const Var<double> value = total.of(row.reverse(a, b));
  value.backward();
  const double reverse = inner_sum(a.grad(), along[0]) + inner_sum(b.grad(), along[1]);
  const auto forward = jvp(total, std::tuple{x[0], x[1]}, std::tuple{along[0], along[1]});
  CAPTURE(expected, reverse, forward.tangent.item());
  CHECK(close(value.item(), after(0), 1e-12));
  CHECK(close(forward.value.item(), after(0), 1e-12));
  CHECK(close(reverse, expected, 1e-6));
  CHECK(close(forward.tangent.item(), reverse, 1e-11));
}

bool all_finite(const Tensor<double>& x) {
  return std::all_of(x.begin(), x.end(), [](double each) { return std::isfinite(each); });
}

/// Where all results and derivatives are finite, nothing on the way may raise what hosts trap.
void check_traps(const Table::Row& row, const Arguments& x) {
  constexpr int trapped = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  std::feclearexcept(FE_ALL_EXCEPT);
  const Results<Table::Plain> results = row.plain(x[0], x[1]);
  const int raised_by_values = std::fetestexcept(trapped);
  for (const auto& result : results) {
    if (!all_finite(result.values)) return;
  }
  CHECK(raised_by_values == 0);

  const Var<double> a(x[0]);
  const Var<double> b(x[1]);
  Table::WeightedSum{}.of(row.reverse(a, b)).backward();
  const int raised_by_slopes = std::fetestexcept(trapped) & ~raised_by_values;
  if (all_finite(a.grad()) && all_finite(b.grad())) CHECK(raised_by_slopes == 0);
}

/// An exposed tensor would cost every later backward pass a copy.
void check_exposure(const Table::Row& row, const Arguments& x) {
  const auto is_exposed = [](const Tensor<double>& each) {
    return each.numel() > 0 && detail::is_exposed(*detail::Internals::state(each)->storage);
  };
  const Arguments own{clone(x[0]), clone(x[1])};
  for (const auto& result : row.plain(own[0], own[1])) CHECK_FALSE(is_exposed(result.values));
  const Var<double> value =
      Table::WeightedSum{}.of(row.reverse(Var<double>(own[0]), Var<double>(own[1])));
  if (std::isfinite(value.item())) value.backward();
  CHECK_FALSE((is_exposed(own[0]) || is_exposed(own[1])));
}

void check_stack(const Table::Row& row, const Arguments& x) {
  CHECK(stack_needed([&] { row.plain(x[0], x[1]); }) < stack_for_call);
  CHECK(stack_needed([&] {
          const Var<double> value =
              Table::WeightedSum{}.of(row.reverse(Var<double>(x[0]), Var<double>(x[1])));
          if (std::isfinite(value.item())) value.backward();
        }) < stack_for_call);
}

void check_memory(const Table::Row& row, const Arguments& x) {
  static std::vector<std::byte> buffer(16 << 20);
  TensorArena arena(buffer);
  const Table::WeightedSum total{row.forward};
  const Int before = system_allocations();
  {
    const MemoryScope scope(&arena);
    const Var<double> value = total.of(row.reverse(Var<double>(x[0]), Var<double>(x[1])));
    if (std::isfinite(value.item())) value.backward();
    row.plain(x[0], x[1]);
    jvp(total, std::tuple{x[0], x[1]}, std::tuple{x[0], x[1]});
  }
  const Int calls = system_allocations() - before;
  CHECK(calls == 0);
  CHECK_NOTHROW(arena.reset());
}

}  // namespace

Table::Table(const std::string& name) {
  std::ifstream file(WEFT_TEST_DIR "/pytorch_tables/data/" + name + ".txt");
  for (std::string line; std::getline(file, line);) {
    references_[line.substr(0, line.find('\t'))] = line.substr(line.find('\t') + 1) + '\t';
  }
}

void Table::check_row(std::string_view shapes, std::string_view text, const Row& row) const {
  std::string key = std::string(shapes).append(":").append(text);
  std::erase(key, ' ');
  INFO(text << " on " << shapes);
  if (!references_.contains(key))
    FAIL("this row has no reference; run tests/pytorch_tables/make_data.py");
  const std::vector<std::string> references = split(references_.at(key), '\t');
  const std::vector<std::string> words = split(shapes, ' ');
  const std::string forms[] = {"given", "empty", "0d"};
  const bool divides_by_zero = key.find("/trunc(") != std::string::npos;  // to classify the result
  Dice dice(5);
  for (std::size_t f = 0; f < std::size(forms); ++f) {
    if (std::count(words.begin(), words.end(), std::string("!").append(forms[f])) > 0) continue;
    INFO("in the form " << forms[f]);
    const Arguments dense = arguments_for(words, forms[f]);
    const std::string failure = failure_of([&] { row.plain(dense[0], dense[1]); });
    INFO(failure);
    CHECK((failure == "(no error)") == (references[f] != "error"));
    if (failure != "(no error)") continue;
    for (const Arguments& x :
         {dense, Arguments{strided(dense[0], dice), strided(dense[1], dice)}}) {
      check_values(row.plain(x[0], x[1]), references[f]);
      check_slopes(row, x);
      if (!divides_by_zero) check_traps(row, x);
    }
    check_values(row.single(dense[0], dense[1]), references[f]);  // the arguments are exact floats
    check_memory(row, dense);
    if (f == 0 && stack_is_measurable) check_stack(row, dense);
    check_exposure(row, dense);
  }
}

}  // namespace test
