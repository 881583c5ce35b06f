// Reading a tensor, whose elements are raw bytes, a list of numbers, or a part of another file.
#include <bit>
#include <charconv>

#include "weft/onnx/core/operations.hpp"
#include "weft/onnx/file/contents.hpp"

namespace weft::detail::runtime {
namespace {

static_assert(std::endian::native == std::endian::little,
              "weft: ONNX needs a little-endian machine");

bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return !folder.empty() &&
         std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
             folder.end();
}

class DenseReader {
 public:
  DenseReader(const TensorReader& reader, Range message) : reader_(reader), message_(message) {
    List<Int> sizes;
    Int number = 0;
    for (Fields field(reader.source, message); field.next();) {
      if (field.number == 1) field.add_to(sizes);
      if (field.number == 2) number = field.integer();
      if (field.number == 8) name_ = field.text();
      if (field.number == 9) raw_ = field.bytes();
      if (field.number == 13) note_external(field.fields());
      if (field.number == 14) is_external_ = field.integer() == 1;
    }
    type_ = type_numbered(number), shape_ = sizes;
    bytes_ = (count_of(shape_) * info(type_).bits + 7) / 8;
  }

  Value read() const {
    const Value x = is_external_ ? from_other_file() : raw_.size() > 0 ? from_raw() : from_list();
    if (type_ == Type::boolean) {
      for (std::uint8_t& bit : x.elements<std::uint8_t>()) bit = bit != 0;
    }
    // Elements of 4 and 2 bits share their bytes, lowest first.
    const int bits = info(type_).bits;
    for (Int i = bits < 8 ? x.numel() : 0; i-- > 0;) {
      const auto top = static_cast<std::uint8_t>(x.data<std::uint8_t>()[i * bits / 8]
                                                 << (8 - bits - i * bits % 8));
      x.data<std::uint8_t>()[i] = static_cast<std::uint8_t>(
          stored_as(type_) == Type::int8 ? static_cast<std::int8_t>(top) >> (8 - bits)
                                         : top >> (8 - bits));
    }
    return x;
  }

 private:
  void note_external(Fields field) {
    String key, text;
    while (field.next()) {
      if (field.number <= 2) (field.number == 1 ? key : text) = field.text();
    }
    if (key == "location") location_ = text;
    if (key != "offset" && key != "length") return;
    Int& number = key == "offset" ? offset_ : length_;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < 0)
      refuse("an external tensor has the ", key, " ", Quoted(text));
  }

  void require_bytes(Int found) const {
    if (found != bytes_) {
      refuse("the tensor ", Quoted(name_), " has ", found, " bytes, but ", name_of(type_),
             " of shape ", shape_, " needs ", bytes_);
    }
  }

  Value from_raw() const {
    require_bytes(raw_.size());
    Value x(type_, shape_);
    reader_.source.read(raw_, x.data());
    return x;
  }

  Value from_other_file() const {
    const Int known = reader_.external.total_size;
    const Int size = reader_.external.open(location_);
    if (reader_.memory)
      reader_.memory->limit += memory_for_each_byte * (reader_.external.total_size - known);
    if (length_ > 0) require_bytes(length_);
    if (offset_ > size || bytes_ > size - offset_)
      refuse("the file ", Quoted(location_), " is truncated: it ends within the tensor ",
             Quoted(name_));
    Value x(type_, shape_);
    reader_.external.read({offset_, offset_ + bytes_}, x.data());
    return x;
  }

  /// Each number of the list holds the bits of one element, or a byte of smaller ones.
  Value from_list() const {
    const Int number = type_ == Type::float32                           ? 4
                       : type_ == Type::float64                         ? 10
                       : type_ == Type::int64                           ? 7
                       : type_ == Type::uint32 || type_ == Type::uint64 ? 11
                                                                        : 5;
    const auto for_each = [&](const auto& f) {
      for (Fields field(reader_.source, message_); field.next();) {
        if (field.number == number)
          field.each(number == 4    ? Fields::fixed32
                     : number == 10 ? Fields::fixed64
                                    : Fields::varint,
                     f);
      }
    };
    const Int size = size_of(type_);
    Int found = 0;
    for_each([&](std::uint64_t /*bits*/) { found += size; });
    require_bytes(found);
    Value x(type_, shape_);
    found = 0;
    for_each([&](std::uint64_t bits) {
      if (found < bytes_)
        std::memcpy(x.data() + std::exchange(found, found + size), &bits,
                    static_cast<std::size_t>(size));
    });
    return x;
  }

