// The task Bench: times a file on the GPU beside its peers and the card's limit, once its result is right.
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "engine/session.h"
#include "engine/support/text.h"
#include "engine/timing/candidate.h"
#include "engine/timing/workload.h"
#include "properties/check.h"
#include "runner/gpu/card.h"

namespace warpcheck::engine {
namespace {

using properties::Report;
using properties::Verdict;

// The candidates take turns, so that a drift of the clocks falls on all alike.
constexpr int turns = 3;
constexpr std::uint32_t timings_in_a_turn = 11;

// The references take far longer than the GPU, so they all work side by side, and are done before any timing.
class Benchmark {
 public:
  Benchmark(Candidate& own, std::vector<Workload> workloads)
      : candidates_{&own}, workloads_(std::move(workloads)) {
    for (const Workload& workload : workloads_) {
      checks_.push_back(std::async(std::launch::async, [&] { return check(own, workload); }));
      rows_.push_back({workload.label});
    }
  }

  void add(Candidate& peer) { candidates_.push_back(&peer); }

  void measure_errors() {
    std::vector<std::future<std::vector<std::optional<double>>>> errors;
    for (const Workload& workload : workloads_) {
      std::vector<runner::Outcome> outcomes;
      for (Candidate* candidate : candidates_) {
        const bool wanted = workload.positive && !candidate->is_limit();
        outcomes.push_back(wanted ? candidate->run_case(workload.timed, 0) : runner::Outcome{});
      }
      errors.push_back(std::async(std::launch::async, worst_errors, workload.timed, std::move(outcomes)));
    }
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      for (const std::optional<double> error : errors[k].get())
        rows_[k].measurements.push_back({.error = error});
    }
  }

  // The report of the first size at which the result is not known to be right.
  std::optional<Report> first_failure() {
    for (std::future<Report>& check : checks_) {
      if (Report report = check.get(); report.verdict != Verdict::pass) return report;
    }
    return std::nullopt;
  }

  // Throws runner::LoadError if the user's file cannot be timed.
  Timings time() {
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      for (int turn = 0; turn < turns; ++turn) {
        for (std::size_t who = 0; who < candidates_.size(); ++who)
          take_turn(who, workloads_[k], rows_[k].measurements[who].timing);
      }
    }
    Timings timings{.rows = rows_, .card = runner::find_card().name, .calls = turns * timings_in_a_turn};
    for (const Candidate* candidate : candidates_) timings.candidates.push_back(candidate->name());
    return timings;
  }

 private:
  static Report check(Candidate& own, const Workload& workload) {
    Report report = properties::replay(own, workload.checked, false);
    if (report.verdict == Verdict::pass && report.total(&properties::DomainReport::compared) == 0) {
      report.verdict = Verdict::inconclusive;
      report.message = report.total(&properties::DomainReport::no_room) > 0
                           ? "the arguments do not fit the GPU's memory"
                           : "no value could be compared";
    }
    report.message = fmt::format("not timed at {}: {}", workload.label, report.message);
    return report;
  }

  void take_turn(std::size_t who, const Workload& workload, runner::Timing& timing) {
    const runner::Outcome outcome = candidates_[who]->run_case(workload.timed, timings_in_a_turn);
    const std::vector<double>& times = outcome.timing.microseconds;
    if (who == 0 && times.empty()) {
      const std::string reason = !outcome.findings.empty() ? outcome.findings[0].message
                                 : outcome.limitation      ? "warpcheck lacks " + outcome.limitation->what
                                                           : outcome.message;
      throw unusable(fmt::format("repeated calls at {} fail: {}", workload.label, reason));
    }
    timing.microseconds.insert(timing.microseconds.end(), times.begin(), times.end());
    timing.other_streams |= outcome.timing.other_streams;
  }

  std::vector<Candidate*> candidates_;
  std::vector<Workload> workloads_;
  std::vector<Row> rows_;
  std::vector<std::future<Report>> checks_;  // Last, so that they end before what they use.
};

std::vector<Workload> workloads_for(const Bench& task, const properties::Target& target,
                                    runner::Interface interface) try {
  std::vector<Workload> workloads;
  for (const std::string& size : task.sizes.empty() ? std::vector<std::string>{""} : task.sizes) {
    const Workload& workload = workloads.emplace_back(parse_workload(size, *target.op, interface));
    if (std::ranges::count(target.precisions, workload.timed.precision) == 0)
      throw UsageError("the file has no entry point of the precision of " + workload.label);
  }
  return workloads;
} catch (const UsageError& error) {
  throw unusable(error.what());
}

Peers peers_of(const properties::Target& target, const Session& session) {
  if (session.loaded.specs) {
    if (!target.op->reference->gives_values())
      throw unusable("only a spec that has a reference can be timed");
    return load_reference(session.source(), runner::Callee::references);
  }
  const std::string problem = problem_of(session.source(), session.selection);
  return problem.empty() ? load_peers(*target.op) : load_reference(problem, runner::Callee::model);
}

// False if the file's result is wrong, and then the session's says how.
bool bench(Candidate& own, const properties::Target& target, const Bench& task, Session& session) {
  session.progress("checking the result");
  Benchmark benchmark(own, workloads_for(task, target, own.interface()));
  const Peers peers = peers_of(target, session);
  for (const std::unique_ptr<Candidate>& peer : peers.loaded) benchmark.add(*peer);
  benchmark.measure_errors();
  if (const std::optional<Report> failure = benchmark.first_failure()) {
    session.record(*failure);
    return false;
  }
  session.progress("timing");
  session.result.timings = benchmark.time();
  session.record({.op = target.op, .verdict = Verdict::pass});
  session.finish_result();
  session.show_results();
  for (const std::string& reason : peers.missing) session.listener.complain(reason);
  return true;
}

}  // namespace

void perform(const Bench& task, Session& session) {
  session.selection.build.backend = runner::Backend::gpu;
  session.selection.build.for_timing = true;
  // A wrong result is replayed where it was seen.
  session.result.replay_options = replay_options({.selection = session.selection});
  bool timed = false;
  session.attempt([&] {
    session.load();
    Candidate own(one_line(std::filesystem::path(session.request.file).filename().string()),
                  std::move(session.loaded.subject));
    timed = std::ranges::all_of(session.loaded.targets, [&](const properties::Target& target) {
      return bench(own, target, task, session);
    });
  });
  if (!timed) session.finish_result();
}

}  // namespace warpcheck::engine
