// warpcheck init: prints a spec for a file's kernels and launchers.
#include <fmt/format.h>

#include "cli/command.h"
#include "runner/system/files.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

// A Python expression, whatever bytes the text holds.
std::string literal(const std::string& text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  return fmt::format("os.fsdecode(bytes([{}]))", fmt::join(bytes, ", "));
}

std::string literal(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += literal(text) + ", ";
  return "[" + list + "]";
}

// The spec's paths are relative to its own file.
fs::path folder_of_output() {
  std::error_code ignored;
  const fs::path file = fs::read_symlink("/proc/self/fd/1", ignored);
  return file.extension() == ".py" ? file.parent_path() : fs::current_path();
}

properties::Verdict run(const std::vector<std::string>& sources, const std::vector<std::string>& flags) {
  for (const std::string& source : sources) {
    if (std::error_code ignored; !fs::is_regular_file(source, ignored))
      throw UsageError(source + ": there is no such file");
    if (source.ends_with(".py")) throw UsageError("init takes CUDA sources, and " + source + " is Python");
  }
  // A worker builds the sources as a check of the spec will, and so leaves them in the cache.
  const runner::TemporaryFolder folder;
  const fs::path script = folder.path() / "init.py";
  const fs::path spec = folder.path() / "spec.txt";
  try {
    runner::write_file(
        script, fmt::format("import os\nfrom warpcheck._worker.draft import draft\n"
                            "draft.write({}, {}, {}, {})\nModelNew = object\n",
                            literal(spec), literal(folder_of_output()), literal(sources), literal(flags)));
    runner::load_subject(script, {});
  } catch (const runner::LoadError& error) {
    const bool has_line = error.where && error.where->file != script;
    throw UsageError(fmt::format(
        "{}: {}", has_line ? fmt::format("{}:{}", error.where->file, error.where->line) : sources.front(),
        error.what()));
  }
  if (std::fputs(runner::read_file(spec).value().c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw UsageError("cannot write the spec to standard output");
  return properties::Verdict::pass;
}

void define_init(Command& command) {
  command.examples =
      "Arguments after -- go to nvcc, and into the spec.\n\nExamples:\n"
      "  warpcheck init saxpy.cu > saxpy_spec.py\n"
      "  warpcheck init src/kernels.cu src/util.cu -- -Iinclude > tests/kernels_spec.py";
  command.add_list("FILE", "PATH", "A .cu or .cuh file, and any that it must be linked with", command.inputs);
  command.rest = nvcc_flags_name;
  command.rest_words = &command.request.selection.build.nvcc_flags;
  command.run = [&] { return run(command.inputs, *command.rest_words); };
}

const Registration registration(5, "init", "Print a spec for the kernels of a CUDA file", define_init);

}  // namespace
}  // namespace warpcheck::cli
