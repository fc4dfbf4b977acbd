// Which libraries and functions are NVIDIA's, and the stand-ins for the functions that our runtime lacks.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace warpcheck::runner {

// By its name after "lib" or "-l": "cublas", "cudart.so.13".
bool is_nvidia_library(std::string_view name);

// By the name alone, which is a library's prefix and then a capital: cudaMalloc, cuInit, cublasSgemm_v2.
bool is_nvidia_function(std::string_view name);

// C source that defines each function. A call to one makes the check inconclusive, and names it.
std::string stand_ins_for(const std::set<std::string>& functions);

}  // namespace warpcheck::runner
