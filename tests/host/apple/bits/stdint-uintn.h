// Replaces glibc's file. On Apple's systems, uint64_t is not the same type as size_t.
#pragma once

#include <bits/types.h>

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
