# Everything that the build takes from outside. ci/build installs what is missing.

set(missing_packages "")

# Each takes the Debian package that brings it, and then the usual arguments.
macro(need_package debian name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian})
  endif()
endmacro()
macro(need_module debian name module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian})
  endif()
endmacro()

find_package(Threads REQUIRED)
need_package(libboost-dev Boost 1.74)
need_package(libcli11-dev CLI11)
need_package(libfmt-dev fmt)
need_package(nlohmann-json3-dev nlohmann_json)
need_package(librapidcheck-dev rapidcheck)
need_package(pkg-config PkgConfig)
need_module(libffi-dev ffi libffi)
need_module(liblz4-dev lz4 liblz4)
need_module(libzstd-dev zstd libzstd)
if(WARPCHECK_TESTS)
  need_package("libgtest-dev;libgmock-dev" GTest)
  need_package(libbenchmark-dev benchmark)
endif()
if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "The build lacks some packages. On Debian or Ubuntu this brings them:\n"
                      "  sudo apt-get install ${missing_packages}")
endif()

# Our runtime implements NVIDIA's API, so it is compiled against the toolkit's own declarations.
find_program(WARPCHECK_NVCC NAMES $ENV{WARPCHECK_NVCC} nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin DOC "The nvcc that the tests use, and the program's last resort")
if(NOT WARPCHECK_NVCC)
  message(FATAL_ERROR "The build lacks nvcc. Put the CUDA Toolkit's on PATH, or set WARPCHECK_NVCC. "
                      "With conda this brings it:\n  conda install --channel conda-forge cuda-nvcc")
endif()
file(REAL_PATH ${WARPCHECK_NVCC} nvcc_path)
cmake_path(GET nvcc_path PARENT_PATH nvcc_dir)
find_path(WARPCHECK_CUDA_INCLUDE_DIR cuda_runtime_api.h
          HINTS ${nvcc_dir}/../include ${nvcc_dir}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include REQUIRED)

set(WARPCHECK_PYTHON "" CACHE FILEPATH "A Python with PyTorch, for the tests and as the program's last resort")

if(WARPCHECK_TESTS)
  include(GoogleTest)
  enable_testing()
endif()
