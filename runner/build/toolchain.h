// Where the programs are that build and run a user's file. Each function throws LoadError if one is missing.
#pragma once

#include <filesystem>
#include <string>

namespace warpcheck::runner {

// The folder of the library that holds this code, if that is ours; else ../lib/warpcheck, seen from the
// running program.
std::filesystem::path find_lib_dir();

// $WARPCHECK_NVCC, else on PATH, in $CUDA_HOME, $CUDA_PATH or /usr/local/cuda, else the one we were built
// with.
std::filesystem::path find_nvcc();

// The shared CUDA runtime of nvcc's toolkit.
std::filesystem::path find_cuda_runtime();

// `chosen` is the value of nvcc's -ccbin, if any; then come $NVCC_CCBIN and g++, as they do for nvcc.
std::filesystem::path find_host_compiler(std::string chosen = {});

// $WARPCHECK_PYTHON, else the first on PATH that has PyTorch, else the one we were built with.
std::filesystem::path find_python();

// nm or addr2line.
std::filesystem::path find_binutil(const std::string& name);

// Call it before a build of CUDA C++, whose own failure would not name the cause.
void require_build_tools();

}  // namespace warpcheck::runner
