// A user's file, paired with its operators, its problem or its specs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/request.h"
#include "engine/support/files.h"
#include "properties/target.h"

namespace warpcheck::problems {
class Problem;
class ReferenceFile;
class SpecFile;
}  // namespace warpcheck::problems

namespace warpcheck::engine {

// Loads the definitions that this process has not yet seen, and looks for the operator, unless it may be a
// spec of one of the files. Throws UsageError.
void register_operators(const Selection& selection, const std::vector<std::string>& files);
// Throws UsageError if the selection is of a back end that reports no coverage.
void require_coverage(const Selection& selection);

// A file that is built and ready to run. Its cases and reports point into it.
struct LoadedFile {
  std::shared_ptr<problems::Problem> problem;                       // If it is held to one.
  std::shared_ptr<problems::SpecFile> specs;                        // If it has any.
  std::vector<std::shared_ptr<const reference::Contract>> allowed;  // Copies of operators, with allowances.
  std::unique_ptr<runner::Subject> subject;
  runner::Interface interface = runner::Interface::c_entry_point;
  std::vector<properties::Target> targets;  // Never none.
  // The specs that cannot be checked, by name. They do not keep the others from it.
  std::vector<std::pair<std::string, runner::LoadError>> failures;

  // Frees what the reference holds until it is needed again.
  void rest() const;

  // Reads a saved case of one of the targets' operators. Throws runner::LoadError.
  [[nodiscard]] properties::Case read_case(const std::string& path) const;
};

// Whether the file is held to specs of its own.
bool has_specs(const std::string& file, const Selection& selection);
// The problem that the file is held to: the one chosen, or the file itself if it defines a Model. Else empty.
std::string problem_of(const std::string& file, const Selection& selection);

// The operator that a saved case names. Throws runner::LoadError.
std::string operator_of_case(const std::string& path);

// `problem` is that of the selection, if an earlier file has left it loaded. Throws runner::LoadError.
LoadedFile load_file(const std::string& file, const Selection& selection,
                     std::shared_ptr<problems::ReferenceFile> problem = nullptr);

}  // namespace warpcheck::engine
