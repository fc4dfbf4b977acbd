#include "engine/grade/grader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/check/backends.h"
#include "engine/grade/as_posed.h"
#include "engine/grade/operations.h"
#include "engine/support/text.h"
#include "properties/cases/describe.h"
#include "runner/build/toolchain.h"

namespace warpcheck::engine {
namespace {

using properties::Counterexample;
using properties::Domain;
using properties::Report;
using properties::Verdict;

constexpr std::size_t longest_reason = 400;

// The first line, with each path cut to its last name.
std::string shortened(const std::string& text) {
  std::vector<std::string> words = split(text.substr(0, text.find('\n')), ' ');
  for (std::string& word : words) {
    const std::size_t start = word.find_first_not_of("'\"(");
    if (start != std::string::npos && word[start] == '/' && word.rfind('/') > start)
      word.erase(start, word.rfind('/') + 1 - start);
  }
  std::string line = join(words, " ");
  if (line.size() > longest_reason)
    line = line.substr(0, line.rfind(' ', longest_reason - 3)).substr(0, longest_reason - 3) + "...";
  return one_line(line);
}

std::string at_line(const std::optional<executor::SourceLine>& where, const Result& result) {
  return where && where->line > 0 && where->file == result.file ? fmt::format("line {}: ", where->line) : "";
}

bool may_be_of_the_machine(const std::string& message) {
  constexpr std::array signs{"ModuleNotFoundError", "No space left on device", "SIGKILL",
                             "printing: bwrap: "};
  return message.starts_with("cannot ") || std::ranges::any_of(signs, [&](const char* sign) {
           return message.find(sign) != std::string::npos;
         });
}

bool is_fault(const Counterexample& example) { return example.finding.severity == executor::Severity::fault; }

// A benchmark runs no backward pass.
bool is_nominal_fault(const Counterexample& example) {
  const reference::Contract* op = example.smallest.op;
  return is_fault(example) && std::ranges::count(example.domains, Domain::nominal) != 0 &&
         (op == nullptr || op->forward == nullptr);
}

// So that a `wrong` solution has its fault in the report too.
void add_fault(Report& report, const Report& posed) {
  if (posed.findings.empty() || std::ranges::any_of(report.findings, is_nominal_fault)) return;
  const Counterexample& fault = posed.findings.front();
  const auto known = std::ranges::find_if(report.findings, [&](const Counterexample& each) {
    return is_fault(each) && each.finding.kind == fault.finding.kind &&
           first_line(each.finding.site) == first_line(fault.finding.site);
  });
  known == report.findings.end() ? report.findings.push_back(fault)
                                 : known->domains.push_back(Domain::nominal);
  if (report.domains.empty() || report.domains.front().domain != Domain::nominal)
    report.domains.insert(report.domains.begin(), posed.domains.front());
  report.domains.front().faulted = std::max<std::uint64_t>(report.domains.front().faulted, 1);
  report.conclude();
}

class Grader {
 public:
  Grader(const Check& task, Session& session, const properties::Target& target)
      : task_(task), session_(session), target_(target) {}

  // Once for each back end.
  Report check(runner::Subject& subject, properties::CheckOptions options) {
    Report report =
        posed_ ? check_again(subject, std::move(options)) : check_first(subject, std::move(options));
    const auto nominal = std::ranges::find_if(report.findings, is_nominal_fault);
    // --strict makes faults of warnings, which are none of the problem as posed.
    if (!wrong_ && nominal != report.findings.end() && !session_.request.strict)
      wrong_ = session_.diagnose(*nominal);
    return report;
  }

  [[nodiscard]] bool has_judged_as_posed() const { return posed_.has_value(); }

  [[nodiscard]] Grading grade() const {
    const Result& result = session_.result;
    if (wrong_) {
      const bool excused =
          wrong_->finding.kind == executor::Kind::crash && may_be_of_the_machine(wrong_->finding.message);
      return {excused ? Grade::unverified : Grade::wrong, describe(*wrong_)};
    }
    if (!posed_)
      return {Grade::unverified, "the problem's own sizes were not checked, as --domains leaves out nominal"};
    if (posed_->verdict != Verdict::pass) {
      const auto where =
          posed_->limitations.empty() ? std::nullopt : first_line(posed_->limitations.front().site);
      const bool own = where && session_.shown_path(where->file) == result.file;
      return {Grade::unverified,
              shortened((own ? fmt::format("line {}: ", where->line) : "") + posed_->message)};
    }
    const auto fault = std::ranges::find(result.findings, executor::Severity::fault,
                                         [](const Diagnostic& each) { return each.finding.severity; });
    if (fault != result.findings.end()) return {Grade::fragile, "right as posed, but " + describe(*fault)};
    if (result.nominal_only) return {Grade::fragile, "right as posed, but it refuses nearly all other sizes"};
    if (result.verdict != Verdict::pass)
      return {Grade::fragile, shortened("right as posed; elsewhere " + result.message), true};
    if (result.domains.size() < properties::all_domains.size())
      return {Grade::fragile, "right at the problem's own sizes and values", true};
    return {Grade::robust, "no fault at any size, values, layout or stream that was tried"};
  }

