// Contractions that are named by an equation, or by lists of dimensions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/ops/linalg/contraction.hpp"
#include "weft/ops/shape/list.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `tensordot`.
struct TensordotOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger dims = 2;
};

namespace detail {

/// Reads an equation of `einsum`, one operand at a time. The dimensions under an ellipsis have the
/// labels 0, 1, ... from the right, which is how they broadcast.
class Equation {
 public:
  Equation(std::string_view text, Int operands)
      : text_(text), arrow_(text.find("->")), unread_(text.substr(0, arrow_)) {
    const Int terms = std::count(unread_.begin(), unread_.end(), ',') + 1;
    if (terms != operands) refuse("there are subscripts for ", terms, " operands, not ", operands);
  }

  Labels next(const Shape& shape) {
    const std::string_view term = unread_.substr(0, unread_.find(','));
    unread_.remove_prefix(std::min(term.size() + 1, unread_.size()));
    const auto [letters, dots] = subscripts_of(term);
    const Int unnamed = rank_of(shape) - rank_of(letters);
    if (unnamed < 0 || (unnamed > 0 && !dots))
      refuse("the subscripts \"", term, "\" do not fit shape ", shape);
    unnamed_ = std::max(unnamed_, unnamed);
    const Labels labels = with_ellipsis(letters, dots.value_or(0), unnamed);
    for (Int d = 0; d < rank_of(shape); ++d) {
      LabelTable::Entry& known = about_[labels[d]];
      const bool repeated = place_of(labels, labels[d]) < d;
      const Int before = repeated ? shape[place_of(labels, labels[d])] : known.size;
      if (shape[d] != before && (repeated || (shape[d] != 1 && before != 1))) {
        refuse(name_of(labels[d]), " has size ", before, ", and then ", shape[d], " in shape ",
               shape);
      }
      known = {shape[d] == 1 ? known.size : shape[d], known.uses + 1};
    }
    return labels;
  }

  /// The labels of the output. Without an arrow, they are those of the ellipsis and then the
  /// letters that appear once, in ASCII order.
  Labels output() {
    if (arrow_ == std::string_view::npos) {
      Labels once;
      for (Int label = 'A'; label <= 'z'; ++label) {
        if (about_[label].uses == 1) once.push_back(label);
      }
      return with_ellipsis(once, 0, unnamed_);
    }
    const auto [letters, dots] = subscripts_of(text_.substr(arrow_ + 2));
    for (Int d = 0; d < rank_of(letters); ++d) {
      if (about_[letters[d]].uses == 0) refuse(name_of(letters[d]), " is in no operand");
      if (place_of(letters, letters[d]) < d) refuse(name_of(letters[d]), " is twice in the output");
    }
    return dots ? with_ellipsis(letters, *dots, unnamed_) : letters;
  }

 private:
  struct Subscripts {
    Labels letters;
    std::optional<Int> dots;  // how many letters come before an ellipsis
  };

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("einsum", "in \"", text_, "\", ", parts...);
  }

  static std::string name_of(Int label) {
    return label < 'A' ? "the ellipsis" : std::string{'\'', static_cast<char>(label), '\''};
  }

  Subscripts subscripts_of(std::string_view term) const {
    Subscripts result;
    for (std::size_t i = 0; i < term.size(); ++i) {
      const char c = term[i];
      if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
        if (rank_of(result.letters) == max_rank) refuse("\"", term, "\" has too many subscripts");
        result.letters.push_back(c);
      } else if (term.substr(i, 3) == "...") {
        if (result.dots) refuse("\"", term, "\" has more than one ellipsis");
        result.dots = rank_of(result.letters);
        i += 2;
      } else if (c != ' ') {
        refuse("'", term.substr(i, 1), "' is neither a letter nor part of an ellipsis");
      }
    }
    return result;
  }

  static Labels with_ellipsis(const Labels& letters, Int place, Int count) {
    Labels unnamed;
    while (count > 0) unnamed.push_back(--count);
    return splice(letters, {place, place}, unnamed);
  }

  std::string_view text_;
  std::size_t arrow_;
  std::string_view unread_;
  Int unnamed_ = 0;  // the most dimensions under one ellipsis
  LabelTable about_;
};

/// The container type to which all the factors of a contraction are converted.
template <class... X>
using FactorFor = ContainerFor<Working<CommonElement<X...>>, X...>;

