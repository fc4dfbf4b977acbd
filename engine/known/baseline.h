// An earlier JSON report, and the fingerprints by which its findings are recognised.
#pragma once

#include <string>
#include <vector>

#include "engine/result.h"

namespace warpcheck::engine {

// Holds the kind, the variant, the kernel without its template arguments, the file's name and the line's
// code. So it stays the same when lines move, and when spacing, comments, sizes or the folder change.
std::string fingerprint(const executor::Finding& finding);

struct Baseline {
  std::vector<Result> results;
  std::string digest;  // Of the report's text.

  // The result for this file and operator, if there is one. The checkout may have been elsewhere.
  [[nodiscard]] const Result* find(const std::string& file, const std::string& op) const;
};

// Reads each path once. An empty one gives a baseline with no results. Throws UsageError.
const Baseline& read_baseline(const std::string& path);

}  // namespace warpcheck::engine
