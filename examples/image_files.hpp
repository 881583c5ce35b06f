// The files of the examples denoise and galaxy. PNG is written by miniz. Reading it, and all JPEG,
// need stb, which the build announces with HAS_STB.
#pragma once

#include <miniz.h>

#ifdef HAS_STB
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>
#endif

#include <cctype>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <weft/npy.hpp>

namespace files {

namespace fs = std::filesystem;

[[noreturn]] inline void fail(const fs::path& path, const std::string& reason) {
  throw std::runtime_error(path.string() + ": " + reason);
}

struct Image {
  weft::Tensor<double> values;  // [height, width], or [height, width, channels]
  double white = 0;             // the value of white, or 0 if the scale is not known
  bool is_picture = false;      // as opposed to an array
};

inline Image read_picture(const fs::path& path) {
#ifdef HAS_STB
  const std::string name = path.string();
  int width = 0;
  int height = 0;
  int channels = 0;
  // This widens a value of 8 bits to 257 times itself.
  std::uint16_t* pixels = stbi_load_16(name.c_str(), &width, &height, &channels, 0);
  if (!pixels) fail(path, std::string("cannot be read as PNG or JPEG: ") + stbi_failure_reason());
  const weft::Tensor wide = weft::from_blob(pixels, {height, width, channels}, stbi_image_free);
  const double white = stbi_is_16_bit(name.c_str()) ? 65535 : 255;
  const weft::Tensor values = weft::cast<double>(wide) / (65535 / white);
  return {channels == 1 ? weft::select(values, 2, 0) : values, white, true};
#else
  fail(path, "reading PNG and JPEG needs stb; install it (libstb-dev), and build again");
#endif
}

/// Goes by the first bytes of the file, and not by its name.
inline Image read(const fs::path& path) {
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), 4);
  if (start == "\x89PNG" || start.starts_with("\xFF\xD8")) return read_picture(path);

  // Whole numbers up to 255 are taken for pixels, unless they are a mask of 0 and 1.
  const weft::Tensor values = weft::load_npy<double>(path);
  bool are_bytes = true;
  bool are_bits = true;
  for (const double x : values) {
    are_bytes = are_bytes && x >= 0 && x <= 255 && x == static_cast<int>(x);
    are_bits = are_bits && x <= 1;
  }
  return {values, are_bytes && !are_bits ? 255.0 : 0.0};
}

enum class Format : std::uint8_t { npy, png, jpeg };

inline Format format_to_write(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".npy" || extension.empty()) return Format::npy;
  if (extension == ".png") return Format::png;
  if (extension != ".jpg" && extension != ".jpeg")
    fail(path, "the name of the output must end in .npy, .png or .jpg");
#ifdef HAS_STB
  return Format::jpeg;
#else
  fail(path, "writing JPEG needs stb; install it (libstb-dev), and build again");
#endif
}

/// JPEG and miniz have 16 bits for each side, and both libraries count bytes in an `int`.
inline bool can_encode(const weft::Tensor<std::uint8_t>& pixels) {
  return pixels.size(0) < 1 << 16 && pixels.size(1) < 1 << 16 && pixels.numel() < 1 << 30;
}

/// The file for contiguous pixels of [height, width, channels].
inline std::string encode(const weft::Tensor<std::uint8_t>& pixels, Format format) {
  if (!can_encode(pixels)) throw std::runtime_error("the picture is too large; write it as .npy");
  const auto size = [&](int d) { return static_cast<int>(pixels.size(d)); };
  std::string bytes;
  if (format == Format::png) {
    std::size_t length = 0;
    const std::unique_ptr<void, decltype(&mz_free)> png(
        tdefl_write_image_to_png_file_in_memory(pixels.data(), size(1), size(0), size(2), &length),
        mz_free);
    if (png) bytes.assign(static_cast<const char*>(png.get()), length);
  }
#ifdef HAS_STB
  if (format == Format::jpeg) {
    const auto append = [](void* text, void* part, int length) {
      static_cast<std::string*>(text)->append(static_cast<const char*>(part),
                                              static_cast<std::size_t>(length));
    };
    stbi_write_jpg_to_func(append, &bytes, size(1), size(0), size(2), pixels.data(), 95);
  }
#endif
  if (bytes.empty()) throw std::runtime_error("there is not enough memory for the picture");
  return bytes;
}

inline void write(const fs::path& path, const std::string& bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) fail(path, std::string("cannot write: ") + std::strerror(errno));
}

/// Makes a new file, has `fill` write it, and returns its path. If "x.png" is taken, it tries
/// "x-2.png" and so on. If `fill` fails, the file is removed.
fs::path create(const fs::path& wanted, const auto& fill) {
  fs::path path = wanted;
  for (int number = 2;; ++number) {
    // The "x" refuses whatever is there, even a link to nowhere.
    if (std::FILE* file = std::fopen(path.string().c_str(), "wbx")) {
      std::fclose(file);
      break;
    }
    if (errno != EEXIST) fail(path, std::string("cannot write: ") + std::strerror(errno));
    path.replace_filename(wanted.stem());
    path += "-" + std::to_string(number) + wanted.extension().string();
  }
  try {
    fill(path);
  } catch (...) {
    fs::remove(path);
    throw;
  }
  return path;
}

/// Writes a draft and renames it, so that a failure leaves the old file as it was.
inline void replace(const fs::path& path, const std::string& bytes) {
  const fs::path target = fs::weakly_canonical(path);
  create(fs::path(target) += ".draft", [&](const fs::path& draft) {
    if (fs::is_regular_file(target)) fs::permissions(draft, fs::status(target).permissions());
    write(draft, bytes);
    fs::rename(draft, target);
  });
}

}  // namespace files
