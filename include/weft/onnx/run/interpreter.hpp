// Running a program, all at once or a while at a time.
#pragma once

#include <algorithm>
#include <optional>

#include "weft/onnx/core/call.hpp"
#include "weft/onnx/run/buffer_pool.hpp"

namespace weft::detail::runtime {

/// The results of the nodes that follow shapes. Such a node is skipped while its inputs stay the
/// same.
class ShapeMemory {
 public:
  ShapeMemory(const Program& program, BufferPool& pool)
      : pool_(pool), entries_(List<Entry>::of(program.constants.count())) {}

  /// Puts the node's last results in place, if they still hold.
  bool recall(const Node& node, List<Value>& values) {
    const bool holds = !node.is("Shape") && !node.is("Size") &&
                       std::none_of(node.inputs.begin(), node.inputs.end(),
                                    [&](Id id) { return entries_[id].changed; });
    bool has_all = holds;
    for (const Id id : node.outputs) {
      Entry& entry = entries_[id];
      if (id != 0) entry.changed = !holds || !entry.seen, has_all = has_all && entry.kept;
    }
    for (Int i = 0; has_all && i < node.outputs.count(); ++i)
      values[node.outputs[i]] = entries_[node.outputs[i]].kept;
    return has_all;
  }

  /// Large results are not kept, and are computed in each run.
  void remember(const Node& node, List<Value>& values) {
    for (const Id id : node.outputs) {
      Entry& entry = entries_[id];
      Value& fresh = values[id];
      entry.seen = true;
      if (!fresh.is_tensor() || fresh.numel() > most_elements) {
        entry.kept = {};
      } else if (are_equal(fresh, entry.kept)) {
        entry.changed = false, fresh = entry.kept;
      } else {
        const MemoryScope scope(&pool_);
        entry.kept = {};
        fresh = entry.kept = cloned(fresh);
      }
    }
  }

 private:
  static constexpr Int most_elements = Int{16} * 1024;

  struct Entry {
    Value kept;
    bool seen = false;
    bool changed = false;  // since the run before
  };

  static bool are_equal(const Value& a, const Value& b) {
    return a.type() == b.type() && a.is_dense() && a.shape() == b.shape() &&
           std::equal(a.data(), a.data() + a.numel() * size_of(a.type()), b.data());
  }

  BufferPool& pool_;
  List<Entry> entries_;
};

/// The elements of a tensor that belongs to someone else, behind headers of the current resource.
inline Value lent(const Value& x) {
  const Value whole = Value::borrowed(x.type(), x.storage().data, x.storage().layout);
  return &x.layout() == &x.storage().layout ? whole : whole.with(x.layout());
}

class Interpreter {
 public:
  /// What outlasts a run goes into the `lasting` pool, which must be the current resource now.
  Interpreter(const Program& program, BufferPool& lasting, Generator& generator)
      : program_(program), generator_(generator), shapes_(program, lasting) {
    // Sessions share the elements of the constants, but not their counts of owners.
    values_.reserve(program.constants.size());
    for (const Value& constant : program.constants)
      values_.push_back(constant ? lent(constant) : Value());
  }

  Value& operator[](Id id) { return values_[id]; }

  /// The node that is running, if any.
  const Node* node() const { return call_ ? &call_->node : nullptr; }

  /// Lets go of the last run's outputs. The inputs come next.
  void rewind() {
    for (const Id id : program_.outputs) {
      if (!program_.constants[id]) values_[id] = {};
    }
    position_ = 0;
  }

  /// Returns whether it has reached the end.
  bool advance(Pace& pace) {
    while (position_ < program_.nodes.count()) {
      const Node& next = program_.nodes[position_];
      if (!call_) {
        if (!pace.goes_on()) return false;
        if (next.follows_shapes && shapes_.recall(next, values_)) {
          release(position_++);
          continue;
        }
        next.op->run(call_.emplace(next, values_.data(), pace.is_free() ? Jobs() : Jobs(&jobs_),
                                   &generator_));
      }
      for (; jobs_done_ < jobs_.count(); ++jobs_done_) {
        jobs_[jobs_done_].resume(jobs_[jobs_done_].function.get(), pace);
        if (pace.stopped()) return false;
        pace.restart();
      }
      jobs_.clear(), jobs_done_ = 0;
      if (next.follows_shapes) shapes_.remember(next, values_);
      const Int target = call_->jumps ? next.target : position_ + 1;
      call_.reset();
      while (position_ < target) release(position_++);
      position_ = target;
    }
    return true;
  }

 private:
  void release(Int position) {
    for (const Id id : program_.nodes[position].releases) values_[id] = {};
  }

  const Program& program_;
  Generator& generator_;
  List<Value> values_;
  ShapeMemory shapes_;
  Int position_ = 0;
  std::optional<Call> call_;
  List<Job> jobs_;
  Int jobs_done_ = 0;
};

}  // namespace weft::detail::runtime
