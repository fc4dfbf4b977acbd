#include "cli/settings.h"

namespace warpcheck::cli {
namespace {

using Text = const std::string&;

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

}  // namespace warpcheck::cli
