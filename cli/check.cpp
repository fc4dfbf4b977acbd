// warpcheck check: judges files.
#include "properties/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <random>
#include <thread>

#include "cli/backends.h"
#include "cli/command.h"
#include "cli/load.h"
#include "cli/output.h"
#include "cli/text.h"
#include "properties/describe.h"

namespace warpcheck::cli {
namespace {

using properties::Domain;

struct Request {
  Settings settings;
  Selection selection;
  std::vector<std::string> files;
  std::vector<Domain> domains;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> cases;
  bool full = false;
  std::uint64_t jobs = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
};

properties::CheckOptions options_for(const std::string& file, const Request& request, Console& console) {
  properties::CheckOptions options{.seed = request.seed.value(),
                                   .cases = request.cases,
                                   .strict = request.settings.strict,
                                   .full = request.full};
  if (!request.domains.empty()) options.domains = request.domains;
  options.on_progress = [&file, &console,
                         last = properties::Progress{}](const properties::Progress& now) mutable {
    console.progress(
        fmt::format("{}: {}, {}{}", file, name(now.domain), properties::counted(now.cases, "case"),
                    now.shrinking ? ", shrinking"
                    : now.in_full ? ", running every block"
                                  : ""),
        now.shrinking || now.in_full || now.domain != last.domain);
    last = now;
  };
  return options;
}

// One result for each operator that the file exports.
std::vector<FileResult> check_file(const std::string& file, const Request& request, Console& console) {
  FileResult common{.file = file, .seed = request.seed};
  LoadedFile loaded;
  record_failure(common, [&] {
    console.progress(file + ": building", true);
    loaded = load(common, request.selection, request.settings);
  });
  const std::vector<properties::Target>& targets = loaded.targets;
  if (targets.empty()) return {common};
  std::vector<FileResult> results(targets.size(), common);
  for (std::size_t k = 0; k < targets.size(); ++k) {
    results[k].report.op = targets[k].op;
    record_failure(results[k], [&] {
      run_on_backends(results[k], loaded, request.selection, [&](runner::Subject& subject) {
        return properties::check(subject, targets[k], options_for(file, request, console));
      });
      complete(results[k], loaded, request.settings);
    });
  }
  return results;
}

// Checks the files side by side, and reports them in the order given.
class Batch {
 public:
  Batch(const Request& request, Output& output)
      : request_(request), output_(output), done_(request.files.size()) {}

  void run() {
    {
      std::vector<std::jthread> threads(std::min<std::size_t>(request_.jobs, done_.size()) - 1);
      for (std::jthread& thread : threads) thread = std::jthread([this] { work(); });
      work();
    }
    if (!failure_) return;
    // What was finished before an interrupt is still shown, and its cases saved.
    for (; reported_ < done_.size(); ++reported_) report(done_[reported_]);
    std::rethrow_exception(failure_);
  }

 private:
  void work() {
    try {
      for (std::size_t k = next_++; k < done_.size(); k = next_++) {
        runner::throw_if_interrupted();
        std::vector<FileResult> results = check_file(request_.files[k], request_, output_.console());
        const std::scoped_lock lock(mutex_);
        done_[k] = std::move(results);
        for (; reported_ < done_.size() && !done_[reported_].empty(); ++reported_) report(done_[reported_]);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  void report(std::vector<FileResult>& results) {
    for (FileResult& result : results) {
      output_.save_cases(result);
      output_.add(std::move(result));
    }
  }

  const Request& request_;
  Output& output_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;  // Guards what follows, and the output.
  std::vector<std::vector<FileResult>> done_;
  std::size_t reported_ = 0;
  std::exception_ptr failure_;
};

properties::Verdict run(Request& request) {
  if (!request.seed) request.seed = std::random_device()() % 1'000'000;
  Output output(request.settings, request.files);
  Batch(request, output).run();
  return output.finish();
}

Command check_command() {
  const auto request = std::make_shared<Request>();
  using Text = const std::string&;
  Command command{
      .name = "check",
      .summary = "Judge .cu files and PyTorch solutions",
      .examples =
          "Arguments after -- go to nvcc.\n\nExamples:\n"
          "  warpcheck check scale.cu\n"
          "  warpcheck check solution.py --op triu_matmul --domains nominal,shapes\n"
          "  warpcheck check *.cu --strict --json report.json -- -Iinclude --use_fast_math",
      .options = {{"FILE", "PATH", "A .cu file that exports an operator, or a .py file that defines ModelNew",
                   [request](Text file) { request->files.push_back(file); }, true},
                  {"--domains", "LIST",
                   "Some of nominal,shapes,values,empty,layout,streams,huge (default: all)",
                   [request](Text list) { add_domains(request->domains, list); }, true},
                  {"--full", "", "Run every block of the nominal case; this can take minutes",
                   [request](Text) { request->full = true; }},
                  {"--seed", "N", "Repeat the check that printed this seed (default: a new one)",
                   [request](Text text) { request->seed = parse_number("--seed", text, 0, UINT64_MAX); }},
                  {"--cases", "N", "About this many cases for each entry point (default: 850)",
                   [request](Text text) { request->cases = parse_number("--cases", text, 1, 10'000'000); }},
                  {"-j,--jobs", "N", "Files checked at once (default: the cores, 8 at most)",
                   [request](Text text) { request->jobs = parse_number("-j", text, 1, 1024); }}},
      .run = [request] { return run(*request); }};
  add_selection_options(command, request->selection);
  add_report_options(command, request->settings);
  add_out_option(command, request->settings);
  return command;
}

const Registration registration(10, check_command);

}  // namespace
}  // namespace warpcheck::cli
