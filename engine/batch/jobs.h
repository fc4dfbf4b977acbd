// The files that a check takes on: folders and manifests opened, solutions paired with their problems, and a
// shard chosen.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpcheck::engine {

// What KernelBench found on a GPU.
enum class Recorded : std::uint8_t { correct, mismatch, runtime_error, not_compiled };

struct Job {
  std::string file;
  std::string problem;    // Empty unless the file's name or a manifest chose one.
  std::string trouble;    // Why its name chose none, though it should have.
  std::string precision;  // As Selection::precision, where its run folder or its manifest gives one.
  std::string id;         // What a manifest calls it, as JSON.
  std::optional<unsigned> level;
  std::optional<Recorded> recorded;
};

struct Shard {
  std::uint64_t number = 1;
  std::uint64_t count = 1;
};

struct JobSearch {
  std::string problems;  // If empty, a run folder finds those of the KernelBench checkout that it lies in.
  std::string texts;     // The folder in which a manifest's texts become files.
  Shard shard;
};

struct FoundJobs {
  std::vector<Job> jobs;
  bool paired = false;  // A folder, a manifest or JobSearch::problems gives solutions problems of their own.
};

// These throw UsageError.
Shard parse_shard(const std::string& text);
std::string parse_precision(const std::string& text);
// A folder among `paths` stands for the level_L_problem_P_* files below it.
FoundJobs find_jobs(const std::vector<std::string>& paths, const JobSearch& search);

}  // namespace warpcheck::engine
