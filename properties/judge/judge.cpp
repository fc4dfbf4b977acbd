#include "properties/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "properties/cases/describe.h"
#include "properties/judge/beyond_reference.h"
#include "properties/judge/calls.h"
#include "properties/judge/own_outputs.h"
#include "properties/settings.h"
#include "runner/instances.h"

namespace warpcheck::properties {
namespace {

using executor::Finding;
using executor::Kind;
using executor::Severity;

// What takes time without running instructions: a round trip, a new worker, the wait for host code that
// hangs.
constexpr double call_cost = 5e3;
constexpr double restart_cost = 1e6;
constexpr double host_hang_cost = 6e7;

double cost_of(const runner::Outcome& outcome) {
  double cost = call_cost + static_cast<double>(outcome.statistics.cost);
  if (outcome.status == Status::unsupported) cost += restart_cost;
  for (const Finding& finding : outcome.findings) {
    if (finding.kind == Kind::crash) cost += restart_cost;
    if (finding.kind == Kind::hang) cost += finding.site.kernel.empty() ? host_hang_cost : restart_cost;
  }
  return cost;
}

// A copy or a memset is a right answer where the sizes or the scalars alone decide the result.
bool needs_a_kernel(const Case& c, const Comparison& comparison) {
  if (is_empty(*c.op, c.sizes) || c.scalars != plain_case(*c.op, c.precision, c.sizes).scalars) return false;
  const bool trivial = comparison.judged > 0 && (comparison.informative == 0 || comparison.all_zero);
  return !(trivial && comparison.observations.empty() && c.op->reference->gives_values());
}

bool is_delegation(const Case& c, const Finding& finding) {
  return c.op->may_delegate && finding.kind == Kind::no_kernel && finding.variant != "refused again" &&
         (c.domain != Domain::nominal || c.op->forward != nullptr || has_other_choices(c));
}

void explain_by(const runner::Jit& jit, Finding& finding) {
  if (!jit.configuration.empty()) finding.message += ", under " + jit.configuration;
  if (!jit.advice.empty() && finding.kind != Kind::wrong_shape) finding.message += ". " + jit.advice;
}

std::optional<Observation> first_difference(const Case& c, runner::Interface interface,
                                            const reference::Outputs& first,
                                            const reference::Outputs& second) {
  for (std::size_t output = 0; output < std::min(first.size(), second.size()); ++output) {
    const auto [a, b] = std::ranges::mismatch(first[output], second[output], [](double x, double y) {
      return x == y || (std::isnan(x) && std::isnan(y));
    });
    if (a == first[output].end() || b == second[output].end()) continue;
    const runner::Tensor tensor = output_tensor(c, output);
    const Index index = a - first[output].begin();
    return Observation{{.kind = Kind::nondeterministic,
                        .severity = Severity::warning,
                        .message = fmt::format("{} is {} or {}, depending on the order of blocks and warps",
                                               describe_element(c, interface, {output, index}),
                                               describe(*a, tensor.type), describe(*b, tensor.type))},
                       runner::ElementRef{output, index}};
  }
  return std::nullopt;
}

class Judge {
 public:
  Judge(runner::Subject& subject, const JudgeOptions& options) : subject_(subject), options_(options) {}

  Judgement run(const Case& c) && try {
    if (const reference::ArraySpec* spec = too_large_to_build(c))
      throw BeyondReference("a way to build " + spec->name +
                            " at this size; try --full, or smaller nominal sizes");
    for (const Case& earlier : c.history) result_.cost += judge(subject_, earlier, {}).cost;
    const reference::Inputs inputs = reference_inputs(c, false);
    const runner::Outcome outcome = call(c, false);
    result_.status = outcome.status;
    result_.statistics = outcome.statistics;
    if (outcome.status == Status::refused) refused(c, outcome);
    const std::optional<Comparison> comparison = examine(c, inputs, outcome);
    if (!comparison && options_.try_spoilt_values && outcome.status == Status::completed)
      try_spoilt_values(c, inputs, outcome);
    if (!comparison) return std::move(result_);
    if (outcome.statistics.launches == 0 && needs_a_kernel(c, *comparison)) {
      add({{.kind = Kind::no_kernel, .message = "no kernel of the file's own was launched"}});
    }
    result_.compared_each = comparison->each_output;
    result_.idle_kernels = outcome.idle_kernels.has_value();
    if (outcome.idle_kernels && c.needs_kernels_work) {
      add({{.kind = Kind::no_kernel,
            .message = "PyTorch's operations compute the result; the file's kernels only copy it, or leave "
                       "it as it is",
            .variant = "idle",
            .site = *outcome.idle_kernels}});
    }
    if (c.initial_parameters) blame_initialisation(c);
    // Before any other call, so that the addresses are still the same.
    if (c.again) call_again(c, outcome);
    if (comparison->values) {
      if (options_.keep_values) result_.values = *comparison->values;
      const Case& judged = own_outputs_.empty() ? c : own_outputs_.front().get();
      check_laws(judged, inputs, *comparison->values);
      if (c.other_schedule && outcome.statistics.order_matters)
        reschedule(judged, inputs, *comparison->values);
    }
    return std::move(result_);
  } catch (const BeyondReference& limit) {
    result_.status = Status::unsupported;
    result_.limitation = {limit.lacking()};
    return std::move(result_);
  }

