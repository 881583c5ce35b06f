// From nested graphs and functions to one list of nodes.
//
// A loop becomes this, where `assign` writes several values at once:
//
//          assign i, carried = 0, initial
//     top: jump_unless i < limit, to end
//          ... the body ...
//          append gathered, item
//          assign i, carried = i + 1, results
//          jump to top
//     end: stack gathered
#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/graph/passes.hpp"

// NOLINTBEGIN(misc-no-recursion): graphs and functions nest, up to `most_depth`
namespace weft::detail::runtime {
namespace {

using Ids = List<Id>;

Ids some_of(const Ids& all, Int first, Int end) { return {all.begin() + first, all.begin() + end}; }

/// The names that the nodes of one graph can see.
struct Scope {
  Id find(std::string_view name) const {
    for (const Scope* scope = this; scope && !name.empty(); scope = scope->outer) {
      if (const auto found = scope->names.find(name); found != scope->names.end())
        return found->second;
    }
    if (!name.empty()) refuse("nothing defines the value ", Quoted(name));
    return 0;
  }

  const Scope* outer;
  Int opset;
  const List<FileAttribute>* arguments;  // the attributes of the function that this lies in
  Table<std::string_view, Id> names = {};
};

/// A node of the file, with its names and references looked up.
struct Instance {
  const FileAttribute* find(std::string_view key) const {
    const auto found = std::find_if(attributes.begin(), attributes.end(),
                                    [&](const auto& each) { return each.name == key; });
    return found == attributes.end() ? nullptr : &*found;
  }

  [[noreturn]] void refuse_because(const auto&... parts) const {
    refuse("node ", Quoted(node.name), " (", node.op->name, "): ", parts...);
  }

  const FileGraph& graph(std::string_view key, Int takes, Int gives) const {
    const FileAttribute* found = find(key);
    if (!found || !found->graph) refuse_because("it needs a graph as its attribute ", key);
    if (found->graph->inputs.count() != takes || found->graph->outputs.count() != gives)
      refuse_because("its ", key, " must have ", takes, " inputs and ", gives, " outputs");
    return *found->graph;
  }

  /// Entry `i` of a list that is all 0 by default.
  Int entry(std::string_view key, Int i) const {
    const FileAttribute* found = find(key);
    if (found && i >= found->integers.count()) refuse_because("its ", key, " are too few");
    return found ? found->integers[i] : 0;
  }

  const Scope& scope;
  Node node;
  List<FileAttribute> attributes;
  Int outputs;
};

class Flattener {
 public:
  Flattener(const FileModel& model, const TensorReader& tensors)
      : model_(model), tensors_(tensors) {
    for (const FileFunction& function : model.functions)
      keys_.push_back(key_of(function.domain, function.name, function.overload));
    for (Int i = 0; i < keys_.count(); ++i) functions_.emplace(keys_[i], &model.functions[i]);
  }

  Program run() {
    const FileGraph& main = model_.graph;
    Scope scope{nullptr, model_.opset, nullptr};
    for (const FileDeclaration& input : main.inputs) {
      check(input);
      program_.inputs.push_back(scope.names[input.name] = program_.new_value());
    }
    for (const FileDeclaration& output : main.outputs) check(output);
    for (const Id id : lay_out(main, scope)) program_.outputs.push_back(emit("deliver", {id}));
    if (!missing_.empty()) {
      Message list;
      for (const String& each : missing_)
        describe(list, &each == missing_.data() ? "" : ", ", each);
      refuse("it needs what Weft does not support: ", list.c_str());
    }
    return std::move(program_);
  }

 private:
  static String key_of(const String& domain, const String& name, const String& overload) {
    return (domain == "ai.onnx" ? "" : domain) + '\n' + name + '\n' + overload;
  }

  void note_missing(const auto&... parts) {
    Message message;
    describe(message, parts...);
    if (missing_.count() < 200 && !missing_.contains(message.c_str()))
      missing_.push_back(message.c_str());
  }

