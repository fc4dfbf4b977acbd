#include "fuzz/corpus.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "properties/case_file.h"
#include "properties/scope.h"
#include "runner/subject.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* regressions = "regressions";
constexpr std::string_view draft_extension = ".part";
constexpr std::string_view hint_mark = "tape:";
constexpr std::uintmax_t largest_file = std::uintmax_t{64} << 20;

[[noreturn]] void cannot(const std::string& action, const fs::path& path, const std::error_code& error) {
  throw runner::LoadError(runner::LoadError::Blame::unusable,
                          fmt::format("cannot {} {}: {}", action, path.string(), error.message()));
}

std::string file_name(const properties::Case& c) {
  std::uint64_t hash = 0;
  for (const unsigned char letter : properties::to_json(c)) hash = runner::hash_at(hash, letter);
  return fmt::format("{:016x}.json", hash);
}

std::string note_of(const Tape& hint) {
  std::string note(hint.empty() ? "" : hint_mark);
  for (const std::uint64_t entry : hint) note += " " + std::to_string(entry);
  return note;
}

Tape hint_in(std::string_view text) {
  std::istringstream words{std::string(runner::before(runner::after(text, hint_mark), "\""))};
  Tape hint;
  for (std::uint64_t entry = 0; hint.size() < longest_tape && words >> entry;) hint.push_back(entry);
  return hint;
}

// Sorted. A folder that is not there is empty.
std::vector<fs::path> list(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    paths.push_back(at->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) cannot("read the corpus", folder, error);
  std::sort(paths.begin(), paths.end());
  return paths;
}

// Empty if it has just been removed. Throws CaseError.
std::optional<std::string> read_text(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (!error && size > largest_file) throw properties::CaseError("it is larger than any case");
  if (!error) {
    if (std::optional<std::string> text = runner::read_file(path)) return text;
    error = {errno, std::generic_category()};
  }
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(path, ignored))) return std::nullopt;
  throw properties::CaseError("it cannot be read: " + error.message());
}

void sync(const fs::path& path) {
  const runner::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0 || (fsync(file.number()) != 0 && errno != EINVAL))
    runner::throw_system_error("write " + path.string());
}

}  // namespace

Corpus::Corpus(fs::path root, const properties::Operator& op, Complain complain)
    : root_(std::move(root)), folder_(root_ / op.name), op_(op), complain_(std::move(complain)) {
  // The operator's own folder was named, and not the one above it.
  std::error_code ignored;
  const bool holds_cases = fs::is_directory(root_, ignored) && !fs::exists(folder_, ignored) &&
                           (root_ / "").parent_path().filename() == op.name && !fs::is_empty(root_, ignored);
  if (holds_cases) folder_ = root_;
}

std::vector<StoredCase> Corpus::read_new() {
  std::vector<StoredCase> cases;
  read_folder(root_, false, cases);
  read_folder(folder_, false, cases);
  read_folder(folder_ / regressions, true, cases);
  const auto rank = [](const StoredCase& each) {
    return std::pair(!each.regression, properties::effort(*each.c.op, each.c.sizes));
  };
  std::stable_sort(cases.begin(), cases.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return cases;
}

void Corpus::read_folder(const fs::path& folder, bool regression, std::vector<StoredCase>& cases) {
  for (const fs::path& path : list(folder)) {
    if (path.extension() != ".json" || !known_.insert(path).second) continue;
    try {
      const std::optional<std::string> text = read_text(path);
      if (!text) continue;
      properties::Case c = properties::case_from_json(*text);
      if (c.op->name == op_.name) {
        cases.push_back({path, text->size(), std::move(c), hint_in(*text), regression});
      } else if (folder != root_) {
        throw properties::CaseError("it is a case of " + c.op->name);
      }
    } catch (const properties::CaseError& error) {
      ++damaged_;
      complain_(fmt::format("skipping {}: {}", path.string(), error.what()));
    }
  }
}

fs::path Corpus::add(const properties::Case& c, const Tape& hint) {
  return write(folder_, c, properties::to_json(c, note_of(hint)));
}

fs::path Corpus::add_regression(const properties::Case& c, const std::string& text) {
  fs::path path = write(folder_ / regressions, c, text);
  sync(path);
  sync(path.parent_path());
  return path;
}

fs::path Corpus::write(const fs::path& folder, const properties::Case& c, const std::string& text) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) cannot("make the folder", folder, error);
  fs::path path = folder / file_name(c);
  // Not the process's id: machines and containers may share the folder.
  std::random_device random;
  const fs::path draft = folder / fmt::format(".{:08x}{:08x}{}", random(), random(), draft_extension);
  try {
    if (runner::read_file(path) != text) {
      runner::write_file(draft, text);
      fs::rename(draft, path, error);
      if (error) cannot("write", path, error);
    }
  } catch (const runner::LoadError&) {
    fs::remove(draft, error);
    throw;
  }
  known_.insert(path);
  return path;
}

runner::Descriptor Corpus::lock() const {
  std::error_code ignored;
  const fs::path& path = fs::exists(folder_, ignored) ? folder_ : root_;
  runner::Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.number() < 0) runner::throw_system_error("read the corpus " + path.string());
  for (bool told = false; flock(folder.number(), LOCK_EX | LOCK_NB) != 0; told = true) {
    if (errno != EWOULDBLOCK) runner::throw_system_error("lock " + path.string());
    if (!told) complain_("waiting for another process that is minimising " + path.string());
    runner::wait_for_input({}, 100);
  }
  return folder;
}

void Corpus::remove(const std::vector<fs::path>& dropped, const std::set<fs::path>& kept) const {
  std::set<fs::path> folders;
  for (const fs::path& path : kept) {
    sync(path);
    folders.insert(path.parent_path());
  }
  for (const fs::path& folder : folders) sync(folder);
  std::error_code error;
  for (const fs::path& path : dropped) {
    fs::remove(path, error);
    if (error) cannot("remove", path, error);
  }
  // Drafts that a kill has left behind.
  for (const fs::path& path : list(folder_)) {
    if (path.extension() != draft_extension || !path.filename().string().starts_with('.')) continue;
    const auto written = fs::last_write_time(path, error);
    if (!error && written < fs::file_time_type::clock::now() - std::chrono::hours(1)) fs::remove(path, error);
  }
}

}  // namespace warpcheck::fuzz
