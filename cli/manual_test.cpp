// The manual's commands, typed into a shell as they stand.
#include <gtest/gtest.h>

#include "cli/text.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

const fs::path source_dir = WARPCHECK_SOURCE_DIR;

// The lines of a page's sh blocks that start the program, without their comments.
std::vector<std::string> commands_in(const fs::path& page) {
  std::vector<std::string> commands;
  bool in_block = false;
  for (const std::string& line : lines_of(runner::read_file(page).value_or(""))) {
    if (line.starts_with("```")) in_block = line == "```sh";
    if (in_block && !commands.empty() && commands.back().ends_with('\\')) {
      commands.back() += "\n" + line;
    } else if (in_block && line.starts_with("warpcheck ")) {
      commands.emplace_back(runner::before(line, " #"));
    }
  }
  return commands;
}

// What it prints, and then "status N".
std::string type_in(const fs::path& folder, const std::string& command) {
  const std::string script = "cd " + shell_quoted(folder) + "\n" + command + "\necho status $?";
  const std::string path = "PATH=" WARPCHECK_BINARY_DIR "/bin:" + runner::environment_value("PATH");
  return runner::run_program({{"/bin/bash", "-c", script}, {path}}).output;
}

// In an empty folder each stops at its first missing file, which is after its words have been read.
TEST(Manual, EveryCommandIsOneThatTheProgramAccepts) {
  std::size_t tried = 0;
  for (const fs::directory_entry& page : fs::directory_iterator(source_dir / "docs")) {
    if (page.path().extension() != ".md") continue;
    for (const std::string& command : commands_in(page)) {
      const runner::TemporaryFolder folder;
      const std::string printed = type_in(folder.path(), command);
      for (const char* mistake : {"unknown option", "unknown command", "unknown domain", "--help\n",
                                  "takes a whole", "internal error"}) {
        EXPECT_FALSE(runner::contains(printed, mistake)) << page << ": " << command << "\n" << printed;
      }
      ++tried;
    }
  }
  EXPECT_GE(tried, 10);
}

TEST(Manual, TheCommandsOnTheExamplesFindTheirFaults) {
  const runner::TemporaryFolder folder;
  fs::create_directory_symlink(source_dir / "examples", folder.path() / "examples");
  for (const char* page : {"README.md", "docs/formats.md"}) {
    std::vector<std::string> commands = commands_in(source_dir / page);
    std::erase_if(commands,
                  [](const std::string& command) { return !runner::contains(command, " examples/"); });
    EXPECT_FALSE(commands.empty()) << page;
    for (const std::string& command : commands) {
      const std::string shorter = command.starts_with("warpcheck check") ? " --cases 60 --seed 1" : "";
      const std::string printed = type_in(folder.path(), command + shorter);
      EXPECT_TRUE(printed.ends_with("status 1\n")) << command << "\n" << printed;
    }
  }
}

}  // namespace
}  // namespace warpcheck::cli
