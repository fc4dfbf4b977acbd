// Links objects against our CUDA runtime, with the glue that stands in for what it lacks; or against
// NVIDIA's.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "runner/subject.h"

namespace warpcheck::runner {

// A failed assert() in a linked library sends its thread SIGABRT through pthread_sigqueue, with the text of
// the condition as the signal's value. Throws LoadError.
std::filesystem::path link_library(const Setup& setup, const std::filesystem::path& host_compiler,
                                   const std::vector<std::filesystem::path>& objects,
                                   const std::vector<std::string>& flags);

// Those for which the library has a stand-in, as the linker's --wrap names it.
std::vector<std::string> wrapped_functions(const std::filesystem::path& library);

// Those that a strong definition elsewhere would supply, each with whether it is undefined. The others are
// the objects' inline functions.
std::vector<std::pair<std::string, bool>> replaceable_symbols(
    const std::vector<std::filesystem::path>& objects);

// Demangled.
std::vector<std::string> exported_functions(const std::filesystem::path& library);

}  // namespace warpcheck::runner
