// Writes a grey picture as a PNG file, uncompressed, so that the examples need no image library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <weft/tensor.hpp>

namespace png {

inline std::string big_endian(std::uint64_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift & 0xFF);
  return bytes;
}

/// A length, a type, the data, and a CRC-32 of the last two.
inline std::string chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  std::uint32_t crc = ~0U;
  for (const char byte : body) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320;
  }
  return big_endian(data.size()) + body + big_endian(~crc);
}

/// A zlib stream of stored blocks, which ends in an Adler-32 checksum.
inline std::string zlib_stream(const std::string& data) {
  constexpr std::size_t longest = 0xFFFF;
  std::string stream = "\x78\x01";
  for (std::size_t start = 0; start < data.size(); start += longest) {
    const std::size_t size = std::min(longest, data.size() - start);
    stream += static_cast<char>(start + size == data.size());
    for (const std::size_t byte : {size, size >> 8, ~size, ~size >> 8})
      stream += static_cast<char>(byte & 0xFF);
    stream.append(data, start, size);
  }
  std::uint32_t low = 1;
  std::uint32_t high = 0;
  for (const char byte : data) {
    low = (low + static_cast<std::uint8_t>(byte)) % 65521;
    high = (high + low) % 65521;
  }
  return stream + big_endian(high << 16 | low);
}

inline void save(const std::filesystem::path& path, const weft::Tensor<std::uint8_t>& pixels) {
  std::string rows;
  for (const auto& row : unbind(pixels)) {
    rows += '\0';  // no filter
    rows.append(row.begin(), row.end());
  }
  const auto size = [&](int d) { return big_endian(static_cast<std::uint64_t>(pixels.size(d))); };
  const std::string eight_bit_grey{8, 0, 0, 0, 0};
  std::ofstream file(path, std::ios::binary);
  file << "\x89PNG\r\n\x1A\n"
       << chunk("IHDR", size(1) + size(0) + eight_bit_grey) << chunk("IDAT", zlib_stream(rows))
       << chunk("IEND", "") << std::flush;
  if (!file) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace png
