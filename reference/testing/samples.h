// Seeded calls of each operator, with the values that are hardest on a bound.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reference/operator.h"

namespace warpcheck::reference::testing {

// Small calls that go round every family of values and every precision of the operator.
std::vector<Inputs> samples(const Operator& op, int count, std::uint64_t seed = 1);

// A float32 call with values in [0, 1), and the nominal scalars.
Inputs uniform_call(const Operator& op, const Sizes& sizes, std::uint64_t seed = 1);

// Rounds the scalars and the arrays to the precision.
Inputs call_of(Sizes sizes, std::vector<double> scalars, std::vector<std::vector<double>> arrays,
               Precision precision = Precision::float32);

Index element_count(const ArraySpec& array, const Sizes& sizes);

// The first element that the operator rejects, with what it expected; empty if there is none.
std::string first_rejected(const Operator& op, const Inputs& in, const Outputs& out, Tier tier = Tier::fast);

}  // namespace warpcheck::reference::testing
