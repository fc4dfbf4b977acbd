// The folders in which KernelBench keeps a run: its solutions, its generation_config.yaml and its
// eval_results.json.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "engine/batch/jobs.h"

namespace warpcheck::engine {

// Reads each folder once. Every method throws UsageError.
class RunFolders {
 public:
  // As JobSearch::problems.
  explicit RunFolders(std::string problems);

  // Those below the folder, by level and problem.
  static std::vector<std::string> solutions_in(const std::filesystem::path& folder);
  Job job_for(const std::string& file);

 private:
  struct Run {
    std::filesystem::path problems;
    std::string precision;
    std::map<std::pair<unsigned, unsigned>, Recorded> recorded;  // By problem and sample.
  };

  const Run& run_in(const std::filesystem::path& folder);

  std::string problems_;
  std::map<std::filesystem::path, Run> runs_;
};

}  // namespace warpcheck::engine
