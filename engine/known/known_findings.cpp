#include "engine/known/known_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "engine/known/comments.h"
#include "properties/cases/describe.h"
#include "properties/judge/judge.h"
#include "runner/forwarding_subject.h"
#include "runner/instances.h"

namespace warpcheck::engine {
namespace {

using executor::Finding;
using executor::Severity;
using properties::Counterexample;
using properties::Domain;
using properties::DomainReport;
using properties::Report;

const Result nothing_earlier;

bool has(const std::vector<Domain>& domains, Domain domain) {
  return std::ranges::count(domains, domain) > 0;
}

const DomainReport* counts_of(const std::vector<DomainReport>& domains, Domain domain) {
  const auto found = std::ranges::find(domains, domain, &DomainReport::domain);
  return found == domains.end() || found->cases == 0 ? nullptr : &*found;
}

bool is_fault(const Counterexample& example) { return example.finding.severity == Severity::fault; }

bool has_new_fault(const Report& report, Domain domain) {
  return std::ranges::any_of(report.findings, [&](const Counterexample& each) {
    return is_fault(each) && !each.known && has(each.domains, domain);
  });
}

// A fault of large or unusual cases that now shows in plain ones, or only in others, has another cause.
bool shows_elsewhere(const std::vector<Domain>& now, const Diagnostic& earlier, const Result& of) {
  if (!earlier.example) return false;
  const auto is_further = [&](Domain domain) {
    return counts_of(of.domains, domain) != nullptr && !has(earlier.example->domains, domain);
  };
  const auto is_further_and_plain = [&](Domain domain) {
    return (domain == Domain::nominal || domain == Domain::shapes) && is_further(domain);
  };
  return std::ranges::all_of(now, is_further) || std::ranges::any_of(now, is_further_and_plain);
}

// By more than another seed or number of cases explains: the odds of a fault are four times as high, and the
// shares differ by four standard errors.
bool faults_more_often(const DomainReport& now, const DomainReport& before) {
  const auto n = static_cast<double>(now.cases);
  const auto m = static_cast<double>(before.cases);
  const double p = static_cast<double>(now.faulted) / n;
  const double q = static_cast<double>(before.faulted) / m;
  const double pooled = (p * n + q * m) / (n + m);
  return p * (1 - q) >= 4 * q * (1 - p) && p - q > 4 * std::sqrt(pooled * (1 - pooled) * (1 / n + 1 / m));
}

// Which faults a subject and its twins pass off as warnings.
class Demotions {
 public:
  explicit Demotions(std::function<bool(const Finding&)> is_harmless)
      : is_harmless_(std::move(is_harmless)) {}

  void demote(Finding& finding) {
    if (!properties::spoils_values(finding)) return;
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = demoted_.try_emplace(key_of(finding));
    if (is_new) entry->second = is_harmless_(finding);
    if (entry->second) finding.severity = Severity::warning;
  }

  void restore(Report& report) {
    for (Counterexample& example : report.findings) {
      if (!demoted_[key_of(example.finding)]) continue;
      example.finding.severity = Severity::fault;
      example.harmless = true;
      // Its cases were not counted, and one of each of these domains is certain.
      for (DomainReport& domain : report.domains) {
        if (has(example.domains, domain.domain)) domain.faulted = std::max<std::uint64_t>(domain.faulted, 1);
      }
    }
  }

 private:
  static std::string key_of(const Finding& finding) {
    const executor::SourceLine where = first_line(finding.site).value_or(executor::SourceLine{});
    return fmt::format("{} {} {}:{}", name(finding.kind), finding.variant, where.file, where.line);
  }

  std::function<bool(const Finding&)> is_harmless_;
  std::mutex mutex_;
  std::map<std::string, bool> demoted_;
};

class LenientSubject final : public runner::ForwardingSubject {
 public:
  template <class Inner>
  LenientSubject(Inner&& inner, Demotions& demotions)
      : ForwardingSubject(std::forward<Inner>(inner)), demotions_(demotions) {}

  runner::Outcome run(const runner::Call& call) override {
    runner::Outcome outcome = ForwardingSubject::run(call);
    if (outcome.status != runner::Outcome::Status::completed) return outcome;
    for (Finding& finding : outcome.findings) demotions_.demote(finding);
    return outcome;
  }

  [[nodiscard]] std::unique_ptr<Subject> twin() const override {
    std::shared_ptr<Subject> other = inner().twin();
    return other ? std::make_unique<LenientSubject>(std::move(other), demotions_) : nullptr;
  }

