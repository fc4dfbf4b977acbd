#include "engine/batch/run_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/result_json.h"
#include "engine/support/files.h"
#include "engine/support/text.h"
#include "runner/system/text.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_record = std::size_t{1} << 30;

struct ProblemId {
  unsigned level = 0;
  unsigned number = 0;
  unsigned sample = 0;

  auto operator<=>(const ProblemId&) const = default;
};

bool take_number_after(std::string_view prefix, std::string_view& text, unsigned& number) {
  if (!text.starts_with(prefix)) return false;
  const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc{};
}

std::optional<ProblemId> id_of(const fs::path& solution) {
  const std::string name = solution.filename();
  std::string_view rest = name;
  ProblemId id;
  const bool named =
      take_number_after("level_", rest, id.level) && take_number_after("_problem_", rest, id.number);
  take_number_after("_sample_", rest, id.sample);
  return named ? std::optional(id) : std::nullopt;
}

// `problems` may be KernelBench's checkout, its KernelBench folder, or one level.
std::vector<std::string> problems_numbered(const ProblemId& id, const fs::path& problems) {
  const std::string level = fmt::format("level{}", id.level);
  std::vector<fs::path> folders{problems / level, problems / "KernelBench" / level};
  if (fs::canonical(problems).filename() == level) folders.push_back(problems);
  std::vector<std::string> matches;
  for (const fs::path& folder : folders) {
    std::error_code missing;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
      const std::string name = entry.path().filename();
      if (name.starts_with(fmt::format("{}_", id.number)) && name.ends_with(".py"))
        matches.push_back(entry.path());
    }
  }
  std::ranges::sort(matches);
  return matches;
}

fs::path problems_above(const fs::path& folder) {
  std::error_code ignored;
  for (fs::path above = fs::weakly_canonical(folder); above.has_relative_path();
       above = above.parent_path()) {
    for (const char* level : {"level1", "level2", "level3", "level4"}) {
      if (fs::is_directory(above / "KernelBench" / level, ignored))
        return fs::proximate(above / "KernelBench");
    }
  }
  throw UsageError(fmt::format(
      "{} is a folder, and lies in no checkout of KernelBench: name one with --problems", folder.string()));
}

// Empty if it is absent.
std::string text_of(const fs::path& file) try {
  return fs::exists(file) ? read_file(file, largest_record) : "";
} catch (const std::system_error& error) {
  throw UsageError(fmt::format("cannot read {}: {}", file.string(), error.code().message()));
}

std::string precision_in(const fs::path& config) {
  for (const std::string& line : lines_of(text_of(config))) {
    if (!line.starts_with("precision:")) continue;
    std::string value(runner::trim(runner::before(runner::after(line, ":"), "#")));
    std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
    try {
      return parse_precision(value);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", config.string(), error.what()));
    }
  }
  return "";
}

Recorded recorded_as(const Json& entry) {
  if (entry.at("correctness")) return Recorded::correct;
  if (!entry.at("compiled")) return Recorded::not_compiled;
  return entry.value("metadata", Json()).contains("correctness_issue") ? Recorded::mismatch
                                                                       : Recorded::runtime_error;
}

// A problem has a list of samples, or in early versions its one sample.
std::map<std::pair<unsigned, unsigned>, Recorded> records_in(const fs::path& file) try {
  std::map<std::pair<unsigned, unsigned>, Recorded> records;
  const std::string text = text_of(file);
  if (text.empty()) return records;
  const Json all = Json::parse(text);
  for (const auto& problem : all.items()) {
    const Json& samples = problem.value();
    for (const Json& sample : samples.is_array() ? samples : Json::array({samples})) {
      const auto number =
          static_cast<unsigned>(parse_number("a problem's number", problem.key(), 0, UINT32_MAX));
      records[{number, sample.value("sample_id", 0U)}] = recorded_as(sample);
    }
  }
  return records;
} catch (const Json::exception& error) {
  throw UsageError(fmt::format("{} is not as KernelBench writes it: {}", file.string(),
                               runner::after(error.what(), "] ")));
}

}  // namespace

RunFolders::RunFolders(std::string problems) : problems_(std::move(problems)) {
  if (std::error_code ignored; !problems_.empty() && !fs::is_directory(problems_, ignored))
    throw UsageError(fmt::format("--problems needs a folder, and {} is none", problems_));
}

std::vector<std::string> RunFolders::solutions_in(const fs::path& folder) {
  constexpr std::array extensions{".py", ".cu", ".txt", ".md"};
  std::vector<std::pair<ProblemId, std::string>> found;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const std::optional<ProblemId> id = id_of(entry.path());
      // KernelBench can log each prompt, which holds an example of a ModelNew.
      const bool is_prompt = entry.path().native().ends_with("_prompt.txt");
      if (id && !is_prompt && !entry.is_directory() &&
          std::ranges::count(extensions, entry.path().extension()) != 0) {
        found.emplace_back(*id, entry.path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw UsageError(fmt::format("cannot read all of {}: {}", folder.string(), error.code().message()));
  }
  std::ranges::sort(found);
  std::vector<std::string> files;
  for (auto& [id, file] : found) files.push_back(std::move(file));
  return files;
}

const RunFolders::Run& RunFolders::run_in(const fs::path& folder) {
  if (const auto known = runs_.find(folder); known != runs_.end()) return known->second;
  return runs_[folder] = {problems_.empty() ? problems_above(folder) : fs::path(problems_),
                          precision_in(folder / "generation_config.yaml"),
                          records_in(folder / "eval_results.json")};
}

Job RunFolders::job_for(const std::string& file) {
  const std::optional<ProblemId> id = id_of(file);
  if (!id)
    return {.file = file,
            .trouble = "its name does not start with level_L_problem_P, so it chooses no problem"};
  const Run& run = run_in(fs::path(file).parent_path());
  Job job{.file = file, .precision = run.precision, .level = id->level};
  if (const auto found = run.recorded.find({id->number, id->sample}); found != run.recorded.end())
    job.recorded = found->second;
  const std::vector<std::string> matches = problems_numbered(*id, run.problems);
  if (matches.size() == 1) {
    job.problem = matches[0];
  } else if (matches.empty()) {
    job.trouble =
        fmt::format("{} has no problem level{}/{}_*.py", run.problems.string(), id->level, id->number);
  } else {
    job.trouble = "several problems have its number: " + join(matches, ", ");
  }
  return job;
}

}  // namespace warpcheck::engine
