#!/usr/bin/env bash
# Disassembles an x86-64 program, and fails if one of Weft's kernels in it holds a call or scalar
# floating-point arithmetic. The one call that is allowed is that of `simd::patch`, by which a few
# functions, such as `pow`, hand their rare special arguments to the C library.
set -euo pipefail

objdump --disassemble --no-show-raw-insn "$1" | awk '
  /^[0-9a-f]+ <.*>:$/ {
    name = $2
    kernel = name ~ /^<_ZN4weft[0-9]+for_[a-z0-9_]+6detail[0-9]+(pointwise|fold|adjoint)_loop/
    kernels += kernel
  }
  $2 == "call" && $4 ~ /^<_ZN4weft[0-9]+for_[a-z0-9_]+6detail4simd5patch/ { next }
  kernel && $2 ~ /^(call|v?(add|sub|mul|div|sqrt|fn?m(add|sub)[0-9]+)s[sd])/ { print name, $2; ++faults }
  END {
    print kernels " kernels, " faults + 0 " calls or scalar instructions"
    exit faults > 0 || kernels == 0
  }'
