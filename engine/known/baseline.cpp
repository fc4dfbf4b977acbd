#include "engine/known/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <map>
#include <mutex>

#include "engine/result_json.h"
#include "engine/support/files.h"
#include "engine/support/text.h"
#include "runner/build/dependencies.h"
#include "runner/instances.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_report = std::size_t{1} << 30;

std::string code_at(const executor::SourceLine& where) {
  const std::vector<std::string> lines = source_lines(where.file, SIZE_MAX);
  if (where.line < 1 || where.line > std::ssize(lines)) return {};
  std::string code = lines[where.line - 1];
  code.resize(std::min({code.size(), code.find("//"), code.find("/*"), code.find(" #")}));
  std::erase_if(code, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return code;
}

// Relative to the current folder, if it lies below that.
fs::path tidy(const fs::path& path) {
  std::error_code ignored;
  const fs::path normal = path.lexically_normal();
  const fs::path relative = normal.lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? normal : relative;
}

// How surely two paths name one file. Zero if they do not.
int likeness(const fs::path& earlier, const fs::path& now) {
  std::error_code ignored;
  if (earlier == now || fs::equivalent(earlier, now, ignored)) return INT_MAX;
  // It is another file of this checkout.
  if (fs::exists(earlier, ignored) && earlier.is_relative()) return 0;
  int shared = 0;
  for (fs::path a = earlier, b = now; a.has_filename() && a.filename() == b.filename(); ++shared) {
    a = a.parent_path();
    b = b.parent_path();
  }
  return shared;
}

Baseline parse(const std::string& path) try {
  const std::string text = read_file(path, largest_report);
  Baseline baseline{.digest = runner::digest(text)};
  const Json json = Json::parse(text);
  for (const Json& entry : json.at("files").get_ref<const Json::array_t&>())
    baseline.results.push_back(result_from_json(entry));
  return baseline;
} catch (const std::system_error& error) {
  throw UsageError(fmt::format("cannot read the baseline {}: {}", path, error.code().message()));
} catch (const runner::Interrupted&) {
  throw;
} catch (const std::exception& error) {
  throw UsageError(
      fmt::format("the baseline {} is not a report that --json wrote, in UTF-8: {}", path, error.what()));
}

}  // namespace

std::string fingerprint(const executor::Finding& finding) {
  std::string variant = finding.variant;
  // A program's buffers are numbered in the order of their allocation.
  std::erase_if(variant, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  const executor::SourceLine where = first_line(finding.site).value_or(executor::SourceLine{});
  return runner::digest(fmt::format("{}\n{}\n{}\n{}\n{}", name(finding.kind), variant,
                                    runner::kernel_template(finding.site),
                                    fs::path(where.file).filename().string(), code_at(where)));
}

const Result* Baseline::find(const std::string& file, const std::string& op) const {
  const fs::path now = tidy(file);
  const Result* best = nullptr;
  int most = 0;
  for (const Result& result : results) {
    if (result.op != op || fs::path(result.file).filename() != now.filename()) continue;
    if (const int alike = likeness(tidy(result.file), now); alike > most) {
      best = &result;
      most = alike;
    }
  }
  return best;
}

const Baseline& read_baseline(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, Baseline> read{{"", {}}};
  const std::scoped_lock lock(mutex);
  if (!read.contains(path)) read.emplace(path, parse(path));
  return read.at(path);
}

}  // namespace warpcheck::engine
