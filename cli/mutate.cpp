// warpcheck mutate: plants one fault at a time in a right kernel, and tells which of them a check finds.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/load.h"
#include "cli/mutant_trial.h"
#include "cli/output.h"
#include "cli/text.h"

namespace warpcheck::cli {
namespace {

using properties::Verdict;
using Results = std::vector<MutantResult>;

struct MutateRequest {
  Settings settings{.strict = true};
  Selection selection;
  std::string file;
  std::string json;
  std::uint64_t seed = 1;
  std::uint64_t limit = 300;
  std::uint64_t least_score = 0;
  std::optional<std::uint64_t> cases;
  std::uint64_t jobs = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);

  [[nodiscard]] properties::CheckOptions options() const {
    return {.seed = seed, .cases = cases, .strict = true};
  }
};

std::uint64_t count_killed(const Results& results) {
  return std::ranges::count_if(results,
                               [](const MutantResult& result) { return result.killed_by.has_value(); });
}

std::uint64_t count_killed_by_allclose(const Results& results) {
  return std::ranges::count(results, true, &MutantResult::killed_by_allclose);
}

// Each thread but this one loads the file for itself.
void try_all(Results& results, MutantTrials& own, const MutateRequest& request, Console& console) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&](MutantTrials& trials) {
    for (std::size_t n = 0; (n = next++) < results.size();) {
      console.progress(fmt::format("{}: mutant {} of {}", request.file, n + 1, results.size()), false);
      trials.run(results[n]);
    }
  };
  std::vector<std::future<void>> others(std::min<std::size_t>(request.jobs, results.size()) - 1);
  for (std::future<void>& other : others) {
    other = std::async(std::launch::async, [&] {
      FileResult unused{.file = request.file};
      const LoadedFile loaded = load(unused, request.selection, request.settings);
      MutantTrials trials(*loaded.subject, loaded.targets, request.options());
      work(trials);
    });
  }
  work(own);
  for (std::future<void>& other : others) other.get();
}

std::string describe_results(const Results& results, const FileResult& file) {
  std::string text;
  std::map<std::string_view, int> by_kind;
  for (const MutantResult& result : results) {
    if (result.killed_by) {
      ++by_kind[name(*result.killed_by)];
      continue;
    }
    const executor::SourceLine& line = result.mutant.site.lines.front();
    text += printable(fmt::format("{}:{}: survived: {}: {} (in {})\n", shown_path(line.file, file), line.line,
                                  result.mutant.kind, result.mutant.change, result.mutant.site.kernel));
  }
  std::vector<std::string> counts;
  counts.reserve(by_kind.size());
  for (const auto& [kind, count] : by_kind) counts.push_back(fmt::format("{} {}", kind, count));
  return text + (text.empty() ? "" : "\n") +
         "killed by: " + (counts.empty() ? "nothing" : join(counts, ", ")) + "\n";
}