 private:
  [[nodiscard]] bool is_settled() const {
    return task_.require && (*task_.require != Grade::robust || posed_.value().verdict != Verdict::pass);
  }

  Report check_first(runner::Subject& subject, properties::CheckOptions options) {
    if (!task_.require && std::ranges::count(options.domains, Domain::nominal) == 0)
      return properties::check(subject, target_, options);
    const Report& posed = posed_.emplace(check_as_posed(subject, target_, options, session_));
    if (!posed.findings.empty()) wrong_ = session_.diagnose(posed.findings.front());
    if (is_settled()) return posed;
    Report report =
        task_.require ? until_a_fault(subject, options) : properties::check(subject, target_, options);
    add_fault(report, posed);
    return report;
  }

  Report check_again(runner::Subject& subject, properties::CheckOptions options) {
    if (is_settled()) options.domains = {Domain::nominal};
    return properties::check(subject, target_, options);
  }

  // Most solutions fault in the domains that take the least time.
  Report until_a_fault(runner::Subject& subject, const properties::CheckOptions& options) {
    for (const Domain domain : {Domain::streams, Domain::empty, Domain::layout, Domain::huge}) {
      if (std::ranges::count(options.domains, domain) == 0) continue;
      properties::CheckOptions few = options;
      few.domains = {domain};
      few.cases = std::min<std::uint64_t>(options.cases.value_or(UINT64_MAX), 6);
      Report report = properties::check(subject, target_, few);
      if (report.verdict != Verdict::fault) continue;
      report.domains.insert(report.domains.begin(), posed_.value().domains.front());
      report.conclude();
      return report;
    }
    return properties::check(subject, target_, options);
  }

  [[nodiscard]] std::string describe(const Diagnostic& diagnostic) const {
    const executor::Finding& finding = diagnostic.finding;
    const std::string input = diagnostic.example ? diagnostic.example->input : "";
    return shortened(fmt::format("{}{}: {}{}", at_line(first_line(finding.site), session_.result),
                                 name(finding.kind), finding.message.substr(0, finding.message.find('\n')),
                                 input.empty() ? "" : " (with " + input + ")"));
  }

  const Check& task_;
  Session& session_;
  const properties::Target& target_;
  std::optional<Report> posed_;
  std::optional<Diagnostic> wrong_;
};

// Any solution that needs the tool would be unusable.
bool tells_of_a_missing_tool(const std::string& message) {
  return std::ranges::any_of(std::array{runner::require_build_tools, +[] { runner::find_host_compiler(); },
                                        +[] { runner::find_python(); }},
                             [&](const auto find) {
                               try {
                                 find();
                                 return false;
                               } catch (const runner::LoadError& error) {
                                 return message.find(error.what()) != std::string::npos;
                               }
                             });
}

}  // namespace

void check_and_grade(const Check& task, Session& session, const properties::Target& target,
                     const std::function<properties::CheckOptions()>& options) {
  Grader grader(task, session, target);
  const bool finished = session.attempt([&] {
    run_on_backends(session, [&](runner::Subject& subject) { return grader.check(subject, options()); });
  });
  if (finished || grader.has_judged_as_posed()) session.result.grading = grader.grade();
  if (finished) report_operations(session);
}

Grading grade_unchecked(const Result& result, const std::string& problem) {
  std::error_code ignored;
  const bool of_the_problem = result.where && !problem.empty() && problem != result.file &&
                              std::filesystem::weakly_canonical(result.where->file, ignored) ==
                                  std::filesystem::weakly_canonical(problem, ignored);
  if (of_the_problem) return {Grade::unverified, shortened("the problem cannot be run: " + result.message)};
  const bool wrong = result.verdict == Verdict::unusable && !may_be_of_the_machine(result.message) &&
                     !tells_of_a_missing_tool(result.message);
  return {wrong ? Grade::wrong : Grade::unverified,
          shortened(at_line(result.where, result) + result.message)};
}

}  // namespace warpcheck::engine
