// The task runner::ProgramRequest: a whole program under the executor's checks.
#include <fmt/core.h>

#include <algorithm>

#include "engine/session.h"

namespace warpcheck::engine {
namespace {

using executor::Severity;
using properties::Verdict;

// A new fault explains a crash of the host or a failing status that follows it. A known one must not hide
// them.
void drop_echoes(std::vector<properties::Counterexample>& findings) {
  const auto cause = std::ranges::find_if(findings, [](const properties::Counterexample& each) {
    return each.finding.severity == Severity::fault && !each.known;
  });
  if (cause == findings.end()) return;
  const auto is_echo = [](const properties::Counterexample& each) {
    return each.finding.kind == executor::Kind::crash && !each.finding.site.thread;
  };
  findings.erase(std::remove_if(cause + 1, findings.end(), is_echo), findings.end());
}

properties::Report report_of(runner::ProgramOutcome outcome, const Session& session) {
  properties::Report report;
  for (executor::Finding& finding : outcome.findings) {
    if (session.request.strict) finding.severity = Severity::fault;
    if (finding.site.lines.empty() && finding.site.thread) {
      finding.message += fmt::format(" (in {}; compile with -lineinfo to see the line)", finding.site.kernel);
    }
    report.findings.push_back({.finding = std::move(finding)});
  }
  report.limitations = std::move(outcome.limitations);
  session.known_findings().mark(report);
  drop_echoes(report.findings);
  report.verdict = Verdict::inconclusive;
  if (report.count_new(Severity::fault) != 0) {
    report.verdict = Verdict::fault;
    report.message = report.describe_faults();
  } else if (!report.limitations.empty()) {
    report.message = "warpcheck lacks " + report.limitations.front().what;
  } else if (outcome.interrupted) {
    report.message = report.describe_faults() + " before the interrupt";
  } else if (outcome.launches == 0 && session.request.file.ends_with(".py")) {
    report.message =
        "no launch was seen: PyTorch's own operations are not checked, nor are the processes that a script "
        "starts";
  } else if (outcome.launches == 0) {
    report.message =
        "no launch was seen: the program has none, links CUDA's runtime statically (use nvcc -cudart "
        "shared), or does not end by exit()";
  } else {
    report.verdict = Verdict::pass;
    report.message = fmt::format("{} in {} launch{}", report.describe_faults(), outcome.launches,
                                 outcome.launches == 1 ? "" : "es");
  }
  report.message += report.describe_known();
  return report;
}

}  // namespace

void perform(const runner::ProgramRequest& task, Session& session) {
  session.attempt([&] { session.record(report_of(run_whole_program(task), session)); });
  session.finish_result();
}

}  // namespace warpcheck::engine
