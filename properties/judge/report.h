// What a check found, and the verdicts that follow from it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "executor/finding.h"
#include "properties/cases/case.h"

namespace warpcheck::properties {

// The values are the program's exit codes.
enum class Verdict : std::uint8_t { pass = 0, fault = 1, unusable = 2, inconclusive = 3 };
enum class DomainVerdict : std::uint8_t { pass, fault, inconclusive, refused, skipped };

std::string_view name(Verdict verdict);
std::string_view name(DomainVerdict verdict);

// Of several files: the first of fault, unusable and inconclusive that occurs.
Verdict combine(Verdict a, Verdict b);

struct Judgement;

struct DomainReport {
  Domain domain = Domain::nominal;
  std::uint64_t cases = 0;
  // Each counts cases.
  std::uint64_t faulted = 0;
  std::uint64_t unsupported = 0;
  std::uint64_t refused = 0;
  std::uint64_t compared = 0;
  std::uint64_t sampled = 0;
  // Of the sampled cases.
  std::uint64_t blocks = 0;
  std::uint64_t blocks_run = 0;
  std::string refusal;        // The first.
  std::uint64_t no_room = 0;  // Cases that did not fit the GPU's memory. They count nowhere else.
  std::uint64_t known = 0;    // All that faulted, if the user knows of each of their faults.

  void count(const Judgement& judgement);
  void add(const DomainReport& later);
  [[nodiscard]] DomainVerdict verdict() const;
};

// The user knows of a finding, so it leaves the verdict alone.
struct Known {
  std::string reason;  // That a comment gives. Empty if the finding is in the baseline.
};

struct Counterexample {
  executor::Finding finding;  // As `smallest` gives it.
  Case smallest;
  std::vector<Domain> domains;  // Every domain that showed it, starting with the case's own.
  bool recurs = true;           // False if the case did not show it again in a fresh process.
  // For a finding about a result: the case with the most output elements, up to 2^16, that showed it.
  std::optional<Case> widest;
  // It is of a kind that can spoil values, yet they were right in its cases.
  bool harmless = false;
  std::optional<Known> known;
};

struct Report {
  const Contract* op = nullptr;
  std::vector<Precision> precisions;
  Verdict verdict = Verdict::inconclusive;
  std::string message;
  std::vector<DomainReport> domains;
  std::vector<Counterexample> findings;
  std::vector<executor::Limitation> limitations;
  // How often each law applied and held.
  std::map<std::string, std::uint64_t> laws_held;
  // Values were compared outside the chosen domains, because those had none to compare.
  bool compared_elsewhere = false;
  // The nominal values were right, and other sizes all but never did: they fault or are refused.
  bool nominal_only = false;
  std::vector<std::string> notes;  // Sentences on what the verdict covers.

  [[nodiscard]] std::uint64_t total(std::uint64_t DomainReport::*count) const;
  void add_limitation(const executor::Limitation& limitation);
  // Of the findings that the user does not know of.
  [[nodiscard]] std::uint64_t count_new(executor::Severity severity) const;
  // "2 faults", "no fault"; and where some are known, "1 new fault".
  [[nodiscard]] std::string describe_faults() const;
  // "; 2 known findings", or nothing.
  [[nodiscard]] std::string describe_known() const;
  void add_note(const std::string& note);
  // Sets the verdict and the message.
  void conclude();
};

}  // namespace warpcheck::properties
