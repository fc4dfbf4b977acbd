// Makes docs/supported.md from the code, and holds the file to it. WARPCHECK_UPDATE_DOCS=1 rewrites the file.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <fstream>
#include <set>
#include <sstream>

#include "executor/instructions/control/builtins.h"
#include "executor/instructions/table.h"

namespace warpcheck::executor {
namespace {

std::set<std::string> functions_of(const std::string& library) {
  std::set<std::string> names;
  FILE* listing =
      popen(("nm -D --defined-only '" WARPCHECK_BINARY_DIR "/lib/warpcheck/" + library + "'").c_str(), "r");
  std::array<char, 4096> line{};
  while (std::fgets(line.data(), line.size(), listing) != nullptr) {
    const std::string text = line.data();
    const std::size_t start = text.find(" cu");
    if (start != std::string::npos)
      names.insert(text.substr(start + 1, text.find_first_of("_@\n", start) - start - 1));
  }
  pclose(listing);
  return names;
}

std::string page() {
  std::string text = R"(# What the executor supports

This page is made from the code, by `WARPCHECK_UPDATE_DOCS=1 build/tests/executor_test`. Whatever is not on it makes a
check inconclusive once it runs, and is named.

## PTX instructions

| Family | Instructions |
|---|---|
)";
  for (const Family& family : families()) {
    std::vector<std::string> names;
    names.reserve(family.definitions.size());
    for (const Definition& definition : family.definitions) {
      names.push_back(fmt::format("`{}`", definition.name) +
                      (definition.except.empty() ? "" : fmt::format(" (but not {})", definition.except)));
    }
    text += fmt::format("| {} | {} |\n", family.title, fmt::join(names, ", "));
  }
  text += "| Calls into the driver |";
  for (const Builtin& builtin : builtins()) text += fmt::format(" `{}`", builtin.name);
  return text + fmt::format(
                    " |\n\n## Runtime functions\n\nEach also under its name for per-thread default "
                    "streams.\n\n`{}`\n\n## The driver API, cuBLAS and cuBLASLt\n\n`{}`\n",
                    fmt::join(functions_of("libwarpcheck_runtime.so"), "`\n`"),
                    fmt::join(functions_of("libwarpcheck_libraries.so"), "`\n`"));
}

TEST(Manual, ListsWhatTheCodeSupports) {
  const char* path = WARPCHECK_SOURCE_DIR "/docs/supported.md";
  if (std::getenv("WARPCHECK_UPDATE_DOCS") != nullptr) std::ofstream(path) << page();
  std::ostringstream written;
  written << std::ifstream(path).rdbuf();
  EXPECT_EQ(written.str(), page());
}

}  // namespace
}  // namespace warpcheck::executor
