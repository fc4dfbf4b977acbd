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
using properties::Sizes;

// In the unit of Judgement::cost. Past it, the store behind a wrong value is not looked for.
constexpr double most_cost_to_trace = 3e8;
// Of the smallest case that runs the nominal call's code; and of the larger ones, unless they are near that.
constexpr double most_cost_alike = 5e8;
constexpr double usual_cost_alike = 1e7;
constexpr std::size_t most_cases_of_values = 30;

const Observation* first_fault(const Judgement& judgement) {
  const auto found = std::ranges::find(judgement.observations, executor::Severity::fault,
                                       [](const Observation& seen) { return seen.finding.severity; });
  return found == judgement.observations.end() ? nullptr : &*found;
}

// Code that is made for the nominal size gives these at others, so they say nothing of the nominal call.
bool may_be_of_the_size(const Observation& seen) {
  constexpr std::array kinds{Kind::out_of_bounds, Kind::misaligned, Kind::launch_error,
                             Kind::crash,         Kind::no_kernel,  Kind::hang};
  const executor::Finding& finding = seen.finding;
  // The number of results, their types and their device do not follow the sizes.
  const bool of_extents = finding.kind == Kind::wrong_shape && finding.variant == "shape";
  return finding.severity == executor::Severity::fault &&
         (of_extents || std::ranges::count(kinds, finding.kind) != 0);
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
    bool has_nominal_values = false;

    [[nodiscard]] bool may_show_shared_fault() const {
      return judgement.faulted() && std::ranges::none_of(judgement.observations, may_be_of_the_size);
    }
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

  void condemn_as_shared(const StandIn& shown) {
    ++report_.domains.front().faulted;
    condemn(shown.c, shown.judgement);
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
    const bool in_doubt = !properties::vouches(nominal().judgement);
    if (in_doubt && (condemn_absent_kernels() || (stand_ins_leave_doubt() && condemn_by_alike()))) return;
    if (all_stand_ins_fail()) {
      scheduler_.follow(Domain::shapes, stand_ins({{round, medium_effort}, {scaled, large_effort}}), run_);
      if (in_doubt && condemn_shared_fault(stand_ins_)) return;
    }
    if (in_doubt) try_other_values();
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
      if (!shown.judgement.faulted()) continue;
      condemn_as_shared(shown);
      return true;
    }
    return false;
  }

  [[nodiscard]] Case nominal_at(const Sizes& sizes, executor::Extent extent) const {
    Case c = nominal().c;
    std::tie(c.domain, c.sizes, c.extent) = std::tuple(Domain::shapes, sizes, extent);
    return c;
  }

  // Small sizes that run the nominal call's code and no other. Then each of those in turn, as near its
  // nominal value as can be afforded, since the code may hold only for that.
  std::vector<Sizes> sizes_alike() {
    const reference::Contract& op = *nominal().c.op;
    std::vector<Sizes> at_hand;
    for (const StandIn& each : stand_ins_) {
      if (each.may_show_shared_fault()) at_hand.push_back(each.c.sizes);
    }
    const Sizes least = witnesses_.small_and_alike(at_hand);
    const auto costs_at_most = [&](const Sizes& sizes, double most) {
      return scheduler_.cost_of(sizes) <= most && op.reference->reaches(sizes);
    };
    if (!costs_at_most(least, most_cost_alike)) return {};
    std::vector<Sizes> all{least};
    const double most = std::max(usual_cost_alike, 2.5 * scheduler_.cost_of(least));
    for (const std::size_t axis : scheduler_.space().axes) {
      Sizes sizes = least;
      sizes[axis] = nominal().c.sizes[axis];
      while (sizes[axis] > least[axis] && !costs_at_most(properties::fitted(op, sizes), most))
        sizes[axis] = std::max(sizes[axis] / 2, least[axis]);
      if (sizes != least) all.push_back(properties::fitted(op, sizes));
    }
    return all;
  }

  // Other stand-ins may be right for never reaching the fault, or go out of bounds before they do.
  bool condemn_by_alike() {
    const Judgement& whole = nominal().judgement;
    if (whole.status != properties::Status::completed || properties::is_opaque(whole)) return false;
    const std::size_t first = stand_ins_.size();
    for (const Sizes& sizes : sizes_alike()) {
      const Case c = nominal_at(sizes, executor::Extent::automatic);
      if (properties::find_defect(c)) continue;
      const std::optional<Judgement> judgement = scheduler_.attend(c, run_);
      if (!judgement || properties::vouches(*judgement)) return false;
      stand_ins_.back().has_nominal_values = true;
    }
    const std::span<StandIn> alike = std::span(stand_ins_).subspan(first);
    std::ranges::reverse(alike);  // The smaller cases are the better ones to report.
    return condemn_shared_fault(alike);
  }

  // The nominal call shares a fault that shows at two of these sizes, with its own kind of values, if the
  // solution is right at none of them and keeps within its tensors at the two.
  bool condemn_shared_fault(std::span<const StandIn> among) {
    if (std::ranges::any_of(among, properties::vouches, &StandIn::judgement)) return false;
    std::set<Sizes> tried;
    std::optional<StandIn> other;
    for (std::size_t k = among.size(); k-- > 0;) {
      const StandIn& earlier = among[k];
      if (!earlier.may_show_shared_fault() || !tried.insert(earlier.c.sizes).second) continue;
      const Case c = nominal_at(earlier.c.sizes, earlier.c.extent);
      if (properties::find_defect(c)) continue;
      subject_.reset();
      const Judgement judgement =
          earlier.has_nominal_values ? earlier.judgement : properties::judge(subject_, c, {});
      if (!judgement.faulted()) return false;
      if (other && properties::same_fault(*first_fault(other->judgement), *first_fault(judgement))) {
        condemn_as_shared(judgement.cost < other->judgement.cost ? StandIn{c, judgement} : *other);
        return true;
      }
      if (!other) other = {c, judgement};
    }
    return false;
  }

  void call_again() {
    std::optional<Case> sound;
    double least = INFINITY;
    for (const auto& [c, judgement, has_nominal_values] : stand_ins_) {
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
