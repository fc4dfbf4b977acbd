// The reports that an option can ask for. A new one is a row here, and a path in Destinations.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/wording.h"

namespace warpcheck::report {

// Where things are written. An empty path is nowhere.
struct Destinations {
  std::string json;
  std::string junit;
  std::string sarif;
  std::string html;
  std::string jsonl;                  // A line for each result, as it comes.
  std::string lcov;                   // The line coverage of campaigns.
  std::string emit;                   // The reproducer.
  std::string out = "warpcheck-out";  // The folder for failing cases.
  std::string baseline;               // No report may replace it.
};

// docs/formats.md defines them. Each is valid UTF-8, whatever the names and messages hold.
std::string json_report(const std::vector<Result>& results);
std::string junit_report(const std::vector<Result>& results);
std::string sarif_report(const std::vector<Result>& results);
std::string html_report(const std::vector<Result>& results);

// Programs that repeat Result::reproducer without warpcheck. They read the user's files, and throw
// std::system_error.
std::string cuda_program(const Result& result);
std::string pytorch_program(const Result& result);

struct ReportFormat {
  const char* flag;
  const char* help;
  const char* spare_name;  // If it cannot be written where it was asked for.
  std::string Destinations::*path;
  std::string (*write)(const std::vector<Result>&);
};

inline constexpr std::array<ReportFormat, 4> report_formats{
    {{"--json", "Write a JSON report there; - is standard output", "report.json", &Destinations::json,
      json_report},
     {"--junit", "Write a JUnit report", "report.xml", &Destinations::junit, junit_report},
     {"--sarif", "Write a SARIF report, for annotations on pull requests", "report.sarif",
      &Destinations::sarif, sarif_report},
     {"--html", "Write one page with heat maps and line coverage", "report.html", &Destinations::html,
      html_report}}};

}  // namespace warpcheck::report
