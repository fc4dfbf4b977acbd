#include "engine/request.h"

#include <algorithm>
#include <random>

#include "engine/support/text.h"

namespace warpcheck::engine {

std::string replay_options(const Request& request) {
  const Selection& selection = request.selection;
  std::string text = request.strict ? " --strict" : "";
  if (selection.sandbox) text += " --sandbox";
  for (const std::string& path : selection.readable) text += " --sandbox-read " + path_argument(path);
  for (const std::string& file : selection.definitions) text += " --define " + path_argument(file);
  if (!selection.problem.empty()) text += " --ref " + path_argument(selection.problem);
  for (const auto& [name, flag] : reference::allowance_names) {
    if (selection.allowances.*flag) text.append(" --allow ").append(name);
  }
  if (!selection.precision.empty()) text += " --precision " + selection.precision;
  if (!selection.build.entry.empty()) text += " --entry " + shell_quoted(selection.build.entry);
  if (selection.build.backend == runner::Backend::gpu) text += " --backend gpu";
  if (selection.build.arch) text += " --arch " + std::to_string(*selection.build.arch);
  if (!selection.build.nvcc_flags.empty()) text += " --";
  for (const std::string& flag : selection.build.nvcc_flags) text += " " + shell_quoted(flag);
  return text;
}

std::uint64_t new_seed() { return std::random_device()() % 1'000'000; }

std::uint64_t default_jobs() { return std::clamp(runner::available_cores(), 1U, 8U); }

}  // namespace warpcheck::engine
