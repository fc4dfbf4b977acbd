#include "engine/check/backends.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "properties/cases/describe.h"
#include "runner/gpu/card.h"
#include "runner/harness/worker_subject.h"

namespace warpcheck::engine {
namespace {

using executor::Severity;
using properties::Counterexample;
using properties::DomainReport;
using properties::Report;

// Files that shared the GPU would take each other's memory and time, and so change each other's verdicts.
Report alone_on_gpu(runner::Subject& subject, const CheckSubject& check) {
  static std::mutex gpu;
  const std::scoped_lock lock(gpu);
  Report report = check(subject);
  subject.reset();
  return report;
}

// A GPU shows a fault by its symptoms, which are no second fault where the executor has named the cause.
bool is_news(const Counterexample& example, const Report& report) {
  if (example.finding.severity == Severity::warning) {
    return std::ranges::none_of(report.findings, [&](const Counterexample& known) {
      return known.finding.kind == example.finding.kind;
    });
  }
  return std::ranges::any_of(report.domains, [&](const DomainReport& domain) {
    return domain.faulted == 0 && std::ranges::count(example.domains, domain.domain) > 0;
  });
}

}  // namespace

void add_gpu_report(Report& report, const Report& on_gpu, const std::string& card) {
  std::vector<Counterexample> news;
  std::ranges::copy_if(on_gpu.findings, std::back_inserter(news),
                       [&](const Counterexample& each) { return is_news(each, report); });
  for (Counterexample& example : news) {
    example.finding.message += " (on the GPU)";
    report.findings.push_back(std::move(example));
  }
  for (DomainReport& domain : report.domains) {
    const auto added = std::ranges::find(on_gpu.domains, domain.domain, &DomainReport::domain);
    if (added == on_gpu.domains.end()) continue;
    const bool all_known = domain.known > 0;  // Then so are the symptoms.
    for (const auto count : {&DomainReport::cases, &DomainReport::faulted, &DomainReport::refused,
                             &DomainReport::compared, &DomainReport::no_room}) {
      domain.*count += (*added).*count;
    }
    domain.known += all_known ? added->faulted : added->known;
    if (domain.refusal.empty()) domain.refusal = added->refusal;
  }
  report.nominal_only &= on_gpu.nominal_only;
  report.conclude();
  report.message += fmt::format("; {} ran on the {}",
                                properties::counted(on_gpu.total(&DomainReport::cases), "case"), card);
  if (!on_gpu.limitations.empty())
    report.message += ", where warpcheck lacks " + on_gpu.limitations.front().what;
}

void run_on_backends(Session& session, const CheckSubject& check_all) {
  const KnownFindings known = session.known_findings();
  const CheckSubject check = [&](runner::Subject& subject) { return known.run(subject, check_all); };
  const bool on_gpu = session.selection.build.backend == runner::Backend::gpu;
  Report report = on_gpu ? alone_on_gpu(*session.loaded.subject, check) : check(*session.loaded.subject);
  if (on_gpu) {
    report.message += "; on the " + runner::find_card().name;
  } else if (session.selection.add_gpu && runner::has_card()) {
    runner::BuildOptions options = session.selection.build;
    options.backend = runner::Backend::gpu;
    try {
      const auto subject = runner::load_subject(
          session.source(), options,
          {problem_of(session.source(), session.selection), session.selection.precision});
      add_gpu_report(report, alone_on_gpu(*subject, check), runner::find_card().name);
    } catch (const runner::LoadError& error) {
      report.message += fmt::format("; not run on the GPU: {}", error.what());
    }
  }
  session.record(report);
  session.explain(report);
}

}  // namespace warpcheck::engine
