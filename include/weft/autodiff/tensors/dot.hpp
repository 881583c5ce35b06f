// Pictures of graphs, in Graphviz's language.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/autodiff/tensors/var.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct NodeName {
  template <class T, class Level>
  NodeName(std::string_view label, const Var<T, Level>& x)
      : text(label), node(edge_of(x).node.get()) {}

  std::string_view text;
  const Node* node;
};

class DotWriter {
 public:
  explicit DotWriter(std::span<const NodeName> names) : names_(names) {}

  /// Draws `label` as the vertex `id`. A formula becomes a cluster, since it is one loop.
  void draw(const std::string& id, const NodeLabel& label, const Shape& shape,
            std::string_view name = {}) {
    std::string text = name.empty() ? snake_case(label.name) : escaped(name);
    if (!text.empty()) text += "\\n";
    append(text, shape);
    const std::string result = vertex(id, text, label.name == "leaf" ? leaf_style : result_style);
    if (label.formula.empty()) {
      vertices_ += result;
      for (const Edge& edge : label.edges) link(edge, id);
      return;
    }

    std::string cluster = result;
    std::vector<std::string> sources;  // the operands that wait for their operation,
    std::vector<const Edge*> pending;  // and the edges of those that are tracked inputs
    const Edge* next_edge = label.edges.data();
    const auto connect = [&](std::size_t count, const std::string& to) {
      for (std::size_t i = sources.size() - count; i < sources.size(); ++i) {
        if (pending[i]) {
          link(*pending[i], to);
        } else {
          arrows_ += "  " + sources[i] + " -> " + to + ";\n";
        }
      }
      sources.resize(sources.size() - count);
      pending.resize(sources.size());
    };
    for (const Term& term : label.formula) {
      const std::string own = text_from(id, "_", &term - label.formula.data());
      if (term.kind == Term::Kind::operation)
        cluster += vertex(own, snake_case(term.name), "shape=ellipse");
      if (term.kind == Term::Kind::constant)
        cluster += vertex(own, "scalar", "shape=plain, fontcolor=gray40");
      if (term.kind == Term::Kind::plain)
        vertices_ += vertex(own, "tensor", "shape=box, color=gray60");
      connect(term.arity, own);
      sources.push_back(own);
      pending.push_back(term.kind == Term::Kind::tracked ? next_edge++ : nullptr);
    }
    connect(1, id);
    vertices_ += "  subgraph cluster_" + id +
                 " {\n  label=\"one loop\"; labeljust=l; style=\"rounded,dashed\";\n" + cluster +
                 "  }\n";
  }

  /// Draws all the nodes that were reached, and returns the whole text.
  std::string finish() {
    for (std::size_t i = 0; i < reached_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      const Node* node = reached_[i];
      std::string_view name;
      for (const NodeName& named : names_) name = named.node == node ? named.text : name;
      draw(reach(node), node->label(), node->whole()->layout.shape(), name);
    }
    return "digraph {\n  graph [fontname=sans, fontsize=9]; node [fontname=sans, fontsize=11, "
           "height=0.3];\n"
           "  edge [fontname=sans, fontsize=9];\n" +
           vertices_ + arrows_ + "}\n";
  }

  std::string reach(const Node* node) {
    const auto [place, is_new] = numbers_.try_emplace(node, reached_.size());
    if (is_new) reached_.push_back(node);
    return text_from("n", place->second);
  }

 private:
  static constexpr const char* result_style = "shape=box, style=filled, fillcolor=gray92";
  static constexpr const char* leaf_style = "shape=box, style=filled, fillcolor=lightblue";

  static std::string vertex(const std::string& id, const std::string& label, const char* style) {
    return "  " + id + " [label=\"" + label + "\", " + style + "];\n";
  }

  static std::string snake_case(std::string_view name) {
    std::string text;
    for (const char c : name) {
      const bool capital = c >= 'A' && c <= 'Z';
      if (capital && !text.empty()) text += '_';
      text += capital ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return text;
  }

  /// Graphviz reads escapes and character entities even within quotes.
  static std::string escaped(std::string_view name) {
    std::string text;
    for (const char c : name) {
      if (c == '"' || c == '\\') text += '\\';
      const bool control = static_cast<unsigned char>(c) < ' ';
      text += c == '&' ? "&amp;" : c == '\n' ? "\\n" : control ? " " : std::string(1, c);
    }
    return text;
  }

  void link(const Edge& edge, const std::string& to) {
    arrows_ += text_from("  ", reach(edge.node.get()), " -> ", to);
    if (!edge.whole()) arrows_ += text_from(" [label=\" view ", edge.window->layout.shape(), "\"]");
    arrows_ += ";\n";
  }

  std::span<const NodeName> names_;
  std::map<const Node*, std::size_t> numbers_;
  std::vector<const Node*> reached_;
  std::string vertices_;
  std::string arrows_;
};

}  // namespace detail

/// Graphviz text of the graph behind a `Var` or an expression. Boxes are results in memory, with
/// their shapes, and each dashed frame is one fused loop. `make_dot(loss, {{"weights", w}})` names
/// Vars.
template <Operand X>
std::string make_dot(const X& x, std::initializer_list<detail::NodeName> names = {}) {
  using namespace detail;
  static_assert(Dynamic<X> && !outranks<LevelOf<X>, Reverse<void>>,
                "weft: make_dot() draws a Var, a tensor or an expression");
  DotWriter writer(names);
  if constexpr (Lazy<X>) {
    constexpr InputSet active = Tracked<X> ? tracked_inputs<LevelOf<X>, decltype(x.leaves)> : 0;
    const auto edges = with_members<active>(
        x.leaves, [](const auto&... leaf) { return std::vector<Edge>{edge_of(leaf)...}; });
    writer.draw("result", {"", edges, terms_of<decltype(x.formula)>(active)}, x.shape());
  } else if constexpr (Tracked<X>) {
    const Edge edge = edge_of(x);
    if (edge.whole()) {
      writer.reach(edge.node.get());
    } else {
      writer.draw("result", {"view", {&edge, 1}}, x.shape());
    }
  } else {
    writer.draw("result", {"tensor"}, x.shape());
  }
  return writer.finish();
}

}  // namespace weft::inline WEFT_TARGET
