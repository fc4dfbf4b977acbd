#include "properties/check.h"

#include <algorithm>
#include <cmath>
#include <future>

#include "properties/crossings.h"
#include "properties/describe.h"
#include "properties/generate.h"
#include "properties/judge.h"
#include "properties/plan.h"
#include "properties/sizes.h"
#include "properties/triage.h"

namespace warpcheck::properties {
namespace {

using executor::Extent;
using executor::Kind;

// `shapes` goes first: its cases are the quickest to shrink, and the others build on what it learns.
constexpr std::array running_order{Domain::shapes, Domain::nominal, Domain::values, Domain::empty,
                                   Domain::layout, Domain::streams, Domain::huge};

constexpr std::size_t most_findings = 40;
constexpr std::size_t longest_history = 2000;
constexpr double most_elements_for_a_wrap = 0x1.2p24;
// Past this, only --full builds a problem's nominal inputs.
constexpr double most_effort_unasked = 5e7;

void widen(Counterexample& example, const Observation& seen, const Case& c) {
  if (!seen.element || c.extent != Extent::automatic) return;
  const auto area = [](const Case& of) { return element_count(of.op->outputs, of.sizes); };
  if (area(c) <= 0x1p16 && (!example.widest || area(c) > area(*example.widest))) example.widest = c;
}

// What the checks of all precisions have found.
class Findings {
 public:
  Findings(runner::Subject& subject, bool strict, Report& report)
      : triage_(subject, strict), report_(report) {}

  // Notes the domain, if the fault has been reported.
  bool known(const Observation& seen, const Case& c) {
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
      return true;
    }
    return false;
  }

  // Warnings must leave room for a fault.
  [[nodiscard]] bool has_room_for(const Observation& seen) const {
    const auto severity = [](const Observation& each) { return each.finding.severity; };
    return std::ranges::count(originals_, severity(seen), severity) < std::ptrdiff_t{most_findings};
  }

  void add(const Case& c, const Observation& seen, double cost, const std::vector<Case>& earlier) {
    report_.findings.push_back(triage_.examine(c, seen, cost, earlier));
    widen(report_.findings.back(), seen, c);
    originals_.push_back(seen);
  }

 private:
  Triage triage_;
  Report& report_;
  std::vector<Observation> originals_;  // One for each of the report's findings.
};

// What the checks of all precisions share. They may run side by side, but take turns with this.
struct Common {
  Report& report;
  Findings findings;
};

// The check of one precision. It keeps its counts apart until it has a finding or is done, and then waits for
// its turn. So the report is the same whether or not it ran beside the check before it.
class Checker {
 public:
  // `share` scales the number of cases. `turn` comes when the check before it has ended, if that is still to
  // be.
  Checker(runner::Subject& subject, Scope scope, const CheckOptions& options, double share, Report blank,
          Common& common, std::shared_future<void> turn = {})
      : subject_(subject),
        scope_(std::move(scope)),
        options_(options),
        share_(share),
        apart_(std::move(blank)),
        common_(common),
        turn_(std::move(turn)),
        costs_(*scope_.op),
        crossings_(scope_, options.seed, std::min(share, 1.0)) {}

