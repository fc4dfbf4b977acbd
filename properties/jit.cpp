#include "properties/jit.h"

#include <algorithm>

#include "properties/cases/generate.h"
#include "properties/judge/calls.h"
#include "properties/plan/witnesses.h"

namespace warpcheck::properties {
namespace {

// Sizes that end inside a tile and at its edge, with enough elements for several tiles along each axis.
Plan shapes_for_a_configuration() {
  constexpr double allowance = 3e7;
  Plan plan{.budget = allowance};
  for (const Aim::Kind kind : {Aim::Kind::any, Aim::Kind::round, Aim::Kind::block_edge})
    plan.steps.push_back({{.kind = kind, .effort = medium_effort}, allowance});
  plan.steps.push_back({{.kind = Aim::Kind::broadest, .effort = large_effort / 2}, allowance});
  for (Step& step : plan.steps) step.essential = true;
  return plan;
}

}  // namespace

void require_nominal_to_compile(runner::Subject& subject, const Scheduler& scheduler) {
  Choices tape = scheduler.choices(Domain::nominal, 0);
  const std::optional<Case> c = generate(Domain::nominal, scheduler.space(), {}, tape);
  if (!c || c->op->forward != nullptr || has_other_choices(*c)) return;
  runner::Call call = make_call(*c, subject.interface(), false);
  call.options.coverage_probe = true;
  runner::Jit jit;
  subject.tentatively([&] { jit = subject.run(call).jit; });
  subject.reset();
  if (!jit.error.empty())
    runner::throw_unusable(jit.error, jit.error_line.line > 0 ? std::optional(jit.error_line) : std::nullopt);
}

std::vector<executor::Limitation> try_each_configuration(runner::Subject& subject, const Scheduler& scheduler,
                                                         const std::vector<Domain>& domains,
                                                         const Scheduler::Run& run) {
  std::vector<executor::Limitation> unvouched;
  const std::uint32_t count = scheduler.jit().configurations();
  const bool with_shapes = std::ranges::count(domains, Domain::shapes) != 0;
  for (std::uint32_t configuration = 0; count > 1 && configuration < count; ++configuration) {
    Scheduler own = scheduler.for_configuration(configuration);
    if (configuration != 0 && scheduler.nominal())
      own.follow(Domain::nominal, own.plan(Domain::nominal), run);
    if (with_shapes) own.follow(Domain::shapes, shapes_for_a_configuration(), run);
    Witnesses witnesses(subject, own);
    witnesses.search(run, with_shapes);
    if (std::optional<executor::Limitation> open = witnesses.unvouched())
      unvouched.push_back(std::move(*open));
  }
  return unvouched;
}

}  // namespace warpcheck::properties
