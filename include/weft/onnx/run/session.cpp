// A session: its inputs, its memory, and its recovery from a run that has failed.
#include <chrono>
#include <limits>

#include "weft/onnx/graph/passes.hpp"
#include "weft/onnx/run/interpreter.hpp"
#include "weft/onnx/run/loaded_model.hpp"

namespace weft::detail::runtime {
namespace {

Int nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Int position_in(const List<onnx::Declaration>& all, const char* side, std::string_view name) {
  for (Int i = 0; i < all.count(); ++i) {
    if (all[i].name == name) return i;
  }
  Message names;
  describe(names, all.empty() ? "none" : "");
  for (const onnx::Declaration& each : all)
    describe(names, &each == all.data() ? "" : ", ", Quoted(each.name));
  refuse("the model has no ", side, " ", Quoted(name), "; it has ", names.c_str());
}

void require_declared(const onnx::Declaration& declared, const OnnxTensor& x) {
  const auto fits = [](Int wanted, Int size) { return wanted < 0 || wanted == size; };
  if ((declared.type != Type::undefined && x.type != stored_as(declared.type)) ||
      (declared.shape && !std::equal(declared.shape->begin(), declared.shape->end(),
                                     x.shape.begin(), x.shape.end(), fits)))
    refuse("the input ", Quoted(declared.name), " is ", declared.description, ", but was given ",
           name_of(x.type), " ", x.shape);
}

class ModelSession final : public OnnxSession {
 public:
  ModelSession(const ModelContents& model, const onnx::SessionOptions& options)
      : model_(model), generator_(options.seed) {
    memory_.limit = options.memory_limit;
  }

  const char* set(std::string_view name, std::span<const OnnxTensor> tensors,
                  bool as_sequence) override {
    return guarded("set", for_inputs_, [&] {
      const Int i = position_in(model_.inputs, "input", name);
      const onnx::Declaration& declared = model_.inputs[i];
      if (declared.is_sequence != as_sequence &&
          (declared.is_sequence || declared.type != Type::undefined))
        refuse("the input ", Quoted(name), " is ", declared.description, ", but was given a ",
               as_sequence ? "sequence" : "tensor");
      for (const OnnxTensor& x : tensors) require_declared(declared, x);
      if (!inputs_) inputs_.emplace(List<Input>::of(model_.inputs.count()));

      // A run reads its inputs in place, and its outputs may be views of them.
      Input& input = (*inputs_)[i];
      Value& target = input.is_lent && (is_running_ || outputs_share(input.current))
                          ? input.next
                          : input.current;
      if (as_sequence) {
        require_room(tensors);
        List<Value> items;
        for (const OnnxTensor& x : tensors) copy_in(items.emplace_back(), declared, x);
        target = Value::sequence(std::move(items));
      } else {
        copy_in(target, declared, tensors[0]);
      }
      input.has_next = &target == &input.next;
    });
  }

  const char* run(std::optional<Int> nanoseconds, bool& finished) override {
    if (std::exchange(was_interrupted_, true)) recover();
    if (nanoseconds || is_running_)
      pace_.allow(nanoseconds_now,
                  nanoseconds ? nanoseconds_now() + *nanoseconds : std::numeric_limits<Int>::max());
    const char* const failure = guarded("run", for_run_, [&] {
      if (!is_running_) begin();
      finished = has_outputs_ = interpreter_->advance(pace_);
    });
    if (failure) recover();
    if (finished) is_running_ = false, pace_ = {};
    was_interrupted_ = false;
    return failure;
  }

  void cancel() override {
    if (has_outputs_) return;
    interpreter_.reset();
    is_running_ = false, pace_ = {};
  }

  const char* inspect(std::string_view name, Int& tensors, Type& type) override {
    return guarded("get", for_inputs_, [&] {
      const Value& x = output(name);
      tensors = x.is_sequence() ? x.items().count() : x ? 1 : 0;
      type = x.is_sequence() && tensors > 0 ? x.items()[0].type() : x.type();
    });
  }