  void check_type(Int number) {
    const bool known = number >= 0 && number < std::ssize(type_infos);
    if (!known) note_missing("element type ", number);
    if (known && number != 0 && type_infos[number].bits == 0)
      note_missing("tensors of ", type_infos[number].name);
  }

  void check(const FileDeclaration& declared) {
    declared.unsupported ? note_missing(declared.unsupported) : check_type(declared.element);
  }

  Id constant(const FileTensor& tensor) {
    charge(static_cast<std::size_t>(tensor.message.size()));
    // A tensor of text is listed with whatever else is missing.
    for (Fields field(tensors_.source, tensor.message); !tensor.is_sparse && field.next();) {
      if (field.number == 2) check_type(field.integer());
    }
    return program_.new_value(missing_.empty() ? tensors_.read(tensor) : Value());
  }

  Id integer(Int number) {
    return program_.new_value(scalar(Type::int64, static_cast<double>(number)));
  }

  Ids new_values(Int count) {
    Ids ids;
    while (ids.count() < count) ids.push_back(program_.new_value());
    return ids;
  }

  Node& add(Node node) {
    const bool divides = node.op->role == Operator::control;
    node.stretch = divides ? (stretch_ += 2) - 1 : stretch_;
    node.is_conditional = branches_ > 0;
    if (node.name.empty()) node.name = context_;
    return program_.nodes.emplace_back(std::move(node));
  }

  Id emit(std::string_view name, Ids inputs, List<Attribute> attributes = {}) {
    return add({&operator_named(name), std::move(inputs), new_values(1), std::move(attributes)})
        .outputs[0];
  }

  void assign(Ids variables, Ids values) {
    add({&operator_named("assign"), std::move(values), std::move(variables)});
  }
  void mark(std::string_view name, Int label, Ids inputs = {}) {
    add({&operator_named(name), std::move(inputs)}).target = label;
  }

  /// The outputs of a graph whose inputs are in the scope already.
  Ids lay_out(const FileGraph& graph, Scope& scope) {
    if (++depth_ > most_depth)
      refuse("its graphs and functions nest more than ", most_depth,
             " deep, or a function calls itself");
    for (const auto& [name, tensor] : graph.initializers) scope.names[name] = constant(tensor);
    for (const FileNode& node : graph.nodes) {
      if (++nodes_ > most_nodes)
        refuse("with its functions inlined, it has more than ", most_nodes, " nodes");
      const Ids results = lay_out(node, scope);
      for (Int i = 0; i < node.outputs.count(); ++i) scope.names[node.outputs[i]] = results[i];
    }
    Ids outputs;
    for (const FileDeclaration& output : graph.outputs) outputs.push_back(scope.find(output.name));
    --depth_;
    return outputs;
  }

  /// Counts the bytes that are gone through again each time that a function is inlined.
  void charge(std::size_t bytes) {
    if ((work_ += static_cast<Int>(bytes) + 16) >
        (Int{64} << 20) + 16 * tensors_.source.whole().size())
      refuse("with its functions inlined, it is too large");
  }

  void charge(const List<FileAttribute>& attributes) {
    for (const FileAttribute& each : attributes) {
      charge(each.name.size() + each.reference.size() + 8 * each.integers.size() +
             4 * each.reals.size());
      for (const String& text : each.texts) charge(text.size());
    }
  }

  Ids enter(const FileGraph& graph, Scope scope, const Ids& arguments) {
    for (const auto* declarations : {&graph.inputs, &graph.outputs}) {
      for (const FileDeclaration& each : *declarations) charge(each.name.size());
    }
    for (Int i = 0; i < graph.inputs.count(); ++i)
      scope.names[graph.inputs[i].name] = i < arguments.count() ? arguments[i] : 0;
    return lay_out(graph, scope);
  }

  Ids enter(const FileGraph& graph, const Instance& owner, const Ids& arguments) {
    Ids results = enter(graph, {&owner.scope, owner.scope.opset, owner.scope.arguments}, arguments);
    context_ = owner.node.name;
    return results;
  }

