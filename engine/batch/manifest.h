// A file of JSON lines, each a problem and a solution, by path or as text. docs/grading.md defines it.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/batch/jobs.h"

namespace warpcheck::engine {

// Adds a job for each pair that is `wanted`, which is asked once for each. A text becomes a file below
// `texts`, whose name follows from its contents. Throws UsageError.
void read_manifest(const std::filesystem::path& manifest, const std::filesystem::path& texts,
                   const std::function<bool()>& wanted, std::vector<Job>& jobs);

}  // namespace warpcheck::engine