std::string results_as_json(const Results& results, std::size_t possible, const MutateRequest& request) {
  nlohmann::ordered_json mutants = nlohmann::ordered_json::array();
  for (const MutantResult& result : results) {
    const executor::SourceLine& line = result.mutant.site.lines.front();
    mutants.push_back(
        {{"file", line.file},
         {"line", line.line},
         {"function", result.mutant.site.kernel},
         {"kind", result.mutant.kind},
         {"change", result.mutant.change},
         {"killed_by", result.killed_by ? nlohmann::ordered_json(name(*result.killed_by)) : nullptr},
         {"killed_by_allclose", result.killed_by_allclose}});
  }
  const nlohmann::ordered_json report{{"format", 1},
                                      {"file", request.file},
                                      {"seed", request.seed},
                                      {"possible", possible},
                                      {"tried", results.size()},
                                      {"killed", count_killed(results)},
                                      {"killed_by_allclose", count_killed_by_allclose(results)},
                                      {"mutants", mutants}};
  return report.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

void mutate(const MutateRequest& request, FileResult& result, Output& output) {
  using runner::LoadError;
  if (request.selection.build.backend != runner::Backend::cpu) {
    throw LoadError(LoadError::Blame::unusable, "mutants run on the executor alone; leave out --backend");
  }
  output.console().progress(request.file + ": checking it as it is", true);
  const LoadedFile loaded = load(result, request.selection, request.settings);
  for (const properties::Target& target : loaded.targets) {
    result.report = properties::check(*loaded.subject, target, request.options());
    if (result.report.verdict == Verdict::pass) continue;
    result.report.message += "; only a file that passes --strict can be mutated";
    return;
  }
  result.report = {};
  MutantTrials trials(*loaded.subject, loaded.targets, request.options());
  const Results& all = trials.candidates();
  if (all.empty())
    throw LoadError(LoadError::Blame::inconclusive, "no line of the file has device code to mutate");
  Results results;
  std::ranges::sample(all, std::back_inserter(results), static_cast<std::ptrdiff_t>(request.limit),
                      std::mt19937_64(request.seed));
  try_all(results, trials, request, output.console());

  output.console().print(describe_results(results, result));
  const auto share = [&](std::uint64_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(results.size());
  };
  const std::uint64_t killed = count_killed(results);
  const bool enough = 100 * killed >= request.least_score * results.size();
  result.report.verdict = enough ? Verdict::pass : Verdict::fault;
  result.report.message = fmt::format(
      "{} of {} mutants killed ({:.1f}%{}), where five allclose trials kill {:.1f}%; {} are possible; seed "
      "{}",
      killed, results.size(), share(killed), enough ? "" : ", under --min-score",
      share(count_killed_by_allclose(results)), all.size(), request.seed);
  try {
    if (!request.json.empty()) replace_file(request.json, results_as_json(results, all.size(), request));
  } catch (const std::system_error& error) {
    result.report.verdict = Verdict::unusable;
    result.report.message += fmt::format("; cannot write {}: {}", request.json, error.code().message());
  }
}

Verdict run_mutate(const MutateRequest& request) {
  std::error_code ignored;
  if (std::filesystem::equivalent(request.json, request.file, ignored))
    throw UsageError("--json would replace the file");
  Output output(request.settings, {request.file});
  FileResult result{.file = request.file, .seed = request.seed};
  record_failure(result, [&] { mutate(request, result, output); });
  output.save_cases(result);
  output.add(std::move(result));
  return output.finish();
}

Command mutate_command() {
  using Text = const std::string&;
  const auto request = std::make_shared<MutateRequest>();
  Command command{
      .name = "mutate",
      .summary = "Plant faults in a right kernel, and see which a check finds",
      .examples =
          "Arguments after -- go to nvcc.\n\nExample:\n  warpcheck mutate kernel.cu --limit 100 --json "
          "mutants.json",
      .options = {{"FILE", "PATH", "A file that passes `check --strict`",
                   [request](Text file) { request->file = file; }},
                  {"--limit", "N", "Try at most this many mutants, chosen at random (default: 300)",
                   [request](Text text) { request->limit = parse_number("--limit", text, 1, 1'000'000); }},
                  {"--min-score", "PERCENT", "Exit with 1 if a smaller share is killed",
                   [request](Text text) {
                     request->least_score = parse_number("--min-score", text, 0, 100);
                   }},
                  {"--seed", "N", "Chooses the mutants and the cases (default: 1)",
                   [request](Text text) { request->seed = parse_number("--seed", text, 0, UINT64_MAX); }},
                  {"--cases", "N", "As for `check`",
                   [request](Text text) { request->cases = parse_number("--cases", text, 1, 10'000'000); }},
                  {"-j,--jobs", "N", "Mutants tried at once (default: the cores, 8 at most)",
                   [request](Text text) { request->jobs = parse_number("-j", text, 1, 1024); }},
                  {"--json", "FILE", "Write each mutant and its fate",
                   [request](Text path) { request->json = path; }}},
      .run = [request] { return run_mutate(*request); }};
  add_selection_options(command, request->selection);
  add_out_option(command, request->settings);
  return command;
}

const Registration registration(55, mutate_command);

}  // namespace
}  // namespace warpcheck::cli
