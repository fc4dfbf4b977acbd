#include "report/output.h"

#include <fmt/core.h>
#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>
#include "engine/support/files.h"
#include "report/text/text.h"

namespace warpcheck::report {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

// As it was started, if that was by a path: it may not be on PATH.
std::string program_name() {
  const fs::path started = program_invocation_name;
  return started.filename() == "warpcheck" ? engine::shell_quoted(started) : "warpcheck";
}

// Plain letters, so that the name needs no quoting and survives in JSON.
std::string case_name(const std::string& file, executor::Kind kind) {
  constexpr std::size_t longest = 100;
  std::string stem = fs::path(file).stem().string().substr(0, longest);
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-') letter = '_';
  }
  return fmt::format("{}-{}.json", stem, name(kind));
}

std::map<std::string, std::string> paths_by_flag(const Destinations& destinations) {
  std::map<std::string, std::string> paths{{"--emit", destinations.emit}, {"--jsonl", destinations.jsonl}};
  for (const ReportFormat& format : report_formats) paths[format.flag] = destinations.*format.path;
  std::erase_if(paths, [](const auto& entry) { return entry.second.empty(); });
  return paths;
}

std::FILE* stream_for_text(const Destinations& destinations) {
  const auto takes_output = [](const auto& entry) { return is_standard_output(entry.second); };
  return std::ranges::any_of(paths_by_flag(destinations), takes_output) ? stderr : stdout;
}

// Each one tells its reader how to run THIS_FILE.
bool is_reproducer(const fs::path& path) {
  try {
    return engine::read_file(path, 4 * engine::largest_source).find(" THIS_FILE.") != std::string::npos;
  } catch (const std::system_error&) {
    return false;
  }
}

// `--json *.cu` would otherwise destroy the first file.
void protect_inputs(std::string_view flag, const fs::path& report, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  const bool exists = fs::is_regular_file(report, ignored);
  bool is_input = flag == "--emit" ? exists && !is_reproducer(report)
                                   : report.extension() == ".cu" || report.extension() == ".py" ||
                                         (exists && engine::is_answer(report));
  for (const std::string& input : inputs) is_input = is_input || fs::equivalent(input, report, ignored);
  if (is_input) {
    throw engine::UsageError(
        fmt::format("{} names a file to write, and would overwrite {}", flag, report.string()));
  }
}

}  // namespace

Output::Output(const Destinations& destinations, const std::vector<std::string>& inputs)
    : Console(stream_for_text(destinations)), destinations_(destinations) {
  std::map<fs::path, std::string> flags;
  for (const auto& [flag, path] : paths_by_flag(destinations)) {
    protect_inputs(flag, path, inputs);
    // Today's new faults would be tomorrow's known ones.
    protect_inputs(flag, path, {destinations.baseline});
    const fs::path place = is_standard_output(path) ? "-" : fs::absolute(path).lexically_normal();
    if (const auto [other, is_new] = flags.emplace(place, flag); !is_new) {
      throw engine::UsageError(fmt::format("{} and {} name the same file", other->second, flag));
    }
  }
}

void Output::save_cases(Result& result) {
  const std::scoped_lock lock(saving_);
  for (Diagnostic& diagnostic : result.findings) {
    if (!diagnostic.example || diagnostic.example->unsaved.empty()) continue;
    engine::Example& example = *diagnostic.example;
    const std::string name = case_name(result.file, diagnostic.finding.kind);
    const std::string text = std::exchange(example.unsaved, "");
    try {
      example.path = engine::add_file(destinations_.out, name, text);
    } catch (const std::system_error& error) {
      if (!misplaced_)
        complain(fmt::format("cannot save cases in {}: {}", destinations_.out, error.code().message()));
      example.path = rescue(name, text);
    }
    if (example.path.empty()) continue;
    example.replay = fmt::format("{} replay {} {}{}", program_name(), engine::path_argument(example.path),
                                 engine::path_argument(result.file), result.replay_options);
  }
}

void Output::show(const Result& result) {
  print((std::exchange(shown_any_, true) ? "\n" : "") + terminal_text(result, colour()));
}

properties::Verdict Output::finish(const std::vector<Result>& results) {
  using properties::Verdict;
  if (results.size() > 1 && !results[0].timings && !results[0].minimisation)
    print("\n" + totals(results) + "\n");
  for (const ReportFormat& format : report_formats) {
    const std::string& path = destinations_.*format.path;
    if (!path.empty()) write_report(path, format.spare_name, format.write(results));
  }
  std::optional<fuzz::Lines> lines;
  for (const Result& result : results) {
    if (result.campaign) (lines ? *lines : lines.emplace()).add(result.campaign->lines);
    write_reproducer(result);
  }
  if (lines && !destinations_.lcov.empty()) write_report(destinations_.lcov, "lines.info", lines->lcov());
  if (lost_text()) complain("cannot write the results to standard output");
  Verdict verdict = misplaced_any() ? Verdict::unusable : Verdict::pass;
  for (const Result& result : results) verdict = combine(verdict, result.verdict);
  return verdict;
}

void Output::write_reproducer(const Result& result) {
  std::string why_not = result.why_no_reproducer;
  try {
    if (result.reproducer && result.reproducer->interface == runner::Interface::pytorch) {
      write_report(destinations_.emit, "reproducer.py", pytorch_program(result));
    } else if (result.reproducer) {
      write_report(destinations_.emit, "reproducer.cu", cuda_program(result));
    }
  } catch (const std::system_error& error) {
    why_not = error.what();
  }
  if (why_not.empty()) return;
  complain("cannot write a reproducer: " + why_not);
  misplaced_ = true;
}

std::string Output::rescue(const std::string& name, const std::string& text) {
  misplaced_ = true;
  try {
    if (!spare_) spare_ = runner::make_unique_folder(fs::temp_directory_path() / "warpcheck-out-");
    return engine::add_file(*spare_, name, text);
  } catch (const std::runtime_error&) {
    print(fmt::format("{}, which could not be saved anywhere:\n{}", name, text));
    return {};
  }
}

void Output::write_report(const std::string& path, const std::string& spare_name, const std::string& text) {
  try {
    if (!is_standard_output(path)) {
      engine::replace_file(path, text);
    } else if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category());
    }
  } catch (const std::system_error& error) {
    const std::string spare = rescue(spare_name, text);
    complain(fmt::format("cannot write {}: {}{}", path, error.code().message(),
                         spare.empty() ? "" : "; the report is in " + spare));
  }
}

}  // namespace warpcheck::report