 private:
  runner::Outcome call(const Case& c, bool second_call) {
    runner::throw_if_interrupted();
    runner::Call request = make_call(c, subject_.interface(), second_call);
    request.explain = options_.explain;
    request.options.trace_writers = options_.explain.has_value();
    request.options.branch_coverage = !called_;
    runner::Outcome outcome = subject_.run(request);
    if (std::exchange(called_, true)) {
      result_.jit.cost += outcome.jit.cost;
    } else {
      result_.jit = outcome.jit;
    }
    result_.cost += cost_of(outcome);
    if (c.extent != executor::Extent::sampled) result_.cost += 2 * volume(*c.op, c.sizes).inputs;
    if (outcome.limitation && !result_.limitation) result_.limitation = outcome.limitation;
    writer_ = outcome.writer;
    for (const Finding& finding : outcome.findings) add({finding});
    return outcome;
  }

  // None if there are no values worth judging.
  std::optional<Comparison> examine(const Case& c, const reference::Inputs& inputs,
                                    const runner::Outcome& outcome) {
    if (outcome.status != Status::completed || std::ranges::any_of(outcome.findings, spoils_values)) {
      return std::nullopt;
    }
    const bool open = !c.op->reference->gives_values();
    const auto has_type = [](const runner::Output& output) { return output.type.has_value(); };
    if (open && !std::ranges::all_of(outcome.outputs, has_type)) return std::nullopt;
    Comparison comparison =
        compare(open ? own_outputs_.emplace_back(c, outcome.outputs).get() : c, subject_.interface(), inputs,
                outcome.outputs, options_.watch, subject_.cores());
    result_.cost += comparison.effort;
    result_.compared = result_.compared || comparison.informative > 0;
    for (Observation observation : comparison.observations) {
      explain_by(outcome.jit, observation.finding);
      add(std::move(observation));
    }
    return comparison;
  }

  // It is not charged for, so that a check plans the same with and without it.
  void try_spoilt_values(const Case& c, const reference::Inputs& inputs, const runner::Outcome& outcome) try {
    const Comparison comparison = compare(c, subject_.interface(), inputs, outcome.outputs);
    const bool wrong = std::ranges::any_of(comparison.observations, [](const Observation& seen) {
      return seen.finding.severity == Severity::fault;
    });
    if (wrong || comparison.informative > 0) result_.spoilt = wrong;
  } catch (const BeyondReference&) {
    // Nothing can be told.
  }

  void refused(const Case& c, const runner::Outcome& outcome) {
    result_.refusal = outcome.message;
    if (c.domain != Domain::nominal || c.op->forward != nullptr) return;
    add({{.kind = Kind::no_kernel,
          .message = "the nominal case was refused: " + outcome.message,
          .variant = "refused",
          .site = outcome.writer.value_or(executor::Site{})}});
  }

  // Wrong values are no fault of the kernel's if they go once both models have the same parameters.
  void blame_initialisation(Case c) {
    const auto wrong = [](const Observation& seen) { return seen.finding.kind == Kind::wrong_value; };
    const auto other = std::ranges::find_if(c.op->inputs, &reference::ArraySpec::initialised_otherwise);
    if (other == c.op->inputs.end() || std::ranges::none_of(result_.observations, wrong)) return;
    c.initial_parameters = false;
    c.history.clear();
    const Judgement alike = judge(subject_, c, {});
    result_.cost += alike.cost;
    if (!alike.compared || std::ranges::any_of(alike.observations, wrong)) return;
    std::erase_if(result_.observations, wrong);
    add({{.kind = Kind::wrong_value,
          .message = fmt::format("only the initialisation differs: under one seed, ModelNew's {} does not "
                                 "start as Model's {} does. With the same parameters the result is right",
                                 other->counterparts.front(), other->name),
          .variant = "initialisation"}});
  }

