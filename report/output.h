// Where results go: the terminal as they come, case files, and the reports at the end.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "report/console.h"
#include "report/formats.h"

namespace warpcheck::report {

// What cannot be written where it was asked for goes to a temporary folder, with a complaint that names it.
class Output final : public Console {
 public:
  // Throws UsageError if a report would replace one of `inputs`, or another report.
  Output(const Destinations& destinations, const std::vector<std::string>& inputs);

  void save_cases(Result& result) override;
  void show(const Result& result) override;

  // Writes the reports, and gives the verdict of the whole run. Where that would be a pass, a case or report
  // that is not in its place makes it `unusable`.
  properties::Verdict finish(const std::vector<Result>& results);
  [[nodiscard]] bool misplaced_any() const { return misplaced_ || lost_text(); }

 private:
  // Empty if even that fails.
  std::string rescue(const std::string& name, const std::string& text);
  void write_report(const std::string& path, const std::string& spare_name, const std::string& text);
  void write_reproducer(const Result& result);

  Destinations destinations_;
  bool shown_any_ = false;
  std::mutex saving_;  // Guards what follows while the engine runs.
  std::optional<std::filesystem::path> spare_;
  bool misplaced_ = false;
};

}  // namespace warpcheck::report
