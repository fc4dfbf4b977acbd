#include "cli/output.h"

#include <fmt/core.h>

#include <utility>

#include "cli/files.h"
#include "cli/json_report.h"
#include "cli/text_report.h"
#include "properties/case_file.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

// Plain letters, so that the name needs no quoting and survives in JSON.
std::string case_stem(const std::string& file, executor::Kind kind) {
  constexpr std::size_t longest = 100;
  std::string stem = fs::path(file).stem().string().substr(0, longest);
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-') letter = '_';
  }
  return fmt::format("{}-{}", stem, name(kind));
}

}  // namespace

Output::Output(const Settings& settings, const std::vector<std::string>& inputs)
    : settings_(settings), console_(is_standard_output(settings.json) ? stderr : stdout) {
  // `--json *.cu` would otherwise destroy the first file.
  const fs::path extension = fs::path(settings.json).extension();
  bool is_input = extension == ".cu" || extension == ".py";
  std::error_code ignored;
  for (const std::string& input : inputs)
    is_input = is_input || fs::equivalent(input, settings.json, ignored);
  if (is_input)
    throw UsageError(fmt::format("--json names the report, and would overwrite {}", settings.json));
}

void Output::save_cases(FileResult& result, const fs::path& folder) {
  for (const properties::Counterexample& example : result.report.findings) {
    const executor::Finding& finding = example.finding;
    const std::string stem = case_stem(result.file, finding.kind);
    const std::string text = properties::to_json(
        example.smallest, fmt::format("{}: {}: {}", result.file, name(finding.kind), finding.message));
    SavedCase& saved = result.saved.emplace_back();
    try {
      saved.path = add_file(folder, stem, text);
    } catch (const std::system_error& error) {
      if (!std::exchange(complained_of_folder_, true)) {
        console_.complain(
            fmt::format("cannot save cases in {}: {}", folder.string(), error.code().message()));
      }
      saved.path = rescue(stem, text);
    }
    if (!saved.path.empty()) saved.replay = replay_line(saved.path, result.file, settings_);
  }
}

void Output::add(FileResult result) {
  console_.print((results_.empty() ? "" : "\n") + text_report(result, console_.colour()));
  results_.push_back(std::move(result));
}

properties::Verdict Output::finish() {
  using properties::Verdict;
  if (results_.size() > 1) console_.print("\n" + text_totals(results_));
  Verdict verdict = settings_.json.empty() || write_json() ? Verdict::pass : Verdict::unusable;
  for (const FileResult& result : results_) verdict = combine(verdict, result.report.verdict);
  return verdict;
}

std::string Output::rescue(const std::string& stem, const std::string& text) {
  try {
    if (!spare_) spare_ = spare_folder();
    return add_file(*spare_, stem, text);
  } catch (const std::system_error&) {
    console_.print(fmt::format("{}.json, which could not be saved anywhere:\n{}", stem, text));
    return {};
  }
}

bool Output::write_json() {
  const std::string text = json_report(results_);
  try {
    if (!is_standard_output(settings_.json)) {
      replace_file(settings_.json, text);
    } else if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category());
    }
    return true;
  } catch (const std::system_error& error) {
    const std::string spare = rescue("report", text);
    console_.complain(fmt::format("cannot write {}: {}{}", settings_.json, error.code().message(),
                                  spare.empty() ? "" : "; the report is in " + spare));
    return false;
  }
}

}  // namespace warpcheck::cli
