#include "properties/check.h"

#include <algorithm>
#include <cmath>
#include <future>

#include "properties/backward.h"
#include "properties/cases/describe.h"
#include "properties/cases/generate.h"
#include "properties/cases/sizes.h"
#include "properties/jit.h"
#include "properties/judge/judge.h"
#include "properties/judge/triage.h"
#include "properties/plan/rehearsal.h"
#include "properties/plan/scheduler.h"
#include "properties/plan/witnesses.h"
#include "properties/settings.h"

namespace warpcheck::properties {
namespace {

using executor::Extent;
using executor::Kind;

// `shapes` goes first: its cases are the quickest to shrink, and the others build on what it learns.
constexpr std::array running_order{Domain::shapes, Domain::nominal, Domain::values, Domain::empty,
                                   Domain::layout, Domain::streams, Domain::huge};

constexpr std::size_t most_findings = 40;
constexpr std::size_t longest_history = 2000;
// Past this, only --full runs a nominal call that is beyond its reference's reach.
constexpr double most_effort_unasked = 5e7;

// Of the faults that spoil values.
bool lets_the_call_end(const executor::Finding& finding) {
  const Kind kind = finding.kind;
  return spoils_values(finding) &&
         (kind == Kind::race || kind == Kind::uninitialised || kind == Kind::barrier);
}

// Of the cases of a spec's nominal choices, the share that each of so many other combinations gets.
double share_of_other_choices(std::size_t count) {
  return std::clamp(1 / static_cast<double>(count), 0.25, 0.5);
}

void widen(Counterexample& example, const Observation& seen, const Case& c) {
  if (!seen.element || c.extent != Extent::automatic) return;
  const auto area = [](const Case& of) { return element_count(of.op->outputs, of.sizes); };
  if (area(c) <= 0x1p16 && (!example.widest || area(c) > area(*example.widest))) example.widest = c;
}

// What the checks of all variants have found.
class Findings {
 public:
  Findings(runner::Subject& subject, const CheckOptions& options, Report& report)
      : triage_(subject, options.strict), options_(options), report_(report) {}

  // Its earlier report, if any, in which this notes the domain.
  const Counterexample* find(const Observation& seen, const Case& c) {
    const Domain domain = c.domain;
    for (std::size_t k = 0; k < originals_.size(); ++k) {
      std::vector<Domain>& domains = report_.findings[k].domains;
      // Wrong results look alike whatever their cause. If plain cases give none, those of two other domains
      // have different causes.
      const bool alike =
          seen.finding.kind == Kind::wrong_value || seen.finding.kind == Kind::unwritten_output;
      if (alike && domains.front() != domain && domains.front() != Domain::shapes) continue;
      if (!same_fault(originals_[k], seen)) continue;
      if (std::ranges::count(domains, domain) == 0) domains.push_back(domain);
      widen(report_.findings[k], seen, c);
      return &report_.findings[k];
    }
    return nullptr;
  }

  // Warnings must leave room for a fault.
  [[nodiscard]] bool has_room_for(const Observation& seen) const {
    return report_.count_new(seen.finding.severity) < most_findings;
  }

  const Counterexample& add(const Case& c, const Observation& seen, double cost,
                            const std::vector<Case>& earlier) {
    Counterexample& example = report_.findings.emplace_back(triage_.examine(c, seen, cost, earlier));
    widen(example, seen, c);
    if (options_.is_known && options_.is_known(example.finding)) example.known.emplace();
    originals_.push_back(seen);
    return example;
  }

  // One case with wrong values leaves no fault harmless, since any of them may have been the cause.
  void note_values(bool spoilt) {
    any_spoilt_ = any_spoilt_ || spoilt;
    for (Counterexample& each : report_.findings)
      each.harmless = !any_spoilt_ && lets_the_call_end(each.finding);
  }

