// Turns a user's sources into a shared library that is bound to our CUDA runtime, or for a GPU to NVIDIA's.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runner/subject.h"

namespace warpcheck::runner {

struct Unit {
  std::filesystem::path source;  // A .cu file goes to nvcc, any other to the host compiler.
  std::vector<std::string> flags;
};

// Among the flags of a host unit of our own, whose branches say nothing of the user's code.
inline constexpr std::string_view untraced_flag = "-fno-sanitize-coverage=trace-pc";

struct Library {
  std::filesystem::path path;  // Inside Setup::scratch.
  int arch = 0;
};

// Compiles the units side by side, with PTX and line tables, and links them. Objects are cached by content.
// Functions of CUDA's libraries that the runtime lacks are bound to warpcheck_missing_call, and a failed host
// assert() becomes a refusal. Any other undefined symbol must be defined by `link_flags`.
// Throws LoadError with the compiler's first error, at its line.
Library build_library(const Setup& setup, const std::vector<Unit>& units,
                      const std::vector<std::string>& link_flags);

// The two steps of build_library.
std::vector<std::filesystem::path> compile_objects(const Setup& setup, const std::vector<Unit>& units);
Library link_objects(const Setup& setup, const std::vector<Unit>& units,
                     const std::vector<std::filesystem::path>& objects,
                     const std::vector<std::string>& link_flags);

// What the preprocessor makes of each unit, for a CUDA one in the device's pass: a line for each #define and
// #undef, and for each file that is entered or left; then one line with the distinct words of the code.
// Cached, and throws, as build_library.
std::vector<std::string> outlines(const Setup& setup, const std::vector<Unit>& units);

// A name for the file that the compilers can carry in a #line directive. Findings and errors name the file
// itself.
std::filesystem::path spellable_path(const Setup& setup, const std::filesystem::path& file);

}  // namespace warpcheck::runner
