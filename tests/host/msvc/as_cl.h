// Makes Clang take the attributes that config.hpp has for Microsoft's own compiler.
#pragma once

#pragma push_macro("__clang__")
#undef __clang__
#include <weft/core/config.hpp>
#pragma pop_macro("__clang__")
