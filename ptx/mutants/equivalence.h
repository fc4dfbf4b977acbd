// Proves from the code alone that some mutations can change no result.
#pragma once

#include "ptx/analysis/ranges.h"
#include "ptx/mutants/mutation.h"

namespace warpcheck::ptx {

class Equivalence {
 public:
  explicit Equivalence(const Function& function) : function_(function) {}

  // The reason why this mutation of statement `at` changes nothing. Empty if there is no proof.
  std::string_view proof(std::uint32_t at, const Mutation& mutation);

 private:
  bool is_needed(std::uint32_t at);
  [[nodiscard]] bool chooses_a_division(std::uint32_t at) const;

  const Function& function_;
  const ControlFlowGraph graph_{function_};
  const DefUse def_use_{function_};
  Ranges ranges_{function_, def_use_};
  std::map<std::uint32_t, bool> needed_;  // By statement, once it has been asked for.
};

}  // namespace warpcheck::ptx
