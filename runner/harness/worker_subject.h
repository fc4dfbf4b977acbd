// A subject whose worker is told more than how to build its file.
#pragma once

#include "runner/subject.h"

namespace warpcheck::runner {

// How KernelBench runs a solution.
struct Posing {
  std::filesystem::path problem;  // The solution may use its top-level names. Empty if there is none.
  std::string precision;          // "fp32", "fp16" or "bf16": ModelNew is cast to it. Empty leaves it alone.
};

// As the other load_subject().
std::unique_ptr<Subject> load_subject(const std::filesystem::path& file, const BuildOptions& options,
                                      const Posing& posing);

}  // namespace warpcheck::runner