/// Sums over the pairs of dimensions `first[i]` of `a` and `second[i]` of `b`.
template <class A, class B>
auto paired_product(const char* operation, A&& a, B&& b, const Dims& first, const Dims& second) {
  using C = FactorFor<A, B>;
  if (first.size() != second.size())
    fail(operation, "the lists ", first, " and ", second, " differ in length");
  const DimSet summed[] = {{operation, first, a.dim()}, {operation, second, b.dim()}};
  Labels labels[2];
  Labels output;
  for (const Int side : {0, 1}) {
    for (Int d = 0; d < (side == 0 ? a.dim() : b.dim()); ++d) {
      labels[side].push_back(side * max_rank + d);
      if (!summed[side].contains(d)) output.push_back(side * max_rank + d);
    }
  }
  for (Int i = 0; i < rank_of(first); ++i) {
    const Int m = a.shape()[wrap_dim(operation, first[i], a.dim())];
    const Int n = b.shape()[wrap_dim(operation, second[i], b.dim())];
    if (m != n && m != 1 && n != 1) {
      fail(operation, "dimensions ", first, " of shape ", a.shape(), " do not match dimensions ",
           second, " of shape ", b.shape());
    }
    labels[1][second[i]] = labels[0][first[i]];
  }
  Contraction<C> contraction(operation, output);
  contraction.add(convert_to<C>(WEFT_FORWARD(a)), labels[0]);
  contraction.add(convert_to<C>(WEFT_FORWARD(b)), labels[1]);
  return eval(as_type<CommonElement<A, B>>(contraction.result()));
}

}  // namespace detail

/// The product of the operands, whose dimensions `equation` names by letters, summed over the
/// letters that its output lacks: `einsum("bij,bjk->bik", a, b)`.
template <detail::OperandList List>
auto einsum(std::string_view equation, const List& operands) {
  using namespace detail;
  using T = ElementOf<CommonContainer<List>>;
  using C = FactorFor<CommonContainer<List>>;
  static_assert(!std::same_as<T, bool>, "weft: masks have no matrix product; cast<int>() first");
  Vector<C> factors;
  for_each_of(operands, [&](const auto& x) { factors.push_back(convert_to<C>(x)); });
  Equation reader(equation, std::ssize(factors));
  Vector<Labels> labels;
  for (const C& x : factors) labels.push_back(reader.next(x.shape()));
  Contraction<C> contraction("einsum", reader.output());
  for (std::size_t i = 0; i < factors.size(); ++i) contraction.add(factors[i], labels[i]);
  return eval(as_type<T>(contraction.result()));
}

template <Operand X>
auto einsum(std::string_view equation, std::initializer_list<X> operands) {
  return einsum(equation, std::span<const X>(operands));
}

template <Operand First, Operand... Rest>
auto einsum(std::string_view equation, First&& first, Rest&&... rest) {
  using C = detail::ContainerFor<detail::CommonElement<First, Rest...>, First, Rest...>;
  return einsum(equation, {detail::convert_to<C>(WEFT_FORWARD(first)),
                           detail::convert_to<C>(WEFT_FORWARD(rest))...});
}

/// Sums over the dimensions `dims_a` of `a`, paired with `dims_b` of `b`. The others remain.
auto tensordot(Operand auto&& a, Operand auto&& b, const Dims& dims_a, const Dims& dims_b) {
  return detail::paired_product("tensordot", WEFT_FORWARD(a), WEFT_FORWARD(b), dims_a, dims_b);
}

/// Sums over the last `dims` dimensions of `a`, paired with the first of `b`.
auto tensordot(Operand auto&& a, Operand auto&& b, const TensordotOptions& options = {}) {
  const std::int64_t count = options.dims;
  if (count < 0 || count > a.dim() || count > b.dim()) {
    detail::fail("tensordot", "cannot sum over ", count, " dimensions of shapes ", a.shape(),
                 " and ", b.shape());
  }
  return tensordot(WEFT_FORWARD(a), WEFT_FORWARD(b), detail::dims_between(-count, 0),
                   detail::dims_between(0, count));
}

auto tensordot(Operand auto&& a, Operand auto&& b, detail::Integer auto dims) {
  return tensordot(WEFT_FORWARD(a), WEFT_FORWARD(b), {.dims = dims});
}

/// Sums over the last dimension of both. A 0-d tensor scales the other.
auto inner(Operand auto&& a, Operand auto&& b) {
  const Dims last = a.dim() == 0 || b.dim() == 0 ? Dims() : Dims(-1);
  if (!last.empty() && a.size(-1) != b.size(-1))
    detail::fail("inner", "shapes ", a.shape(), " and ", b.shape(), " end in different sizes");
  return detail::paired_product("inner", WEFT_FORWARD(a), WEFT_FORWARD(b), last, last);
}

}  // namespace weft::inline WEFT_TARGET