 private:
  Triage triage_;
  const CheckOptions& options_;
  Report& report_;
  std::vector<Observation> originals_;  // One for each of the report's findings.
  bool any_spoilt_ = false;
};

// What the checks of all variants share. They may run side by side, but take turns with this.
struct Common {
  Report& report;
  Findings findings;
};

// The check of one variant. It keeps its counts apart until it has a finding or is done, and then waits for
// its turn. So the report is the same whether or not it ran beside the check before it.
class Checker {
 public:
  // `turn` comes when the check before it has ended, if that is still to be.
  Checker(runner::Subject& subject, Scheduler scheduler, const CheckOptions& options, Report blank,
          Common& common, std::shared_future<void> turn = {})
      : subject_(subject),
        scheduler_(std::move(scheduler)),
        options_(options),
        apart_(std::move(blank)),
        common_(common),
        turn_(std::move(turn)) {}

  // Before run().
  void use_spare_core() {
    std::vector<Domain> domains;
    for (const DomainReport& each : report_->domains) domains.push_back(each.domain);
    if (std::unique_ptr<runner::Subject> twin = domains.size() > 1 ? subject_.twin() : nullptr)
      rehearsal_.emplace(std::move(twin), scheduler_, std::move(domains), options_);
  }

  void run() {
    const Scheduler::Run run_in_time = [this](const Case& c) {
      return out_of_time(c.domain) ? std::nullopt : std::optional(run_case(c));
    };
    const Scheduler::Run run_afresh = [&](const Case& c) {
      reset();
      return run_in_time(c);
    };
    const bool with_shapes = tally(Domain::shapes) != nullptr;
    for (const Domain domain : running_order) {
      if (tally(domain) == nullptr) continue;
      // A domain's verdict must not depend on the state that another has left.
      reset(Series{domain});
      scheduler_.follow(domain, scheduler_.plan(domain), run_in_time, [&] {
        if (rehearsal_ && domain == Domain::shapes) rehearsal_->offer(scheduler_);
      });
      reset();
      if (domain == Domain::nominal && with_shapes) {
        witnesses_.search(run_afresh, with_shapes);
        witnesses_.search_between(run_afresh);
      }
      reset(Series{domain, true});
      scheduler_.follow_pairwise(domain, run_in_time);
      if (domain == Domain::values) try_other_settings();
    }
    reset();
    rehearsal_.reset();
    take_turn();
    const Contract& op = *scheduler_.space().op;
    require_nominal_call();
    if (!accepted_ && !op.choices.empty() && op.forward == nullptr)
      report_->add_note("Every call with " + describe_choices(op) + " was refused.");
    if (!op.reference->gives_values()) return;
    if (!compared_ && accepted_) compare_something();
    // Without `shapes` a witness leads to no further cases, and those that have run may have made it
    // needless.
    if (!with_shapes) witnesses_.search(run_afresh, with_shapes);
    if (const std::optional<executor::Limitation> unvouched = witnesses_.unvouched()) {
      ++tally(Domain::nominal)->unsupported;
      report_->add_limitation(*unvouched);
    }
    for (const executor::Limitation& unvouched :
         try_each_configuration(subject_, scheduler_, options_.domains, run_afresh)) {
      ++tally(Domain::nominal)->unsupported;
      report_->add_limitation(unvouched);
    }
    describe_reach();
    for (const std::string& note : scheduler_.jit().notes()) report_->add_note(note);
  }

