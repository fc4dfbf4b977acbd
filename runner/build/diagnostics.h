// Finds the one error worth showing in what nvcc, ptxas, the host compiler or the linker printed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "executor/finding.h"
#include "runner/build/user_files.h"

namespace warpcheck::runner {

struct Diagnostic {
  std::string message;
  std::optional<executor::SourceLine> where;  // In the user's own files.
};

// An error inside a library's header is placed at the user's line that led to it. ptxas knows only the lines
// of `ptx`, which leads back to the source.
Diagnostic first_error(std::string_view output, std::string_view ptx, UserFiles& files);

// Reads the C string literal at the start of `text`, as line markers and PTX write file names.
std::string unquote(std::string_view text);

}  // namespace warpcheck::runner
