// Finding formulas in a program.
//
//     Pattern(editor, rules).matches("Mul(x, Sigmoid(x))", node)
//
// In a formula,
//
//     Name(a, b)   is a node of that operator; Add and Mul take their inputs either way round,
//     x            is any value, but the same one each time,
//     #x           is such a value that is a constant,
//     0.5          is a constant without dimensions that is this number, rounded to its type,
//     $rule        is the formula of that name, and
//     a|b          is the first of those that matches.
//
// Nothing outside the formula may read a value within it.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <utility>

#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/graph/passes.hpp"

// NOLINTBEGIN(misc-no-recursion): as deep as the formula
namespace weft::detail::runtime {

struct Rule {
  std::string_view name;
  std::string_view formula;
};

class Pattern {
 public:
  Pattern(const Editor& editor, std::span<const Rule> rules) : editor_(editor), rules_(rules) {}

  bool matches(std::string_view formula, Node& last) {
    if (!last.op || last.outputs.count() != 1 || last.op->role != Operator::pure) return false;
    last_ = &last;
    for (std::string_view rest = formula; !rest.empty();) {
      bound_.clear(), nodes_.clear();
      if (match(take_until('|', rest), last.outputs[0]) && is_closed()) return true;
    }
    return false;
  }

  /// The value that a variable has matched, or 0.
  Id operator[](std::string_view variable) const {
    const auto found = std::find_if(bound_.begin(), bound_.end(),
                                    [&](const auto& each) { return each.first == variable; });
    return found == bound_.end() ? 0 : found->second;
  }

  /// The nodes that it has matched, in the program's order.
  const List<Node*>& nodes() const { return nodes_; }

  bool all_of(std::string_view kind, const auto& test) const {
    return std::all_of(nodes_.begin(), nodes_.end(),
                       [&](const Node* node) { return !node->is(kind) || test(*node); });
  }

  const Node* first(std::string_view kind) const {
    const auto found = std::find_if(nodes_.begin(), nodes_.end(),
                                    [&](const Node* node) { return node->is(kind); });
    return found == nodes_.end() ? nullptr : *found;
  }

 private:
  /// Removes and returns the text up to a `separator` that is outside all parentheses.
  static std::string_view take_until(char separator, std::string_view& text) {
    std::size_t end = 0;
    for (int depth = 0; end < text.size() && (depth > 0 || text[end] != separator); ++end)
      depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
    const std::string_view first = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    return first.substr(first.find_first_not_of(' '));
  }

  static double number_in(std::string_view digits) {
    double number = 0, scale = 1;
    for (bool after_point = false; const char c : digits) {
      if (c != '.') number = 10 * number + (c - '0'), scale *= after_point ? 10 : 1;
      after_point = after_point || c == '.';
    }
    return number / scale;
  }

  /// Calls `test`, and forgets what that has matched unless it returns true.
  bool tentatively(const auto& test) {
    const std::size_t bound = bound_.size(), nodes = nodes_.size();
    if (test()) return true;
    bound_.resize(bound), nodes_.resize(nodes);
    return false;
  }

  bool match(std::string_view alternatives, Id id) {
    while (!alternatives.empty()) {
      if (tentatively([&, term = take_until('|', alternatives)] { return match_term(term, id); }))
        return true;
    }
    return false;
  }

  bool match_term(std::string_view term, Id id) {
    const Value& constant = editor_.constant(id);
    if (term[0] == '$') {
      return match(std::find_if(rules_.begin(), rules_.end(),
                                [&](const Rule& rule) { return rule.name == term.substr(1); })
                       ->formula,
                   id);
    }
    if (term[0] >= '0' && term[0] <= '9') {
      return constant && constant.rank() == 0 && is_real(constant.type()) &&
             std::abs(real_of(constant) - number_in(term)) <=
                 (constant.type() == Type::float64 ? 1e-15 : 2e-7) * number_in(term);
    }
    if (term.back() != ')') {
      if (id == 0 || (term[0] == '#' && !constant)) return false;
      const std::string_view variable = term.substr(term[0] == '#' ? 1 : 0);
      if ((*this)[variable] == 0) bound_.push_back({variable, id});
      return (*this)[variable] == id;
    }
    const std::size_t open = term.find('(');
    Node* const node = editor_.source(id, *last_);
    if (!node || !node->is(term.substr(0, open))) return false;
    nodes_.push_back(node);
    const auto match_inputs = [&](bool swapped) {
      std::string_view arguments = term.substr(open + 1, term.size() - open - 2);
      for (Int i = 0; !arguments.empty(); ++i) {
        if (!match(take_until(',', arguments), node->input(swapped ? 1 - i : i))) return false;
      }
      return true;
    };
    return tentatively([&] { return match_inputs(false); }) ||
           ((node->is("Add") || node->is("Mul")) && match_inputs(true));
  }

  bool is_closed() {
    std::sort(nodes_.begin(), nodes_.end());
    nodes_.erase(std::unique(nodes_.begin(), nodes_.end()), nodes_.end());
    return std::all_of(nodes_.begin(), nodes_.end() - 1, [&](const Node* inner) {
      const Id id = inner->outputs[0];
      return editor_.has_no_other_reader(id, nodes_) &&
             std::none_of(bound_.begin(), bound_.end(),
                          [&](const auto& each) { return each.second == id; });
    });
  }

  const Editor& editor_;
  std::span<const Rule> rules_;
  const Node* last_ = nullptr;
  List<std::pair<std::string_view, Id>> bound_;
  List<Node*> nodes_;
};

}  // namespace weft::detail::runtime
// NOLINTEND(misc-no-recursion)
