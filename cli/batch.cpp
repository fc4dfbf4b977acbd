#include "cli/batch.h"

#include "engine/batch/batch.h"
#include "engine/load/loaded_file.h"
#include "report/json_lines.h"
#include "report/output.h"
#include "report/text/grades.h"
#include "report/text/text.h"

namespace warpcheck::cli {
namespace {

using properties::Verdict;

// Seconds of processor time for each file, so that none holds up a batch.
constexpr std::uint64_t batch_timeout = 900;

struct Arguments {
  engine::Batch batch;
  engine::JobSearch search;
  bool no_sandbox = false;
};

void refuse_conflicts(const Command& command, const engine::Check& task, const Arguments& given,
                      bool paired) {
  const engine::Selection& selection = command.request.selection;
  if (paired && !(selection.op.empty() && selection.problem.empty()))
    throw UsageError(
        "a folder, a manifest or --problems chooses each file's problem; leave out --op and --ref");
  if (selection.sandbox && given.no_sandbox) throw UsageError("give --sandbox or --no-sandbox, not both");
  if (!given.batch.ray.empty() && !(selection.definitions.empty() && command.request.baseline.empty()))
    throw UsageError("--ray sends a node only a file and its problem; leave out --define and --baseline");
  for (const std::string& file : command.inputs) {
    if (!paired && (task.require || !selection.precision.empty()) &&
        engine::problem_of(file, selection).empty()) {
      throw UsageError(std::string(task.require ? "--require" : "--precision") + " needs a problem for " +
                       file + ": name one with --ref");
    }
  }
}

// A result short of the grade keeps its verdict, unless that is a pass.
Verdict verdict_under(engine::Grade required, const engine::Result& result) {
  if (result.grading && result.grading->grade >= required) return Verdict::pass;
  if (result.verdict != Verdict::pass) return result.verdict;
  const bool open =
      !result.grading || result.grading->at_least || result.grading->grade == engine::Grade::unverified;
  return open ? Verdict::inconclusive : Verdict::fault;
}

Verdict run(Command& command, engine::Check& task, Arguments& given) {
  engine::Batch& batch = given.batch;
  const std::filesystem::path out = command.destinations.out;
  given.search.texts = out / "texts";
  auto [jobs, paired] = engine::find_jobs(command.inputs, given.search);
  refuse_conflicts(command, task, given, paired);
  batch.jobs = std::move(jobs);
  if (paired) batch.cache = out / "results";
  if (paired && !task.timeout && !task.full && !task.cases) task.timeout = batch_timeout;
  if ((paired || !batch.ray.empty()) && !given.no_sandbox) command.request.selection.sandbox = true;
  for (const engine::Job& job : batch.jobs) command.inputs.push_back(job.file);

  report::Output output(command.destinations, command.inputs);
  report::JsonLines lines(command.destinations.jsonl);
  report::GradeTables grades;
  batch.on_result = [&](const engine::Job& job, const engine::Result& result) {
    lines.add(job, result);
    grades.add(job, result);
  };
  const std::vector<engine::Result> results = engine::run_batch(batch, command.request, output);
  if (paired) output.print("\n" + report::batch_table(results) + "\n" + grades.text());
  const Verdict verdict = output.finish(results);
  if (!task.require) return verdict;
  Verdict required = output.misplaced_any() ? Verdict::unusable : Verdict::pass;
  for (const engine::Result& result : results)
    required = combine(required, verdict_under(*task.require, result));
  return required;
}

}  // namespace

void add_batch(Command& command, engine::Check& task) {
  const auto given = std::make_shared<Arguments>();
  command.add("--require", "GRADE", "Exit with 0 for this grade or a better one, and stop once that is known",
              [&task](Text word) {
                std::vector<std::string> known;
                for (const engine::Grade grade : engine::all_grades) known.emplace_back(name(grade));
                task.require = engine::grade_named(word);
                if (!task.require) throw UsageError(engine::unknown("grade", word, known));
              });
  command.add_text("--problems", "DIR",
                   "Pair level_L_problem_P_* files, or folders of them, with the problems there",
                   given->search.problems);
  command.add("--shard", "I/N", "Check every Nth file, from the Ith",
              [given](Text text) { given->search.shard = engine::parse_shard(text); });
  command.add("--no-resume", "", "In a batch, check again what an earlier run has finished",
              [given](Text) { given->batch.resume = false; });
  command.add_number("--timeout", "SECONDS",
                     "Start no case of a file after this much processor time (default: 900 in a batch)",
                     task.timeout, 1, 10'000'000);
  command.add_number("-j,--jobs", "N",
                     "Cores to use, and so files checked at once (default: all, and 8 files at most)",
                     given->batch.cores, 1, 1024);
  command.add("--ray", "ADDRESS", "Check the files on this Ray cluster; auto is the one that runs here",
              [given](Text address) {
                if (address.empty()) throw UsageError("--ray needs an address");
                given->batch.ray = address;
              });
  command.add_flag("--no-sandbox", "Run a batch's files with your own rights", given->no_sandbox);
  command.add_text("--jsonl", "FILE",
                   "Write a line of JSON for each result as it comes; - is standard output",
                   command.destinations.jsonl);
  command.run = [&, given] { return run(command, task, *given); };
}

}  // namespace warpcheck::cli