  const TensorReader& reader_;
  Range message_;
  String name_;
  Type type_;
  Shape shape_;
  Int bytes_;
  Range raw_;
  bool is_external_ = false;
  String location_;
  Int offset_ = 0;
  Int length_ = 0;
};

/// Its indices are positions in row-major order, or rows of coordinates.
Value read_sparse(const TensorReader& reader, Range message) {
  Value values, indices;
  List<Int> sizes;
  for (Fields field(reader.source, message); field.next();) {
    if (field.number <= 2)
      (field.number == 1 ? values : indices) = DenseReader(reader, field.bytes()).read();
    if (field.number == 3) field.add_to(sizes);
  }
  if (!values || !indices) refuse("a sparse tensor lacks its values or its indices");
  const Value x = constant_of(values.type(), sizes, 0);
  const Layout grid = indices.rank() == 2 ? x.layout() : Layout::dense("sparse", x.numel());
  const List<Int> coordinates = integers_of(indices);
  if (coordinates.count() != values.numel() * grid.rank())
    refuse("a sparse tensor has indices of shape ", indices.shape(), " for ", values.numel(),
           " values");
  const Int size = size_of(x.type());
  for (Int i = 0; i < values.numel(); ++i) {
    Int position = 0;
    for (Int d = 0; d < grid.rank(); ++d)
      position +=
          wrap_index("a sparse tensor", grid, d, coordinates[i * grid.rank() + d]) * grid.stride(d);
    std::copy_n(values.data() + i * size, size, x.data() + position * size);
  }
  return x;
}

}  // namespace

Value TensorReader::read(const FileTensor& tensor) const {
  return tensor.is_sparse ? read_sparse(*this, tensor.message)
                          : DenseReader(*this, tensor.message).read();
}

// Caches of model hubs keep links in the model's folder, to files that lie together elsewhere.
ExternalFiles::ExternalFiles(const std::filesystem::path* model,
                             const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!folder.empty()) {
    folder_ = std::filesystem::canonical(folder, ignored);
  } else if (model) {
    folder_ = std::filesystem::canonical(std::filesystem::absolute(*model, ignored).parent_path(),
                                         ignored);
    real_folder_ = std::filesystem::canonical(*model, ignored).parent_path();
  }
}

Int ExternalFiles::open(std::string_view location) {
  if (file_.is_open() && location == location_) return size_;
  if (const char* problem = try_open(location))
    refuse("the external weights ", Quoted(location), " ", problem);
  return size_;
}

const char* ExternalFiles::try_open(std::string_view location) {
  file_.close();
  if (folder_.empty()) return "need a folder that exists; see LoadOptions";
  std::u8string name(location.begin(), location.end());
  std::replace(name.begin(), name.end(), u8'\\', u8'/');
  const std::filesystem::path relative = std::filesystem::path(name).lexically_normal();
  const char* const outside = "do not lie within the model's folder";
  if (relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
      name.find(u8'\0') != name.npos)
    return outside;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(folder_ / relative, error);
  if (error) return "are missing";
  if (!lies_within(path, folder_) && !lies_within(path, real_folder_)) return outside;
  size_ = static_cast<Int>(std::filesystem::file_size(path, error));
  if (!error) file_.open(path, std::ios::binary);
  if (!file_.is_open()) return "cannot be opened";
  if (std::find(opened_.begin(), opened_.end(), path) == opened_.end())
    opened_.push_back(path), total_size += size_;
  location_ = location;
  return nullptr;
}

void ExternalFiles::read(Range part, void* to) {
  if (!file_.seekg(part.begin) ||
      !file_.read(static_cast<char*>(to), static_cast<std::streamsize>(part.size())))
    refuse("the external weights ", Quoted(location_), " cannot be read");
}

}  // namespace weft::detail::runtime
