#include "fuzz/corpus/corpus.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "properties/cases/case_file.h"
#include "properties/cases/space.h"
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

// Of a case as to_json() writes it, whatever its note.
std::string file_name(std::string_view text) {
  std::uint64_t hash = 0;
  for (const std::string_view line : runner::split(text, '\n')) {
    if (line.starts_with(R"(  "note": )")) continue;
    for (const unsigned char letter : line) hash = runner::hash_at(hash, letter);
  }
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
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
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

// Each with the reason.
using DamagedRegressions = std::vector<std::string>;

// A campaign finds other cases again, but a regression case that is skipped is a test that no longer runs.
void pass_over(const fs::path& path, const properties::CaseError& error, const Complain& complain,
               DamagedRegressions* lost) {
  const std::string named = fmt::format("{}: {}", path.string(), error.what());
  lost != nullptr ? lost->push_back(named) : complain("skipping " + named);
}

void refuse(const DamagedRegressions& lost) {
  if (lost.empty()) return;
  throw runner::LoadError(
      runner::LoadError::Blame::unusable,
      fmt::format("restore or delete the damaged regression case {}", fmt::join(lost, "; and ")));
}

void sync(const fs::path& path) {
  const runner::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0 || (fsync(file.number()) != 0 && errno != EINVAL))
    runner::throw_system_error("write " + path.string());
}

// A user may name an operator's own folder, and not the one above it.
fs::path folder_of(const fs::path& root, const std::string& op) {
  std::error_code ignored;
  const bool is_own = fs::weakly_canonical(root, ignored).filename() == op &&
                      fs::is_directory(root, ignored) && !fs::is_empty(root, ignored) &&
                      !fs::exists(root / op, ignored);
  return is_own ? root : root / op;
}

// False if the case was there already. A damaged file of its name is replaced.
bool write(const fs::path& path, const std::string& text) {
  const std::optional<std::string> present = runner::read_file(path);
  if (present && file_name(*present) == file_name(text)) return false;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) cannot("make the folder", path.parent_path(), error);
  // Not the process's id: machines and containers may share the folder.
  std::random_device random;
  const fs::path draft =
      path.parent_path() / fmt::format(".{:08x}{:08x}{}", random(), random(), draft_extension);
  try {
    runner::write_file(draft, text);
    fs::rename(draft, path, error);
    if (error) cannot("write", path, error);
  } catch (const runner::LoadError&) {
    fs::remove(draft, error);
    throw;
  }
  return true;
}

// As to_json() writes it, if it is a case of a built-in operator. A spec or a problem may have the name of
// one.
std::string in_usual_form(const std::string& text) try {
  return properties::to_json(properties::case_from_json(text));
} catch (const properties::CaseError&) {
  return text;
}

// Where the case belongs. Throws CaseError.
fs::path place_of(const fs::path& root, const std::string& text, bool regression) {
  const std::string op = properties::operator_of(text);
  if (op.empty() || op.starts_with('.') || op.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
    throw properties::CaseError("op: it is no name of an operator or a problem");
  const fs::path folder = regression ? folder_of(root, op) / regressions : folder_of(root, op);
  return folder / file_name(in_usual_form(text));
}

}  // namespace

Corpus::Corpus(fs::path root, const properties::Contract& op, Complain complain)
    : root_(std::move(root)), folder_(folder_of(root_, op.name)), op_(op), complain_(std::move(complain)) {}

std::vector<StoredCase> Corpus::read_new() {
  std::vector<StoredCase> cases;
  read_folder(root_, false, cases);
  read_folder(folder_, false, cases);
  read_folder(folder_ / regressions, true, cases);
  const auto rank = [](const StoredCase& each) {
    return std::pair(!each.regression, properties::effort(*each.c.op, each.c.sizes));
  };
  std::stable_sort(cases.begin(), cases.end(),
                   [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return cases;
}

void Corpus::read_folder(const fs::path& folder, bool regression, std::vector<StoredCase>& cases) {
  DamagedRegressions lost;
  for (const fs::path& path : list(folder)) {
    if (path.extension() != ".json" || !known_.insert(path).second) continue;
    try {
      const std::optional<std::string> text = read_text(path);
      if (!text || (folder == root_ && properties::operator_of(*text) != op_.name)) continue;
      cases.push_back(
          {path, text->size(), properties::case_from_json(*text, &op_), hint_in(*text), regression});
    } catch (const properties::CaseError& error) {
      ++damaged_;
      pass_over(path, error, complain_, regression ? &lost : nullptr);
    }
  }
  refuse(lost);
}

fs::path Corpus::add(const properties::Case& c, const Tape& hint) {
  const std::string text = properties::to_json(c, note_of(hint));
  fs::path path = folder_ / file_name(text);
  write(path, text);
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

fs::path add_regression(const fs::path& root, const fs::path& case_file) {
  try {
    const std::optional<std::string> text = read_text(case_file);
    if (!text) throw properties::CaseError("there is no such file");
    fs::path path = place_of(root, *text, true);
    write(path, *text);
    sync(path);
    sync(path.parent_path());
    return path;
  } catch (const properties::CaseError& error) {
    throw runner::LoadError(runner::LoadError::Blame::unusable,
                            fmt::format("cannot add {}: {}", case_file.string(), error.what()));
  }
}

std::uint64_t merge(const fs::path& root, const fs::path& from, const Complain& complain) {
  std::vector<fs::path> folders{from};
  std::error_code ignored;
  for (const fs::path& path : list(from)) {
    if (fs::is_directory(path, ignored)) folders.insert(folders.end(), {path, path / regressions});
  }
  std::uint64_t added = 0;
  DamagedRegressions lost;
  for (const fs::path& folder : folders) {
    for (const fs::path& path : list(folder)) {
      runner::throw_if_interrupted();
      try {
        const std::optional<std::string> text = path.extension() == ".json" ? read_text(path) : std::nullopt;
        if (text && write(place_of(root, *text, folder.filename() == regressions), *text)) ++added;
      } catch (const properties::CaseError& error) {
        pass_over(path, error, complain, folder.filename() == regressions ? &lost : nullptr);
      }
    }
  }
  refuse(lost);
  return added;
}

}  // namespace warpcheck::fuzz
