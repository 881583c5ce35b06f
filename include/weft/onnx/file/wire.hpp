// The wire format of Protocol Buffers, as far as ONNX uses it.
//
//     for (Fields field(source, message); field.next();) {
//       if (field.number == 2) name = field.text();
//     }
//
// A message is a range of a file's bytes. Nothing is read from outside that range, and nothing is
// allocated for bytes that are not there. A large field costs nothing until someone reads it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <istream>
#include <span>

#include "weft/onnx/core/memory.hpp"

namespace weft::detail::runtime {

/// Bytes in memory, or a file of which a window at a time is in memory.
class Source {
 public:
  explicit Source(std::span<const std::byte> bytes)
      : data_(bytes.data()), size_(std::ssize(bytes)), window_{0, size_} {}
  Source(std::istream& file, Int size)
      : file_(&file),
        buffer_(List<std::byte>::of(std::min(size, most_window))),
        data_(buffer_.data()),
        size_(size) {}
  Source(const Source&) = delete;

  Range whole() const { return {0, size_}; }

  std::uint8_t byte(Int at) {
    if (at < window_.begin || at >= window_.end) {
      const Range next{at, std::min(at + most_window, size_)};
      read(next, buffer_.data());
      window_ = next;
    }
    return static_cast<std::uint8_t>(data_[at - window_.begin]);
  }

  void read(Range part, void* to) {
    if (part.size() == 0) return;
    if (window_.contains(part)) {
      std::memcpy(to, data_ + (part.begin - window_.begin), static_cast<std::size_t>(part.size()));
    } else if (!file_->seekg(part.begin) ||
               !file_->read(static_cast<char*>(to), static_cast<std::streamsize>(part.size()))) {
      refuse("bytes ", part.begin, " to ", part.end, " of the file cannot be read");
    }
  }

 private:
  static constexpr Int most_window = Int{16} * 1024;

  std::istream* file_ = nullptr;
  List<std::byte> buffer_;
  const std::byte* data_;
  Int size_;
  Range window_;
};

/// The fields of one message, in turn.
class Fields {
 public:
  enum Wire : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

  Fields(Source& source, Range message) : source_(source), unread_(message) {}

  bool next() {
    if (unread_.size() == 0) return false;
    start_ = unread_.begin;
    const std::uint64_t key = take(varint);
    number = static_cast<Int>(key >> 3), wire_ = static_cast<Wire>(key & 7);
    if (number == 0 || (wire_ > delimited && wire_ != fixed32)) refuse_field();
    bits_ = take(wire_ == delimited ? varint : wire_);
    if (wire_ == delimited) {
      if (bits_ > static_cast<std::uint64_t>(unread_.size())) refuse_end();
      unread_.begin += static_cast<Int>(bits_);
    }
    return true;
  }

  Int integer() const {
    if (wire_ != varint) refuse_field();
    return static_cast<Int>(bits_);
  }

  /// The contents of a field that is a message, a text or raw data.
  Range bytes() const {
    if (wire_ != delimited) refuse_field();
    return {unread_.begin - static_cast<Int>(bits_), unread_.begin};
  }

  Fields fields() const { return {source_, bytes()}; }

  String text() const {
    String letters(static_cast<std::size_t>(bytes().size()), '\0');
    source_.read(bytes(), letters.data());
    return letters;
  }

  /// Calls `f` with the bits of each number of a repeated field, which writers may pack or not.
  void each(Wire wire, const auto& f) const {
    if (wire_ == wire) return f(bits_);
    for (Fields packed = fields(); packed.unread_.size() > 0;) f(packed.take(wire));
  }

  void add_to(List<Int>& list) const {
    each(varint, [&](std::uint64_t bits) { list.push_back(static_cast<Int>(bits)); });
  }

  void add_to(List<float>& list) const {
    each(fixed32, [&](std::uint64_t bits) {
      list.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    });
  }

  Int number = 0;

 private:
  std::uint64_t take(Wire wire) {
    const int width = wire == fixed32 ? 32 : 64;
    std::uint64_t bits = 0;
    for (int shift = 0; shift < width; shift += wire == varint ? 7 : 8) {
      if (unread_.size() == 0) refuse_end();
      const std::uint64_t next = source_.byte(unread_.begin++);
      bits |= (wire == varint ? next & 127 : next) << shift;
      if (wire == varint && next < 128) return bits;
    }
    if (wire == varint) refuse_field();
    return bits;
  }

  [[noreturn]] void refuse_field() const {
    refuse("the file is damaged, or is not an ONNX model: the field at byte ", start_,
           " is malformed");
  }

  [[noreturn]] void refuse_end() const {
    refuse("the file is truncated, or is not an ONNX model: the field at byte ", start_,
           " runs past byte ", unread_.end);
  }

  Source& source_;
  Range unread_;
  Int start_ = unread_.begin;  // of the present field
  Wire wire_ = varint;
  std::uint64_t bits_ = 0;  // its number, or its length
};

}  // namespace weft::detail::runtime
