#include "properties/plan/jit_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "properties/cases/describe.h"
#include "properties/cases/sizes.h"

namespace warpcheck::properties {
namespace {

// A kernel of this weight compiles in a second or two, and the time then grows faster than the weight.
constexpr std::uint32_t usual_most_weight = 8000;
constexpr std::size_t enough_sizes = 8;
constexpr std::size_t most_sizes = 512;

// In the unit of Judgement::cost.
constexpr double least_budget = 2e8;
constexpr double budget_for_each_cost = 2.5;
// However slowly a file compiles, a plan has the time for so many of its quickest.
constexpr double least_compiles = 12;
constexpr double share_at_the_start = 0.25;

// The author meant the kernels for such sizes, so they are compiled whatever that takes.
bool is_intended(const Case& c) {
  return std::ranges::equal(c.sizes, nominal_sizes(*c.op), std::less_equal{});
}

}  // namespace

void JitRecord::learn(const Case& c, const Judgement& judgement) {
  const runner::Jit& jit = judgement.jit;
  if (jit.compiler.empty()) return;
  compiler_ = jit.compiler;
  configurations_ = std::max(configurations_, jit.configurations);
  if (c.most_weight == 0) heaviest_ = std::max(heaviest_, jit.weight);
  too_heavy_ += c.most_weight != 0 && jit.weight > c.most_weight ? 1 : 0;
  const bool sound =
      judgement.status == Status::completed && !judgement.statistics.sampled && !judgement.faulted();
  if (sound && c.domain == Domain::shapes && compiled_.size() < most_sizes) compiled_.push_back(c.sizes);
}

void JitRecord::prepare(Case& c, std::uint64_t salt) const {
  if (compiler_.empty()) return;
  for (const Index size : c.sizes) salt = runner::hash_at(salt, size);
  c.configuration = kept_.value_or(c.domain == Domain::nominal ? 0 : salt % configurations_);
  if (!is_intended(c)) c.most_weight = std::max(usual_most_weight, heaviest_);
}

std::optional<CaseSpace> JitRecord::compiled_part(const CaseSpace& space, Domain domain,
                                                  const Aim& aim) const {
  if (domain == Domain::shapes || aim.kind == Aim::Kind::longest || compiled_.size() < enough_sizes)
    return std::nullopt;
  CaseSpace part = space;
  part.sound_sizes = compiled_;
  return part;
}

std::vector<std::string> JitRecord::notes() const {
  if (compiler_.empty()) return {};
  std::vector<std::string> notes{fmt::format("The kernels were compiled by {}.", compiler_)};
  if (configurations_ > 1)
    notes.push_back(fmt::format("All {} autotune configurations were tried.", configurations_));
  if (too_heavy_ > 0) {
    notes.push_back(fmt::format(
        "{} past the nominal sizes went unjudged, since the kernels grow too large to compile quickly.",
        counted(too_heavy_, "case")));
  }
  return notes;
}

CompileBudget::CompileBudget(const Plan& plan)
    : budget_(least_budget + budget_for_each_cost * plan.budget),
      steps_(static_cast<double>(plan.steps.size())),
      cheapest_(INFINITY) {}

bool CompileBudget::allows(std::size_t step) const {
  const double share = std::lerp(share_at_the_start, 1.0, static_cast<double>(step) / steps_);
  return spent_ <= share * std::max(budget_, least_compiles * cheapest_);
}

void CompileBudget::charge(const runner::Jit& jit) {
  if (jit.cost == 0) return;
  spent_ += static_cast<double>(jit.cost);
  cheapest_ = std::min(cheapest_, static_cast<double>(jit.cost));
}

}  // namespace warpcheck::properties