  static Instance look_up(const FileNode& file, const Scope& scope) {
    Instance found{scope, {}, {}, file.outputs.count()};
    found.node.name = file.name.empty() && !file.outputs.empty() ? file.outputs[0] : file.name;
    found.node.opset = scope.opset;
    for (const String& name : file.inputs) found.node.inputs.push_back(scope.find(name));
    for (const FileAttribute& attribute : file.attributes) {
      if (attribute.reference.empty()) found.attributes.push_back(attribute);
      if (attribute.reference.empty() || !scope.arguments) continue;
      const auto given =
          std::find_if(scope.arguments->begin(), scope.arguments->end(),
                       [&](const auto& each) { return each.name == attribute.reference; });
      if (given != scope.arguments->end())
        found.attributes.emplace_back(*given).name = attribute.name;
    }
    found.node.attributes.append(found.attributes);
    return found;
  }

  Ids lay_out(const FileNode& file, const Scope& scope) {
    Instance it = look_up(file, scope);
    Node& node = it.node;
    charge(it.attributes),
        charge(file.name.size() + file.kind.size() + file.domain.size() + file.overload.size());
    for (const auto* names : {&file.inputs, &file.outputs}) {
      for (const String& name : *names) charge(name.size());
    }
    context_ = node.name;
    const bool is_standard = file.domain.empty() || file.domain == "ai.onnx";
    if (is_standard && scope.opset <= newest_opset) node.op = find_operator(file.kind, scope.opset);
    if (!node.op) {
      const auto function = functions_.find(key_of(file.domain, file.kind, file.overload));
      if (function != functions_.end()) return call(*function->second, it);
      if (is_standard && scope.opset == 0)
        refuse("it does not say which opset it uses, so it may be truncated");
      if (!is_standard) note_missing(Quoted(file.domain + '.' + file.kind));
      if (is_standard && scope.opset > newest_opset)
        note_missing("opset ", scope.opset, ", where the newest is ", newest_opset);
      if (is_standard && scope.opset <= newest_opset)
        note_missing(Quoted(file.kind), " of opset ", scope.opset);
      return new_values(it.outputs);
    }

    const Operator& op = *node.op;
    while (node.inputs.count() > op.least_inputs && node.inputs.back() == 0 &&
           op.role != Operator::expanded)
      node.inputs.pop_back();
    if (node.inputs.count() < op.least_inputs || node.inputs.count() > op.most_inputs ||
        it.outputs > op.most_outputs || it.outputs == 0)
      it.refuse_because("it cannot have ", node.inputs.count(), " inputs and ", it.outputs,
                        " outputs");
    if (op.role == Operator::expanded) return expand(it);
    if (some_of(node.inputs, 0, op.least_inputs).contains(0) && op.name != "Identity")
      it.refuse_because("an input that it needs is left out");
    if (op.name == "Identity" ||
        (op.name == "Dropout" && node.inputs.count() < 3 && it.outputs == 1))
      return {node.inputs[0]};

    for (const FileAttribute& attribute : it.attributes) {
      if (attribute.tensor && op.name == "ConstantOfShape")
        node.inputs.push_back(constant(*attribute.tensor));
      const bool names_type = attribute.name == "to" || attribute.name.ends_with("type");
      if (names_type && attribute.integers.count() == 1) check_type(attribute.integers[0]);
    }
    if (op.variant) {
      on_behalf_of(node, [&] {
        if (const std::string_view other = op.variant(node); !other.empty())
          node.op = &operator_named(other);
      });
    }
    node.outputs = new_values(it.outputs);
    return add(std::move(node)).outputs;
  }

  Ids call(const FileFunction& function, Instance& it) {
    if (it.node.inputs.count() > function.body.inputs.count() ||
        it.outputs > function.body.outputs.count())
      refuse("node ", Quoted(it.node.name), " has more inputs or outputs than the function ",
             Quoted(function.name));
    it.attributes.append(function.defaults), charge(function.defaults);
    return enter(function.body,
                 {nullptr, function.opset != 0 ? function.opset : model_.opset, &it.attributes},
                 it.node.inputs);
  }

