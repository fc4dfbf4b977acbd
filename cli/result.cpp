#include "cli/result.h"

#include <cerrno>
#include <filesystem>

#include "cli/text.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

int parse_arch(std::string text) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  return static_cast<int>(parse_number("--arch", text, 30, 999));
}

// So that it is not taken for an option.
std::string path_argument(const std::string& path) {
  return shell_quoted(path.starts_with('-') ? "./" + path : path);
}

// As it was started, if that was by a path: it may not be on PATH.
std::string program_name() {
  const fs::path started = program_invocation_name;
  return started.filename() == "warpcheck" ? shell_quoted(started) : "warpcheck";
}

}  // namespace

void add_shared_options(Command& command, Settings& settings) {
  const auto set_backend = [](const std::string& name) {
    if (name == "gpu")
      throw UsageError("this build has no GPU back end; leave out --backend to check on the CPU");
    if (name != "auto" && name != "cpu") throw UsageError(unknown("back end", name, {"auto", "cpu"}));
  };
  const auto report = [](const std::string& flag, const std::string& format, std::string& path) {
    return Option{flag, "FILE", "Write a " + format + " report there; - is standard output",
                  [flag, &path](const std::string& text) {
                    if (text.empty()) throw UsageError(flag + " needs a file name");
                    path = text;
                  }};
  };
  command.options.insert(
      command.options.end(),
      {{"--strict", "", "Turn warnings into faults",
        [&settings](const std::string&) { settings.strict = true; }},
       {"--arch", "N", "Compile for compute_N (default: the one in the nvcc flags, else 90)",
        [&settings](const std::string& text) { settings.build.arch = parse_arch(text); }},
       {"--backend", "auto|cpu", "Where kernels run; both mean the executor on the CPU", set_backend},
       report("--json", "JSON", settings.json),
       report("--junit", "JUnit", settings.junit)});
  command.set_rest = [&settings](std::vector<std::string> flags) {
    settings.build.nvcc_flags = std::move(flags);
  };
}

void record_failure(FileResult& result, const std::function<void()>& work) {
  using properties::Verdict;
  try {
    work();
  } catch (const runner::Interrupted&) {
    throw;
  } catch (const runner::LoadError& error) {
    const bool unusable = error.blame == runner::LoadError::Blame::unusable;
    result.report.verdict = unusable ? Verdict::unusable : Verdict::inconclusive;
    result.report.message = error.what();
    result.where = error.where;
  } catch (const std::exception& error) {
    result.report.verdict = Verdict::inconclusive;
    result.report.message = std::string("warpcheck itself failed: ") + error.what();
  }
}

std::string replay_line(const std::string& case_file, const std::string& file, const Settings& settings) {
  std::vector<std::string> words{program_name(), "replay", path_argument(case_file), path_argument(file)};
  if (settings.strict) words.emplace_back("--strict");
  if (settings.build.arch) words.push_back("--arch " + std::to_string(*settings.build.arch));
  if (!settings.build.nvcc_flags.empty()) words.emplace_back("--");
  for (const std::string& flag : settings.build.nvcc_flags) words.push_back(shell_quoted(flag));
  return join(words, " ");
}

std::string shown_path(const std::string& path, const FileResult& result) {
  std::error_code ignored;
  if (path.empty() || fs::equivalent(path, result.file, ignored)) return result.file;
  const fs::path relative = fs::path(path).lexically_normal().lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? path : relative.string();
}

}  // namespace warpcheck::cli