 private:
  Demotions& demotions_;
};

void add_note(Report& report, const std::string& note) {
  if (!note.empty() && std::ranges::count(report.notes, note) == 0) report.notes.push_back(note);
}

const Result& or_nothing(const Result* result) { return result != nullptr ? *result : nothing_earlier; }

}  // namespace

KnownFindings::KnownFindings(const Baseline& baseline, const std::string& file, const std::string& op,
                             bool strict, Comments comments)
    : earlier_(or_nothing(baseline.find(file, op))), strict_(strict), comments_(comments) {}

bool KnownFindings::matches(const Diagnostic& earlier, const Finding& finding) const {
  const Finding& then = earlier.finding;
  if (then.kind != finding.kind || (then.severity < finding.severity && !strict_)) return false;
  if (!earlier.fingerprint.empty()) return earlier.fingerprint == fingerprint(finding);
  // A report with no fingerprints does not say what its lines held.
  const auto buffer = [](const Finding& of) { return of.place ? of.place->buffer : ""; };
  return runner::kernel_template(then.site) == runner::kernel_template(finding.site) &&
         buffer(then) == buffer(finding);
}

bool KnownFindings::may_be_known(const Finding& finding) const {
  return (comments_ == Comments::honoured && !find_comment(finding).reason.empty()) ||
         std::ranges::any_of(earlier_.findings, [&](const Diagnostic& it) { return matches(it, finding); });
}

bool KnownFindings::is_harmless(const Finding& finding) const {
  return (comments_ == Comments::honoured && !find_comment(finding).reason.empty()) ||
         std::ranges::any_of(earlier_.findings,
                             [&](const Diagnostic& it) { return it.harmless && matches(it, finding); });
}

// Each earlier finding stands for one, so that a copy of a faulty line is new.
void KnownFindings::match_baseline(Report& report) const {
  const auto line = [](const Finding& of) { return of.site.lines.empty() ? 0 : of.site.lines.front().line; };
  std::vector<bool> taken(earlier_.findings.size());
  for (const bool unmoved : {true, false}) {
    for (Counterexample& example : report.findings) {
      for (std::size_t k = 0; k < taken.size() && !example.known; ++k) {
        const Diagnostic& earlier = earlier_.findings[k];
        // What a comment covered is new once the comment has gone.
        if (taken[k] || (earlier.known && !earlier.known->reason.empty())) continue;
        if (unmoved && line(earlier.finding) != line(example.finding)) continue;
        if (!matches(earlier, example.finding)) continue;
        if (!example.domains.empty() && shows_elsewhere(example.domains, earlier, earlier_)) continue;
        taken[k] = true;
        example.known.emplace();
      }
    }
  }
}

// A new cause can have the symptom of a known one, at the same line. All wrong values look alike.
void KnownFindings::find_spread(Report& report) const {
  for (const DomainReport& now : report.domains) {
    const DomainReport* before = counts_of(earlier_.domains, now.domain);
    if (before == nullptr || now.faulted == 0 || has_new_fault(report, now.domain) ||
        !faults_more_often(now, *before)) {
      continue;
    }
    const auto is_here = [&](const Counterexample& each) {
      return is_fault(each) && has(each.domains, now.domain);
    };
    const auto is_excused = [&](const Counterexample& each) {
      const bool was_a_warning = std::ranges::any_of(earlier_.findings, [&](const Diagnostic& it) {
        return it.finding.severity == Severity::warning && matches(it, each.finding);
      });
      return is_here(each) && (was_a_warning || each.harmless || !each.known->reason.empty());
    };
    // The cases of these count as faulted in one report, and not in the other.
    if (std::ranges::any_of(report.findings, is_excused)) continue;
    for (Counterexample& example : report.findings) {
      if (is_here(example)) example.known.reset();
    }
    add_note(report, fmt::format("{}: {} of {} cases fault, and in the baseline {} of {} did, so there is a "
                                 "new cause.",
                                 name(now.domain), now.faulted, now.cases, before->faulted, before->cases));
  }
}

bool KnownFindings::mark(Report& report) const {
  for (Counterexample& example : report.findings) {
    const IgnoreComment comment = find_comment(example.finding);
    example.known.reset();
    add_note(report, comment.defect);
    if (comment.reason.empty()) continue;
    if (comments_ == Comments::honoured) {
      example.known = {comment.reason};
    } else {
      add_note(report,
               "A solution cannot excuse itself, so its `warpcheck: ignore` comments have no effect.");
    }
  }
  match_baseline(report);
  find_spread(report);
  const auto is_known = [](const Counterexample& each) { return each.known.has_value(); };
  if (std::ranges::none_of(report.findings, is_known)) return false;
  for (DomainReport& domain : report.domains)
    domain.known = has_new_fault(report, domain.domain) ? 0 : domain.faulted;
  const auto hides_values = [](const Counterexample& each) {
    return each.known && !each.harmless && each.finding.severity == Severity::fault && !each.domains.empty();
  };
  if (std::ranges::any_of(report.findings, hides_values)) {
    add_note(report, fmt::format("Faults ended or spoilt {} of {}, where a further one may not show.",
                                 properties::grouped(report.total(&DomainReport::faulted)),
                                 properties::counted(report.total(&DomainReport::cases), "case")));
  }
  return true;
}

Report KnownFindings::run(runner::Subject& subject,
                          const std::function<Report(runner::Subject&)>& check) const {
  Demotions demotions([this](const Finding& finding) { return is_harmless(finding); });
  LenientSubject lenient(subject, demotions);
  Report report = check(lenient);
  demotions.restore(report);
  mark(report);
  if (!report.findings.empty()) report.conclude();
  return report;
}

}  // namespace warpcheck::engine
