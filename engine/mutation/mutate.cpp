// The task Mutate: plants one fault at a time in a right file, and tells which of them a check finds.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <random>

#include "engine/mutation/equivalents.h"
#include "engine/mutation/mutant_runner.h"
#include "engine/session.h"
#include "engine/support/files.h"

namespace warpcheck::engine {
namespace {

using properties::Verdict;
using runner::LoadError;

// Nothing if the file does not pass, and then the result says why.
std::optional<MutantRunner> prepare(const Mutate& task, Session& session) {
  const LoadedFile& loaded = session.loaded;
  const properties::CheckOptions options{.seed = task.seed, .cases = task.cases, .strict = true};
  std::vector<KnownCase> cases;
  for (const properties::Target& target : loaded.targets) {
    properties::Report report = record_check(*loaded.subject, target, options, cases);
    if (report.verdict == Verdict::pass) continue;
    if (report.verdict == Verdict::fault) {
      properties::Report examined = properties::check(*loaded.subject, target, options);
      if (examined.verdict != Verdict::pass) report = std::move(examined);
    }
    report.message += "; only a file that passes --strict can be mutated";
    session.record(report);
    return std::nullopt;
  }
  return MutantRunner(std::move(cases), Allclose(*loaded.subject, loaded.targets, task.seed));
}

// Killers are learnt between waves, so that no fate depends on the number of threads or on their timing.
void try_all(std::vector<Fate>& fates, MutantRunner& mutants, std::size_t jobs, const Session& session) {
  std::vector<LoadedFile> others(std::min(jobs, fates.size()) - 1);
  for (std::size_t first = 0, end = 0; first < fates.size(); first = end) {
    end = std::min(fates.size(), first + 4 + first / 2);
    std::atomic<std::size_t> next = first;
    const auto work = [&](const LoadedFile& own) {
      for (std::size_t n = 0; (n = next++) < end;) {
        session.progress(fmt::format("mutant {} of {}", n + 1, fates.size()), false);
        mutants.run(fates[n], *own.subject);
      }
    };
    std::vector<std::future<void>> running;
    for (LoadedFile& other : others) {
      running.push_back(std::async(std::launch::async, [&] {
        if (!other.subject) other = load_file(session.source(), session.selection);
        other.rest();  // Cases are judged by the first thread's reference.
        work(other);
      }));
    }
    work(session.loaded);
    for (std::future<void>& each : running) each.get();
    for (std::size_t n = first; n < end; ++n) mutants.learn(fates[n]);
  }
}

void explain(Fate& fate, const Equivalents& equivalents, const Session& session) {
  fate.source = session.shown_path(fate.mutant.site.lines.front().file);
  if (fate.kill) return;
  std::vector<std::string> sources;
  for (const executor::SourceLine& line : fate.mutant.site.lines) {
    const std::vector<std::string> text = source_lines(session.shown_path(line.file));
    if (line.line <= std::ssize(text)) sources.push_back(text[line.line - 1]);
  }
  fate.equivalent = equivalents.reason(fate, sources);
}

double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 100 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string describe_score(const Score& score) {
  std::string text = fmt::format("{} of {} mutants killed ({:.1f}%), where five allclose trials kill {:.1f}%",
                                 score.killed, score.tried, percent(score.killed, score.tried),
                                 percent(score.killed_by_allclose, score.tried));
  if (score.equivalent == 0) return text;
  return fmt::format("{}; {:.1f}% without the {} equivalent", text,
                     percent(score.killed, score.tried - score.equivalent), score.equivalent);
}

void mutate(const Mutate& task, const Equivalents& equivalents, Session& session) {
  if (session.selection.build.backend != runner::Backend::cpu)
    throw unusable("mutants run on the executor alone; leave out --backend");
  session.load();
  session.progress("checking it as it is");
  std::optional<MutantRunner> mutants = prepare(task, session);
  if (!mutants) return;
  std::vector<Fate> all = mutants->list_mutants(*session.loaded.subject);
  // The file's other kernels are those of its other specs.
  if (session.loaded.specs && !session.selection.op.empty()) mutants->keep_launched_kernels(all);
  if (all.empty())
    throw LoadError(LoadError::Blame::inconclusive, "no line of the file has device code to mutate");
  if (!task.kinds.empty())
    std::erase_if(all, [&](const Fate& fate) { return !task.kinds.contains(fate.mutant.kind); });
  if (all.empty())
    throw LoadError(LoadError::Blame::inconclusive, "the file has no mutant of the kinds that --kinds names");
  std::vector<Fate> fates;
  std::ranges::sample(all, std::back_inserter(fates), static_cast<std::ptrdiff_t>(task.limit),
                      std::mt19937_64(task.seed));
  try_all(fates, *mutants, task.jobs, session);
  for (Fate& fate : fates) explain(fate, equivalents, session);

  const Score score(fates);
  const bool enough = score.reaches(task.least_score);
  session.result.verdict = enough ? Verdict::pass : Verdict::fault;
  session.result.message = fmt::format("{}{}; {} are possible; seed {}", describe_score(score),
                                       enough ? "" : "; under --min-score", all.size(), task.seed);
  session.result.mutation = Mutation{std::move(fates), all.size()};
}

}  // namespace

void perform(const Mutate& task, Session& session) {
  Equivalents equivalents;
  for (const std::string& path : task.equivalents) equivalents.read(path);
  session.result.seed = task.seed;
  session.result.replay_options = replay_options({.selection = session.selection, .strict = true});
  session.attempt([&] { mutate(task, equivalents, session); });
  session.finish_result();
}

}  // namespace warpcheck::engine
