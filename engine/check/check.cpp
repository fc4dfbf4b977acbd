// The task Check: judges each operator of a file on generated cases.
#include "properties/check.h"

#include <fmt/core.h>

#include "engine/check/backends.h"
#include "engine/grade/grader.h"
#include "problems/reference_file.h"
#include "properties/cases/describe.h"
#include "runner/system/process_family.h"

namespace warpcheck::engine {
namespace {

properties::CheckOptions options_for(const Check& task, const Session& session,
                                     const runner::ProcessFamily& family) {
  properties::CheckOptions options{.seed = session.result.seed.value(),
                                   .cases = task.cases,
                                   .strict = session.request.strict,
                                   .full = task.full};
  if (!task.domains.empty()) options.domains = task.domains;
  options.is_known = [known = session.known_findings()](const executor::Finding& finding) {
    return known.may_be_known(finding);
  };
  if (task.timeout) {
    // An answer that an earlier file has paid for counts too, so that a verdict does not depend on that file.
    const auto clock = [&family, &shared = session.shared_problem] {
      return family.cpu_seconds() + (shared ? shared->spared_seconds() : 0);
    };
    options.out_of_time = [clock, end = clock() + static_cast<double>(*task.timeout)] {
      return clock() >= end;
    };
  }
  options.on_progress = [&session, last = properties::Progress{}](const properties::Progress& now) mutable {
    const char* doing = now.shrinking ? ", shrinking" : now.in_full ? ", running every block" : "";
    session.progress(fmt::format("{}, {}{}", name(now.domain), properties::counted(now.cases, "case"), doing),
                     now.shrinking || now.in_full || now.domain != last.domain);
    last = now;
  };
  return options;
}

void note_unreached_lines(Result& result, const Session& session) {
  for (const auto& [file, counts] : session.lines->counts()) {
    const std::string missed = session.lines->missed(file);
    if (missed.empty()) continue;
    const std::string shown = session.shown_path(file);
    result.notes.push_back(fmt::format("no case reached {}:{}", shown, missed));
    for (const auto& [line, count] : counts) {
      if (count == 0) result.unreached.push_back({shown, line});
    }
  }
}

}  // namespace

void perform(const Check& task, Session& session) {
  const runner::ProcessFamily family;
  double counted = family.cpu_seconds();
  session.result.seed = task.seed ? *task.seed : new_seed();
  const auto is_graded = [&] { return !problem_of(session.source(), session.selection).empty(); };
  const auto finish_result = [&] {
    if (is_graded() && !session.result.grading)
      session.result.grading = grade_unchecked(session.result, session.selection.problem);
    session.result.cpu_seconds = family.cpu_seconds() - counted;
    counted += session.result.cpu_seconds;
    session.finish_result();
  };
  if (!session.attempt([&] { session.load(); })) return finish_result();
  if (!session.lines) session.lines = count_lines(session.loaded.subject, Counting::until_all_have_run);
  for (const properties::Target& target : session.loaded.targets) {
    session.name_operator(target.op);
    const auto options = [&] { return options_for(task, session, family); };
    const auto check = [&](runner::Subject& subject) {
      return properties::check(subject, target, options());
    };
    if (!is_graded()) {
      session.attempt([&] { run_on_backends(session, check); });
    } else {
      check_and_grade(task, session, target, options);
    }
    finish_result();
  }
  // Only now, since a line that one operator leaves out may be another's.
  for (Result& result : session.results) {
    if (result.verdict == properties::Verdict::pass && !task.require) note_unreached_lines(result, session);
  }
}

}  // namespace warpcheck::engine