  const char* get(std::string_view name, std::optional<Int> item, OnnxTensor& tensor) override {
    return guarded("get", for_inputs_, [&] {
      const Value& whole = output(name);
      if (!whole || whole.is_sequence() != item.has_value())
        refuse("the output ", Quoted(name), " is ",
               !whole ? "absent"
               : item ? "no sequence"
                      : "a sequence, so say which tensor is wanted");
      if (item && (*item < 0 || *item >= whole.items().count()))
        refuse("the output ", Quoted(name), " has ", whole.items().count(),
               " tensors, and so no number ", *item);
      const Value& x = item ? whole.items()[*item] : whole;
      if (tensor.type != stored_as(x.type()))
        refuse("the output ", Quoted(name), " holds ", name_of(x.type()), ", but was asked for as ",
               name_of(tensor.type));
      tensor.data = x.data(), tensor.shape = x.shape(),
      tensor.strides = Layout::dense("get", x.shape()).strides();
    });
  }

 private:
  struct Input {
    Value current;
    Value next;  // which is written while the other is in use
    bool has_next = false;
    bool is_lent = false;  // whether the last run got `current`
  };

  /// A failure may have skipped destructors, or used up the memory. So all that a run can touch is
  /// made anew.
  void recover() {
    has_outputs_ = false;
    cancel();
    for_run_.reset(), lasting_.reset();
  }

  /// Checks that copies will fit before any is made, so that a failure abandons none.
  void require_room(std::span<const OnnxTensor> tensors) const {
    double bytes = 0;
    for (const OnnxTensor& x : tensors)
      bytes += static_cast<double>(count_of(x.shape) * size_of(x.type) + 1024);
    if (2 * bytes > static_cast<double>(memory_.limit - memory_.held()))
      refuse("it needs more memory than its limit of ", memory_.limit, " bytes");
  }

  const char* guarded(const char* call, BufferPool& pool, const auto& work) {
    Message cause;
    if (attempt(&pool, cause, work)) return nullptr;
    describe(failure_.emplace(), "onnx::Session::", call, ": ");
    if (&pool == &for_run_ && interpreter_ && interpreter_->node())
      describe_node(*failure_, *interpreter_->node());
    describe(*failure_, cause.c_str());
    return failure_->c_str();
  }

  static void copy_in(Value& target, const onnx::Declaration& declared, const OnnxTensor& x) {
    const Type type = declared.type == Type::undefined ? x.type : declared.type;
    Value room = target.type() == type && target.shape() == x.shape ? target : Value(type, x.shape);
    copy(room, Value::borrowed(type, x.data, Layout(x.shape, x.strides, 0)));
    target = std::move(room);
  }

  bool outputs_share(const Value& input) {
    const auto shares = [&](Id id) {
      const Value& output = (*interpreter_)[id];
      return output.is_sequence() || input.is_sequence() ||
             (output && output.storage().data == input.data());
    };
    return has_outputs_ &&
           std::any_of(model_.program.outputs.begin(), model_.program.outputs.end(), shares);
  }

  void begin() {
    has_outputs_ = false;
    if (!interpreter_) {
      const MemoryScope scope(&lasting_);
      interpreter_.emplace(model_.program, lasting_, generator_);
    }
    interpreter_->rewind();
    for (Int i = 0; i < model_.inputs.count(); ++i) {
      Input* const input = inputs_ ? &(*inputs_)[i] : nullptr;
      if (input && std::exchange(input->has_next, false)) std::swap(input->current, input->next);
      if (input && input->current) {
        (*interpreter_)[model_.program.inputs[i]] = lend(input->current), input->is_lent = true;
      } else if (!model_.inputs[i].is_optional) {
        refuse("the input ", Quoted(model_.inputs[i].name), " has not been set");
      }
    }
    is_running_ = true;
  }

  static Value lend(const Value& input) {
    if (input.is_tensor()) return lent(input);
    List<Value> items;
    for (const Value& item : input.items()) items.push_back(lent(item));
    return Value::sequence(std::move(items));
  }

  const Value& output(std::string_view name) {
    const Int i = position_in(model_.outputs, "output", name);
    if (!has_outputs_) refuse("there are no outputs until a run has finished");
    return (*interpreter_)[model_.program.outputs[i]];
  }

  const ModelContents& model_;
  Region memory_;
  BufferPool for_inputs_{memory_};
  BufferPool lasting_{memory_};
  BufferPool for_run_{memory_};
  std::optional<List<Input>> inputs_;
  Generator generator_;
  std::optional<Interpreter> interpreter_;
  Pace pace_;
  bool is_running_ = false;
  bool has_outputs_ = false;
  bool was_interrupted_ = false;  // by an exception of the host's
  std::optional<Message> failure_;
};

}  // namespace

std::shared_ptr<OnnxSession> open_session(const ModelContents& model,
                                          const onnx::SessionOptions& options) {
  return make<ModelSession>(model, options);
}

}  // namespace weft::detail::runtime
