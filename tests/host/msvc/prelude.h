// Lets MinGW's C headers stand in for Microsoft's. They are read here as if by GCC, so that all
// later code sees only the macros that clang-cl defines.
#pragma once

#pragma push_macro("_MSC_VER")
#undef _MSC_VER
#define __GNUC__ 12
#define __GNUC_MINOR__ 0
#define __MINGW32__ 1
#define __MINGW64__ 1
#define _UCRT
#include <_mingw.h>
#include <windows.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#undef __GNUC__
#undef __GNUC_MINOR__
#undef __MINGW32__
#undef __MINGW64__
#pragma pop_macro("_MSC_VER")
