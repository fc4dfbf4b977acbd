#include "properties/backward.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "properties/cases/describe.h"
#include "properties/cases/generate.h"
#include "properties/judge/calls.h"
#include "properties/judge/judge.h"
#include "properties/plan/plan.h"

namespace warpcheck::properties {
namespace {

// What a PyTorch file's Subject::symbols may hold.
constexpr std::string_view defined = "backward";
constexpr std::string_view stub = "backward stub";

constexpr std::uint64_t series = 200;  // Apart from those of the domains and the pairwise cases.

// Small cases, then those that a file which is choosy about its sizes may accept.
std::vector<Case> first_cases(const CaseSpace& space, std::uint64_t seed, bool choosy) {
  std::vector<Aim> aims(3, {.kind = Aim::Kind::round});
  aims.insert(aims.end(), 3, {.kind = Aim::Kind::round, .effort = medium_effort});
  aims.push_back({.kind = Aim::Kind::scaled, .effort = medium_effort});
  std::vector<Case> cases;
  const auto add = [&](Domain domain, const Aim& aim) {
    Choices tape = Choices::random(seed, series, 2 * cases.size());
    std::optional<Case> c = generate(domain, space, aim, tape);
    if (!c) return;
    for (Input& input : c->inputs) input.frozen = false;
    cases.push_back(std::move(*c));
  };
  for (const Aim& aim : aims) add(Domain::shapes, aim);
  if (choosy || cases.empty()) add(Domain::nominal, {});
  return cases;
}

// Whether a whole check is worth its time: a backward pass may refuse every call, or not be used at all.
// Gives the refusal, if so.
std::optional<std::string> find_refusal(runner::Subject& subject, const CaseSpace& space, std::uint64_t seed,
                                        Report& report) {
  std::string refusal;
  subject.reset();
  for (const Case& c : first_cases(space, seed, report.total(&DomainReport::refused) > 0)) {
    const runner::Outcome outcome = subject.run(make_call(c, subject.interface(), false));
    if (outcome.status == Status::refused && outcome.findings.empty()) {
      refusal = outcome.message;
      continue;
    }
    std::vector<std::string> absent;
    for (std::size_t k = 0; k < outcome.outputs.size() && outcome.outputs.size() == c.op->outputs.size();
         ++k) {
      if (outcome.outputs[k].absent()) absent.push_back(c.op->outputs[k].name);
    }
    if (!absent.empty()) report.add_note(fmt::format("The backward pass does not give {}.", some_of(absent)));
    return std::nullopt;
  }
  return refusal;
}

bool defines_backward(const runner::Subject& subject, Report& report) {
  const std::vector<std::string> symbols = subject.symbols();
  if (std::ranges::count(symbols, defined) != 0) return true;
  if (std::ranges::count(symbols, stub) != 0)
    report.add_note("No gradient was checked, as the backward pass only raises or returns None.");
  return false;
}

// Those whose backward pass is worth a check.
std::vector<Variant> backward_variants(runner::Subject& subject, const std::vector<Variant>& variants,
                                       std::uint64_t seed, Report& report) {
  std::vector<Variant> answering;
  std::optional<std::string> unmet;
  for (const auto& [forward, precision] : variants) {
    if (!forward->needs_backward && !defines_backward(subject, report)) continue;
    const Contract* op = forward->backward ? forward->backward() : nullptr;
    if (op == nullptr) {
      report.add_note("No gradient was checked, as the reference gives none.");
    } else if (const auto refusal =
                   find_refusal(subject, CaseSpace(*op, subject.interface(), precision), seed, report)) {
      const std::string choices = op->choices.empty() ? "" : " with " + describe_choices(*op);
      report.add_note(
          fmt::format("No gradient was checked{}, as the backward pass was refused: {}", choices, *refusal));
      if (forward->needs_backward) unmet = refusal;
    } else {
      answering.push_back({op, precision});
    }
  }
  if (answering.empty() && unmet)
    report.add_limitation({"a gradient to check, as every backward pass was refused: " + *unmet});
  return answering;
}

// The call runs again before its backward pass, and shows its own faults again.
void add_findings(Report& report, const Report& backward) {
  const auto seen = [](const Counterexample& example) { return Observation{example.finding}; };
  const std::size_t known = report.findings.size();
  for (const Counterexample& example : backward.findings) {
    const auto earlier = std::span(report.findings).first(known);
    const auto same = std::ranges::find_if(
        earlier, [&](const Counterexample& other) { return same_fault(seen(other), seen(example)); });
    if (same == earlier.end()) {
      report.findings.push_back(example);
      continue;
    }
    same->harmless = same->harmless && example.harmless;
    for (const Domain domain : example.domains) {
      if (std::ranges::count(same->domains, domain) == 0) same->domains.push_back(domain);
    }
  }
}

// What the backward pass refuses narrows its own domain, and not that of the call.
void add_counts(Report& report, const Report& backward) {
  std::string refusal;
  for (DomainReport counts : backward.domains) {
    if (refusal.empty()) refusal = counts.refusal;
    counts.cases -= std::exchange(counts.refused, 0);
    counts.refusal.clear();
    std::ranges::find(report.domains, counts.domain, &DomainReport::domain)->add(counts);
  }
  const std::uint64_t refused = backward.total(&DomainReport::refused);
  report.notes.push_back(fmt::format(
      "The backward pass ran in {}{}", counted(backward.total(&DomainReport::cases) - refused, "case"),
      refused == 0 ? "." : fmt::format(", and was refused in {} more: {}", grouped(refused), refusal)));
}

}  // namespace

void check_backward(runner::Subject& subject, const std::vector<Variant>& variants,
                    const CheckOptions& options, Report& report) {
  if (subject.interface() != runner::Interface::pytorch || variants.front().op->forward != nullptr) return;
  const std::vector<Variant> answering = backward_variants(subject, variants, options.seed, report);
  if (answering.empty()) return;

  CheckOptions fewer = options;
  if (options.cases)
    fewer.cases = static_cast<std::uint64_t>(std::ceil(backward_share * static_cast<double>(*options.cases)));
  const Report backward = check_variants(subject, answering, fewer);
  add_findings(report, backward);
  add_counts(report, backward);
  for (const executor::Limitation& limitation : backward.limitations) report.add_limitation(limitation);
}

}  // namespace warpcheck::properties
