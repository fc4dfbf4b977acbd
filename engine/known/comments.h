// Comments of the form `warpcheck: ignore(KIND) REASON`, in C++ and in Python.
#pragma once

#include <string>

#include "executor/finding.h"

namespace warpcheck::engine {

struct IgnoreComment {
  std::string reason;  // Empty unless a comment covers the finding.
  std::string defect;  // Else a sentence on a comment there that is malformed, if any is.
};

// A comment covers its own line, or the next line of code if it stands alone. Any line of the finding will
// do: those through which its code was called, and those of the other access.
IgnoreComment find_comment(const executor::Finding& finding);

}  // namespace warpcheck::engine
