// warpcheck check: judges files.
#include "cli/batch.h"

namespace warpcheck::cli {
namespace {

void define_check(Command& command) {
  auto& task = command.request.task.emplace<engine::Check>();
  command.examples =
      "Arguments after -- go to nvcc.\n\nExamples:\n"
      "  warpcheck check specs.py --op rms_norm\n"
      "  warpcheck check scale.cu\n"
      "  warpcheck check solution.py --op triu_matmul --domains nominal,shapes\n"
      "  warpcheck check solution.py --ref KernelBench/level1/19_ReLU.py\n"
      "  warpcheck check runs/ --problems KernelBench -j 8\n"
      "  warpcheck check pairs.jsonl --require fragile --jsonl grades.jsonl\n"
      "  warpcheck check *.cu --strict --json report.json -- -Iinclude --use_fast_math";
  command.add_list("FILE", "PATH",
                   "A .py file of specs; a .cu file that exports an operator; a .py file, or a raw answer in "
                   ".txt or .md, that defines ModelNew; a folder of those; or a .jsonl manifest of pairs",
                   command.inputs);
  command.add_domains(task.domains);
  command.add_flag("--full", "Run every block of the nominal case; this can take minutes", task.full);
  command.add_number("--seed", "N", "Repeat the check that printed this seed (default: a new one)", task.seed,
                     0, UINT64_MAX);
  command.add_number("--cases", "N", "About this many cases for each entry point (default: 850)", task.cases,
                     1, 10'000'000);
  add_batch(command, task);
  command.add_selection();
  command.add_baseline();
  command.add_reports();
  command.add_out();
}

const Registration registration(10, "check", "Judge specs, .cu files and PyTorch solutions", define_check);

}  // namespace
}  // namespace warpcheck::cli
