#include "fuzz/campaign/findings.h"

#include <algorithm>

#include "properties/cases/describe.h"
#include "properties/judge/triage.h"

namespace warpcheck::fuzz {
namespace {

using properties::Case;
using properties::Domain;
using properties::Observation;

constexpr std::ptrdiff_t most_findings = 40;  // Of each severity.
constexpr int most_false_starts = 12;

// These look alike whatever their cause, since their line is only that of the store.
bool is_wrong_result(const Observation& seen) {
  return seen.finding.kind == executor::Kind::wrong_value ||
         seen.finding.kind == executor::Kind::unwritten_output;
}

bool overlap(const std::vector<Feature>& some, const std::vector<Feature>& ascending) {
  return std::ranges::any_of(some, [&](Feature each) { return std::ranges::binary_search(ascending, each); });
}

void note_domain(properties::Counterexample& example, Domain domain) {
  if (std::ranges::count(example.domains, domain) == 0) example.domains.push_back(domain);
}

}  // namespace

void Findings::examine(Tracer& tracer, const Case& c, const Execution& execution) {
  if (execution.judgement.observations.empty()) return;
  const std::scoped_lock lock(mutex_);
  std::optional<std::vector<Case>> earlier;
  for (const Observation& seen : execution.judgement.observations) {
    if (Entry* known = find(seen, c, execution.features)) {
      note_domain(known->example, c.domain);
      continue;
    }
    const auto as_severe = [&](const Entry& each) {
      return each.seen.finding.severity == seen.finding.severity;
    };
    if (std::ranges::count_if(entries_, as_severe) >= most_findings) continue;
    if (!earlier) earlier.emplace(tracer.history().begin(), tracer.history().begin() + execution.earlier);
    add(tracer, c, seen, execution, *earlier);
  }
  if (earlier) tracer.reset();
}

std::vector<properties::Counterexample> Findings::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<properties::Counterexample> examples;
  examples.reserve(entries_.size());
  for (const Entry& entry : entries_) examples.push_back(entry.example);
  return examples;
}

// Two wrong results are two faults if they are of different domains, and neither of plain cases; or if each
// has a path of its own that only ever goes wrong. The variants have different code for one line, so paths
// cannot tell their faults apart.
Findings::Entry* Findings::find(const Observation& seen, const Case& c,
                                const std::vector<Feature>& features) {
  Entry* other_variant = nullptr;
  bool has_own_path = false;
  for (Entry& entry : entries_) {
    if (!properties::same_fault(entry.seen, seen)) continue;
    if (!is_wrong_result(seen) || overlap(entry.cause, features)) return &entry;
    const Case& first = entry.example.smallest;
    if (first.domain != c.domain && first.domain != Domain::shapes) continue;
    if (first.precision != c.precision ||
        properties::describe_choices(*first.op) != properties::describe_choices(*c.op)) {
      other_variant = &entry;
      continue;
    }
    has_own_path = false_starts_ < most_false_starts && !entry.cause.empty() && !suspects_(features).empty();
    if (!has_own_path) return &entry;
  }
  return has_own_path ? nullptr : other_variant;
}

void Findings::add(Tracer& tracer, const Case& c, const Observation& seen, const Execution& execution,
                   const std::vector<Case>& earlier) {
  // As it is, in case the shrinking is interrupted.
  entries_.push_back({seen, {seen.finding, c, {c.domain}}});
  Entry entry{
      seen, properties::Triage(tracer, tracer.strict()).examine(c, seen, execution.judgement.cost, earlier)};
  std::vector<Feature> features;
  if (is_wrong_result(seen)) {
    tracer.reset();
    features = tracer.trace(entry.example.smallest).features;
    entry.cause = suspects_(features);
  }
  entries_.pop_back();
  if (Entry* known = find(seen, entry.example.smallest, features)) {
    // It has shrunk to a known fault, which has these paths too.
    ++false_starts_;
    const std::vector<Feature> paths = suspects_(execution.features);
    if (!known->cause.empty()) known->cause.insert(known->cause.end(), paths.begin(), paths.end());
    note_domain(known->example, c.domain);
    return;
  }
  announce_(entries_.emplace_back(std::move(entry)).example);
}

}  // namespace warpcheck::fuzz
