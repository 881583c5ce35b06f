// Jumps and variables, sequences, and optional values.
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// Reads all its inputs before it writes any output.
void run_assign(Call& c) {
  List<Value> values;
  for (Int i = 0; i < c.count(); ++i) values.push_back(c.take(i));
  for (Int i = 0; i < c.count(); ++i) c.give(std::move(values[i]), i);
}

void run_jump(Call& c) { c.jumps = true; }
void run_jump_unless(Call& c) { c.jumps = integer_of(c[0]) == 0; }

/// An output of the model, whose tensors the host gets as contiguous views.
void run_deliver(Call& c) {
  if (!c.any(0).is_sequence()) return c.give(c.has(0) ? dense(c[0], c.jobs) : Value());
  List<Value> items;
  for (const Value& item : c.items(0)) items.push_back(dense(item, c.jobs));
  c.give(Value::sequence(std::move(items)));
}

/// The sequence of a loop is its own, and so grows in place.
void run_append(Call& c) { c.any(0).items().push_back(c[1]); }

Value stacked(List<Value> items, Int axis, Jobs jobs) {
  for (Value& item : items) item = item.unsqueezed(axis);
  return joined(items, axis, jobs);
}

void run_stack(Call& c) {
  List<Value> items = c.items(0);
  if (c.node.flag("reverses")) std::reverse(items.begin(), items.end());
  const Int axis = c.node.integer("axis");
  if (!items.empty()) return c.give(stacked(std::move(items), axis, c.jobs));
  Shape shape = c.node.integers("shape");
  for (Int& size : shape) size = std::max<Int>(size, 0);
  const Int at = std::clamp<Int>(axis < 0 ? axis + rank_of(shape) + 1 : axis, 0, rank_of(shape));
  c.give(Value(c.node.type("type", Type::float32), splice(shape, {at, at}, 0)));
}

/// The number of steps of a scan, or of a map over sequences.
void run_common_length(Call& c) {
  const Attribute* axes = c.node.find("axes");
  const auto length_of = [&](Int i) {
    return axes ? c[i].size(axes->integers[i]) : c.items(i).count();
  };
  const Int length = length_of(0);
  for (Int i = 1; i < c.count(); ++i) {
    if ((axes || c.any(i).is_sequence()) && length_of(i) != length)
      refuse("its inputs have the lengths ", length, " and ", length_of(i));
  }
  c.give(scalar(Type::int64, static_cast<double>(length)));
}

/// The position below `end` that an `input` names, or `otherwise` if that is absent. It may count
/// from the end of the sequence.
Int position_in(const Call& c, Int input, Int otherwise, Int end) {
  const Int given = c.integer(input, otherwise), count = c.items(0).count();
  if (given < -count || given >= end)
    refuse("position ", given, " is out of range for a sequence of ", count);
  return given < 0 ? given + count : given;
}

/// The first input, as a sequence that may be changed.
Value own_sequence(const Call& c) {
  const List<Value>& items = c.items(0);
  Value given = c.take(0);
  return given.is_private() ? given : Value::sequence(items);
}

void run_sequence_at(Call& c) { c.give(c.items(0)[position_in(c, 1, 0, c.items(0).count())]); }
void run_item_or_all(Call& c) { c.any(0).is_sequence() ? run_sequence_at(c) : c.give(c[0]); }
void run_sequence_length(Call& c) {
  c.give(scalar(Type::int64, static_cast<double>(c.items(0).count())));
}

void run_sequence_construct(Call& c) {
  List<Value> items;
  for (Int i = 0; i < c.count(); ++i) items.push_back(c.alike(i));
  c.give(Value::sequence(std::move(items)));
}

void run_sequence_insert(Call& c) {
  const Int count = c.items(0).count(), at = position_in(c, 2, count, count + 1);
  if (count > 0) require_alike(c.items(0)[0], c[1]);
  const Value item = c[1], sequence = own_sequence(c);
  sequence.items().insert(sequence.items().begin() + at, item);
  c.give(sequence);
}

void run_sequence_erase(Call& c) {
  const Int at = position_in(c, 1, -1, c.items(0).count());
  const Value sequence = own_sequence(c);
  sequence.items().erase(sequence.items().begin() + at);
  c.give(sequence);
}

void run_concat_from_sequence(Call& c) {
  const Int axis = c.node.integer("axis");
  c.give(c.node.flag("new_axis") ? stacked(c.items(0), axis, c.jobs)
                                 : joined(c.items(0), axis, c.jobs));
}

void run_split_to_sequence(Call& c) {
  const Int axis = c[0].axis(c.node.integer("axis", 0));
  List<Int> sizes;
  if (c.has(1) && c[1].rank() > 0) {
    sizes = c.list(1);
  } else {
    const Int each = c.integer(1, 1);
    if (each < 1) refuse("it cannot split into parts of ", each);
    for (Int left = c[0].size(axis); left > 0; left -= sizes.back())
      sizes.push_back(std::min(each, left));
  }
  List<Value> parts = parts_of(c[0], axis, sizes);
  for (Value& part : parts) {
    if (!c.has(1) && !c.node.flag("keepdims", true)) part = part.selected(axis, 0);
  }
  c.give(Value::sequence(std::move(parts)));
}

void run_identity(Call& c) { c.give(c.any(0)); }
void run_has_element(Call& c) { c.give(scalar(Type::boolean, c.has(0) ? 1 : 0)); }

void run_get_element(Call& c) {
  if (!c.has(0)) refuse("its input has no element");
  run_identity(c);
}

}  // namespace

std::span<const Operator> control_operators() {
  constexpr Int many = Operator::many;
  static constexpr Operator all[] = {
      {"Constant", 1, 0, 0, nullptr, 1, Operator::expanded},
      {"If", 1, 1, 1, nullptr, many, Operator::expanded},
      {"Loop", 1, 0, many, nullptr, many, Operator::expanded},
      {"Scan", 8, 1, many, nullptr, many, Operator::expanded},
      {"SequenceMap", 17, 1, many, nullptr, many, Operator::expanded},
      {"label", 0, 0, 0, nullptr, 0, Operator::control},
      {"jump", 0, 0, 0, run_jump, 0, Operator::control},
      {"jump_unless", 0, 1, 1, run_jump_unless, 0, Operator::control},
      {"assign", 0, 0, many, run_assign, many, Operator::control},
      {"append", 0, 2, 2, run_append, 1, Operator::control},
      {"stack", 0, 1, 1, run_stack},
      {"common_length", 0, 1, many, run_common_length},
      {"item_or_all", 0, 2, 2, run_item_or_all},
      {"deliver", 0, 1, 1, run_deliver},
      {"Identity", 1, 1, 1, run_identity},
      {"SequenceEmpty", 11, 0, 0, run_sequence_construct},
      {"SequenceConstruct", 11, 1, many, run_sequence_construct},
      {"SequenceInsert", 11, 2, 3, run_sequence_insert},
      {"SequenceErase", 11, 1, 2, run_sequence_erase},
      {"SequenceAt", 11, 2, 2, run_sequence_at},
      {"SequenceLength", 11, 1, 1, run_sequence_length},
      {"ConcatFromSequence", 11, 1, 1, run_concat_from_sequence},
      {"SplitToSequence", 11, 1, 2, run_split_to_sequence},
      {"Optional", 15, 0, 1, run_identity},
      {"OptionalHasElement", 15, 0, 1, run_has_element},
      {"OptionalGetElement", 15, 1, 1, run_get_element},
  };
  return all;
}

}  // namespace weft::detail::runtime
