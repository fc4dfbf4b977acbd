#include "runner/system/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "runner/build/dependencies.h"
#include "runner/subject.h"
#include "runner/system/text.h"
#include "runner/system/warden.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

using Words = std::vector<std::string>;

// Links where /usr is merged.
constexpr std::array system_folders{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};
constexpr std::array system_files{"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf",
                                  "/etc/ld.so.conf.d", "/sys/devices/system/cpu"};
// The starts of those that steer Python, PyTorch, the compilers or warpcheck.
constexpr std::array<std::string_view, 16> passed_variables{"PATH=",
                                                            "LANG=",
                                                            "LD_LIBRARY_PATH=",
                                                            "LIBRARY_PATH=",
                                                            "CPATH=",
                                                            "CPLUS_INCLUDE_PATH=",
                                                            "CUDA_HOME=",
                                                            "CUDA_PATH=",
                                                            "CUDA_VISIBLE_DEVICES=",
                                                            "NVCC_",
                                                            "TORCH_CUDA_ARCH_LIST=",
                                                            "PYTHONPATH=",
                                                            "PYTHONHOME=",
                                                            "PYTHONUSERBASE=",
                                                            "CONDA_PREFIX=",
                                                            "WARPCHECK_"};
// Of /tmp and of /dev/shm, which are held in memory.
constexpr std::uint64_t size_in_memory = 64 << 20;

std::optional<Sandbox> active;

void append(Words& to, const Words& more) { to.insert(to.end(), more.begin(), more.end()); }

bool is_within(const fs::path& path, const fs::path& root) { return path == root || is_inside(path, root); }

// Each under its given name and its real one, and none inside another or inside the system's folders.
std::vector<fs::path> roots_of(const Access& access) {
  std::set<fs::path> all;
  for (const std::vector<fs::path>* list : {&std::as_const(active)->readable, &access.readable}) {
    for (const fs::path& path : *list) {
      std::error_code absent;
      const fs::path real = fs::canonical(path, absent);
      const fs::path given = fs::absolute(path).lexically_normal();
      if (!absent) all.insert({real, given.has_filename() ? given : given.parent_path()});
    }
  }
  std::vector<fs::path> roots;
  for (const fs::path& path : all) {
    const auto holds_it = [&](const fs::path& root) { return is_within(path, root); };
    if (std::ranges::none_of(roots, holds_it) && std::ranges::none_of(system_folders, holds_it))
      roots.push_back(path);
  }
  return roots;
}

Words gpu_mounts() {
  Words words{"--ro-bind", "/sys", "/sys"};
  std::error_code ignored;
  for (const fs::path& device : fs::directory_iterator("/dev", ignored)) {
    if (device.filename().native().starts_with("nvidia")) append(words, {"--dev-bind", device, device});
  }
  return words;
}

// Every file keeps its path, so that what the child reports means the same outside.
Words mounts(const Access& access, const std::string& log) {
  const std::string size = std::to_string(size_in_memory);
  Words words{"--proc",   "/proc",  "--dev", "/dev",    "--size", size,    "--tmpfs",
              "/dev/shm", "--size", size,    "--tmpfs", "/tmp",   "--dir", fs::current_path()};
  std::error_code absent;
  for (const char* folder : system_folders) {
    append(words, fs::is_symlink(folder, absent) ? Words{"--symlink", fs::read_symlink(folder), folder}
                                                 : Words{"--ro-bind-try", folder, folder});
  }
  for (const char* file : system_files) append(words, {"--ro-bind-try", file, file});
  if (access.gpu) append(words, gpu_mounts());
  for (const fs::path& root : roots_of(access)) append(words, {"--ro-bind", root, root});
  if (!access.scratch.empty()) append(words, {"--bind", access.scratch, access.scratch});
  if (!log.empty()) append(words, {"--bind", log, log});
  append(words, {"--remount-ro", "/dev", "--remount-ro", "/", "--chdir", fs::current_path()});
  return words;
}

