#include "cli/selection.h"

#include <fmt/core.h>

#include "cli/files.h"
#include "cli/text.h"
#include "properties/case_file.h"

namespace warpcheck::cli {
namespace {

constexpr std::size_t largest_case_file = std::size_t{64} << 20;

std::string parse_operator(const std::string& name) {
  if (reference::find_operator(name) != nullptr) return name;
  std::vector<std::string> known;
  for (const reference::Operator& op : reference::operators()) known.push_back(op.name);
  throw UsageError(unknown("operator", name, known));
}

int parse_arch(std::string text) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  return static_cast<int>(parse_number("--arch", text, 30, 999));
}

void parse_backend(const std::string& name) {
  if (name == "gpu")
    throw UsageError("this build has no GPU back end; leave out --backend to check on the CPU");
  if (name != "auto" && name != "cpu") throw UsageError(unknown("back end", name, {"auto", "cpu"}));
}

}  // namespace

void add_selection_options(Command& command, Selection& selection) {
  using Text = const std::string&;
  command.options.insert(
      command.options.end(),
      {{"--op", "NAME", "The operator; a .cu file's follows from its symbols",
        [&selection](Text name) { selection.op = parse_operator(name); }},
       {"--arch", "N", "Compile for compute_N (default: the one in the nvcc flags, else 90)",
        [&selection](Text text) { selection.build.arch = parse_arch(text); }},
       {"--backend", "auto|cpu", "Where kernels run; both mean the executor on the CPU", parse_backend}});
  command.rest = nvcc_flags_name;
  command.set_rest = [&selection](std::vector<std::string> flags) {
    selection.build.nvcc_flags = std::move(flags);
  };
}

std::vector<std::string> selection_words(const Selection& selection) {
  std::vector<std::string> words;
  if (selection.build.arch) words.push_back("--arch " + std::to_string(*selection.build.arch));
  if (!selection.build.nvcc_flags.empty()) words.emplace_back("--");
  for (const std::string& flag : selection.build.nvcc_flags) words.push_back(shell_quoted(flag));
  return words;
}

properties::Case LoadedFile::read_case(const std::string& path) const {
  const auto unusable = [&](const std::string& reason) {
    return runner::LoadError(runner::LoadError::Blame::unusable, reason, executor::SourceLine{path, 0});
  };
  try {
    return properties::case_from_json(read_file(path, largest_case_file));
  } catch (const std::system_error& error) {
    throw unusable("cannot read the case: " + error.code().message());
  } catch (const properties::CaseError& error) {
    throw unusable(fmt::format("not a valid case: {}", error.what()));
  }
}

LoadedFile load_file(const std::string& file, const Selection& selection) {
  const reference::Operator* op = reference::find_operator(selection.op);
  // Known before the seconds that loading takes.
  if (file.ends_with(".py") && std::filesystem::exists(file)) properties::pytorch_target(op);
  LoadedFile loaded{.subject = runner::load_subject(file, selection.build)};
  loaded.targets = properties::find_targets(*loaded.subject, op);
  return loaded;
}

}  // namespace warpcheck::cli
