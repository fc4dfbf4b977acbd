// Which operators a loaded file implements.
#pragma once

#include <vector>

#include "properties/cases/case.h"
#include "runner/subject.h"

namespace warpcheck::properties {

struct Target {
  const Contract* op = nullptr;
  std::vector<Precision> precisions;
};

// What one series of cases is for: a precision, or a combination of a spec's choices.
struct Variant {
  const Contract* op = nullptr;
  Precision precision = Precision::float32;

  bool operator==(const Variant&) const = default;
};

// The nominal one first. Throws runner::LoadError.
std::vector<Variant> variants_of(const Target& target);

// The wanted operator, or if that is null every one that a .cu file exports; never none. Throws
// runner::LoadError with what the file lacks.
std::vector<Target> find_targets(const runner::Subject& subject, const Contract* wanted);

// The same for a PyTorch file, which need not be loaded for it.
Target pytorch_target(const Contract* wanted);

// Throws runner::LoadError unless the subject can be given this case.
void require_runnable(const runner::Subject& subject, const Case& c);

}  // namespace warpcheck::properties
