// Counts what a test program takes from the system's allocator.
#pragma once

#include <cstdint>

namespace test {

/// How often `operator new` has been called, on any thread.
std::int64_t system_allocations();

}  // namespace test