  void call_again(const Case& c, const runner::Outcome& first) {
    const reference::Inputs inputs = reference_inputs(c, true);
    // After a fault or a sample, a worker may drop the model with all that it remembers.
    const bool has_fault = std::ranges::count(first.findings, Severity::fault, &Finding::severity) != 0;
    if (!inputs.earlier.empty() && (has_fault || first.statistics.sampled)) return;
    const std::size_t before = result_.observations.size();
    const runner::Outcome outcome = call(c, true);
    examine(c, inputs, outcome);
    // The sizes were accepted a moment ago, so this narrows no domain.
    if (outcome.status == Status::refused) {
      add({{.kind = Kind::no_kernel,
            .message = "the call was refused: " + outcome.message,
            .variant = "refused again",
            .site = outcome.writer.value_or(executor::Site{})}});
    }
    for (std::size_t k = before; k < result_.observations.size(); ++k) {
      result_.observations[k].finding.message += ", in the second call";
    }
  }

  void reschedule(Case c, const reference::Inputs& inputs, const reference::Outputs& first) {
    c.schedule = c.other_schedule.value_or(0);
    const std::optional<Comparison> second = examine(c, inputs, call(c, false));
    if (!second || !second->values) return;
    if (const auto difference = first_difference(c, subject_.interface(), first, *second->values))
      add(*difference);
  }

  void check_laws(const Case& c, const reference::Inputs& inputs, const reference::Outputs& outputs) {
    const auto run_related = [&](const reference::Inputs& related) -> std::optional<reference::Outputs> {
      const Case other = related_case(c, related);
      const runner::Outcome outcome = call(other, false);
      if (outcome.status != Status::completed || std::ranges::any_of(outcome.findings, spoils_values)) {
        return std::nullopt;
      }
      return compare(other, subject_.interface(), related, outcome.outputs).values;
    };
    if (c.op->laws.empty()) return;
    reference::Trial trial{inputs, outputs, c.law ? c.law->salt : 0, run_related};
    for (const reference::ArraySpec& output : c.op->outputs) {
      trial.shapes.push_back(output.shape(c.sizes));
      trial.types.emplace_back(name(element_type(output, c.precision)));
    }
    for (const reference::Law& law : c.op->laws) {
      if (law.calls_again && !(c.law && c.law->name == law.name)) continue;
      const reference::LawResult result = law.check(trial);
      if (result.status == reference::LawResult::Status::held) result_.laws_held.push_back(law.name);
      if (result.status != reference::LawResult::Status::broken) continue;
      add({{.kind = Kind::broken_law, .message = law.name + ": " + result.message, .variant = law.name},
           runner::ElementRef{}});
    }
  }

  void add(Observation observation) {
    Finding& finding = observation.finding;
    if (options_.strict) finding.severity = Severity::fault;
    if (observation.element && options_.explain && writer_) {
      finding.site = *writer_;
      // A law is about many elements, and so about no one thread.
      if (finding.kind == Kind::broken_law) finding.site.thread.reset();
    }
    const auto same = [&](const Observation& earlier) { return same_fault(earlier, observation); };
    if (std::ranges::none_of(result_.observations, same))
      result_.observations.push_back(std::move(observation));
  }

  runner::Subject& subject_;
  const JudgeOptions& options_;
  std::optional<executor::Site> writer_;  // Of the latest call.
  bool called_ = false;
  std::deque<OwnOutputs> own_outputs_;  // Of each call, if the reference gives no values.
  Judgement result_;
};

}  // namespace

bool Judgement::faulted() const {
  return std::ranges::any_of(
      observations, [](const Observation& seen) { return seen.finding.severity == Severity::fault; });
}

Judgement judge(runner::Subject& subject, const Case& c, const JudgeOptions& options) {
  Judgement judgement = Judge(subject, options).run(c);
  allow_for_settings(c, judgement);
  std::erase_if(judgement.observations,
                [&](const Observation& seen) { return is_delegation(c, seen.finding); });
  return judgement;
}

bool spoils_values(const Finding& finding) {
  constexpr std::array kinds{Kind::out_of_bounds, Kind::misaligned, Kind::uninitialised, Kind::race,
                             Kind::barrier,       Kind::hang,       Kind::launch_error,  Kind::crash};
  return finding.severity == Severity::fault && std::ranges::count(kinds, finding.kind) != 0;
}

bool same_fault(const Observation& a, const Observation& b) {
  // The line of a finding about a result is known only once it has been traced.
  const auto line = [](const Observation& seen) {
    const std::vector<executor::SourceLine>& lines = seen.finding.site.lines;
    return seen.element || lines.empty() ? executor::SourceLine{} : lines.front();
  };
  if (!a.element && !b.element && runner::in_another_instance(a.finding, b.finding)) return true;
  return a.finding.kind == b.finding.kind && a.finding.severity == b.finding.severity &&
         a.finding.variant == b.finding.variant && line(a) == line(b);
}

}  // namespace warpcheck::properties
