// Replaces glibc's file. On Apple's systems, int64_t is `long long` although ptrdiff_t is `long`.
#pragma once

#include <bits/types.h>

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
