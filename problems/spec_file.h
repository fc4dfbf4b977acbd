// The specs of a Python file, as contracts: one for each spec and combination of its choices.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "problems/model.h"
#include "runner/subject.h"

namespace warpcheck::problems {

// By its text alone, since the file may take seconds to import.
bool defines_specs(const std::filesystem::path& file);
// Of a file that is loaded with runner::Callee::specs, in the order of their definitions.
std::vector<std::string> spec_names(const runner::Subject& subject);

// The contracts, and every case and report of them, point into this. Any thread may ask.
class SpecFile {
 public:
  // Does not wait, so that the references load while the kernels build. `allowances` add to each spec's own.
  SpecFile(const std::filesystem::path& file, reference::Allowances allowances)
      : allowances_(allowances), file_(ReferenceSetup{file, FileKind::specs}) {
    file_.take_up();
  }

  // With the nominal choices. Throws runner::LoadError.
  const reference::Contract& op(const std::string& name);
  // Frees the memory of the Python process until it is needed again.
  void rest();

 private:
  using Chosen = std::vector<std::size_t>;

  struct Outline {
    std::string name;
    std::vector<reference::Choice> choices;
    std::vector<Chosen> others;  // The combinations that a check tries, beside the nominal one.
    std::string note;            // On those.
  };

  struct Variant {
    Variant(ReferenceFile& file, SpecKey key) : model(file, std::move(key)) {}

    Model model;
    std::optional<reference::Contract> op;  // None if the choices exclude each other.
    std::unique_ptr<reference::Contract> backward;
  };

  const reference::Contract* variant(const Outline& outline, const Chosen& chosen);
  void declare(Variant& variant, const Description& description, const Outline& outline);

  reference::Allowances allowances_;
  ReferenceFile file_;
  std::mutex mutex_;  // Guards what follows.
  std::map<std::pair<std::string, Chosen>, std::unique_ptr<Variant>> variants_;
};

}  // namespace warpcheck::problems
