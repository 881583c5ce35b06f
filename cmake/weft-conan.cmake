# What Conan's generated package file lacks. It is installed beside weft-build-time.cmake.
include("${CMAKE_CURRENT_LIST_DIR}/weft-build-time.cmake")
weft_define_compiled_target("${CMAKE_CURRENT_LIST_DIR}/../../include")
include("${CMAKE_CURRENT_LIST_DIR}/weft-onnx.cmake")
weft_define_onnx_target("${CMAKE_CURRENT_LIST_DIR}/../../include")