  void run() {
    if (options_.law != nullptr) {
      run_plan(Domain::values, make_law_plan(*options_.law, options_.cases.value_or(100)));
      return take_turn();
    }
    for (const Domain domain : running_order) {
      if (tally(domain) == nullptr) continue;
      const double cases = std::ceil(share_ * static_cast<double>(default_cases(domain)));
      run_plan(domain, make_plan(domain, scope_, static_cast<std::uint64_t>(cases)));
      if (domain == Domain::shapes && troubled_) scope_.sound_sizes = std::move(sound_sizes_);
      if (domain == Domain::nominal) pass_capped_grid();
      run_crossings(domain);
    }
    take_turn();
    if (!compared_) compare_something();
    describe_reach();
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

  [[nodiscard]] Choices choices(Domain domain, std::uint64_t ordinal) const {
    const auto series = static_cast<std::uint64_t>(domain) * 2 + static_cast<std::uint64_t>(scope_.precision);
    return Choices::random(options_.seed, series, ordinal);
  }

  void reset() {
    subject_.reset();
    history_.clear();
  }

  bool out_of_time(Domain domain) {
    if (!options_.deadline || std::chrono::steady_clock::now() < *options_.deadline) return false;
    ++tally(domain)->unsupported;
    report_->add_limitation({"the time to finish; raise --timeout"});
    return true;
  }

  void run_plan(Domain domain, const Plan& plan) {
    // A domain's verdict must not depend on the state that another has left.
    reset();
    double spent = 0;
    bool settled = false;
    for (std::size_t k = 0; k < plan.steps.size(); ++k) {
      if (out_of_time(domain)) return;
      Step step = plan.steps[k];
      if (spent > plan.budget && (k >= plan.essential || settled)) {
        if (settled || domain == Domain::huge || spent > 5 * plan.budget) break;
        if (step.excess != Step::Excess::sample)
          step = {.aim = {.effort = small_effort / 20}, .law = step.law};
      }
      const std::optional<Case> c = draw(domain, step, k);
      if (!c) continue;
      const Judgement judgement = run_case(*c);
      spent += judgement.cost;
      settled = settled || judgement.faulted() || judgement.limitation;
      learn(*c, step.aim, judgement);
    }
  }

  void run_crossings(Domain domain) {
    for (const Case& c : crossings_.after(domain)) {
      if (out_of_time(c.domain) || run_case(c).faulted()) return;
    }
  }

  std::optional<Case> draw(Domain domain, Step step, std::uint64_t ordinal) {
    if (step.law != nullptr) {
      Choices tape = choices(domain, ordinal);
      const Case c = generate_for_law(*step.law, scope_, tape);
      return find_defect(c) ? std::nullopt : std::optional(c);
    }
    while (true) {
      Choices tape = choices(domain, ordinal);
      std::optional<Case> c = generate(domain, scope_, step.aim, tape);
      if (c && domain == Domain::nominal && options_.full) c->extent = Extent::full;
      const bool fixed = !c || c->extent != Extent::automatic || domain == Domain::empty;
      if (fixed || costs_.estimate(c->sizes) <= step.allowance) return c;
      if (step.excess == Step::Excess::skip) return std::nullopt;
      if (step.excess == Step::Excess::sample) c->extent = Extent::sampled;
      step.aim.effort /= 2;
      if (step.excess == Step::Excess::sample || step.aim.effort < small_effort / 50) return c;
    }
  }

  Judgement run_case(const Case& c) {
    progress(c, false);
    Judgement judgement =
        options_.run_case ? options_.run_case(c) : judge(subject_, c, {.strict = options_.strict});
    tally(c.domain)->count(judgement);
    crossings_.learn(c, judgement);
    compared_ = compared_ || judgement.compared;
    if (judgement.limitation) report_->add_limitation(*judgement.limitation);
    for (const std::string& law : judgement.laws_held) ++report_->laws_held[law];
    if (options_.run_case) return judgement;
    bool disturbed = false;
    for (const Observation& seen : judgement.observations) {
      take_turn();
      if (common_.findings.known(seen, c) || !common_.findings.has_room_for(seen)) continue;
      progress(c, true);
      common_.findings.add(c, seen, judgement.cost, history_);
      disturbed = true;
    }
    history_.push_back(c);
    if (disturbed || history_.size() >= longest_history) reset();
    return judgement;
  }

  void learn(const Case& c, const Aim& aim, const Judgement& judgement) {
    const executor::CallStatistics& statistics = judgement.statistics;
    for (const std::uint32_t size : statistics.block_sizes) {
      if (size > 1 && std::ranges::count(scope_.block_sizes, size) == 0) scope_.block_sizes.push_back(size);
    }
    const bool whole = judgement.status == Status::completed && !statistics.sampled;
    if (whole && statistics.launches > 0) costs_.observe(c.sizes, static_cast<double>(statistics.cost));
    if (c.domain == Domain::nominal) nominal_blocks_ = statistics.blocks;
    const bool larger = !largest_compared_ || effort(*c.op, c.sizes) > effort(*c.op, *largest_compared_);
    if (judgement.compared && larger) largest_compared_ = c.sizes;
    if (c.domain != Domain::shapes) return;
    const bool regular = aim.kind == Aim::Kind::round || aim.kind == Aim::Kind::scaled;
    if (regular && judgement.compared && !judgement.faulted() && aim.effort >= medium_effort &&
        c.sizes != nominal_sizes(*c.op))
      holds_elsewhere_ = true;
    troubled_ = troubled_ || judgement.faulted() || judgement.status == Status::refused;
    if (whole && !judgement.faulted()) sound_sizes_.push_back(c.sizes);
    if (whole && aim.kind == Aim::Kind::longest) {
      longest_.push_back({aim.axis, c.sizes[scope_.axes[aim.axis]], statistics.blocks});
    }
  }

  // A grid that is capped needs a loop to cover the rest, and sampling cannot see that an element is left
  // out. If the nominal grid is smaller than its size suggests, one case is run in full just past the cap.
  void pass_capped_grid() {
    const Operator& op = *scope_.op;
    for (const Longest& longest : longest_) {
      if (tally(Domain::shapes)->faulted > 0) return;
      if (longest.blocks == 0 || longest.blocks >= nominal_blocks_) continue;
      const double growth = static_cast<double>(nominal_blocks_) / static_cast<double>(longest.blocks);
      const double size = std::ceil(1.02 * growth * static_cast<double>(longest.size) / 4096) * 4096;
      if (size > most_elements_for_a_wrap) continue;
      Choices simplest({});
      const Aim aim{.kind = Aim::Kind::exactly, .axis = longest.axis, .size = static_cast<Index>(size)};
      std::optional<Case> c = generate(Domain::shapes, scope_, aim, simplest);
      if (!c || effort(op, c->sizes) >= effort(op, nominal_sizes(op)) / 2) continue;
      c->extent = Extent::full;
      if (op.work(c->sizes) <= most_elements_for_a_wrap && costs_.estimate(c->sizes) < 1e8) run_case(*c);
    }
  }

  // No pass without a comparison of values, so look further for one.
  void compare_something() {
    const DomainReport* nominal = tally(Domain::nominal);
    const Operator& op = *scope_.op;
    const bool affordable = !op.estimated || effort(op, nominal_sizes(op)) <= most_effort_unasked;
    if (nominal != nullptr && nominal->verdict() == DomainVerdict::pass && affordable) {
      Choices tape = choices(Domain::nominal, 1);
      if (std::optional<Case> c = generate(Domain::nominal, scope_, {}, tape)) {
        c->extent = Extent::full;
        reset();
        run_case(*c);
      }
    }
    const bool accepted = report_->total(&DomainReport::refused) < report_->total(&DomainReport::cases);
    if (compared_ || !accepted || tally(Domain::shapes) != nullptr) return;
    // `empty` and `huge` may have no values. A plain case stands in, and its faults are none of theirs.
    double spent = 0;
    for (std::uint64_t k = 0; k < 20 && spent < 1e8 && !report_->compared_elsewhere; ++k) {
      Choices tape = choices(Domain::shapes, k);
      const Aim aim{.kind = Aim::Kind::round, .effort = medium_effort};
      const std::optional<Case> c = generate(Domain::shapes, scope_, aim, tape);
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
    const std::string sampled_only =
        "Some kernels ran only on samples of their blocks, which may miss a wrong value.";
    if (crossings_.has_large_only_kernel() && std::ranges::count(report_->notes, sampled_only) == 0)
      report_->notes.push_back(sampled_only);
    const DomainReport* shapes = tally(Domain::shapes);
    // Some sizes, such as 1, pass by luck.
    report_->nominal_only = nominal->compared > 0 && shapes != nullptr && shapes->cases >= 20 &&
                            !holds_elsewhere_ &&
                            10 * (shapes->faulted + shapes->refused) >= 9 * shapes->cases;
    if (nominal->compared > 0 || !scope_.op->estimated) return;
    std::string note =
        "At the nominal size the launches and a sample of the accesses were checked, but no value";
    if (largest_compared_) {
      note += "; the largest size with values compared is " +
              describe_sizes(*scope_.op, *largest_compared_, scope_.interface);
    }
    report_->notes.push_back(note + (options_.full ? "." : ". --full builds the nominal inputs."));
  }

  void progress(const Case& c, bool shrinking) const {
    if (!turn_has_come() || !options_.on_progress) return;
    options_.on_progress({c.domain,
                          common_.report.total(&DomainReport::cases) + apart_.total(&DomainReport::cases),
                          shrinking, c.extent == Extent::full});
  }

  struct Longest {
    std::size_t axis;
    Index size;
    std::uint64_t blocks;
  };

  runner::Subject& subject_;
  Scope scope_;
  const CheckOptions& options_;
  double share_;
  Report apart_;
  Common& common_;
  std::shared_future<void> turn_;
  Report* report_ = &apart_;
  CostModel costs_;
  Crossings crossings_;
  std::vector<Case> history_;  // Since the last reset.
  bool compared_ = false;
  std::optional<Sizes> largest_compared_;

  // What `shapes` and `nominal` have shown.
  bool troubled_ = false;
  bool holds_elsewhere_ = false;  // At a round size of some length.
  std::vector<Sizes> sound_sizes_;
  std::vector<Longest> longest_;
  std::uint64_t nominal_blocks_ = 0;
};

}  // namespace

Report check(runner::Subject& subject, const Target& target, const CheckOptions& options) {
  Report report{.op = target.op, .precisions = target.precisions, .notes = target.op->notes};
  double usual_cases = 0;
  for (const Domain domain : all_domains) {
    if (options.law != nullptr ? domain != Domain::values
                               : std::ranges::count(options.domains, domain) == 0) {
      continue;
    }
    report.domains.push_back({domain});
    usual_cases += domain == Domain::huge ? 8 : static_cast<double>(default_cases(domain));
  }
  const double share =
      options.cases ? static_cast<double>(*options.cases) / usual_cases : default_share(*target.op);
  const Report blank = report;
  Common common{report, {subject, options.strict, report}};
  const auto run = [&](runner::Subject& on, Precision precision, std::shared_future<void> turn = {}) {
    Checker(on, Scope(*target.op, on.interface(), precision), options, share, blank, common, std::move(turn))
        .run();
  };
  // A case in full needs all the cores, and too much memory for two.
  const bool side_by_side =
      target.precisions.size() == 2 && subject.cores() > 1 && !options.full && !options.run_case;
  if (const std::unique_ptr<runner::Subject> twin = side_by_side ? subject.twin() : nullptr) {
    std::packaged_task<void()> first([&] { run(subject, target.precisions[0]); });
    std::future<void> second =
        std::async(std::launch::async | std::launch::deferred,
                   [&, turn = first.get_future().share()] { run(*twin, target.precisions[1], turn); });
    first();
    second.get();
  } else {
    for (const Precision precision : target.precisions) run(subject, precision);
  }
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
