// Which instructions this program may use.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "weft/core/error.hpp"

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#endif

namespace weft {

/// A generation of x86-64 processors, each of which has all the instructions of those before it.
/// `sse4`, `avx2` and `avx512` are the levels v2, v3 and v4 of the x86-64 ABI, and `avx512vnni`
/// adds products of bytes. Any other kind of processor is `baseline`.
enum class CpuLevel : std::uint8_t { baseline, sse4, avx2, avx512, avx512vnni };

namespace detail_abi {
/// One more than the level, or 0 until that is known.
WEFT_PER_PROGRAM inline constinit std::atomic<int> found_cpu_level{0};
}  // namespace detail_abi

inline namespace WEFT_TARGET {
namespace detail {

inline constexpr std::array<const char*, 5> cpu_level_names{"baseline", "sse4", "avx2", "avx512",
                                                            "avx512vnni"};

/// The words in which an x86 processor lists its instructions.
struct CpuFeatures {
  std::uint32_t leaf1_ecx = 0;
  std::uint32_t leaf7_ebx = 0;
  std::uint32_t leaf7_ecx = 0;
  std::uint32_t extended_ecx = 0;
  std::uint32_t saved_registers = 0;  // XCR0: those that the operating system keeps for a thread
};

template <int... Bits>
constexpr bool has_bits(std::uint32_t word) {
  return ((word >> Bits & 1) && ...);
}

constexpr CpuLevel level_of(const CpuFeatures& cpu) {
  // SSE3, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2 and POPCNT; LAHF.
  if (!has_bits<0, 9, 13, 19, 20, 23>(cpu.leaf1_ecx) || !has_bits<0>(cpu.extended_ecx))
    return CpuLevel::baseline;
  // FMA, MOVBE, AVX and F16C; BMI1, AVX2 and BMI2; LZCNT; the XMM and YMM registers.
  if (!has_bits<12, 22, 28, 29>(cpu.leaf1_ecx) || !has_bits<3, 5, 8>(cpu.leaf7_ebx) ||
      !has_bits<5>(cpu.extended_ecx) || !has_bits<1, 2>(cpu.saved_registers))
    return CpuLevel::sse4;
  // AVX-512 F, DQ, CD, BW and VL; the mask registers and both halves of the ZMM ones.
  if (!has_bits<16, 17, 28, 30, 31>(cpu.leaf7_ebx) || !has_bits<5, 6, 7>(cpu.saved_registers))
    return CpuLevel::avx2;
  return has_bits<11>(cpu.leaf7_ecx) ? CpuLevel::avx512vnni : CpuLevel::avx512;
}

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))

#if defined(_MSC_VER) && !defined(__clang__)
inline std::array<std::uint32_t, 4> cpu_leaf(std::uint32_t leaf) {
  std::array<std::uint32_t, 4> r{};
  __cpuidex(reinterpret_cast<int*>(r.data()), static_cast<int>(leaf), 0);
  return r;
}
inline std::uint32_t saved_registers() { return static_cast<std::uint32_t>(_xgetbv(0)); }
#else
inline std::array<std::uint32_t, 4> cpu_leaf(std::uint32_t leaf) {
  std::array<std::uint32_t, 4> r{};
  __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0));
  return r;
}
inline std::uint32_t saved_registers() {
  std::uint32_t low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}
#endif

inline CpuFeatures cpu_features() {
  constexpr int eax = 0, ebx = 1, ecx = 2;
  const std::uint32_t basic = cpu_leaf(1)[ecx];
  const auto leaf7 = cpu_leaf(0)[eax] >= 7 ? cpu_leaf(7) : std::array<std::uint32_t, 4>{};
  // Asking for the saved registers is an illegal instruction unless the system has set OSXSAVE.
  return {basic, leaf7[ebx], leaf7[ecx], cpu_leaf(0x8000'0001)[ecx],
          has_bits<27>(basic) ? saved_registers() : 0};
}

#else

inline CpuFeatures cpu_features() { return {}; }

#endif

/// The level with this name, in which case and surrounding spaces do not matter. An empty name sets
/// no limit.
inline std::optional<CpuLevel> level_named(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(" \r") + 1);
  if (name.empty()) return CpuLevel::avx512vnni;
  name.remove_prefix(name.find_first_not_of(' '));
  const auto same = [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; };
  for (std::size_t i = 0; i < cpu_level_names.size(); ++i) {
    const std::string_view known = cpu_level_names[i];
    if (std::equal(name.begin(), name.end(), known.begin(), known.end(), same))
      return static_cast<CpuLevel>(i);
  }
  return {};
}

inline constexpr const char* unknown_cpu_level =
    "the environment variable WEFT_CPU_LEVEL must be baseline, sse4, avx2, avx512 or avx512vnni";

inline std::optional<CpuLevel> find_cpu_level() {
#if defined(_MSC_VER)
#pragma warning(suppress : 4996)  // which calls getenv unsafe
#endif
  const char* const name = std::getenv("WEFT_CPU_LEVEL");
  const std::optional<CpuLevel> limit = level_named(name ? name : "");
  if (!limit) return {};
  return std::min(*limit, level_of(cpu_features()));
}

/// Gives nothing if the environment variable is wrong. All callers get the first answer, since the
/// functions of one file must agree on which copy of it they use.
inline std::optional<CpuLevel> usable_cpu_level() {
  if (!found_cpu_level.load()) {
    const std::optional<CpuLevel> level = find_cpu_level();
    if (!level) return {};
    int unknown = 0;
    found_cpu_level.compare_exchange_strong(unknown, 1 + static_cast<int>(*level));
  }
  return static_cast<CpuLevel>(found_cpu_level.load() - 1);
}

}  // namespace detail

/// The highest level that the processor and the operating system both support, or the one that the
/// environment variable `WEFT_CPU_LEVEL` names, if that is lower. It is found once.
inline CpuLevel cpu_level() {
  const std::optional<CpuLevel> level = detail::usable_cpu_level();
  if (!level) detail::fail("cpu_level", detail::unknown_cpu_level);
  return *level;
}

/// The name of a level, such as "avx2".
constexpr const char* cpu_level_name(CpuLevel level) {
  return detail::cpu_level_names[static_cast<std::size_t>(level)];
}

}  // namespace WEFT_TARGET
}  // namespace weft
