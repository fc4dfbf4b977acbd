// warpcheck doctor: says what was found, what is missing, and how to get it.
#include <fmt/core.h>

#include <set>

#include "cli/command.h"
#include "runner/subject.h"

namespace warpcheck::cli {
namespace {

properties::Verdict run() {
  std::set<std::string> found;
  bool has_essentials = true;
  for (const runner::Requirement& requirement : runner::requirements()) {
    if (requirement.found) {
      found.insert(requirement.name);
      fmt::print("found    {}: {}\n", requirement.name, engine::printable(*requirement.found));
      continue;
    }
    fmt::print("MISSING  {}, needed for {}\n         {}\n", requirement.name, requirement.needed_for,
               engine::printable(requirement.remedy));
    has_essentials = has_essentials && !requirement.essential;
  }
  const bool checks_triton =
      found.contains("runtime") && found.contains("PyTorch") && found.contains("Triton");
  fmt::print("\n{}\n", has_essentials  ? "Kernels can be checked."
                       : checks_triton ? "Only Triton's kernels can be checked until that is mended."
                                       : "No file can be checked until that is mended.");
  return has_essentials || checks_triton ? properties::Verdict::pass : properties::Verdict::unusable;
}

void define_doctor(Command& command) { command.run = run; }

const Registration registration(90, "doctor", "Show which tools were found, and how to get the others",
                                define_doctor);

}  // namespace
}  // namespace warpcheck::cli
