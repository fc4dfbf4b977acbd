// The calls of a case, with everything that a reproducer needs spelt out as numbers.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "properties/cases/case.h"
#include "runner/subject.h"

namespace warpcheck::engine {

struct Result;

// The values that an element may have. The drivers read `specials` by the same bits.
struct Allowed {
  enum Special : std::uint8_t {
    nan = 1,
    plus_infinity = 2,
    minus_infinity = 4,
    plus_zero = 8,
    minus_zero = 16
  };

  reference::Index index = 0;
  double low = 1;  // Of the finite values other than zero. Above `high` if there are none.
  double high = 0;
  unsigned specials = 0;
};

struct Step {
  runner::Call call;  // Each input's `listed` values repeat, if they are fewer than its elements.
  std::vector<std::vector<Allowed>> outputs;     // Some elements of each.
  std::vector<std::vector<std::size_t>> orders;  // ArraySpec::order, of each output.
  std::map<std::size_t, double> most_bias;       // Of the outputs that were found to lean one way.
};

struct Script {
  std::vector<Step> steps;
  std::vector<std::string> remarks;  // What was found, and where the program departs from the case.
  runner::Interface interface = runner::Interface::c_entry_point;
  std::vector<std::string> nvcc_flags;
  // For a spec, which is imported where it lies: its absolute path, and a folder that holds our Python
  // package.
  std::string spec_file;
  std::string package_folder;
};

// `result` is that of replaying the case. Throws std::runtime_error with the reason that there can be none.
Script make_script(const properties::Case& c, const Result& result, runner::Interface interface,
                   const runner::BuildOptions& build);

}  // namespace warpcheck::engine
