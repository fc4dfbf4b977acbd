#include "engine/batch/manifest.h"

#include <fmt/core.h>

#include <fstream>

#include "engine/result_json.h"
#include "engine/support/files.h"
#include "engine/support/text.h"
#include "runner/build/dependencies.h"
#include "runner/system/text.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

// Python may hold a fence too, in a string. A line of its own that starts one is a model's prose.
bool has_fence(const std::string& text) {
  return std::ranges::any_of(lines_of(text), [](const std::string& line) {
    return runner::trim(line).starts_with("```") || runner::trim(line).starts_with("~~~");
  });
}

class Pair {
 public:
  Pair(const std::string& line, fs::path folder, fs::path texts)
      : json_(Json::parse(line)), folder_(std::move(folder)), texts_(std::move(texts)) {
    if (!json_.is_object()) throw UsageError("a line must be an object, with a problem and a solution");
  }

  [[nodiscard]] Job job(std::uint64_t place) const {
    Job job{.file = file("solution"),
            .problem = file("problem"),
            .id = (has("id") ? json_["id"] : Json(place)).dump()};
    if (has("precision")) job.precision = parse_precision(text("precision"));
    const std::string parent = fs::path(job.problem).parent_path().filename();
    if (has("level")) {
      std::string level = json_["level"].is_string() ? text("level") : json_["level"].dump();
      if (level.ends_with(".0")) level.resize(level.size() - 2);  // As pandas writes a column with gaps.
      job.level = parse_number("level", level, 0, 1000);
    } else if (parent.starts_with("level")) {
      job.level = runner::leading_number(runner::after(parent, "level"));
    }
    return job;
  }

 private:
  [[nodiscard]] bool has(const std::string& key) const {
    return json_.contains(key) && !json_[key].is_null();
  }

  [[nodiscard]] std::string text(const std::string& key) const {
    if (!json_[key].is_string()) throw UsageError(key + " must be a string");
    return json_[key];
  }

  [[nodiscard]] std::string file(const std::string& role) const {
    const std::string text_key = role + "_text";
    if (has(role) == has(text_key)) throw UsageError(fmt::format("give one of {} and {}", role, text_key));
    if (has(text_key)) return saved(role, text(text_key));
    const std::string path = text(role);
    if (path.empty() || path.find_first_of(std::string_view("\n\0", 2)) != std::string::npos)
      throw UsageError(fmt::format("{} must be a path; code goes in {}", role, text_key));
    return folder_ / path;
  }

  // Alone in its folder, so that it can import no other.
  [[nodiscard]] std::string saved(const std::string& role, const std::string& contents) const try {
    const char* extension = role == "solution" && has_fence(contents) ? ".md" : ".py";
    const fs::path path = texts_ / runner::digest(contents) / (role + extension);
    // Another text may have been made to have the same digest.
    return runner::read_file(path) == contents ? path
                                               : add_file(path.parent_path(), path.filename(), contents);
  } catch (const std::system_error& error) {
    throw UsageError(fmt::format("cannot save its text in {}: {}", texts_.string(), error.code().message()));
  }

  Json json_;
  fs::path folder_;
  fs::path texts_;
};

}  // namespace

void read_manifest(const fs::path& manifest, const fs::path& texts, const std::function<bool()>& wanted,
                   std::vector<Job>& jobs) {
  std::ifstream stream(manifest);
  const auto unreadable = [&] {
    return UsageError(
        fmt::format("cannot read {}: {}", manifest.string(), std::generic_category().message(errno)));
  };
  if (!stream) throw unreadable();
  std::uint64_t number = 0;
  std::uint64_t pairs = 0;
  for (std::string line; std::getline(stream, line);) {
    runner::throw_if_interrupted();
    if (++number == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")))
      throw UsageError(manifest.string() + " is in UTF-16: save it as UTF-8");
    if (runner::trim(line).empty()) continue;
    const std::uint64_t place = pairs++;
    try {
      if (wanted()) jobs.push_back(Pair(line, manifest.parent_path(), texts).job(place));
    } catch (const Json::exception& error) {
      throw UsageError(fmt::format("{}:{}: not a line of JSON: {}", manifest.string(), number,
                                   runner::printable(runner::after(error.what(), ": "), 200)));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}:{}: {}", manifest.string(), number, error.what()));
    }
  }
  if (stream.bad()) throw unreadable();
  if (pairs == 0) throw UsageError(manifest.string() + " holds no pair");
}

}  // namespace warpcheck::engine
