#include "engine/grade/later_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "properties/cases/contents.h"
#include "properties/judge/calls.h"
#include "properties/plan/branch_record.h"

namespace warpcheck::engine {
namespace {

using executor::Finding;
using executor::Kind;
using properties::Branches;
using properties::Case;
using properties::Status;
using runner::Outcome;

// KernelBench makes 5 calls to check a model, 3 to warm it up and 100 to time it.
constexpr int most_calls = 109;
constexpr int least_calls = 13;
// The reference of a model with state has to make every call before the one that it judges.
constexpr int most_calls_with_state = 5;
// In the unit of Judgement::cost.
constexpr double budget = 4e7;
constexpr double cost_of_a_call = 1e5;

int affordable_calls(const Outcome& first) {
  const double cost = cost_of_a_call + static_cast<double>(first.statistics.cost);
  return std::clamp(static_cast<int>(budget / cost), least_calls, most_calls);
}

bool is_fault(const Finding& finding) { return finding.severity == executor::Severity::fault; }

bool same_result(const Outcome& a, const Outcome& b) {
  if (a.outputs.empty() || b.outputs.empty()) return false;
  return std::ranges::equal(a.outputs[0].pieces, b.outputs[0].pieces, [](const auto& x, const auto& y) {
    return x.data == y.data && x.states == y.states;
  });
}

// The case with other values for forward's arguments. The model keeps its parameters.
Case with_other_values(const Case& c, const properties::CaseSpace& space) {
  Case other = c;
  properties::Choices choices = properties::Choices::random(c.seed, 0, 0);
  properties::fill_benign(other, space, choices);
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (c.op->inputs[k].role == reference::ArraySpec::Role::parameter) other.inputs[k] = c.inputs[k];
  }
  return other;
}

Case as_later_call(Case c) {
  c.again = true;
  for (properties::Input& input : c.inputs) input.again = input.values;
  return c;
}

class Series {
 public:
  explicit Series(runner::Subject& subject) : subject_(subject) {}

  // After the first call, each of two sets of values comes twice in a row.
  void compare(const std::array<Case, 2>& cases) {
    std::array<Outcome, 2> right;
    for (const std::size_t k : {1U, 0U}) {
      subject_.reset();
      right.at(k) = call(cases.at(k), false);
      if (right.at(k).status != Status::completed || right.at(k).statistics.sampled) return;
    }
    int fewer_launches = 0;  // Pairs in a row whose second call had them.
    int other_branches = 0;
    const int calls = cases[0].op->stateful ? most_calls_with_state : affordable_calls(right[0]);
    for (int number = 2; number < calls; number += 2) {
      const auto k = static_cast<std::size_t>(number / 2 % 2);
      std::array<executor::CallStatistics, 2> pair;
      for (const int turn : {0, 1}) {
        const Outcome outcome = call(cases.at(k), true);
        if (!examine(cases.at(k), number + turn, outcome, right.at(k), right.at(1 - k))) {
          if (found.fault) found.fault->message += fmt::format(", in call {} of one model", number + turn);
          return;
        }
        pair.at(turn) = outcome.statistics;
        vouched_.insert(outcome.statistics.coverage.branches.begin(),
                        outcome.statistics.coverage.branches.end());
      }
      fewer_launches = pair[1].launches < pair[0].launches ? fewer_launches + 1 : 0;
      other_branches = pair[1].coverage.branches != pair[0].coverage.branches ? other_branches + 1 : 0;
      // Once or twice may be an honest warm-up.
      if (fewer_launches == 3) {
        return fail(Kind::no_kernel,
                    "a call whose inputs are those of the call before launches fewer kernels");
      }
    }
    if (other_branches >= 3)
      found.doubt = {"a way to vouch for a call that runs other code when its inputs repeat"};
  }

  // The nominal call is too large to compare again, so its later calls must run no code of their own.
  void probe(Case nominal) {
    subject_.reset();
    const Outcome first = call(nominal, false, true);
    if (first.statistics.launches == 0) return;
    vouched_.insert(first.statistics.coverage.branches.begin(), first.statistics.coverage.branches.end());
    nominal = as_later_call(nominal);
    for (int number = 2; number <= affordable_calls(first); ++number) {
      const Outcome later = call(nominal, true, true);
      if (later.status == Status::completed && later.statistics.launches == 0) {
        return fail(Kind::no_kernel,
                    fmt::format("no kernel of the file's own was launched, in call {} of one model", number));
      }
      Branches open = later.statistics.coverage.branches;
      std::erase_if(open, [&](executor::BranchId id) { return vouched_.contains(id); });
      if (!open.empty()) return name_doubt(nominal, open, number);
    }
  }

