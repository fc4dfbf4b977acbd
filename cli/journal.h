// The results of a batch so far, so that running it again checks only what is left or has changed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/jobs.h"
#include "cli/result.h"

namespace warpcheck::cli {

// One file for each result, so that threads and shards can share the folder.
class Journal {
 public:
  // `terms` is all that a result depends on besides its files and this program.
  Journal(std::filesystem::path folder, const std::string& terms);

  // Where a job's result is kept, as its files are now.
  [[nodiscard]] std::filesystem::path entry(const Job& job) const;

  // Empty if there is none, or one of its saved cases has gone.
  static std::optional<FileResult> recall(const std::filesystem::path& entry);
  // Passes over a result that may be the machine's fault. Throws std::system_error.
  static void record(const std::filesystem::path& entry, const FileResult& result);

 private:
  std::filesystem::path folder_;
  std::string terms_;
};

}  // namespace warpcheck::cli
