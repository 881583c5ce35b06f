// Clang's own would repeat what MinGW's <windows.h> defines.
#pragma once

#include <immintrin.h>
