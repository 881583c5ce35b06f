// Reading the structure of a model. The numbers of the fields are those of onnx.proto.
#include "weft/onnx/file/contents.hpp"

// NOLINTBEGIN(misc-no-recursion): graphs nest, up to `most_depth`
namespace weft::detail::runtime {
namespace {

void read_sizes(Fields field, FileDeclaration& declared) {
  Shape& shape = declared.shape.emplace();
  declared.sizes.clear();
  while (field.next()) {
    if (field.number != 1) continue;
    Int size = -1;
    String symbol = "?";
    for (Fields part = field.fields(); part.next();) {
      if (part.number == 1) size = std::max<Int>(part.integer(), -1);
      if (part.number == 2) symbol = part.text();
    }
    if (!shape.empty()) declared.sizes += ", ";
    const Quoted printable(symbol);
    const std::string_view quoted = printable;
    size >= 0 ? append(declared.sizes, size)
              : append(declared.sizes, quoted.substr(1, quoted.size() - 2));
    shape.push_back(size);
  }
}

/// An optional may hold a sequence, and either may hold tensors.
void read_type(Fields field, FileDeclaration& declared) {
  while (field.next()) {
    if (field.number == 5) declared.unsupported = "maps";
    if (field.number == 7 || field.number == 8) declared.unsupported = "opaque or sparse values";
    if (field.number != 1 && field.number != 4 && field.number != 9) continue;
    if (field.number != 1) {
      if (declared.is_sequence || (field.number == 9 && declared.is_optional)) {
        declared.unsupported = "nested sequences";
        return;
      }
      (field.number == 4 ? declared.is_sequence : declared.is_optional) = true;
    }
    for (Fields part = field.fields(); part.next();) {
      if (part.number == 1 && field.number != 1) read_type(part.fields(), declared);
      if (part.number == 1 && field.number == 1) declared.element = part.integer();
      if (part.number == 2 && field.number == 1) read_sizes(part.fields(), declared);
    }
  }
}

FileDeclaration read_declaration(Fields field) {
  FileDeclaration declared;
  while (field.next()) {
    if (field.number == 1) declared.name = field.text();
    if (field.number == 2) read_type(field.fields(), declared);
  }
  return declared;
}

String name_of_tensor(Fields field, bool is_sparse) {
  String name;
  while (field.next()) {
    if (is_sparse && field.number == 1) name = name_of_tensor(field.fields(), false);
    if (!is_sparse && field.number == 8) name = field.text();
  }
  return name;
}

/// Notes the version of an imported opset, if it is of the default domain.
void read_opset(Fields field, Int& opset) {
  String domain;
  Int version = 0;
  while (field.next()) {
    if (field.number == 1) domain = field.text();
    if (field.number == 2) version = field.integer();
  }
  if (domain.empty() || domain == "ai.onnx") opset = version;
}

/// Puts each node after those that it reads, as the format demands but not every tool does, and
/// finds the captures. Nodes that are in order stay so.
class Ordering {
 public:
  explicit Ordering(FileGraph& graph) : graph_(graph) {}

  void apply() {
    index();
    List<FileNode> sorted;
    for (const Int i : order()) sorted.push_back(std::move(graph_.nodes[i]));
    graph_.nodes = std::move(sorted);

    index();
    const auto capture = [&](std::string_view name) {
      if (!name.empty() && producers_.emplace(name, given).second) graph_.captures.push_back(name);
    };
    for (const FileNode& node : graph_.nodes) for_each_read(node, capture);
    for (const FileDeclaration& output : graph_.outputs) capture(output.name);
  }

 private:
  static constexpr Int given = -1;

  static void for_each_read(const FileNode& node, const auto& visit) {
    for (const String& name : node.inputs) visit(name);
    for (const FileAttribute& attribute : node.attributes) {
      if (!attribute.graph) continue;
      for (const std::string_view name : attribute.graph->captures) visit(name);
    }
  }

  void index() {
    producers_.clear();
    for (const FileDeclaration& input : graph_.inputs) {
      if (!producers_.emplace(input.name, given).second)
        refuse("two inputs are named ", Quoted(input.name));
    }
    for (const auto& [name, tensor] : graph_.initializers) producers_.emplace(name, given);
    for (Int i = 0; i < graph_.nodes.count(); ++i) {
      for (const String& name : graph_.nodes[i].outputs) {
        if (!name.empty() && !producers_.emplace(name, i).second)
          refuse("the value ", Quoted(name), " is defined twice");
      }
    }
  }

  /// A depth-first search with a stack of its own. A node is on that twice: to be opened, and to be
  /// closed.
  List<Int> order() const {
    enum State : std::uint8_t { unseen, open, closed };
    auto states = List<State>::of(graph_.nodes.count());
    List<Int> result;
    List<std::pair<Int, State>> stack;
    for (Int i = graph_.nodes.count(); i-- > 0;) stack.push_back({i, open});
    while (!stack.empty()) {
      const auto [i, next] = stack.back();
      stack.pop_back();
      if (states[i] >= next) continue;
      states[i] = next;
      if (next == closed) {
        result.push_back(i);
        continue;
      }
      stack.push_back({i, closed});
      for_each_read(graph_.nodes[i], [&](std::string_view name) {
        const auto found = producers_.find(name);
        if (found == producers_.end() || found->second == given) return;
        if (states[found->second] == open)
          refuse("the graph has a cycle through the value ", Quoted(name));
        if (states[found->second] == unseen) stack.push_back({found->second, open});
      });
    }
    return result;
  }

