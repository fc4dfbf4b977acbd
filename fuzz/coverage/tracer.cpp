#include "fuzz/coverage/tracer.h"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <utility>

namespace warpcheck::fuzz {
namespace {

Feature feature(FeatureKind kind, std::initializer_list<std::uint64_t> parts) {
  std::uint64_t hash = 0;
  for (const std::uint64_t part : parts) hash = runner::hash_at(hash, part);
  return Feature{static_cast<std::uint8_t>(kind)} << 56 | hash >> 8;
}

template <class Enumeration>
std::uint64_t number(Enumeration value) {
  return static_cast<std::uint64_t>(value);
}

// Coarse, because nearly every count grows with the sizes.
std::uint64_t magnitude(std::uint64_t count) { return count < 4 ? 0 : count < 32 ? 1 : count < 1024 ? 2 : 3; }

std::int64_t sign_extended(std::uint64_t operand, unsigned bytes) {
  const unsigned spare = 64 - 8 * bytes;
  return static_cast<std::int64_t>(operand << spare) >> spare;
}

double real(std::uint64_t bits, unsigned bytes) {
  return bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

void add_coverage(Execution& execution, const executor::Coverage& coverage) {
  for (const auto& edge : coverage.edges) {
    execution.features.push_back(feature(FeatureKind::edge, {edge.id}));
    if (edge.count > 1)
      execution.features.push_back(feature(FeatureKind::repeats, {edge.id, magnitude(edge.count)}));
  }
  for (const executor::Coverage::Comparison& seen : coverage.comparisons) {
    if (seen.floating && seen.bytes >= 4)
      execution.real_comparisons.push_back({seen.id, real(seen.a, seen.bytes), real(seen.b, seen.bytes)});
    if (!seen.floating && seen.bytes >= 1 && seen.bytes <= 8)
      execution.comparisons.push_back(
          {seen.id, sign_extended(seen.a, seen.bytes), sign_extended(seen.b, seen.bytes)});
  }
  for (const auto& [source, count] : coverage.lines) execution.lines.add(source.file, source.line, count);
}

void add_outcome(Execution& execution, const properties::Case& c) {
  const std::uint64_t law = c.law ? std::hash<std::string>()(c.law->name) : 0;
  execution.features.push_back(feature(
      FeatureKind::outcome, {number(c.domain), number(c.precision), law, number(execution.judgement.status),
                             number(execution.judgement.compared)}));
  for (const properties::Observation& seen : execution.judgement.observations) {
    const std::vector<executor::SourceLine>& lines = seen.finding.site.lines;
    execution.features.push_back(
        feature(FeatureKind::finding,
                {number(c.domain), number(seen.finding.kind), std::hash<std::string>()(seen.finding.variant),
                 number(lines.empty() ? 0 : lines.front().line)}));
  }
}

}  // namespace

Execution Tracer::trace(const properties::Case& c, Detail detail) {
  execution_ = {.earlier = history_.size()};
  detail_ = detail;
  execution_.judgement = properties::judge(*this, c, {.strict = strict_});
  detail_.reset();
  history_.push_back(c);
  add_outcome(execution_, c);
  std::vector<Feature>& features = execution_.features;
  std::sort(features.begin(), features.end());
  features.erase(std::unique(features.begin(), features.end()), features.end());
  return std::move(execution_);
}

runner::Outcome Tracer::run(const runner::Call& call) {
  if (!detail_) return ForwardingSubject::run(call);
  runner::Call traced = call;
  traced.options.coverage = true;
  traced.options.line_coverage = detail_ == Detail::lines;
  runner::Outcome outcome = ForwardingSubject::run(traced);
  executor::Coverage coverage = std::exchange(outcome.statistics.coverage, {});
  add_coverage(execution_, coverage);
  // A check needs the branches to choose its witnesses. Without them it would run the nominal case in full.
  outcome.statistics.coverage.branches = std::move(coverage.branches);
  return outcome;
}

void Tracer::reset() {
  ForwardingSubject::reset();
  history_.clear();
}

bool can_run(const runner::Subject& subject, const properties::Target& target, const properties::Case& c) {
  try {
    properties::require_runnable(subject, c);
  } catch (const runner::LoadError&) {
    return false;
  }
  return std::ranges::count(target.precisions, c.precision) != 0 || !c.op->choices.empty();
}

}  // namespace warpcheck::fuzz
