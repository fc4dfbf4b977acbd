// Runs one case on a subject, and says all that is wrong with the result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "properties/cases/case.h"
#include "properties/judge/compare.h"
#include "runner/subject.h"

namespace warpcheck::properties {

using Status = runner::Outcome::Status;

struct JudgeOptions {
  bool strict = false;  // Warnings become faults.
  bool keep_values = false;
  // Traces the store that wrote this element, and gives its line to the findings about it.
  std::optional<runner::ElementRef> explain;
  bool try_spoilt_values = false;  // Asks for Judgement::spoilt.
  ElementWatcher watch;            // Sees the case's own outputs, and not those of a law's related calls.
};

struct Judgement {
  Status status = Status::completed;
  std::string refusal;
  std::vector<Observation> observations;
  std::optional<executor::Limitation> limitation;
  executor::CallStatistics statistics;  // Of the first call.
  bool compared = false;                // Some value was held to a bound that excludes the trivial answers.
  bool compared_each = false;           // So was some value of each output.
  bool idle_kernels = false;            // PyTorch's operations alone made the first call's values.
  // Where a fault kept the values from being judged: whether they were wrong, if that can be told.
  std::optional<bool> spoilt;
  bool known = false;  // The user knows of each of its faults. The caller sets this.
  runner::Jit jit;     // Of the first call, but with the cost of every call, which is no part of `cost`.
  std::vector<std::string> laws_held;
  reference::Outputs values;  // With `keep_values`: as Comparison::values, of the first call.
  // Of every call and comparison, in the unit of CallStatistics::cost. Budgets are kept in it and not in
  // seconds, so that a seed gives one verdict on every machine.
  double cost = 0;

  [[nodiscard]] bool faulted() const;
};

// Runs the case's history first. It does not reset the subject.
Judgement judge(runner::Subject& subject, const Case& c, const JudgeOptions& options);

// After such a fault, wrong values are a symptom and not a second fault.
bool spoils_values(const executor::Finding& finding);

// Whether two observations are one fault, seen in two cases.
bool same_fault(const Observation& a, const Observation& b);

}  // namespace warpcheck::properties