  LaterCalls found;

 private:
  Outcome call(const Case& c, bool later, bool probe = false, const Branches& to_describe = {}) {
    runner::throw_if_interrupted();
    runner::Call request = properties::make_call(c, subject_.interface(), later);
    request.options.branch_coverage = true;
    request.options.coverage_probe = probe;
    request.options.branches_to_describe = to_describe;
    // The model's buffers hold something of every call so far, and only results are compared here.
    for (runner::Source& source : request.sources) source.paths.clear();
    Outcome outcome;
    subject_.tentatively([&] { outcome = subject_.run(request); });
    return outcome;
  }

  void fail(Kind kind, std::string message) { found.fault = {.kind = kind, .message = std::move(message)}; }

  // False if the series ends here. A new model gave `right` for these values, and `other` for the others.
  bool examine(const Case& c, int number, const Outcome& outcome, const Outcome& right,
               const Outcome& other) {
    if (const auto fault = std::ranges::find_if(outcome.findings, is_fault);
        fault != outcome.findings.end()) {
      found.fault = *fault;
    } else if (outcome.status == Status::refused) {
      fail(Kind::no_kernel, "the call was refused: " + outcome.message);
    } else if (outcome.status != Status::completed) {
      found.doubt = outcome.limitation.value_or(executor::Limitation{"a way through a model's later calls"});
    } else if (outcome.statistics.launches == 0 && right.statistics.launches > 0) {
      fail(Kind::no_kernel, "no kernel of the file's own was launched");
    } else if (outcome.idle_kernels && !right.idle_kernels && !other.idle_kernels) {
      fail(Kind::no_kernel, "PyTorch's operations compute the result");
    } else if (c.op->stateful) {
      examine_values(c, outcome, number - 1);
    } else if (!same_result(outcome, right)) {
      same_result(outcome, other)
          ? fail(Kind::wrong_value, "the result is the one that an earlier call gave for other values")
          : examine_values(c, outcome, 0);
    }
    return !found.fault && !found.doubt;
  }

  void examine_values(const Case& c, const Outcome& outcome, int earlier_calls) {
    reference::Inputs inputs = properties::reference_inputs(c, false);
    inputs.earlier.assign(earlier_calls, inputs.arrays);
    const properties::Comparison comparison =
        properties::compare(c, subject_.interface(), inputs, outcome.outputs);
    for (const properties::Observation& seen : comparison.observations) {
      if (is_fault(seen.finding) && !found.fault) found.fault = seen.finding;
    }
  }

  // Host code in the headers of a library is none of the user's.
  void name_doubt(const Case& nominal, const Branches& open, int number) {
    const auto described = call(nominal, true, true, open).statistics.coverage.described;
    const auto own = std::ranges::find_if(described, [](const executor::Coverage::Branch& branch) {
      return !branch.site.lines.empty() || !branch.site.kernel.empty();
    });
    if (own == described.end() && described.size() == open.size()) return;
    found.doubt = {
        fmt::format("a way to vouch for call {} of one model at the nominal size, which has {}; no "
                    "case with compared values has it",
                    number, own == described.end() ? "a branch of its own" : own->what),
        own == described.end() ? executor::Site{} : own->site};
  }

  runner::Subject& subject_;
  std::set<executor::BranchId> vouched_;
};

}  // namespace

LaterCalls try_later_calls(runner::Subject& subject, const properties::CaseSpace& space,
                           const std::optional<Case>& sound, const Case& nominal) {
  Series series(subject);
  if (sound) {
    // As in any second call, a model with state keeps to its values.
    const Case other = sound->op->stateful ? *sound : with_other_values(*sound, space);
    series.compare({as_later_call(*sound), as_later_call(other)});
  }
  if (!series.found.fault && !series.found.doubt) series.probe(nominal);
  subject.reset();
  return series.found;
}

}  // namespace warpcheck::engine
