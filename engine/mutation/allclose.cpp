#include "engine/mutation/allclose.h"

#include <algorithm>
#include <cmath>

#include "properties/cases/contents.h"
#include "properties/cases/sizes.h"
#include "properties/judge/calls.h"

namespace warpcheck::engine {
namespace {

using executor::Kind;
using runner::Outcome;

constexpr int trials = 5;
constexpr double most_work = 1 << 18;
constexpr double tolerance = 1e-4;
// With this much work for each unit of the right call's cost, a mutant hangs at ten times that cost or more.
constexpr double work_per_cost = 0.05;

// The nominal sizes, cut to the largest power of two that is cheap.
reference::Sizes round_sizes(const reference::Contract& op) {
  reference::Sizes sizes = properties::nominal_sizes(op);
  for (reference::Index most = 1 << 18; most > 1 && op.reference->work(sizes) > most_work; most /= 2) {
    for (reference::Index& size : sizes) size = std::min(size, most);
  }
  return properties::repaired(op, properties::fitted(op, sizes));
}

bool is_close(const runner::Output& output, const runner::Output& expected) {
  if (!output.type || output.type != expected.type) return output.type_name == expected.type_name;
  const runner::ElementType type = *output.type;
  return std::ranges::equal(
      output.pieces, expected.pieces, [&](const runner::Piece& a, const runner::Piece& b) {
        if (a.data.size() != b.data.size()) return false;
        for (std::size_t at = 0; at < a.data.size(); at += size_of(type)) {
          const double got = runner::load_element(type, &a.data[at]);
          const double wanted = runner::load_element(type, &b.data[at]);
          if (got != wanted && !(std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted)))) return false;
        }
        return true;
      });
}

// It is generous to the usual test: on a GPU most overruns go unseen, and unwritten memory may hold the right
// value.
bool passes(const Outcome& outcome, const Outcome& expected) {
  const auto stops_a_gpu = [](const executor::Finding& finding) {
    return finding.kind == Kind::out_of_bounds || finding.kind == Kind::misaligned ||
           finding.kind == Kind::hang;
  };
  if (outcome.status != expected.status || std::ranges::any_of(outcome.findings, stops_a_gpu)) return false;
  return digest(outcome) == digest(expected) ||
         std::ranges::equal(outcome.outputs, expected.outputs, is_close);
}

}  // namespace

Allclose::Allclose(runner::Subject& subject, const std::vector<properties::Target>& targets,
                   std::uint64_t seed) {
  for (const properties::Target& target : targets) {
    const reference::Sizes sizes = round_sizes(*target.op);
    for (const reference::Precision precision : target.precisions) {
      // Without inputs the trials would all be the same.
      for (int trial = 0; trial < (target.op->inputs.empty() ? 1 : trials); ++trial) {
        properties::Case c = properties::plain_case(*target.op, precision, sizes);
        properties::Choices choices = properties::Choices::random(seed, 0, trial);
        properties::fill_nominal(c, choices);
        Round& round = rounds_.emplace_back(Round{properties::make_call(c, subject.interface(), false)});
        runner::Call covered = round.call;
        covered.options.statement_coverage = true;
        round.expected = subject.run(covered);
        round.call.options.work = work_per_cost * static_cast<double>(round.expected.statistics.cost);
      }
    }
  }
}

bool Allclose::kills(runner::Subject& mutated, std::uint32_t statement) const {
  return std::ranges::any_of(rounds_, [&](const Round& round) {
    return std::ranges::count(round.expected.statistics.coverage.statements, statement) > 0 &&
           !passes(mutated.run(round.call), round.expected);
  });
}

}  // namespace warpcheck::engine
