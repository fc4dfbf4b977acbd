// Which operator a file is held to and how it is built: the options of every command that runs a file.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "properties/target.h"

namespace warpcheck::cli {

struct Selection {
  // The file decides if both are empty.
  std::string op;
  std::string problem;
  std::vector<std::string> definitions;  // Files whose operators have been registered.
  runner::BuildOptions build;
  bool add_gpu = true;  // --backend auto.
};

// Adds the options that choose the operator and the build, and takes the nvcc flags. `selection` must outlive
// the command.
void add_selection_options(Command& command, Selection& selection);

// Appends those that a list with commas names. Throws UsageError.
void add_domains(std::vector<properties::Domain>& domains, const std::string& list);

// The words that repeat the selection in another command, quoted for a shell. They must come last.
std::vector<std::string> selection_words(const Selection& selection);

// A file that is built and ready to run. Cases and reports point to its operators, so keep `operators` for as
// long as them.
struct LoadedFile {
  std::shared_ptr<const void> operators;
  std::unique_ptr<runner::Subject> subject;
  std::vector<properties::Target> targets;  // Never none.
  std::shared_ptr<const void> awake;        // While this lives, so does a problem's Python process.

  // Reads a saved case of one of the targets' operators. Throws runner::LoadError.
  [[nodiscard]] properties::Case read_case(const std::string& path) const;
};

// The problem that the file is held to: the one chosen, or the file itself if it defines a Model. Else empty.
std::string problem_of(const std::string& file, const Selection& selection);

// The operator that a saved case names. Throws runner::LoadError.
std::string operator_of_case(const std::string& path);

// Throws runner::LoadError.
LoadedFile load_file(const std::string& file, const Selection& selection);

}  // namespace warpcheck::cli
