// More threads than one: a pool of Weft's own, or the host's job system.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/loop/executor.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
