#include "engine/grade/as_posed.h"

#include <algorithm>
#include <set>

#include "engine/grade/later_calls.h"
#include "properties/cases/sizes.h"
#include "properties/judge/triage.h"
#include "properties/plan/witnesses.h"

namespace warpcheck::engine {
namespace {

using executor::Kind;
using properties::Aim;
using properties::Case;
using properties::Domain;
using properties::Judgement;
using properties::Observation;
using properties::Scheduler;

// In the unit of Judgement::cost. Past it, the store behind a wrong value is not looked for.
constexpr double most_cost_to_trace = 3e8;
constexpr std::size_t most_cases_of_values = 30;

const Observation* first_fault(const Judgement& judgement) {
  const auto found = std::ranges::find(judgement.observations, executor::Severity::fault,
                                       [](const Observation& seen) { return seen.finding.severity; });
  return found == judgement.observations.end() ? nullptr : &*found;
}

// Code that is made for the nominal size gives these at others, so they say nothing of the nominal call.
bool may_be_of_the_size(const Observation& seen) {
  constexpr std::array kinds{Kind::out_of_bounds, Kind::misaligned, Kind::launch_error, Kind::wrong_shape,
                             Kind::crash,         Kind::no_kernel,  Kind::hang};
  return seen.finding.severity == executor::Severity::fault &&
         std::ranges::count(kinds, seen.finding.kind) != 0;
}

// Sizes like the nominal ones, from the cheapest.
properties::Plan stand_ins(std::initializer_list<std::pair<Aim::Kind, double>> aims) {
  properties::Plan plan{.budget = 2e8};
  for (const auto& [kind, effort] : aims) plan.steps.push_back({{kind, effort}, std::max(4 * effort, 1.5e6)});
  return plan;
}

class AsPosed {
 public:
  AsPosed(runner::Subject& subject, const properties::Target& target, const properties::CheckOptions& options)
      : subject_(subject),
        options_(options),
        scheduler_({*target.op, subject.interface(), target.precisions.front()}, options.seed,
                   properties::default_share(*target.op), options.full),
        report_{.op = target.op,
                .precisions = {target.precisions.front()},
                .domains = {{Domain::nominal}},
                .notes = target.op->notes} {}

  properties::Report run() && {
    scheduler_.follow(Domain::nominal, scheduler_.plan(Domain::nominal), run_);
    if (is_open()) vouch();
    if (is_open()) call_again();
    subject_.reset();
    report_.compared_elsewhere = compared_;
    report_.conclude();
    return std::move(report_);
  }

 private:
  struct StandIn {
    Case c;
    Judgement judgement;
  };

  [[nodiscard]] bool is_open() const {
    return scheduler_.nominal() && report_.findings.empty() && report_.limitations.empty();
  }
  [[nodiscard]] const Scheduler::Nominal& nominal() const { return scheduler_.nominal().value(); }

  void lack(const executor::Limitation& limitation) {
    ++report_.domains.front().unsupported;
    report_.add_limitation(limitation);
  }

  void condemn(const Case& c, const Judgement& judgement) {
    Observation seen = *first_fault(judgement);
    if (judgement.cost < most_cost_to_trace) seen = properties::Triage(subject_, false).trace(c, seen);
    report_.findings.push_back({seen.finding, c, {Domain::nominal}});
  }

  // Warnings stay warnings under --strict: they make no solution wrong.
  std::optional<Judgement> attend(Case c) {
    if (!report_.findings.empty()) return std::nullopt;
    if (options_.out_of_time && options_.out_of_time()) {
      lack({"the time to finish; raise --timeout"});
      return std::nullopt;
    }
    if (options_.on_progress) options_.on_progress({Domain::nominal, stand_ins_.size()});
    if (c.domain == Domain::shapes) c.initial_parameters = nominal().c.initial_parameters;
    subject_.reset();
    Judgement judgement = properties::judge(subject_, c, {});
    compared_ = compared_ || judgement.compared;
    if (c.domain == Domain::nominal) {
      report_.domains.front().count(judgement);
      if (judgement.faulted()) condemn(c, judgement);
      if (judgement.limitation) report_.add_limitation(*judgement.limitation);
    } else if (c.domain == Domain::shapes) {
      stand_ins_.push_back({std::move(c), judgement});
    }
    return judgement;
  }

