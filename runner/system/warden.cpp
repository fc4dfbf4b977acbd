#include "runner/system/warden.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <condition_variable>
#include <csignal>
#include <set>

#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

constexpr std::chrono::milliseconds interval{100};
// So that empty files count too.
constexpr std::uint64_t least_file_size = 16 << 10;

struct Use : Caps {
  std::set<std::pair<dev_t, ino_t>> nameless_files;
};

std::uint64_t number_after(const std::string& status, std::string_view label) {
  const std::string_view rest = after(status, label);
  return leading_number(rest.substr(std::min(rest.find_first_not_of(" \t"), rest.size()))).value_or(0);
}

std::uint64_t bytes_of(const struct stat& file) {
  return std::max(static_cast<std::uint64_t>(file.st_blocks) * S_BLKSIZE, least_file_size);
}

void add_tree(Use& use, pid_t process, const Caps& caps) {
  const std::string status = read_file(fmt::format("/proc/{}/status", process)).value_or("");
  use.threads += number_after(status, "\nThreads:");
  use.memory += (number_after(status, "\nRssAnon:") + number_after(status, "\nRssShmem:")) << 10;
  // A file that was deleted while open, or made by memfd_create, is in no folder.
  std::error_code gone;
  for (fs::directory_iterator link(fmt::format("/proc/{}/fd", process), gone);
       !gone && link != fs::directory_iterator(); link.increment(gone)) {
    struct stat file {};
    if (stat(link->path().c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0 &&
        use.nameless_files.emplace(file.st_dev, file.st_ino).second)
      use.disk += bytes_of(file);
  }
  for (const pid_t child : children_of(process)) {
    if (use.threads <= caps.threads) add_tree(use, child, caps);
  }
}

// A folder that cannot be listed may hold anything.
void add_folder(Use& use, const fs::path& folder, const Caps& caps) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error);
       !error && entry != fs::directory_iterator() && use.disk <= caps.disk; entry.increment(error)) {
    struct stat file {};
    if (lstat(entry->path().c_str(), &file) != 0) {
      if (errno != ENOENT) use.disk += caps.disk + 1;
      continue;
    }
    use.disk += bytes_of(file);
    if (S_ISDIR(file.st_mode)) add_folder(use, entry->path(), caps);
  }
  if (error && error != std::errc::no_such_file_or_directory) use.disk += caps.disk + 1;
}

std::uint64_t mebibytes_in(const char* variable, int usual) {
  const int chosen = leading_number(environment_value(variable)).value_or(0);
  return static_cast<std::uint64_t>(chosen > 0 ? chosen : usual) << 20;
}

}  // namespace

Caps Caps::usual() {
  // Compiling PyTorch's real headers takes 2.6 GiB, and a full run has a thread for each core.
  return {.memory = mebibytes_in("WARPCHECK_MEMORY_MIB", 4096),
          .disk = mebibytes_in("WARPCHECK_DISK_MIB", 1024),
          .threads = 128 + std::thread::hardware_concurrency()};
}

Warden::Warden(pid_t root, fs::path scratch, Caps caps)
    : root_(root), scratch_(std::move(scratch)), caps_(caps), thread_([this](const std::stop_token& stop) {
        std::condition_variable_any never;
        std::unique_lock lock(mutex_);
        while (breach_.empty()) {
          if (never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) return;
          breach_ = measure();
        }
        // The others go with the first process of their namespace, and that with its parent.
        kill(root_, SIGKILL);
      }) {}

std::string Warden::breach() const {
  const std::scoped_lock lock(mutex_);
  return breach_;
}

std::string Warden::measure() const {
  Use use;
  add_tree(use, root_, caps_);
  if (!scratch_.empty()) add_folder(use, scratch_, caps_);
  if (use.threads > caps_.threads) return fmt::format("more than {} processes and threads", caps_.threads);
  if (use.memory > caps_.memory)
    return fmt::format("over {} MiB of memory (see WARPCHECK_MEMORY_MIB)", caps_.memory >> 20);
  if (use.disk > caps_.disk)
    return fmt::format("over {} MiB of files (see WARPCHECK_DISK_MIB)", caps_.disk >> 20);
  return "";
}

}  // namespace warpcheck::runner
