#include "cli/settings.h"

#include "cli/text.h"

namespace warpcheck::cli {
namespace {

using Text = const std::string&;

int parse_arch(std::string text) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  return static_cast<int>(parse_number("--arch", text, 30, 999));
}

void check_backend(Text name) {
  if (name == "gpu") {
    throw UsageError("this build has no GPU back end; leave out --backend to check on the CPU");
  }
  if (name != "auto" && name != "cpu") throw UsageError(unknown("back end", name, {"auto", "cpu"}));
}

Option path_option(Text flag, Text value, Text help, std::string& path) {
  return {flag, value, help, [flag, &path](Text text) {
            if (text.empty()) throw UsageError(flag + " needs a path");
            path = text;
          }};
}

}  // namespace

void add_report_options(Command& command, Settings& settings) {
  command.options.insert(
      command.options.end(),
      {{"--strict", "", "Turn warnings into faults", [&settings](Text) { settings.strict = true; }},
       path_option("--json", "FILE", "Write a JSON report there; - is standard output", settings.json),
       path_option("--junit", "FILE", "Write a JUnit report", settings.junit)});
}

void add_out_option(Command& command, Settings& settings) {
  command.options.push_back(
      path_option("--out", "DIR", "Where failing cases are saved (default: warpcheck-out)", settings.out));
}

void add_build_options(Command& command, Settings& settings) {
  command.options.insert(
      command.options.end(),
      {{"--arch", "N", "Compile for compute_N (default: the one in the nvcc flags, else 90)",
        [&settings](Text text) { settings.build.arch = parse_arch(text); }},
       {"--backend", "auto|cpu", "Where kernels run; both mean the executor on the CPU", check_backend}});
  command.rest = nvcc_flags_name;
  command.set_rest = [&settings](std::vector<std::string> flags) {
    settings.build.nvcc_flags = std::move(flags);
  };
}

void add_shared_options(Command& command, Settings& settings) {
  add_build_options(command, settings);
  add_report_options(command, settings);
}

}  // namespace warpcheck::cli
