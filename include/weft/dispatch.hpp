// Choosing among builds of a function at run time, by the instructions that the processor has.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/dispatch/dispatched.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
