// A case whose reference gives no values, with the outputs that a call of it turned out to have.
#pragma once

#include "properties/cases/case.h"
#include "runner/call.h"

namespace warpcheck::properties {

class OwnOutputs {
 public:
  // `outputs` are the call's results, and then each of its inputs as it was left. Each has a known type.
  OwnOutputs(const Case& c, const std::vector<runner::Output>& outputs);
  OwnOutputs(const OwnOutputs&) = delete;
  OwnOutputs& operator=(const OwnOutputs&) = delete;

  [[nodiscard]] const Case& get() const { return case_; }

 private:
  Contract op_;
  Case case_;
};

}  // namespace warpcheck::properties
