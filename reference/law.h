// A law: something that holds of an operator's results, within one call or between related calls.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "reference/inputs.h"

namespace warpcheck::reference {

// A call that has been made, in full and on a small case, and the means to make related ones.
struct Trial {
  const Inputs& inputs;
  const Outputs& outputs;
  // The source of a law's own choices (a permutation, a factor), so that a saved case replays.
  std::uint64_t salt = 0;
  // Runs the implementation on other valid inputs. Empty if it refused them or gave no whole result.
  std::function<std::optional<Outputs>(const Inputs&)> run;
  // Of each output. The types have PyTorch's names.
  std::vector<Shape> shapes;
  std::vector<std::string> types;
};

struct LawResult {
  enum class Status : std::uint8_t { held, not_applicable, broken };

  Status status = Status::held;
  std::string message;  // If broken: the counterexample, with its numbers.
};

struct Law {
  std::string name;       // snake_case; it names the test, and is stored in case files.
  std::string statement;  // One sentence.
  bool calls_again = false;
  std::function<LawResult(const Trial&)> check;
  bool same_sizes = false;  // Its related calls have those of the first.
};

}  // namespace warpcheck::reference
