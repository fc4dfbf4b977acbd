#include "engine/batch/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "engine/batch/cluster.h"
#include "engine/batch/result_cache.h"
#include "engine/batch/work_order.h"
#include "engine/confinement.h"
#include "engine/session.h"
#include "problems/reference_file.h"
#include "runner/harness/fork_server.h"
#include "runner/system/sandbox.h"

namespace warpcheck::engine {
namespace {

// Of each thread, for the questions that it has put to its problem and their answers.
constexpr std::size_t remembered_bytes = 128 << 20;

// A problem that stays loaded for the next of its solutions.
struct SharedProblem {
  explicit SharedProblem(const Selection& selection)
      : watch({selection.problem}),
        file(std::make_shared<problems::ReferenceFile>(
            problems::ReferenceSetup{.file = selection.problem,
                                     .precision = selection.precision,
                                     .environment = watch.environment()},
            remembered_bytes)) {}

  DependencyWatch watch;
  std::shared_ptr<problems::ReferenceFile> file;
};

class BatchRun {
 public:
  BatchRun(const Batch& batch, const Request& request, const std::optional<ResultCache>& cache,
           Listener& listener)
      : batch_(batch),
        request_(request),
        cache_(cache),
        listener_(listener),
        order_(problems_of_jobs()),
        done_(batch.jobs.size()) {}

  std::vector<Result> run(std::size_t at_once) && {
    if (batch_.ray.empty()) {
      std::vector<std::jthread> threads(at_once - 1);
      for (std::jthread& thread : threads) thread = std::jthread([this] { attempt(&BatchRun::work); });
      attempt(&BatchRun::work);
    } else {
      attempt(&BatchRun::work_on_cluster);
    }
    while (shown_ < done_.size()) show_next();
    if (failure_) std::rethrow_exception(failure_);
    return std::move(results_);
  }

 private:
  void attempt(void (BatchRun::*part)()) try { (this->*part)(); } catch (...) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
    order_.cancel();
  }

  [[nodiscard]] std::vector<std::string> problems_of_jobs() const {
    std::vector<std::string> problems;
    for (const Job& job : batch_.jobs) {
      const Selection selection = request_for(job).selection;
      problems.push_back(selection.problem.empty() ? "" : selection.problem + '\0' + selection.precision);
    }
    return problems;
  }

  void work() {
    std::optional<SharedProblem> shared;
    std::size_t group = 0;  // Of `shared`.
    for (std::optional<WorkOrder::Turn> turn; (turn = order_.after(turn));) {
      const std::size_t k = turn->job;
      if (std::exchange(group, turn->group) != turn->group || (shared && !shared->watch.so_far()))
        shared.reset();
      const std::filesystem::path entry = entry_of(k);
      if (finish_unchecked(k, entry)) continue;
      const Request request = request_for(batch_.jobs[k]);
      if (!shared && turn->has_more) shared.emplace(request.selection);
      finish(k, cache_ ? check_and_keep(request, shared, entry) : check(request, shared));
    }
  }

  void work_on_cluster() {
    std::map<std::size_t, Request> left;
    std::vector<std::filesystem::path> entries;
    for (std::size_t k = 0; k < done_.size(); ++k) {
      if (!finish_unchecked(k, entries.emplace_back(entry_of(k))))
        left.emplace(k, request_for(batch_.jobs[k]));
    }
    check_on_cluster(batch_.ray, left, [&](std::size_t k, std::vector<Result> results) {
      // A node is sent only the two files, which the entry's name covers unless they have changed since.
      if (cache_ && entry_of(k) == entries[k])
        keep(entries[k], results.front(), std::vector<runner::Dependency>{});
      finish(k, std::move(results));
    });
  }

  [[nodiscard]] std::filesystem::path entry_of(std::size_t k) const {
    return cache_ ? cache_->entry(batch_.jobs[k]) : "";
  }

  [[nodiscard]] Request request_for(const Job& job) const {
    Request request = request_;
    request.file = job.file;
    if (!job.problem.empty()) request.selection.problem = job.problem;
    if (request.selection.precision.empty()) request.selection.precision = job.precision;
    return request;
  }

