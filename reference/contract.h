// What a kernel is held to: a signature, a reference and laws. Built-in operators, those of --define,
// problems and specs each make one, and nothing below them asks which it has. Its name is the `op` of options
// and reports.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/law.h"
#include "reference/reference.h"
#include "reference/signature.h"

namespace warpcheck::reference {

struct Contract : Signature {
  std::shared_ptr<const Reference> reference;
  std::vector<Law> laws;
  Allowances allowances;
  // The code may leave calls to PyTorch, as a library does for sizes that its kernels do not serve. But the
  // nominal call with the nominal choices must be a kernel's work.
  bool may_delegate = false;

  // For reports alone: how the bounds come about, and sentences on what is covered.
  std::string tolerance = "derived";
  std::vector<std::string> notes;

  // A call and then its backward pass, as one more contract: it also takes upstream gradients, and also gives
  // gradients. Unset or null if there is none.
  std::function<const Contract*()> backward;
  const Contract* forward = nullptr;  // Of such a contract.
  bool needs_backward = false;        // Else it is checked only if the file defines one.

  // The contract with an option for each of `choices`, or null if they exclude each other; and those of the
  // other combinations that a check tries. They live as long as this one. Both may throw runner::LoadError.
  std::function<const Contract*(const std::vector<std::size_t>& chosen)> with_choices;
  std::function<std::vector<const Contract*>()> other_choices;

  // The same contract with a value for each of `settings`. It lives as long as this one. With `only_told`, an
  // implementation gets these values as arguments, while all arrays and the right result stay as they were.
  std::function<const Contract&(const std::vector<Index>& values, bool only_told)> with_settings;
};

// Those of the registered operators, sorted by name.
std::span<const Contract> contracts();
const Contract* find_contract(std::string_view name);

}  // namespace warpcheck::reference
