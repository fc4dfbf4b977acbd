#include "properties/plan/scheduler.h"

#include <algorithm>
#include <cmath>

#include "properties/cases/generate.h"
#include "properties/cases/sizes.h"
#include "properties/plan/pairwise.h"

namespace warpcheck::properties {

using executor::Extent;

Scheduler::Scheduler(CaseSpace space, std::uint64_t seed, double share, bool full)
    : space_(std::move(space)), seed_(seed), share_(share), full_(full), costs_(*space_.op) {}

Choices Scheduler::choices(Domain domain, std::uint64_t ordinal) const {
  const auto series = static_cast<std::uint64_t>(domain) * 2 + static_cast<std::uint64_t>(space_.precision);
  return Choices::random(seed_, series, ordinal);
}

Plan Scheduler::plan(Domain domain) const {
  const double cases = std::ceil(share_ * static_cast<double>(default_cases(domain)));
  return make_plan(domain, space_, static_cast<std::uint64_t>(cases));
}

void Scheduler::follow(Domain domain, const Plan& plan, const Run& run,
                       const std::function<void()>& before_large) {
  double spent = 0;
  bool settled = false;
  CompileBudget compiles(plan);
  for (std::size_t k = 0; k < plan.steps.size(); ++k) {
    Step step = plan.steps[k];
    if (before_large && step.aim.effort > medium_effort) before_large();
    if (spent > plan.budget && (!step.essential || settled)) {
      if (settled || domain == Domain::huge || spent > 5 * plan.budget) break;
      if (step.excess != Step::Excess::sample && step.aim.structure == Aim::Structure::none)
        step = {.aim = {.effort = small_effort / 20, .memory_format = step.aim.memory_format},
                .law = step.law};
    }
    if (!step.essential && !compiles.allows(k)) continue;
    std::optional<Case> c = draw(domain, step, k);
    if (!c) continue;
    jit_.prepare(*c);
    const std::optional<Judgement> judgement = attend(*c, run);
    if (!judgement) break;
    spent += judgement->cost;
    compiles.charge(judgement->jit);
    settled = settled || (judgement->faulted() && !judgement->known) || judgement->limitation;
    learn(*c, step.aim, *judgement);
  }
  if (domain == Domain::shapes && (faulted_ || refused_)) space_.sound_sizes = std::move(sound_sizes_);
}

Scheduler Scheduler::for_configuration(std::uint32_t configuration) const {
  Scheduler other = *this;
  other.nominal_.reset();
  other.jit_.keep_to(configuration);
  return other;
}

double Scheduler::cost_of(const Sizes& sizes) const {
  return std::max(costs_.estimate(sizes), effort(*space_.op, sizes));
}

void Scheduler::follow_pairwise(Domain domain, const Run& run) {
  const Situation now{space_, evidence_,          branches_, costs_, seed_, std::min(share_, 1.0),
                      spent_, jit_.has_compiler()};
  for (Case& c : pairwise_cases(domain, now)) {
    jit_.prepare(c);
    const std::optional<Judgement> judgement = run(c);
    if (!judgement) return;
    jit_.learn(c, *judgement);
    evidence_.learn(c, *judgement, Evidence::Origin::pairwise);
    branches_.learn(c, *judgement);
    if (judgement->faulted() && !judgement->known) return;
  }
}

std::optional<Judgement> Scheduler::attend(const Case& c, const Run& run, Evidence::Origin origin) {
  std::optional<Judgement> judgement = run(c);
  if (!judgement) return judgement;
  evidence_.learn(c, *judgement, origin);
  jit_.learn(c, *judgement);
  spent_ += judgement->cost;
  // A sample of the nominal call is what the other cases must vouch for.
  const bool first = c.domain == Domain::nominal && !nominal_;
  if (first || (c.domain == Domain::nominal && c.extent == Extent::full && vouches(*judgement)))
    nominal_ = {c, *judgement};
  if (!first) branches_.learn(c, *judgement);
  return judgement;
}

std::optional<Case> Scheduler::draw(Domain domain, Step step, std::uint64_t ordinal) const {
  if (step.law != nullptr) {
    Choices tape = choices(domain, ordinal);
    const Case c = generate_for_law(*step.law, space_, tape);
    return find_defect(c) ? std::nullopt : std::optional(c);
  }
  const std::optional<CaseSpace> compiled = jit_.compiled_part(space_, domain, step.aim);
  while (true) {
    Choices tape = choices(domain, ordinal);
    std::optional<Case> c = generate(domain, compiled ? *compiled : space_, step.aim, tape);
    if (c && domain == Domain::nominal && full_) c->extent = Extent::full;
    const bool fixed = !c || c->extent != Extent::automatic || domain == Domain::empty;
    if (fixed || costs_.estimate(c->sizes) <= step.allowance) return c;
    if (step.excess == Step::Excess::skip) return std::nullopt;
    if (step.excess == Step::Excess::sample) c->extent = Extent::sampled;
    step.aim.effort /= 2;
    if (step.excess == Step::Excess::sample || step.aim.effort < small_effort / 50) return c;
  }
}

void Scheduler::learn(const Case& c, const Aim& aim, const Judgement& judgement) {
  const executor::CallStatistics& statistics = judgement.statistics;
  for (const std::uint32_t size : statistics.block_sizes) {
    if (size > 1 && std::ranges::count(space_.block_sizes, size) == 0) space_.block_sizes.push_back(size);
  }
  const bool whole = judgement.status == Status::completed && !statistics.sampled;
  // A GPU's cost is nearly all that of the call, and so says nothing of larger sizes.
  if (whole && statistics.launches > 0 && !is_opaque(judgement))
    costs_.observe(c.sizes, static_cast<double>(statistics.cost));
  const bool larger = !largest_compared_ || effort(*c.op, c.sizes) > effort(*c.op, *largest_compared_);
  if (judgement.compared && larger) largest_compared_ = c.sizes;
  if (c.domain != Domain::shapes) return;
  const bool regular = aim.kind == Aim::Kind::round || aim.kind == Aim::Kind::scaled;
  if (regular && judgement.compared && !judgement.faulted() && aim.effort >= medium_effort &&
      c.sizes != nominal_sizes(*c.op))
    holds_elsewhere_ = true;
  faulted_ = faulted_ || judgement.faulted();
  refused_ = refused_ || judgement.status == Status::refused;
  if (!whole || judgement.faulted()) return;
  sound_sizes_.push_back(c.sizes);
  learn_branching_sizes(c, judgement);
}

void Scheduler::learn_branching_sizes(const Case& c, const Judgement& judgement) {
  constexpr std::size_t most = 2;
  if (effort(*c.op, c.sizes) > small_effort ||
      static_cast<double>(judgement.statistics.cost) > Step{}.allowance || is_opaque(judgement))
    return;
  // Of equals, the latest is dropped first.
  by_branches_.emplace_hint(by_branches_.begin(), judgement.statistics.coverage.branches.size(), c.sizes);
  if (by_branches_.size() > most) by_branches_.erase(by_branches_.begin());
  space_.branching_sizes.clear();
  for (const auto& [branches, sizes] : by_branches_) space_.branching_sizes.push_back(sizes);
}

}  // namespace warpcheck::properties
