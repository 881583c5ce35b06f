# The compilers and processors that .ci/matrix can only imitate.
name: Hosts

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: hosts-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.image }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # The tests of simd/ take exact results from a long double that is wider than double.
        # Of these hosts, only Linux has one.
        include:
          - name: MSVC
            image: windows-2022
            flags: /arch:AVX2 /utf-8 /Zc:preprocessor /Zc:__cplusplus
            skipped: ^simd\.
          - name: Apple Clang
            image: macos-15
            programs: weft_strict_host
            skipped: ^simd\.
          - name: ARM Linux
            image: ubuntu-24.04-arm
            options: -DCMAKE_CXX_COMPILER=g++-14
            programs: weft_strict_host
            skipped: ^$
    env:
      CXXFLAGS: ${{ matrix.flags }}
      WEFT_SWEEP_POINTS: 4000
    steps:
      - name: Keep the line endings of the tests' data
        run: git config --global core.autocrlf false

      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false

      # Without conda, every dependency is the release that cmake/fetch.cmake pins by its hash.
      - name: Configure
        run: >-
          cmake --preset full -DWEFT_NATIVE=OFF -DWEFT_CONDA=OFF
          ${{ matrix.options }}

      - name: Build
        run: >-
          cmake --build --preset full --parallel 2 --target weft_headers weft_classification
          weft_no_heap weft_kernel_tests weft_engine_tests inverse_kinematics ${{ matrix.programs }}

      - name: Test loops, math and threads
        run: ctest --preset full -L 'weft_(kernel|engine)_tests' -E '${{ matrix.skipped }}'

      - name: Test whole programs
        run: ctest --preset full -R '^host\.(classification|no_heap|inverse_kinematics|strict)$'