 private:
  // These two throw what ended the check before this one.
  [[nodiscard]] bool turn_has_come() const {
    if (!turn_.valid()) return true;
    if (turn_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    turn_.get();
    return true;
  }

  void take_turn() {
    if (report_ != &apart_) return;
    if (turn_.valid()) turn_.get();
    report_ = &common_.report;
    for (const DomainReport& domain : apart_.domains) tally(domain.domain)->add(domain);
    for (const executor::Limitation& limitation : apart_.limitations) report_->add_limitation(limitation);
    for (const auto& [law, count] : apart_.laws_held) report_->laws_held[law] += count;
    apart_ = {};
  }

  DomainReport* tally(Domain domain) {
    const auto found = std::ranges::find(report_->domains, domain, &DomainReport::domain);
    return found == report_->domains.end() ? nullptr : &*found;
  }

  // The subject hears of it only when a case next runs on it.
  void reset(std::optional<Series> series = {}) {
    if (rehearsal_) rehearsal_->begin(series);
    history_.clear();
    run_here_.reset();
  }

  bool out_of_time(Domain domain) {
    if (!options_.out_of_time || !options_.out_of_time()) return false;
    ++tally(domain)->unsupported;
    report_->add_limitation({"the time to finish; raise --timeout"});
    return true;
  }

  Judgement judge_next(const Case& c) {
    if (std::optional<Judgement> rehearsed = rehearsal_ ? rehearsal_->take(c) : std::nullopt)
      return std::move(*rehearsed);
    if (!run_here_) subject_.reset();
    // These have been counted, and run again only for the state that they leave.
    for (const Case& taken : std::span(history_).subspan(run_here_.value_or(0)))
      subject_.tentatively([&] { judge(subject_, taken, {}); });
    run_here_ = options_.run_case ? 0 : history_.size() + 1;
    if (options_.run_case) return options_.run_case(c);
    return judge(subject_, c, {.strict = options_.strict, .try_spoilt_values = !spoilt_});
  }

  Judgement run_case(const Case& c) {
    progress(c, false);
    return record(c, judge_next(c));
  }

  Judgement record(const Case& c, Judgement judgement) {
    if (rehearsal_ && (judgement.faulted() || judgement.status == Status::refused)) rehearsal_->stop();
    if (!judgement.jit.error.empty() && !std::exchange(tried_compiling_, true))
      require_nominal_to_compile(subject_, scheduler_);
    tally(c.domain)->count(judgement);
    compared_ = compared_ || judgement.compared;
    accepted_ = accepted_ || judgement.status != Status::refused;
    if (judgement.limitation) report_->add_limitation(*judgement.limitation);
    for (const std::string& law : judgement.laws_held) ++report_->laws_held[law];
    if (options_.run_case) return judgement;
    bool disturbed = false;
    judgement.known = true;
    for (const Observation& seen : judgement.observations) {
      take_turn();
      const Counterexample* example = common_.findings.find(seen, c);
      if (example == nullptr && common_.findings.has_room_for(seen)) {
        progress(c, true);
        example = &common_.findings.add(c, seen, judgement.cost, history_);
        disturbed = true;
      }
      if (seen.finding.severity == executor::Severity::fault && (example == nullptr || !example->known))
        judgement.known = false;
    }
    if (judgement.spoilt) common_.findings.note_values(*judgement.spoilt);
    spoilt_ = spoilt_ || judgement.spoilt.value_or(false);
    history_.push_back(c);
    if (disturbed || history_.size() >= longest_history) reset();
    return judgement;
  }

  // Each case has a model of its own, so none is kept as the history of another.
  void try_other_settings() {
    const Contract& op = *scheduler_.space().op;
    if (op.settings.empty() || options_.run_case) return;
    reset();
    subject_.reset();
    const auto attempt = [this](const Case& c) -> std::optional<Judgement> {
      if (out_of_time(c.domain)) return std::nullopt;
      progress(c, false);
      return judge(subject_, c, {.strict = options_.strict});
    };
    const auto keep = [this](const Case& c, const Judgement& judgement) {
      record(c, judgement);
      reset();
    };
    const std::vector<std::string> notes = vary_settings(scheduler_.space(), options_.seed, {attempt, keep});
    take_turn();
    report_->notes.insert(report_->notes.end(), notes.begin(), notes.end());
  }

  void require_nominal_call() {
    if (tally(Domain::nominal) == nullptr || scheduler_.nominal()) return;
    const CaseSpace& space = scheduler_.space();
    Case c = plain_case(*space.op, space.precision, nominal_sizes(*space.op));
    c.domain = Domain::nominal;
    if (const std::optional<std::string> defect = find_defect(c)) {
      ++tally(Domain::nominal)->unsupported;
      report_->add_limitation({"a way to make the nominal call: " + *defect});
    }
  }

  // No pass without a comparison of values, so look further for one.
  void compare_something() {
    const DomainReport* nominal = tally(Domain::nominal);
    const Contract& op = *scheduler_.space().op;
    const bool affordable =
        op.reference->reaches(nominal_sizes(op)) || effort(op, nominal_sizes(op)) <= most_effort_unasked;
    if (nominal != nullptr && nominal->verdict() == DomainVerdict::pass && affordable) {
      Choices tape = scheduler_.choices(Domain::nominal, 1);
      if (std::optional<Case> c = generate(Domain::nominal, scheduler_.space(), {}, tape)) {
        c->extent = Extent::full;
        scheduler_.attend(*c, [this](const Case& chosen) { return run_case(chosen); });
      }
    }
    if (compared_ || tally(Domain::shapes) != nullptr) return;
    // `empty` and `huge` may have no values. A plain case stands in, and its faults are none of theirs.
    subject_.reset();
    double spent = 0;
    for (std::uint64_t k = 0; k < 20 && spent < 1e8 && !report_->compared_elsewhere; ++k) {
      Choices tape = scheduler_.choices(Domain::shapes, k);
      const Aim aim{.kind = Aim::Kind::round, .effort = medium_effort};
      const std::optional<Case> c = generate(Domain::shapes, scheduler_.space(), aim, tape);
      if (!c) continue;
      const Judgement judgement = judge(subject_, *c, {});
      spent += judgement.cost;
      report_->compared_elsewhere = judgement.compared && !judgement.faulted();
    }
  }

  // Says which sizes the verdict rests on, where that is not the usual answer.
  void describe_reach() {
    const DomainReport* nominal = tally(Domain::nominal);
    if (nominal == nullptr || nominal->verdict() != DomainVerdict::pass) return;
    if (scheduler_.has_large_only_kernel())
      report_->add_note("Some kernels ran only on samples of their blocks, which may miss a wrong value.");
    const DomainReport* shapes = tally(Domain::shapes);
    // Some sizes, such as 1, pass by luck.
    report_->nominal_only = nominal->compared > 0 && shapes != nullptr && shapes->cases >= 20 &&
                            !scheduler_.holds_elsewhere() &&
                            10 * (shapes->faulted + shapes->refused) >= 9 * shapes->cases;
    const Contract& op = *scheduler_.space().op;
    if (nominal->compared > 0 || op.reference->reaches(nominal_sizes(op))) return;
    std::string note =
        "At the nominal size the launches and a sample of the accesses were checked, but no value";
    if (scheduler_.largest_compared()) {
      note += "; the largest size with values compared is " +
              describe_sizes(op, *scheduler_.largest_compared(), subject_.interface());
    }
    report_->add_note(note + (options_.full ? "." : ". --full builds the nominal inputs."));
  }

  void progress(const Case& c, bool shrinking) const {
    if (!turn_has_come() || !options_.on_progress) return;
    options_.on_progress({c.domain,
                          common_.report.total(&DomainReport::cases) + apart_.total(&DomainReport::cases),
                          shrinking, c.extent == Extent::full});
  }

  runner::Subject& subject_;
  Scheduler scheduler_;
  Witnesses witnesses_{subject_, scheduler_};
  const CheckOptions& options_;
  Report apart_;
  Common& common_;
  std::shared_future<void> turn_;
  Report* report_ = &apart_;
  std::optional<Rehearsal> rehearsal_;
  std::vector<Case> history_;  // Since the last reset.
  // How many of those the subject itself has run. None if it has yet to be reset.
  std::optional<std::size_t> run_here_;
  bool compared_ = false;
  bool spoilt_ = false;    // A fault has made values wrong.
  bool accepted_ = false;  // Some case was not refused.
  bool tried_compiling_ = false;
};

}  // namespace

Report check_variants(runner::Subject& subject, const std::vector<Variant>& variants,
                      const CheckOptions& options) {
  const Contract& op = *variants.front().op;
  Report report{.op = &op, .notes = op.notes};
  for (const Variant& variant : variants) {
    if (std::ranges::count(report.precisions, variant.precision) == 0)
      report.precisions.push_back(variant.precision);
  }
  double usual_cases = 0;
  for (const Domain domain : all_domains) {
    if (std::ranges::count(options.domains, domain) == 0) continue;
    report.domains.push_back({domain});
    usual_cases += domain == Domain::huge ? 8 : static_cast<double>(default_cases(domain));
  }
  const Report blank = report;
  Common common{report, {subject, options, report}};
  // A case in full needs all the cores, and too much memory for two.
  const std::uint32_t cores = options.full || options.run_case ? 1 : subject.cores();
  const auto run = [&](runner::Subject& on, std::size_t k, std::shared_future<void> turn = {}) {
    const Variant& variant = variants[k];
    double share =
        options.cases ? static_cast<double>(*options.cases) / usual_cases : default_share(*variant.op);
    std::uint64_t seed = options.seed;
    if (variant.op != &op) {
      share *= share_of_other_choices(variants.size() - 1);
      seed = runner::hash_at(seed, k);
    }
    Checker checker(on,
                    {CaseSpace(*variant.op, on.interface(), variant.precision), seed, share, options.full},
                    options, blank, common, std::move(turn));
    if (cores >= 2 * variants.size()) checker.use_spare_core();
    checker.run();
  };
  const bool side_by_side = variants.size() == 2 && cores > 1;
  if (const std::unique_ptr<runner::Subject> twin = side_by_side ? subject.twin() : nullptr) {
    std::packaged_task<void()> first([&] { run(subject, 0); });
    std::future<void> second = std::async(std::launch::async | std::launch::deferred,
                                          [&, turn = first.get_future().share()] { run(*twin, 1, turn); });
    first();
    second.get();
  } else {
    for (std::size_t k = 0; k < variants.size(); ++k) run(subject, k);
  }
  return report;
}

Report check(runner::Subject& subject, const Target& target, const CheckOptions& options) {
  const std::vector<Variant> variants = variants_of(target);
  Report report = check_variants(subject, variants, options);
  const bool thorough = !options.cases && options.domains.size() == all_domains.size();
  for (const reference::Law& law : target.op->laws) {
    if (thorough && !report.laws_held.contains(law.name) && report.total(&DomainReport::faulted) == 0)
      report.add_note("The law " + law.name + " applied to no case.");
  }
  check_backward(subject, variants, options, report);
  report.conclude();
  return report;
}

Report replay(runner::Subject& subject, const Case& c, bool strict) {
  require_runnable(subject, c);
  const Judgement judgement = judge(subject, c, {.strict = strict});
  Report report{.op = c.op, .precisions = {c.precision}, .domains = {{c.domain}}, .notes = c.op->notes};
  report.domains.front().count(judgement);
  if (judgement.limitation) report.add_limitation(*judgement.limitation);
  Triage triage(subject, strict);
  for (const Observation& seen : judgement.observations) {
    report.findings.push_back({triage.trace(c, seen).finding, c, {c.domain}});
  }
  // The question is whether the fault is gone. Many cases have no informative value, and a refusal is a cure.
  report.compared_elsewhere = true;
  report.conclude();
  if (report.verdict == Verdict::pass && judgement.status == Status::refused) {
    report.message = "no fault: the case was refused: " + judgement.refusal;
  }
  return report;
}

}  // namespace warpcheck::properties