  FileGraph& graph_;
  Table<std::string_view, Int> producers_;
};

class ModelReader {
 public:
  FileModel model(Fields field) {
    FileModel result;
    std::optional<Fields> main;
    while (field.next()) {
      if (field.number == 7) main.emplace(field.fields());
      if (field.number == 8) read_opset(field.fields(), result.opset);
      if (field.number == 14) result.metadata.push_back(entry(field.fields()));
      if (field.number == 25) result.functions.push_back(function(field.fields()));
    }
    if (!main) refuse("the file has no graph, so it is truncated or is not an ONNX model");
    result.graph = graph(*main);
    return result;
  }

 private:
  static std::pair<String, String> entry(Fields field) {
    std::pair<String, String> result;
    while (field.next()) {
      if (field.number <= 2) (field.number == 1 ? result.first : result.second) = field.text();
    }
    return result;
  }

  FileFunction function(Fields field) {
    FileFunction result;
    while (field.next()) {
      switch (field.number) {
        case 1: result.name = field.text(); break;
        case 4: result.body.inputs.push_back({field.text()}); break;
        case 5: result.body.outputs.push_back({field.text()}); break;
        case 7: result.body.nodes.push_back(node(field.fields())); break;
        case 9: read_opset(field.fields(), result.opset); break;
        case 10: result.domain = field.text(); break;
        case 11: result.defaults.push_back(attribute(field.fields())); break;
        case 13: result.overload = field.text(); break;
      }
    }
    Ordering(result.body).apply();
    return result;
  }

  FileGraph graph(Fields field) {
    if (++depth_ > most_depth) refuse("its graphs nest more than ", most_depth, " deep");
    FileGraph result;
    while (field.next()) {
      const bool is_sparse = field.number == 15;
      if (field.number == 1) result.nodes.push_back(node(field.fields()));
      if (field.number == 5 || is_sparse)
        result.initializers.push_back(
            {name_of_tensor(field.fields(), is_sparse), {field.bytes(), is_sparse}});
      if (field.number == 11) result.inputs.push_back(read_declaration(field.fields()));
      if (field.number == 12) result.outputs.push_back(read_declaration(field.fields()));
    }
    // An input that has an initializer is a constant.
    Table<std::string_view, bool> initialized;
    for (const auto& [name, tensor] : result.initializers) initialized[name] = true;
    std::erase_if(result.inputs,
                  [&](const FileDeclaration& input) { return initialized.contains(input.name); });
    Ordering(result).apply();
    --depth_;
    return result;
  }

  FileNode node(Fields field) {
    if (++nodes_ > most_nodes) refuse("it has more than ", most_nodes, " nodes");
    FileNode result;
    while (field.next()) {
      switch (field.number) {
        case 1: result.inputs.push_back(field.text()); break;
        case 2: result.outputs.push_back(field.text()); break;
        case 3: result.name = field.text(); break;
        case 4: result.kind = field.text(); break;
        case 5: result.attributes.push_back(attribute(field.fields())); break;
        case 7: result.domain = field.text(); break;
        case 8: result.overload = field.text(); break;
      }
    }
    // Before opset 14, the number of its outputs tells whether it trains.
    while (result.kind == "BatchNormalization" && !result.outputs.empty() &&
           result.outputs.back().empty())
      result.outputs.pop_back();
    if (result.attributes.count() > 256)
      refuse("node ", Quoted(result.name), " has more than 256 attributes");
    return result;
  }

  FileAttribute attribute(Fields field) {
    FileAttribute result;
    Int kind = 0;
    while (field.next()) {
      switch (field.number) {
        case 1: result.name = field.text(); break;
        case 2:
        case 7: field.add_to(result.reals); break;
        case 3:
        case 8: field.add_to(result.integers); break;
        case 4:
        case 9: result.texts.push_back(field.text()); break;
        case 5:
        case 22: result.tensor = {field.bytes(), field.number == 22}; break;
        case 6: result.graph = make<FileGraph>(graph(field.fields())); break;
        case 20: kind = field.integer(); break;
        case 21: result.reference = field.text(); break;
      }
    }
    // Some writers leave out a value that is 0 or empty, and some write a 0 into every field.
    if (kind == 1) result.reals.resize(1), result.integers.clear();
    if (kind == 2) result.integers.resize(1), result.reals.clear();
    if (kind == 3) result.texts.resize(1);
    return result;
  }

  Int depth_ = 0;
  Int nodes_ = 0;
};

}  // namespace

FileModel read_model(Source& source) { return ModelReader().model({source, source.whole()}); }

}  // namespace weft::detail::runtime
// NOLINTEND(misc-no-recursion)