  // False if the job has to be checked.
  bool finish_unchecked(std::size_t k, const std::filesystem::path& entry) {
    runner::throw_if_interrupted();
    const Job& job = batch_.jobs[k];
    std::optional<Result> result = cache_ && batch_.resume ? ResultCache::recall(entry) : std::nullopt;
    if (!job.trouble.empty()) {
      result = {.file = job.file,
                .verdict = properties::Verdict::unusable,
                .message = job.trouble,
                .grading = Grading{Grade::unverified, "no problem was found for it"}};
    }
    if (result) finish(k, {std::move(*result)});
    return result.has_value();
  }

  [[nodiscard]] std::vector<Result> check(const Request& request,
                                          const std::optional<SharedProblem>& shared) const {
    Session session(request, listener_);
    if (shared) session.shared_problem = shared->file;
    perform(std::get<Check>(request.task), session);
    return session.take_results();
  }

  std::vector<Result> check_and_keep(const Request& request, const std::optional<SharedProblem>& shared,
                                     const std::filesystem::path& entry) {
    const DependencyWatch watch({request.file, request.selection.problem});
    const runner::ProcessFamily family(watch.environment());
    std::vector<Result> results = check(request, shared);
    auto dependencies = watch.so_far();
    if (const auto more = shared ? shared->watch.so_far() : std::vector<runner::Dependency>{}; !more) {
      dependencies.reset();
    } else if (dependencies) {
      dependencies->insert(dependencies->end(), more->begin(), more->end());
    }
    keep(entry, results.front(), dependencies);
    return results;
  }

  void keep(const std::filesystem::path& entry, Result& result,
            const std::optional<std::vector<runner::Dependency>>& dependencies) try {
    listener_.save_cases(result);
    if (dependencies) ResultCache::record(entry, result, *dependencies);
  } catch (const std::system_error& error) {
    if (complained_.exchange(true)) return;
    listener_.complain(fmt::format("cannot write in {}, so this batch cannot be resumed: {}", batch_.cache,
                                   error.code().message()));
  }

  void finish(std::size_t k, std::vector<Result> results) {
    const std::scoped_lock lock(mutex_);
    done_[k] = std::move(results);
    for (Result& result : done_[k]) {
      listener_.save_cases(result);
      if (batch_.on_result) batch_.on_result(batch_.jobs[k], result);
    }
    while (shown_ < done_.size() && !done_[shown_].empty()) show_next();
  }

  void show_next() {
    for (Result& result : done_[shown_++]) listener_.show(results_.emplace_back(std::move(result)));
  }

  const Batch& batch_;
  const Request& request_;
  const std::optional<ResultCache>& cache_;
  Listener& listener_;
  WorkOrder order_;
  std::atomic<bool> complained_ = false;
  std::mutex mutex_;  // Guards what follows.
  std::vector<std::vector<Result>> done_;
  std::size_t shown_ = 0;
  std::vector<Result> results_;
  std::exception_ptr failure_;
};

// None where they could serve no more than one file.
std::list<runner::ForkServer> start_fork_servers(const Batch& batch) {
  std::list<runner::ForkServer> servers;
  const auto in_python = [](const Job& job) { return !job.file.ends_with(".cu"); };
  if (!runner::is_confining() || std::ranges::count_if(batch.jobs, in_python) < 2) return servers;
  try {
    for (const char* role : {"worker", "reference"}) servers.emplace_back(runner::python_child(role));
  } catch (const runner::LoadError&) {
    // There is no PyTorch, which each file's result will say.
  }
  return servers;
}

}  // namespace

std::vector<Result> run_batch(const Batch& batch, Request request, Listener& listener) {
  std::vector<std::string> files;
  std::ranges::transform(batch.jobs, std::back_inserter(files), &Job::file);
  register_operators(request.selection, files);
  if (batch.ray.empty()) confine_if_asked(request.selection);
  Check& task = std::get<Check>(request.task);
  // Before the seed is drawn: a batch that names none takes earlier results of any.
  std::optional<ResultCache> cache;
  if (!batch.cache.empty()) cache.emplace(batch.cache, request, batch.ray.empty());
  if (!task.seed) task.seed = new_seed();
  // The files that are checked at once share the cores. In a full check one may far outlast the others.
  const auto at_once = std::clamp<std::uint64_t>(batch.jobs.size(), 1, batch.cores.value_or(default_jobs()));
  if (batch.cores || !task.full)
    request.selection.build.cores =
        std::max<std::uint64_t>(batch.cores.value_or(runner::available_cores()) / at_once, 1);
  const std::list<runner::ForkServer> servers = start_fork_servers(batch);
  return BatchRun(batch, request, cache, listener).run(at_once);
}

}  // namespace warpcheck::engine
