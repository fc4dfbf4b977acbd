# Everything that the build takes from outside. ci/build installs what is missing.

find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ffi REQUIRED IMPORTED_TARGET libffi)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Our runtime implements NVIDIA's API, so it is compiled against the toolkit's own declarations.
find_program(WARPCHECK_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin
             DOC "The nvcc that the tests use, and the program's last resort" REQUIRED)
file(REAL_PATH ${WARPCHECK_NVCC} nvcc_path)
cmake_path(GET nvcc_path PARENT_PATH nvcc_dir)
find_path(WARPCHECK_CUDA_INCLUDE_DIR cuda_runtime_api.h
          HINTS ${nvcc_dir}/../include ${nvcc_dir}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include REQUIRED)

set(WARPCHECK_PYTHON "" CACHE FILEPATH "A Python with PyTorch, for the tests and as the program's last resort")

if(WARPCHECK_TESTS)
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()