  Ids expand(const Instance& it) {
    if (it.node.is("Constant")) return {literal(it)};
    ++branches_;
    Ids results = it.node.is("If")     ? branch(it)
                  : it.node.is("Loop") ? general_loop(it)
                  : it.node.is("Scan") ? scan(it)
                                       : map_sequences(it);
    --branches_;
    return results;
  }

  Id literal(const Instance& it) {
    if (it.attributes.count() != 1) it.refuse_because("it needs exactly one value");
    const FileAttribute& given = it.attributes[0];
    if (given.tensor) return constant(*given.tensor);
    constexpr Int string_type = 8;
    if (given.name.starts_with("value_string"))
      return check_type(string_type), program_.new_value();
    const Value list = given.name.starts_with("value_int")
                           ? vector_of(given.integers)
                           : Value(tensor<float>(std::span(given.reals)));
    return program_.new_value(given.name.ends_with('s') ? list : reshaped(list, {}));
  }

  Ids branch(const Instance& it) {
    const Ids results = new_values(it.outputs);
    const Int otherwise = labels_++, end = labels_++;
    mark("jump_unless", otherwise, it.node.inputs);
    assign(results, enter(it.graph("then_branch", 0, it.outputs), it, {}));
    mark("jump", end), mark("label", otherwise);
    assign(results, enter(it.graph("else_branch", 0, it.outputs), it, {}));
    mark("label", end);
    return results;
  }

  /// Gives the carried values, and then so many `gathered` sequences. Without a `condition`, only
  /// the `limit` ends the loop, if there is one. The `body` takes the iteration, the condition and
  /// the carried values. It gives the last two, and then the items to gather.
  Ids loop(Id limit, Id condition, const Ids& initial, Int gathered, const auto& body) {
    Ids start{integer(0),
              condition != 0 ? condition : program_.new_value(scalar(Type::boolean, 1))};
    start.append(initial);
    const Ids variables = new_values(start.count());
    const Ids sequences = new_values(gathered);
    assign(variables, start);
    for (const Id id : sequences) assign({id}, {emit("SequenceEmpty", {})});

    const Int top = labels_++, end = labels_++;
    mark("label", top);
    if (limit != 0) mark("jump_unless", end, {emit("Less", {variables[0], limit})});
    if (condition != 0 || limit == 0) mark("jump_unless", end, {variables[1]});
    const Ids results = body(variables);
    for (Int i = 0; i < gathered; ++i)
      add({&operator_named("append"),
           {sequences[i], results[1 + initial.count() + i]},
           {sequences[i]}});
    Ids next{emit("Add", {variables[0], integer(1)})};
    next.append(some_of(results, 0, 1 + initial.count()));
    assign(variables, next);
    mark("jump", top), mark("label", end);

    Ids outputs = some_of(variables, 2, variables.count());
    outputs.append(sequences);
    return outputs;
  }

  /// The `item`'s declaration gives the type and the shape if nothing was gathered.
  Id stack(Id sequence, const FileDeclaration& item, Int axis = 0, Int reverses = 0) {
    const Shape shape = item.shape.value_or(Shape());
    return emit("stack", {sequence},
                {{"axis", {axis}},
                 {"reverses", {reverses}},
                 {"type", {item.element}},
                 {"shape", {shape.begin(), shape.end()}}});
  }

  Ids general_loop(const Instance& it) {
    const Ids& inputs = it.node.inputs;
    const Ids initial = some_of(inputs, std::min<Int>(inputs.count(), 2), inputs.count());
    const FileAttribute* given = it.find("body");
    const Int outputs = std::max({it.outputs, initial.count(),
                                  given && given->graph ? given->graph->outputs.count() - 1 : 0});
    const FileGraph& body = it.graph("body", 2 + initial.count(), 1 + outputs);
    Ids results = loop(it.node.input(0), it.node.input(1), initial, outputs - initial.count(),
                       [&](const Ids& variables) { return enter(body, it, variables); });
    for (Int i = initial.count(); i < outputs; ++i)
      results[i] = stack(results[i], body.outputs[1 + i]);
    return results;
  }

