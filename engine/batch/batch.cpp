#include "engine/batch/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "engine/batch/result_cache.h"
#include "engine/session.h"

namespace warpcheck::engine {
namespace {

class BatchRun {
 public:
  BatchRun(const Batch& batch, const Request& request, const std::optional<ResultCache>& cache,
           Listener& listener)
      : batch_(batch), request_(request), cache_(cache), listener_(listener), done_(batch.jobs.size()) {}

  std::vector<Result> run(std::size_t at_once) && {
    {
      std::vector<std::jthread> threads(at_once - 1);
      for (std::jthread& thread : threads) thread = std::jthread([this] { work(); });
      work();
    }
    while (shown_ < done_.size()) show_next();
    if (failure_) std::rethrow_exception(failure_);
    return std::move(results_);
  }

 private:
  void work() {
    try {
      for (std::size_t k = next_++; k < done_.size(); k = next_++) {
        runner::throw_if_interrupted();
        std::vector<Result> results = cache_ ? recall_or_check(batch_.jobs[k]) : check(batch_.jobs[k]);
        const std::scoped_lock lock(mutex_);
        done_[k] = std::move(results);
        while (shown_ < done_.size() && !done_[shown_].empty()) show_next();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  [[nodiscard]] std::vector<Result> check(const Job& job) const {
    if (!job.trouble.empty())
      return {{.file = job.file, .verdict = properties::Verdict::unusable, .message = job.trouble}};
    Request request = request_;
    request.file = job.file;
    if (!job.problem.empty()) request.selection.problem = job.problem;
    Session session(request, listener_);
    perform(std::get<Check>(request.task), session);
    return session.take_results();
  }

  std::vector<Result> recall_or_check(const Job& job) {
    const std::filesystem::path entry = cache_->entry(job);
    if (std::optional<Result> earlier = batch_.resume ? ResultCache::recall(entry) : std::nullopt)
      return {std::move(*earlier)};
    const DependencyWatch watch;
    std::vector<Result> results = check(job);
    // At once, since its turn to be shown may never come.
    listener_.save_cases(results.front());
    try {
      if (const auto dependencies = watch.finish(job))
        ResultCache::record(entry, results.front(), *dependencies);
    } catch (const std::system_error& error) {
      if (!complained_.exchange(true)) {
        listener_.complain(fmt::format("cannot write in {}, so this batch cannot be resumed: {}",
                                       batch_.cache, error.code().message()));
      }
    }
    return results;
  }

  void show_next() {
    for (Result& result : done_[shown_++]) {
      listener_.save_cases(result);
      listener_.show(results_.emplace_back(std::move(result)));
    }
  }

  const Batch& batch_;
  const Request& request_;
  const std::optional<ResultCache>& cache_;
  Listener& listener_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> complained_ = false;
  std::mutex mutex_;  // Guards what follows.
  std::vector<std::vector<Result>> done_;
  std::size_t shown_ = 0;
  std::vector<Result> results_;
  std::exception_ptr failure_;
};

}  // namespace

std::vector<Result> run_batch(const Batch& batch, Request request, Listener& listener) {
  std::vector<std::string> files;
  std::ranges::transform(batch.jobs, std::back_inserter(files), &Job::file);
  register_operators(request.selection, files);
  Check& task = std::get<Check>(request.task);
  // Before the seed is drawn: a batch that names none takes earlier results of any.
  std::optional<ResultCache> cache;
  if (!batch.cache.empty()) cache.emplace(batch.cache, request);
  if (!task.seed) task.seed = new_seed();
  // The files that are checked at once share the cores. In a full check one may far outlast the others.
  const auto at_once = std::clamp<std::uint64_t>(batch.jobs.size(), 1, batch.cores.value_or(default_jobs()));
  if (batch.cores || !task.full)
    request.selection.build.cores =
        std::max<std::uint64_t>(batch.cores.value_or(runner::available_cores()) / at_once, 1);
  return BatchRun(batch, request, cache, listener).run(at_once);
}

}  // namespace warpcheck::engine
