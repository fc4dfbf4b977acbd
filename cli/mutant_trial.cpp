#include "cli/mutant_trial.h"

#include <algorithm>
#include <cmath>

#include "properties/calls.h"
#include "properties/contents.h"
#include "properties/sizes.h"

namespace warpcheck::cli {
namespace {

using executor::Kind;
using runner::Outcome;

constexpr int allclose_rounds = 5;
constexpr double most_round_work = 1 << 18;
constexpr double allclose_tolerance = 1e-4;

class MutatedSubject final : public runner::Subject {
 public:
  MutatedSubject(runner::Subject& original, std::uint32_t mutant) : original_(original), mutant_(mutant) {
    original_.reset();
  }

  [[nodiscard]] runner::Interface interface() const override { return original_.interface(); }
  [[nodiscard]] int arch() const override { return original_.arch(); }
  [[nodiscard]] std::vector<std::string> symbols() const override { return original_.symbols(); }
  void reset() override { original_.reset(); }
  Outcome run(const runner::Call& call) override {
    runner::Call changed = call;
    changed.options.mutant = mutant_;
    return original_.run(changed);
  }

 private:
  runner::Subject& original_;
  std::uint32_t mutant_;
};

// The nominal sizes, cut to the largest power of two that is cheap.
reference::Sizes round_sizes(const reference::Operator& op) {
  reference::Sizes sizes = properties::nominal_sizes(op);
  for (reference::Index most = 1 << 18; most > 1 && op.work(sizes) > most_round_work; most /= 2) {
    for (reference::Index& size : sizes) size = std::min(size, most);
  }
  return sizes;
}

// NaN where nothing was written.
std::vector<double> values_of(const Outcome& outcome) {
  std::vector<double> values;
  for (const runner::Output& output : outcome.outputs) {
    for (const runner::Piece& piece : output.pieces) {
      for (reference::Index n = 0; n < piece.count; ++n) {
        values.push_back(piece.data.empty()
                             ? NAN
                             : runner::load_element(*output.type, &piece.data[n * size_of(*output.type)]));
      }
    }
  }
  return values;
}

// It is generous to the usual test: on a GPU most overruns go unseen, and unwritten memory may hold the right
// value.
bool passes_allclose(const Outcome& outcome, const Outcome& expected) {
  const auto stops_a_gpu = [](const executor::Finding& finding) {
    return finding.kind == Kind::out_of_bounds || finding.kind == Kind::misaligned ||
           finding.kind == Kind::hang;
  };
  if (outcome.status != expected.status || std::ranges::any_of(outcome.findings, stops_a_gpu)) return false;
  return std::ranges::equal(values_of(outcome), values_of(expected), [](double got, double wanted) {
    return got == wanted || std::abs(got - wanted) <= allclose_tolerance * (1 + std::abs(wanted));
  });
}

}  // namespace

MutantTrials::MutantTrials(runner::Subject& subject, const std::vector<properties::Target>& targets,
                           const properties::CheckOptions& options)
    : subject_(subject), targets_(targets), options_(options) {
  options_.first_fault_only = true;
  for (const properties::Target& target : targets) {
    const reference::Sizes sizes = round_sizes(*target.op);
    for (const reference::Precision precision : target.precisions) {
      for (int round = 0; round < allclose_rounds; ++round) {
        properties::Case c = properties::plain_case(*target.op, precision, sizes);
        properties::Choices choices = properties::Choices::random(options.seed, 0, round);
        properties::fill_nominal(c, choices);
        const runner::Call call = properties::make_call(c, subject.interface(), false);
        rounds_.push_back({call, subject.run(call)});
      }
    }
  }
  runner::Call listing = rounds_.front().call;
  listing.options.list_mutants = true;
  std::uint32_t number = 0;
  for (const executor::Mutant& mutant : subject.run(listing).statistics.mutants) {
    ++number;
    if (!mutant.site.lines.empty()) candidates_.push_back({number, mutant});
  }
}

void MutantTrials::run(MutantResult& result) {
  MutatedSubject mutated(subject_, result.number);
  result.killed_by_allclose = !std::ranges::all_of(
      rounds_, [&](const Round& round) { return passes_allclose(mutated.run(round.call), round.expected); });
  for (const properties::Target& target : targets_) {
    mutated.reset();
    for (const properties::Counterexample& example : properties::check(mutated, target, options_).findings) {
      if (example.finding.severity != executor::Severity::fault) continue;
      result.killed_by = example.finding.kind;
      return;
    }
  }
}

}  // namespace warpcheck::cli
