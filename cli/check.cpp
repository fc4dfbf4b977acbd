// warpcheck check: judges files.
#include "cli/command.h"
#include "engine/batch/batch.h"
#include "report/output.h"
#include "report/text/text.h"

namespace warpcheck::cli {
namespace {

// Seconds of processor time for each file, so that none holds up a batch.
constexpr std::uint64_t batch_timeout = 900;

struct BatchArguments {
  engine::Batch batch;
  std::string problems;
  engine::Shard shard;
};

properties::Verdict run(Command& command, engine::Check& task, BatchArguments& given) {
  engine::Request& request = command.request;
  engine::Batch& batch = given.batch;
  const bool paired = !given.problems.empty();
  if (paired && !(request.selection.op.empty() && request.selection.problem.empty()))
    throw UsageError("--problems chooses each file's problem; leave out --op and --ref");
  batch.jobs = engine::find_jobs(command.inputs, given.problems, given.shard);
  if (paired) batch.cache = std::filesystem::path(command.destinations.out) / "results";
  if (paired && !task.timeout && !task.full && !task.cases) task.timeout = batch_timeout;
  for (const engine::Job& job : batch.jobs) command.inputs.push_back(job.file);
  report::Output output(command.destinations, command.inputs);
  const std::vector<engine::Result> results = engine::run_batch(batch, request, output);
  if (paired) output.print("\n" + report::batch_table(results));
  return output.finish(results);
}

void define_check(Command& command) {
  const auto given = std::make_shared<BatchArguments>();
  auto& task = command.request.task.emplace<engine::Check>();
  command.examples =
      "Arguments after -- go to nvcc.\n\nExamples:\n"
      "  warpcheck check specs.py --op rms_norm\n"
      "  warpcheck check scale.cu\n"
      "  warpcheck check solution.py --op triu_matmul --domains nominal,shapes\n"
      "  warpcheck check solution.py --ref KernelBench/level1/19_ReLU.py\n"
      "  warpcheck check runs/ --problems KernelBench -j 8\n"
      "  warpcheck check *.cu --strict --json report.json -- -Iinclude --use_fast_math";
  command.add_list("FILE", "PATH",
                   "A .py file of specs; a .cu file that exports an operator; a .py file, or a raw answer in "
                   ".txt or .md, that "
                   "defines ModelNew",
                   command.inputs);
  command.add_domains(task.domains);
  command.add_flag("--full", "Run every block of the nominal case; this can take minutes", task.full);
  command.add_number("--seed", "N", "Repeat the check that printed this seed (default: a new one)", task.seed,
                     0, UINT64_MAX);
  command.add_number("--cases", "N", "About this many cases for each entry point (default: 850)", task.cases,
                     1, 10'000'000);
  command.add_text("--problems", "DIR",
                   "Pair level_L_problem_P_* files, or folders of them, with the problems there",
                   given->problems);
  command.add("--shard", "I/N", "Check every Nth file, from the Ith",
              [given](Text text) { given->shard = engine::parse_shard(text); });
  command.add("--no-resume", "", "With --problems, check again what an earlier run has finished",
              [given](Text) { given->batch.resume = false; });
  command.add_number("--timeout", "SECONDS",
                     "Start no case of a file after this much processor time (default: 900 with --problems)",
                     task.timeout, 1, 10'000'000);
  command.add_number("-j,--jobs", "N",
                     "Cores to use, and so files checked at once (default: all, and 8 files at most)",
                     given->batch.cores, 1, 1024);
  command.add_selection();
  command.add_baseline();
  command.add_reports();
  command.add_out();
  command.run = [&, given] { return run(command, task, *given); };
}

const Registration registration(10, "check", "Judge specs, .cu files and PyTorch solutions", define_check);

}  // namespace
}  // namespace warpcheck::cli