  /// A loop over the slices of the inputs after the `states`, whose `step` takes both and gives
  /// both.
  Ids scan_slices(const Ids& inputs, Int states, const FileGraph& declared, const Instance* options,
                  const auto& step) {
    const auto option = [&](std::string_view key, Int i) {
      return options ? options->entry(key, i - states) : 0;
    };
    const Int outputs = declared.outputs.count();
    List<Int> axes;
    for (Int i = states; i < inputs.count(); ++i) axes.push_back(option("scan_input_axes", i));
    const Id length =
        emit("common_length", some_of(inputs, states, inputs.count()), {{"axes", axes}});
    Ids results =
        loop(length, 0, some_of(inputs, 0, states), outputs - states, [&](const Ids& variables) {
          Ids arguments = some_of(variables, 2, variables.count());
          for (Int i = states; i < inputs.count(); ++i) {
            const bool backwards =
                option("scan_input_directions", i) != 0 || option("directions", i) != 0;
            const Id index = backwards ? emit("Sub", {integer(-1), variables[0]}) : variables[0];
            arguments.push_back(emit("Gather", {inputs[i], index}, {{"axis", {axes[i - states]}}}));
          }
          Ids next{variables[1]};
          next.append(step(arguments));
          return next;
        });
    for (Int i = states; i < outputs; ++i)
      results[i] = stack(results[i], declared.outputs[i], option("scan_output_axes", i),
                         option("scan_output_directions", i));
    return results;
  }

  Ids scan(const Instance& it) {
    const bool batched = it.node.opset < 9;
    if (batched && it.node.inputs[0] != 0) note_missing("\"Scan\" of opset 8 with sequence_lens");
    const Ids inputs = some_of(it.node.inputs, batched ? 1 : 0, it.node.inputs.count());
    const Int scanned = it.entry("num_scan_inputs", 0);
    if (scanned < 1 || scanned > inputs.count() || inputs.count() - scanned > it.outputs)
      it.refuse_because("it cannot scan ", scanned, " of its ", inputs.count(), " inputs");
    const FileGraph& body = it.graph("body", inputs.count(), it.outputs);
    const auto scan_one = [&](const Ids& arguments) {
      return scan_slices(arguments, inputs.count() - scanned, body, &it,
                         [&](const Ids& slices) { return enter(body, it, slices); });
    };
    return batched ? scan_slices(inputs, 0, body, nullptr, scan_one) : scan_one(inputs);
  }

  Ids map_sequences(const Instance& it) {
    const FileGraph& body = it.graph("body", it.node.inputs.count(), it.outputs);
    return loop(emit("common_length", it.node.inputs), 0, {}, it.outputs,
                [&](const Ids& variables) {
                  Ids arguments, next{variables[1]};
                  for (const Id id : it.node.inputs)
                    arguments.push_back(emit("item_or_all", {id, variables[0]}));
                  next.append(enter(body, it, arguments));
                  return next;
                });
  }

  const FileModel& model_;
  const TensorReader& tensors_;
  List<String> keys_;
  Table<std::string_view, const FileFunction*> functions_;
  Program program_;
  List<String> missing_;
  String context_;  // the name that nodes of the runtime's own get
  Int depth_ = 0;
  Int branches_ = 0;
  Int nodes_ = 0;
  Int work_ = 0;
  Int labels_ = 0;
  Int stretch_ = 0;
};

}  // namespace

Program flatten(const FileModel& model, const TensorReader& tensors) {
  return Flattener(model, tensors).run();
}

}  // namespace weft::detail::runtime
// NOLINTEND(misc-no-recursion)
