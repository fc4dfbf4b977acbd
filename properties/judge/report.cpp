#include "properties/judge/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "properties/cases/describe.h"
#include "properties/judge/judge.h"

namespace warpcheck::properties {
namespace {

std::string why_nothing_was_compared(const Report& report) {
  const std::uint64_t cases = report.total(&DomainReport::cases);
  if (cases == 0) return fmt::format("the chosen domains have no case for {}", report.op->name);
  if (report.total(&DomainReport::refused) < cases) return "no value could be compared";
  const auto refusing = std::ranges::find_if(report.domains, &DomainReport::refused);
  return "every case was refused: " + refusing->refusal;
}

std::uint64_t count_known(const Report& report) {
  return std::ranges::count_if(report.findings,
                               [](const Counterexample& each) { return each.known.has_value(); });
}

}  // namespace

std::string_view name(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"pass", "fault", "unusable", "inconclusive"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string_view name(DomainVerdict verdict) {
  constexpr std::array<std::string_view, 5> names{"pass", "fault", "inconclusive", "refused", "skipped"};
  return names.at(static_cast<std::size_t>(verdict));
}

Verdict combine(Verdict a, Verdict b) {
  return a == Verdict::pass || b == Verdict::pass ? std::max(a, b) : std::min(a, b);
}

void DomainReport::count(const Judgement& judgement) {
  if (judgement.status == Status::no_room) {
    ++no_room;
    return;
  }
  ++cases;
  faulted += judgement.faulted() ? 1 : 0;
  unsupported += judgement.limitation ? 1 : 0;
  compared += judgement.compared ? 1 : 0;
  if (judgement.status == Status::refused && refused++ == 0) refusal = judgement.refusal;
  if (judgement.statistics.sampled || judgement.status == Status::unjudged) {
    ++sampled;
    blocks += judgement.statistics.blocks;
    blocks_run += judgement.statistics.blocks_run;
  }
}

void DomainReport::add(const DomainReport& later) {
  if (refused == 0) refusal = later.refusal;
  using Self = DomainReport;
  for (const auto count : {&Self::cases, &Self::faulted, &Self::unsupported, &Self::refused, &Self::compared,
                           &Self::sampled, &Self::blocks, &Self::blocks_run, &Self::no_room}) {
    this->*count += later.*count;
  }
}

DomainVerdict DomainReport::verdict() const {
  if (faulted > known) return DomainVerdict::fault;
  if (unsupported > 0) return DomainVerdict::inconclusive;
  if (cases == 0) return DomainVerdict::skipped;
  return refused == cases ? DomainVerdict::refused : DomainVerdict::pass;
}

std::uint64_t Report::total(std::uint64_t DomainReport::*count) const {
  std::uint64_t sum = 0;
  for (const DomainReport& domain : domains) sum += domain.*count;
  return sum;
}

void Report::add_limitation(const executor::Limitation& limitation) {
  if (std::ranges::count(limitations, limitation.what, &executor::Limitation::what) == 0) {
    limitations.push_back(limitation);
  }
}

std::uint64_t Report::count_new(executor::Severity severity) const {
  return std::ranges::count_if(
      findings, [&](const Counterexample& each) { return each.finding.severity == severity && !each.known; });
}

std::string Report::describe_faults() const {
  const char* noun = count_known(*this) > 0 ? "new fault" : "fault";
  const std::uint64_t faults = count_new(executor::Severity::fault);
  return faults > 0 ? counted(faults, noun) : fmt::format("no {}", noun);
}

std::string Report::describe_known() const {
  const std::uint64_t known = count_known(*this);
  return known > 0 ? "; " + counted(known, "known finding") : "";
}

void Report::add_note(const std::string& note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(note);
}

void Report::conclude() {
  const std::string cases = counted(total(&DomainReport::cases), "case");
  const bool without_values = op != nullptr && !op->reference->gives_values() &&
                              total(&DomainReport::refused) < total(&DomainReport::cases);
  if (total(&DomainReport::faulted) > total(&DomainReport::known)) {
    verdict = Verdict::fault;
    message = describe_faults() + " in " + cases;
  } else if (!limitations.empty()) {
    verdict = Verdict::inconclusive;
    message = "warpcheck lacks " + limitations.front().what;
  } else if (total(&DomainReport::compared) == 0 && !compared_elsewhere && total(&DomainReport::known) == 0 &&
             !without_values) {
    verdict = Verdict::inconclusive;
    message = why_nothing_was_compared(*this);
  } else {
    verdict = Verdict::pass;
    message = describe_faults() + " in " + cases;
  }
  if (without_values) {
    message += op->laws.empty()
                   ? "; with no reference, only memory, races and launches were judged, and no value"
                   : "; with no reference, only memory, races, launches and laws were judged";
  }
  if (nominal_only && verdict != Verdict::inconclusive)
    message = "holds only at the nominal size; " + message;
  if (const std::uint64_t warnings = count_new(executor::Severity::warning))
    message += "; " + counted(warnings, "warning");
  message += describe_known();
  if (const std::uint64_t left_out = total(&DomainReport::no_room)) {
    message += fmt::format("; {} did not fit the GPU's memory", counted(left_out, "case"));
  }
}

}  // namespace warpcheck::properties
