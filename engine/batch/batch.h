// Checks many files side by side, here or on a cluster, and shows their results in the order given.
#pragma once

#include <functional>

#include "engine/batch/jobs.h"
#include "engine/engine.h"

namespace warpcheck::engine {

struct Batch {
  std::vector<Job> jobs;
  std::optional<std::uint64_t> cores;  // To use, and so the files checked at once. All, if empty.
  std::string cache;                   // The folder of the result cache, if there is to be one.
  bool resume = true;                  // Otherwise the cache is only written.
  std::string ray;                     // The address of the cluster that checks the files, if any.
  // Hears of each result as soon as it is known and kept, one at a time.
  std::function<void(const Job&, const Result&)> on_result;
};

// Does the request, whose task is a Check, for the file and problem of each job. It throws as run() does, but
// first shows what was finished.
std::vector<Result> run_batch(const Batch& batch, Request request, Listener& listener);

}  // namespace warpcheck::engine
