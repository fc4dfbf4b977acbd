// The options that several commands share. Each `settings` must outlive its command.
#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"
#include "runner/subject.h"

namespace warpcheck::cli {

struct Settings {
  runner::BuildOptions build;
  bool strict = false;
  // Where the reports go; empty for nowhere.
  std::string json;
  std::string junit;
  std::string out = "warpcheck-out";  // The folder for failing cases.
};

inline constexpr std::string_view nvcc_flags_name = "NVCC FLAGS";

// --strict, and an option for each format of report. Output writes them.
void add_report_options(Command& command, Settings& settings);
// --out.
void add_out_option(Command& command, Settings& settings);
// --arch, --backend, and nvcc's flags after "--".
void add_build_options(Command& command, Settings& settings);
// Those of the build and of the reports.
void add_shared_options(Command& command, Settings& settings);

}  // namespace warpcheck::cli
