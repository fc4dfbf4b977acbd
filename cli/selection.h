// Which operator a file is held to and how it is built: the options of every command that runs a file.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "runner/subject.h"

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

// --arch. `build` must outlive the command.
Option arch_option(runner::BuildOptions& build);

// Appends those that a list with commas names. Throws UsageError.
void add_domains(std::vector<properties::Domain>& domains, const std::string& list);

// The words that repeat the selection in another command, quoted for a shell. They must come last.
std::vector<std::string> selection_words(const Selection& selection);

}  // namespace warpcheck::cli
