// A benchmark calls one model many times: on new values to check it, and then on the same ones to time it.
// This looks for a solution that does less in those later calls than in its first.
#pragma once

#include <optional>

#include "properties/cases/space.h"
#include "properties/judge/judge.h"

namespace warpcheck::engine {

// At most one of the two is set.
struct LaterCalls {
  std::optional<executor::Finding> fault;
  std::optional<executor::Limitation> doubt;
};

// `sound` is a case that ran whole and was right, if there is one. Resets the subject.
LaterCalls try_later_calls(runner::Subject& subject, const properties::CaseSpace& space,
                           const std::optional<properties::Case>& sound, const properties::Case& nominal);

}  // namespace warpcheck::engine
