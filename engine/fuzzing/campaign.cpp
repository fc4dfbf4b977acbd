// The task Fuzz: a campaign on each operator of a file.
#include <fmt/core.h>

#include <algorithm>

#include "engine/session.h"

namespace warpcheck::engine {
namespace {

constexpr double default_seconds = 60;

// Its case is saved at once, so that a campaign that is killed has lost no finding.
void announce(const properties::Counterexample& found, const Fuzz& task, const Session& session) {
  Result result{.file = session.request.file, .findings = {session.diagnose(found)}};
  session.listener.save_cases(result);
  if (task.search == Fuzz::Search::none) return;
  const Example& example = result.findings.front().example.value();
  session.listener.complain(fmt::format("{}: found {} with {}; saved as {}", result.file,
                                        name(found.finding.kind), example.input, example.path));
}

fuzz::CampaignOptions options_for(const Fuzz& task, const Session& session) {
  const double seconds = task.seconds ? static_cast<double>(*task.seconds)
                         : task.cases ? INFINITY
                                      : default_seconds;
  fuzz::CampaignOptions options{
      .corpus = task.corpus,
      .search = task.search,
      .seconds = task.search == Fuzz::Search::none
                     ? 0
                     : seconds / static_cast<double>(session.loaded.targets.size()),
      .cases = task.cases,
      .stop_at_fault = task.stop_at_fault,
      .seed = session.result.seed.value_or(0),
      .jobs = session.selection.build.backend == runner::Backend::cpu ? task.jobs : 1,
      .strict = session.request.strict};
  if (!task.domains.empty()) options.domains = task.domains;
  options.load = [&session] {
    const auto another = std::make_shared<LoadedFile>(load_file(session.source(), session.selection));
    another->rest();  // Cases are judged by the first thread's reference.
    return std::shared_ptr<runner::Subject>(another, another->subject.get());
  };
  options.complain = [&session](const std::string& message) { session.listener.complain(message); };
  options.on_progress = [&session, due = std::uint64_t{5000}](const fuzz::Figures& figures) mutable {
    session.progress(status_of(figures), false);
    if (figures.milliseconds < due) return;
    due += std::min<std::uint64_t>(due, 60'000);  // A log gets ever fewer lines.
    session.listener.milestone(session.request.file + ": " + status_of(figures));
  };
  options.on_finding = [&](const properties::Counterexample& found) { announce(found, task, session); };
  return options;
}

enum class End : std::uint8_t { finished, interrupted, nothing_to_replay };

End run_campaign(const Fuzz& task, const properties::Target& target, Session& session) {
  fuzz::CampaignResult ended =
      fuzz::run_campaign(*session.loaded.subject, target, options_for(task, session));
  if (!ended.interrupted && task.search == Fuzz::Search::none && ended.figures.cases == 0) {
    const std::string absence = "there is no case for it in " + ended.folder.string();
    if (session.loaded.targets.size() == 1) throw unusable(absence);
    session.listener.complain(fmt::format("{}: {}: {}", session.request.file, target.op->name, absence));
    return End::nothing_to_replay;
  }
  session.result.campaign = Campaign{.figures = ended.figures, .lines = ended.lines, .folder = ended.folder};
  for (const auto& [file, counts] : ended.lines.counts()) {
    if (const std::string missed = ended.lines.missed(file); !missed.empty())
      session.result.campaign->never_ran.push_back(session.shown_path(file) + ": " + missed);
  }
  if (session.known_findings().mark(ended.report)) ended.report.conclude();
  session.record(ended.report);
  if (!ended.interrupted) session.explain(ended.report);
  return ended.interrupted ? End::interrupted : End::finished;
}

}  // namespace

void perform(const Fuzz& task, Session& session) {
  if (task.search != Fuzz::Search::none) {
    require_coverage(session.selection);
    session.result.seed = task.seed ? *task.seed : new_seed();
  }
  session.selection.build.instrument_host = true;
  if (!session.attempt([&] { session.load(); })) return session.finish_result();
  for (const properties::Target& target : session.loaded.targets) {
    End end = End::finished;
    session.name_operator(target.op);
    session.attempt([&] { end = run_campaign(task, target, session); });
    if (end == End::nothing_to_replay) continue;
    session.finish_result();
    session.show_results();
    if (end == End::interrupted) return;
  }
  if (!session.results.empty()) return;
  session.name_operator(nullptr);
  session.attempt([&] { throw unusable("there is no case for it in " + task.corpus); });
  session.finish_result();
}

}  // namespace warpcheck::engine
