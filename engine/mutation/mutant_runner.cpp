#include "engine/mutation/mutant_runner.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "properties/judge/judge.h"
#include "runner/forwarding_subject.h"

namespace warpcheck::engine {
namespace {

// How much likelier a case becomes to kill, with each mutant that it has killed.
constexpr double weight_of_a_kill = 10;
constexpr double weight_of_a_like_kill = 200;
// A mutant with a proof still gets a few cases, which would expose a wrong proof.
constexpr std::size_t cases_after_a_proof = 32;
// A mutant may be right, yet thousands of times slower. Like a check, it then gets only the cheaper cases of
// each domain. These are in the unit of CallStatistics::cost.
constexpr double most_extra_cost = 1e8;
constexpr double most_sampled_cost = 3e7;
constexpr double round_trip_cost = 1e3;

class MutatedSubject final : public runner::ForwardingSubject {
 public:
  MutatedSubject(runner::Subject& original, std::uint32_t mutant)
      : ForwardingSubject(original), mutant_(mutant) {}

  runner::Outcome run(const runner::Call& call) override {
    if (ahead_.empty()) return run_mutant(call);
    runner::Outcome outcome = std::move(ahead_.front());
    ahead_.pop_front();
    return outcome;
  }

  // Makes the calls of a case until one ends otherwise than it did for the right file. Only then is there
  // anything to judge, and run() hands the judge these outcomes again.
  bool departs_from(const KnownCase& known) {
    ahead_.clear();
    for (const KnownCall& each : known.calls) {
      const runner::Outcome& outcome = ahead_.emplace_back(run_mutant(each.call));
      note_cost(known.c.domain, outcome, static_cast<double>(each.cost));
      if (digest(outcome) != each.digest) return true;
    }
    ahead_.clear();
    return false;
  }

  [[nodiscard]] bool can_afford(const KnownCase& known) {
    const bool sampled = known.c.extent == executor::Extent::sampled;
    const double expected = std::min(slowdown_ * known.cost, sampled ? most_sampled_cost : HUGE_VAL);
    return extra_costs_[known.c.domain] + (slowdown_ > 2 ? expected : 0) <= most_extra_cost;
  }

 private:
  void note_cost(properties::Domain domain, const runner::Outcome& outcome, double usual) {
    const auto cost = static_cast<double>(outcome.statistics.cost);
    extra_costs_[domain] += std::max(cost - 2 * usual, 0.0);
    if (!outcome.statistics.sampled) slowdown_ = std::max(slowdown_, cost / (usual + round_trip_cost));
  }

  runner::Outcome run_mutant(runner::Call call) {
    runner::throw_if_interrupted();
    call.options.mutant = mutant_;
    return ForwardingSubject::run(call);
  }

  std::uint32_t mutant_;
  std::deque<runner::Outcome> ahead_;
  std::map<properties::Domain, double> extra_costs_;
  double slowdown_ = 1;  // The most so far.
};

bool is_reached(std::uint32_t statement, const KnownCase& known) {
  return std::ranges::binary_search(known.reached, statement);
}

// A sample's blocks depend on their cost, which a mutant may change.
Evidence evidence_of_departure(const properties::Judgement& judgement) {
  if (judgement.limitation) return Evidence::inconclusive;
  return judgement.statistics.sampled ? Evidence::same_results : Evidence::other_results;
}

}  // namespace

std::vector<Fate> MutantRunner::list_mutants(runner::Subject& subject) const {
  std::vector<Fate> all;
  std::set<std::uint32_t> listed;
  const auto list_after = [&](runner::Call call) {
    call.options.list_mutants = true;
    runner::Outcome outcome = subject.run(call);
    for (executor::Mutant& mutant : outcome.statistics.mutants) {
      if (!mutant.site.lines.empty() && listed.insert(mutant.number).second)
        all.push_back({std::move(mutant)});
    }
    return outcome.jit.compiler.empty();
  };
  if (list_after(allclose_.any_call())) return all;
  // A kernel that is compiled for its call is not there until that call is made.
  std::set<std::uint32_t> seen;
  for (const KnownCase& known : cases_) {
    const std::size_t before = seen.size();
    seen.insert(known.reached.begin(), known.reached.end());
    if (seen.size() == before) continue;
    subject.reset();
    list_after(known.calls.front().call);
  }
  return all;
}

void MutantRunner::keep_launched_kernels(std::vector<Fate>& fates) const {
  std::set<std::string> launched;
  for (const Fate& fate : fates) {
    const auto reaches = std::bind_front(is_reached, fate.mutant.statement);
    if (!launched.contains(fate.mutant.site.kernel) && std::ranges::any_of(cases_, reaches))
      launched.insert(fate.mutant.site.kernel);
  }
  std::erase_if(fates, [&](const Fate& fate) { return !launched.contains(fate.mutant.site.kernel); });
}

std::vector<std::size_t> MutantRunner::order_for(const executor::Mutant& mutant) const {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t k = 0; k < cases_.size(); ++k) {
    if (!is_reached(mutant.statement, cases_[k])) continue;
    double weight = 1;
    for (const auto& [kind, count] : kills_[k])
      weight += count * (kind == mutant.kind ? weight_of_a_like_kill : weight_of_a_kill);
    ranked.emplace_back(cases_[k].cost / weight, k);
  }
  std::sort(ranked.begin(), ranked.end());
  if (!mutant.proof.empty()) ranked.resize(std::min(ranked.size(), cases_after_a_proof));
  std::vector<std::size_t> order;
  for (const auto& [rank, k] : ranked) order.push_back(k);
  return order;
}

void MutantRunner::run(Fate& fate, runner::Subject& subject) const {
  subject.reset();  // The last mutant may have spoilt what the file keeps between calls.
  MutatedSubject mutated(subject, fate.mutant.number);
  fate.killed_by_allclose = allclose_.kills(mutated, fate.mutant.statement);
  for (const std::size_t k : order_for(fate.mutant)) {
    fate.evidence = std::max(fate.evidence, Evidence::same_results);
    if (!mutated.can_afford(cases_[k]) || !mutated.departs_from(cases_[k])) continue;
    const properties::Case& c = cases_[k].c;
    const properties::Judgement judgement = properties::judge(mutated, c, {.strict = true});
    if (judgement.faulted()) {
      fate.kill = {judgement.observations.front().finding.kind, c.domain, k};
      return;
    }
    fate.evidence = std::max(fate.evidence, evidence_of_departure(judgement));
  }
}

void MutantRunner::learn(const Fate& fate) {
  if (fate.kill) ++kills_[fate.kill->known_case][fate.mutant.kind];
}

}  // namespace warpcheck::engine
