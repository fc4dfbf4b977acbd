// Holds the outputs of one call to the reference, element by element.
#pragma once

#include <optional>
#include <vector>

#include "properties/cases/case.h"
#include "runner/subject.h"

namespace warpcheck::properties {

struct Observation {
  executor::Finding finding;
  // For a finding about a result, which has no line until the store that wrote this element is traced.
  std::optional<runner::ElementRef> element;
};

struct Comparison {
  std::vector<Observation> observations;
  Index judged = 0;         // Elements held to their bound.
  Index informative = 0;    // Of those, the ones whose bound excludes the trivial answers.
  bool each_output = true;  // Has one of those, or was judged in every element.
  bool all_zero = true;     // Of those, every one.
  double effort = 0;
  // Every value, if the outputs are small, defined and of the right size. One that may stay unwritten is NaN.
  std::optional<reference::Outputs> values;
};

// Consecutive elements of an output, as a comparison met them.
struct ElementsSeen {
  runner::ElementRef first;
  Index count = 1;
  executor::ByteState state{};
  double value = 0;
  const reference::Expected* expected = nullptr;  // Null unless a value was judged.
};
using ElementWatcher = std::function<void(const ElementsSeen&)>;

// A long reference is shared out among the `cores`.
Comparison compare(const Case& c, runner::Interface interface, const reference::Inputs& inputs,
                   const std::vector<runner::Output>& outputs, const ElementWatcher& watch = {},
                   std::uint32_t cores = 1);

}  // namespace warpcheck::properties
