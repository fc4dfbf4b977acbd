#include "engine/grade/as_posed.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "engine/grade/later_calls.h"
#include "engine/grade/shared_faults.h"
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

// In the unit of Judgement::cost. Past it, the store behind a wrong value is not looked for. Nor is it in a
// whole network, where the record of all stores takes a gigabyte.
constexpr double most_cost_to_trace = 3e8;
constexpr std::size_t most_cases_of_values = 30;

// Sizes like the nominal ones, from the cheapest.
properties::Plan stand_ins(std::initializer_list<std::pair<Aim::Kind, double>> aims) {
  properties::Plan plan{.budget = 2e8};
  for (const auto& [kind, effort] : aims) plan.steps.push_back({{kind, effort}, std::max(4 * effort, 1.5e6)});
  return plan;
}

class AsPosed {
 public:
  AsPosed(runner::Subject& subject, const properties::Target& target, const properties::CheckOptions& options,
          const Session& session)
      : subject_(subject),
        options_(options),
        session_(session),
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
    if (judgement.cost < most_cost_to_trace && !is_dear(*c.op))
      seen = properties::Triage(subject_, false).trace(c, seen);
    report_.findings.push_back({seen.finding, c, {Domain::nominal}});
  }

  // False if there is none.
  bool condemn_as_shared(const StandIn* shown) {
    if (shown == nullptr) return false;
    ++report_.domains.front().faulted;
    condemn(shown->c, shown->judgement);
    return true;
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
    double error = 0;
    double size = 0;
    const auto measure = [&](const properties::ElementsSeen& seen) {
      if (seen.expected == nullptr || !seen.expected->informative()) return;
      error += std::abs(seen.value - seen.expected->value());
      size += std::abs(seen.expected->value());
    };
    properties::JudgeOptions how;
    if (c.domain == Domain::shapes) how.watch = measure;
    Judgement judgement = properties::judge(subject_, c, how);
    compared_ = compared_ || judgement.compared;
    if (c.domain == Domain::nominal) {
      report_.domains.front().count(judgement);
      if (judgement.faulted()) condemn(c, judgement);
      if (judgement.limitation) report_.add_limitation(*judgement.limitation);
    } else if (c.domain == Domain::shapes) {
      stand_ins_.push_back({std::move(c), judgement, size > 0 ? error / size : NAN});
    }
    return judgement;
  }

  std::optional<Judgement> attend_with_nominal_values(const Case& sized) {
    if (const StandIn* known = with_nominal_values(stand_ins_, sized.sizes)) return known->judgement;
    std::optional<Judgement> judgement = attend(resized(nominal().c, sized.sizes, sized.extent));
    if (judgement) stand_ins_.back().has_nominal_values = true;
    return judgement;
  }

  // Only the problem's own kind of values can condemn, and a dear case should not run twice.
  std::optional<Judgement> attend_stand_in(const Case& c) {
    return is_dear(*c.op) ? attend_with_nominal_values(c) : attend(c);
  }

  void follow_stand_ins(const properties::Plan& plan) {
    scheduler_.follow(Domain::shapes, plan, [this](const Case& c) { return attend_stand_in(c); });
  }

  void vouch() {
    using enum Aim::Kind;
    using properties::large_effort, properties::medium_effort, properties::small_effort;
    follow_stand_ins(stand_ins({{scaled, small_effort}, {round, small_effort}, {scaled, medium_effort}}));
    const bool in_doubt = !properties::vouches(nominal().judgement);
    SharedFaults shared(scheduler_, stand_ins_, run_with_nominal_values_, session_);
    if (in_doubt && condemn_absent_kernels()) return;
    if (in_doubt && stand_ins_leave_doubt() && condemn_as_shared(shared.at_sizes_alike(witnesses_))) return;
    if (all_stand_ins_fail()) {
      follow_stand_ins(stand_ins({{round, medium_effort}, {scaled, large_effort}}));
      if (in_doubt && all_stand_ins_fail() && condemn_as_shared(shared.in_all_stand_ins())) return;
    }
    if (const StandIn* right = in_doubt ? shared.right_with_built_in_sizes() : nullptr)
      witnesses_.accept(right->c.sizes);
    const bool singled_out = in_doubt && shared.is_wrong_with_built_in_sizes();
    if (in_doubt) try_other_values();
    witnesses_.search(run_, true);
    // Sizes that the nominal ones do not halve to may take the branches that are left.
    if (is_open() && (witnesses_.unvouched() || !compared_))
      scheduler_.follow(Domain::shapes, scheduler_.plan(Domain::shapes), run_until_vouched_);
    if (!is_open()) return;
    if (const std::optional<executor::Limitation> unvouched = witnesses_.unvouched()) return lack(*unvouched);
    if (singled_out && !properties::vouches(nominal().judgement))
      return lack(
          {"a way to vouch for the nominal call: a smaller one with the sizes that the code spells out is "
           "wrong"});
    if (nominal().judgement.statistics.launches == 0 && !properties::vouches(nominal().judgement))
      lack({"a way to follow the nominal call as far as a kernel"});
  }

  // On the values that it does not know, a sampled call takes branches that ordinary ones never do. No size
  // makes a witness of those. Awkward values vouch for no others, since they may hide what ordinary ones
  // show.
  void try_other_values() {
    properties::BranchRecord& record = scheduler_.branches();
    properties::Branches of_values;
    std::ranges::set_difference(record.unvouched(nominal().judgement.statistics.coverage.branches),
                                witnesses_.nominal_outline(), std::back_inserter(of_values));
    const properties::BranchRecord before = record;
    properties::Plan plan = scheduler_.plan(Domain::values);
    plan.steps.resize(std::min(plan.steps.size(), most_cases_of_values));
    scheduler_.follow(Domain::values, plan, [&](const Case& c) {
      return record.unvouched(of_values).empty() || all_stand_ins_fail() ? std::nullopt : attend(c);
    });
    std::erase_if(of_values, [&](executor::BranchId id) { return !record.unvouched({id}).empty(); });
    record = before;
    record.vouch_for(of_values);
  }

  bool stand_ins_leave_doubt() {
    return std::ranges::any_of(stand_ins_, &StandIn::may_show_shared_fault) ||
           !scheduler_.branches().unvouched(witnesses_.nominal_outline()).empty();
  }

  [[nodiscard]] bool all_stand_ins_fail() const {
    return std::ranges::none_of(stand_ins_, properties::vouches, &StandIn::judgement);
  }

  // A nominal call whose values are all unknown does not show that it needs a kernel. A smaller one does.
  bool condemn_absent_kernels() {
    const Judgement& whole = nominal().judgement;
    if (whole.status != properties::Status::completed || whole.statistics.launches > 0) return false;
    for (StandIn shown : stand_ins_) {
      std::erase_if(shown.judgement.observations,
                    [](const Observation& seen) { return seen.finding.kind != Kind::no_kernel; });
      if (shown.judgement.faulted()) return condemn_as_shared(&shown);
    }
    return false;
  }

  void call_again() {
    std::optional<Case> sound;
    double least = INFINITY;
    for (const auto& [c, judgement, error, has_nominal_values] : stand_ins_) {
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
  const Session& session_;
  Scheduler scheduler_;
  properties::Witnesses witnesses_{subject_, scheduler_};
  properties::Report report_;
  std::deque<StandIn> stand_ins_;
  bool compared_ = false;
  const Scheduler::Run run_ = [this](const Case& c) { return attend(c); };
  const Scheduler::Run run_with_nominal_values_ = [this](const Case& c) {
    return attend_with_nominal_values(c);
  };
  const Scheduler::Run run_until_vouched_ = [this](const Case& c) {
    return compared_ && !witnesses_.unvouched() ? std::nullopt : attend_stand_in(c);
  };
};

}  // namespace

properties::Report check_as_posed(runner::Subject& subject, const properties::Target& target,
                                  const properties::CheckOptions& options, const Session& session) {
  return AsPosed(subject, target, options, session).run();
}

}  // namespace warpcheck::engine
