#include "engine/support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <memory>

#include "engine/support/text.h"
#include "runner/system/files.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(int error = errno) { throw std::system_error(error, std::generic_category()); }

// errno has no words that name a limit. A code here is the limit in MiB.
const struct TooLarge final : std::error_category {
  [[nodiscard]] const char* name() const noexcept override { return "file size"; }
  [[nodiscard]] std::string message(int limit) const override {
    return fmt::format("it is larger than {} MiB", limit);
  }
} too_large;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) fail();
  return file;
}

void write_all(File file, const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), file.get()) != text.size()) fail();
  if (std::fclose(file.release()) != 0) fail();
}

// Complete contents under a private name, until they are given their real one.
class Draft {
 public:
  Draft(const fs::path& folder, const std::string& text) : Draft(folder) {
    fs::create_directories(folder);
    write_all(open_file(path_, "we"), text);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  // Delegated to, so that the destructor runs if the write throws.
  explicit Draft(const fs::path& folder) {
    static std::atomic<unsigned> count;
    path_ = folder / fmt::format(".warpcheck-{}-{}.part", getpid(), count++);
  }

  fs::path path_;
};

bool holds(const fs::path& path, const std::string& text) {
  std::error_code ignored;
  return fs::file_size(path, ignored) == text.size() && runner::read_file(path) == text;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t most_bytes) {
  // Opened so, a pipe that has no writer is empty. Otherwise it would wait for one for ever.
  const runner::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.number() < 0 || fcntl(file.number(), F_SETFL, 0) != 0) fail();
  std::string text;
  std::array<char, 1 << 16> block;
  while (const ssize_t count = read(file.number(), block.data(), block.size())) {
    if (count < 0) fail();
    text.append(block.data(), count);
    if (text.size() > most_bytes) throw std::system_error(static_cast<int>(most_bytes >> 20), too_large);
  }
  return text;
}

void replace_file(const fs::path& path, const std::string& text) {
  // A rename would put a file in the place of /dev/stdout or a pipe.
  if (fs::exists(path) && !fs::is_regular_file(path)) return write_all(open_file(path, "we"), text);
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  fs::rename(Draft(target.parent_path(), text).path(), target);
}

fs::path add_file(const fs::path& folder, const fs::path& name, const std::string& text) {
  const Draft draft(folder, text);
  for (int number = 1;; ++number) {
    const std::string suffix = number == 1 ? "" : fmt::format("-{}", number);
    fs::path path = folder / (name.stem().string() + suffix + name.extension().string());
    // Claims the name against other threads and processes, on any file system.
    const int claim = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim >= 0) {
      close(claim);
      fs::rename(draft.path(), path);
      return path;
    }
    if (errno != EEXIST) fail();
    if (holds(path, text)) return path;
  }
}

std::vector<std::string> source_lines(const std::string& path, std::size_t longest) try {
  if (!fs::is_regular_file(path)) return {};
  std::vector<std::string> lines = lines_of(read_file(path, largest_source));
  for (std::string& line : lines) {
    if (line.size() > longest) line = line.substr(0, longest) + "...";
  }
  return lines;
} catch (const std::system_error&) {
  return {};
}

}  // namespace warpcheck::engine
