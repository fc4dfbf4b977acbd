// warpcheck run: a whole program under the executor's checks.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/command.h"
#include "runner/system/text.h"

namespace warpcheck::cli {
namespace {

properties::Verdict run(Command& command, runner::ProgramRequest& program, const std::string& recorded) {
  if (program.sources.empty() && program.command.empty()) {
    throw UsageError("name the sources, as in `run main.cu`, or the program, as in `run -- ./program`");
  }
  if (program.sources.empty() && program.command.front().ends_with(".cu")) {
    program.sources.emplace_back(program.command.front());
    program.command.erase(program.command.begin());
  }
  command.inputs.assign(program.sources.begin(), program.sources.end());
  const auto is_script = [](Text path) { return path.ends_with(".py"); };
  if (command.inputs.size() > 1 && std::ranges::any_of(command.inputs, is_script))
    throw UsageError(
        "a Python script runs alone, and its arguments follow --, as in `run script.py -- data.py`");
  command.request.file = program.sources.empty() ? program.command.front() : command.inputs.front();
  if (!recorded.empty()) program.sources = {recorded};
  return command.run_request();
}

void add_source(runner::ProgramRequest& program, const std::string& path) {
  constexpr std::array endings{".cu", ".cpp", ".cc", ".cxx", ".py"};
  if (std::none_of(endings.begin(), endings.end(),
                   [&](const char* ending) { return path.ends_with(ending); })) {
    throw UsageError(
        fmt::format("{0} is no CUDA, C++ or Python source; to run a program, write: run -- {0}", path));
  }
  program.sources.emplace_back(path);
}

void define_run(Command& command) {
  auto& program = command.request.task.emplace<runner::ProgramRequest>();
  std::vector<std::string>& flags = program.build.nvcc_flags;
  command.examples =
      "With sources, the words after -- are the program's arguments.\n\nExamples:\n"
      "  warpcheck run main.cu\n"
      "  warpcheck run script.py -- --size 100\n"
      "  warpcheck run main.cu util.cpp -I include --nvcc='-O3 --use_fast_math' -- --size 100\n"
      "  nvcc -cudart shared -lineinfo main.cu -o program && warpcheck run -- ./program --size 100";
  command.add(
      "[SOURCE]", "PATH", "Build the program from these files, or run this Python script",
      [&](Text path) { add_source(program, path); }, true);
  command.add(
      "-I", "DIR", "A folder of headers", [&](Text folder) { flags.push_back("-I" + folder); }, true);
  command.add(
      "-D", "NAME[=VALUE]", "A macro", [&](Text macro) { flags.push_back("-D" + macro); }, true);
  const auto add_flags = [&](Text words) {
    for (const std::string_view word : runner::split(words, ' ')) flags.emplace_back(word);
  };
  command.add("--nvcc", "FLAGS", "More flags for nvcc, separated by spaces", add_flags, true);
  command.add_arch(program.build);
  command.add_number("--seed", "N", "Chooses the order of blocks and warps (default: 0, ascending)",
                     program.schedule, 0, UINT64_MAX);
  static std::string recorded;
  command.add_text("--recorded", "DIR", "Run nothing, and report what the pytest plugin has recorded there",
                   recorded);
  command.add_baseline();
  command.add_reports();
  command.rest = "PROGRAM ARGS...";
  command.rest_words = &program.command;
  command.run = [&] { return run(command, program, recorded); };
}

const Registration registration(50, "run", "Run a whole CUDA program or Python script under the checks",
                                define_run);

}  // namespace
}  // namespace warpcheck::cli
