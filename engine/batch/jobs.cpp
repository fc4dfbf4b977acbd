#include "engine/batch/jobs.h"

#include <strings.h>

#include <algorithm>

#include "engine/batch/manifest.h"
#include "engine/batch/run_folder.h"
#include "engine/support/text.h"

namespace warpcheck::engine {
namespace {

bool is_manifest(const std::string& path) {
  return strcasecmp(std::filesystem::path(path).extension().c_str(), ".jsonl") == 0;
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2) throw UsageError("--shard takes I/N, such as 1/4");
  const std::uint64_t count = parse_number("--shard's N", parts[1], 1, 1'000'000);
  return {parse_number("--shard's I", parts[0], 1, count), count};
}

std::string parse_precision(const std::string& text) {
  const std::vector<std::string> known{"fp32", "fp16", "bf16"};
  if (std::ranges::count(known, text) == 0) throw UsageError(unknown("precision", text, known));
  return text;
}

FoundJobs find_jobs(const std::vector<std::string>& paths, const JobSearch& search) {
  RunFolders runs(search.problems);
  std::vector<Job> jobs;
  bool paired = !search.problems.empty();
  std::uint64_t seen = 0;
  const auto is_in_shard = [&] { return seen++ % search.shard.count + 1 == search.shard.number; };
  for (const std::string& path : paths) {
    if (is_manifest(path)) {
      paired = true;
      read_manifest(path, search.texts, is_in_shard, jobs);
      continue;
    }
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(path, ignored);
    const std::vector<std::string> solutions =
        is_folder ? RunFolders::solutions_in(path) : std::vector<std::string>{};
    if (!solutions.empty()) {
      paired = true;
      for (const std::string& file : solutions) {
        if (is_in_shard()) jobs.push_back(runs.job_for(file));
      }
    } else if (is_folder && !search.problems.empty()) {
      throw UsageError(path + " holds no file named level_L_problem_P_*.py");
    } else if (is_in_shard()) {
      jobs.push_back(search.problems.empty() ? Job{path} : runs.job_for(path));
    }
  }
  return {std::move(jobs), paired};
}

}  // namespace warpcheck::engine
