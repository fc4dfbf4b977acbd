// A check cut into named tests: one for each law of an operator, and one for each domain that applies to it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reference/operator.h"

namespace warpcheck::properties {

struct TestOptions {
  std::uint64_t seed = 0;
  bool strict = false;     // Warnings fail a test.
  bool may_refuse = true;  // The file may decline cases, and leave out a precision.
  std::vector<std::string> nvcc_flags;
};

// "rows_sum_to_one", "agrees_with_reference_in_shapes".
std::vector<std::string> test_names(const reference::Operator& op);

// Empty if the test passes. Else why not, with each counterexample as a case that `warpcheck replay` takes.
std::string run_test(const reference::Operator& op, const std::string& file, const std::string& name,
                     const TestOptions& options);

}  // namespace warpcheck::properties