  void vouch() {
    using enum Aim::Kind;
    using properties::large_effort, properties::medium_effort, properties::small_effort;
    scheduler_.follow(Domain::shapes,
                      stand_ins({{scaled, small_effort}, {round, small_effort}, {scaled, medium_effort}}),
                      run_);
    if (all_stand_ins_fail()) {
      scheduler_.follow(Domain::shapes, stand_ins({{round, medium_effort}, {scaled, large_effort}}), run_);
      if (!properties::vouches(nominal().judgement) && condemn_shared_fault()) return;
    }
    if (!properties::vouches(nominal().judgement)) try_other_values();
    witnesses_.search(run_, true);
    // Sizes that the nominal ones do not halve to may take the branches that are left.
    if (is_open() && (witnesses_.unvouched() || !compared_))
      scheduler_.follow(Domain::shapes, scheduler_.plan(Domain::shapes), run_until_vouched_);
    if (!is_open()) return;
    if (const std::optional<executor::Limitation> unvouched = witnesses_.unvouched()) return lack(*unvouched);
    if (nominal().judgement.statistics.launches == 0 && !properties::vouches(nominal().judgement))
      lack({"a way to follow the nominal call as far as a kernel"});
  }

  // On the values that it does not know, a sampled call takes branches that ordinary ones never do. No size
  // makes a witness of those.
  void try_other_values() {
    properties::Plan plan = scheduler_.plan(Domain::values);
    plan.steps.resize(std::min(plan.steps.size(), most_cases_of_values));
    scheduler_.follow(Domain::values, plan, [this](const Case& c) {
      const bool open =
          !scheduler_.branches().unvouched(nominal().judgement.statistics.coverage.branches).empty();
      return open && !all_stand_ins_fail() ? attend(c) : std::nullopt;
    });
  }

  [[nodiscard]] bool all_stand_ins_fail() const {
    return std::ranges::none_of(stand_ins_, properties::vouches, &StandIn::judgement);
  }

  // The nominal call shares a fault that shows at two sizes like its own, with its own kind of values, if
  // the solution is right at no size and keeps within its tensors at these.
  bool condemn_shared_fault() {
    if (!all_stand_ins_fail()) return false;
    std::set<properties::Sizes> tried;
    std::optional<StandIn> larger;
    for (std::size_t k = stand_ins_.size(); k-- > 0;) {
      const StandIn& earlier = stand_ins_[k];
      if (!earlier.judgement.faulted() ||
          std::ranges::any_of(earlier.judgement.observations, may_be_of_the_size) ||
          !tried.insert(earlier.c.sizes).second)
        continue;
      Case c = nominal().c;
      std::tie(c.domain, c.sizes, c.extent) = std::tuple(Domain::shapes, earlier.c.sizes, earlier.c.extent);
      if (properties::find_defect(c)) continue;
      subject_.reset();
      const Judgement judgement = properties::judge(subject_, c, {});
      if (!judgement.faulted()) return false;
      if (larger && properties::same_fault(*first_fault(larger->judgement), *first_fault(judgement))) {
        ++report_.domains.front().faulted;
        condemn(c, judgement);
        return true;
      }
      if (!larger) larger = {c, judgement};
    }
    return false;
  }

  void call_again() {
    std::optional<Case> sound;
    double least = INFINITY;
    for (const auto& [c, judgement] : stand_ins_) {
      if (properties::vouches(judgement) && !judgement.statistics.sampled && judgement.cost < least)
        std::tie(sound, least) = std::tie(c, judgement.cost);
    }
    // A GPU shows no branches, and runs no probes.
    if (properties::is_opaque(nominal().judgement)) return;
    const LaterCalls later = try_later_calls(subject_, scheduler_.space(), sound, nominal().c);
    if (later.doubt) lack(*later.doubt);
    if (!later.fault) return;
    ++report_.domains.front().faulted;
    report_.findings.push_back({.finding = *later.fault, .domains = {Domain::nominal}});
  }

  runner::Subject& subject_;
  const properties::CheckOptions& options_;
  Scheduler scheduler_;
  properties::Witnesses witnesses_{subject_, scheduler_};
  properties::Report report_;
  std::vector<StandIn> stand_ins_;
  bool compared_ = false;
  const Scheduler::Run run_ = [this](const Case& c) { return attend(c); };
  const Scheduler::Run run_until_vouched_ = [this](const Case& c) {
    return compared_ && !witnesses_.unvouched() ? std::nullopt : attend(c);
  };
};

}  // namespace

properties::Report check_as_posed(runner::Subject& subject, const properties::Target& target,
                                  const properties::CheckOptions& options) {
  return AsPosed(subject, target, options).run();
}

}  // namespace warpcheck::engine