// Bubblewrap, with the namespaces that it is to make.
Words isolation(const Access& access) {
  Words words{active.value().bubblewrap, "--unshare-user",   "--cap-drop", "ALL",
              "--new-session",           "--die-with-parent"};
  // A process can enter only those namespaces of users and of process ids that lie below its own.
  append(words, access.encloses ? Words{"--unshare-net", "--unshare-ipc"}
                                : Words{"--unshare-all", "--disable-userns"});
  if (access.inside.empty()) return words;
  words.insert(words.begin(),
               {active->nsenter, "--preserve-credentials", "--user=" + access.inside.string()});
  words.emplace_back("--as-pid-1");
  return words;
}

// The first of two with one name counts.
Words variables(const Command& command, const Access& access) {
  const fs::path home = access.scratch.empty() ? "/tmp" : access.scratch;
  // Its cache is its own, and goes with it.
  Words all{"HOME=" + home.string(), "WARPCHECK_CACHE_DIR=" + (home / "cache").string()};
  append(all, command.environment);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto starts = [&](std::string_view start) { return std::string_view(*entry).starts_with(start); };
    if (std::ranges::any_of(passed_variables, starts)) all.emplace_back(*entry);
  }
  std::set<std::string> names;
  std::erase_if(all, [&](const std::string& each) { return !names.emplace(before(each, "=")).second; });
  return all;
}

// Such as the one that a shell opened for a report.
void keep_inherited_descriptors_from_children() {
  std::error_code ignored;
  for (const fs::path& link : fs::directory_iterator("/proc/self/fd", ignored)) {
    if (const int number = leading_number(link.filename().native()).value_or(0); number > STDERR_FILENO)
      fcntl(number, F_SETFD, FD_CLOEXEC);
  }
}

}  // namespace

void confine_untrusted(Sandbox sandbox) {
  keep_inherited_descriptors_from_children();
  active = std::move(sandbox);
  const ProgramResult trial =
      run_program({.arguments = {active->prlimit, "--version"}, .untrusted = Access{}});
  if (trial.succeeded) return;
  active.reset();
  throw_unusable(last_line(trial.output));
}

bool is_confining() { return active.has_value(); }

bool can_read(const Access& access, const fs::path& file) {
  if (!active) return true;
  std::error_code absent;
  const fs::path real = fs::canonical(file, absent);
  const auto holds_it = [&](const fs::path& root) { return is_within(real, root); };
  return !absent &&
         (std::ranges::any_of(roots_of(access), holds_it) || std::ranges::any_of(system_folders, holds_it));
}

Command confined(const Command& command) {
  Access access = command.untrusted.value();
  for (const std::string& argument : command.arguments) {
    if (std::error_code ignored;
        access.reads_arguments && argument.starts_with('/') && fs::is_regular_file(argument, ignored))
      access.readable.emplace_back(argument);
  }
  // Bubblewrap gets no more than its child does, which can read it in /proc.
  Command outer{.arguments = isolation(access),
                .environment = variables(command, access),
                .keeps_input = command.keeps_input};
  const auto log = std::ranges::find(outer.environment, dependency_log_variable,
                                     [](const std::string& each) { return before(each, "="); });
  append(outer.arguments,
         mounts(access, log == outer.environment.end() ? "" : std::string(after(*log, "="))));
  outer.arguments.emplace_back("--");
  // The processes of an enclosing sandbox would count with those of all the sandboxes inside it.
  if (const Caps caps = Caps::usual(); !access.encloses) {
    append(outer.arguments, {active->prlimit, fmt::format("--nproc={}", 2 * caps.threads),
                             fmt::format("--fsize={}", 2 * caps.disk), "--core=0", "--"});
  }
  append(outer.arguments, command.arguments);
  return outer;
}

}  // namespace warpcheck::runner
