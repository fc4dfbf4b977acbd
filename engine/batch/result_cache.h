// The results of a batch so far, so that running it again checks only what is left or has changed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/batch/jobs.h"
#include "engine/request.h"
#include "engine/result.h"
#include "runner/build/dependencies.h"
#include "runner/system/files.h"

namespace warpcheck::engine {

// Learns what a check depends on: each process that has its environment() reports what it reads.
class DependencyWatch {
 public:
  explicit DependencyWatch(const std::vector<std::string>& files);

  [[nodiscard]] std::vector<std::string> environment() const;
  // With the files. Nothing if one of them cannot be watched, or has changed since this was made.
  [[nodiscard]] std::optional<std::vector<runner::Dependency>> so_far() const;

 private:
  runner::TemporaryFolder folder_;
  std::filesystem::path log_ = folder_.path() / "dependencies";
  std::vector<std::string> files_;
  std::filesystem::file_time_type started_;
};

// One file for each result, so that threads and shards can share the folder.
class ResultCache {
 public:
  // The request is a Check. Each job stands in for its file and problem. Unless `local`, a cluster checks.
  ResultCache(std::filesystem::path folder, const Request& request, bool local);

  // Where a job's result is kept, as its files are now.
  [[nodiscard]] std::filesystem::path entry(const Job& job) const;

  // Empty if there is none, something that it depends on has changed, or one of its saved cases has gone.
  static std::optional<Result> recall(const std::filesystem::path& entry);
  // Passes over a result that may be the machine's fault. Throws std::system_error.
  static void record(const std::filesystem::path& entry, const Result& result,
                     const std::vector<runner::Dependency>& dependencies);

 private:
  std::filesystem::path folder_;
  std::string terms_;
};

}  // namespace warpcheck::engine
