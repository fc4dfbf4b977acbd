#include "runner/system/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "runner/subject.h"
#include "runner/system/sandbox.h"
#include "runner/system/text.h"
#include "runner/system/warden.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

std::atomic<bool> interrupted{false};
// Written once and never read, so that it wakes every thread that waits, now or later.
std::array<int, 2> interrupt_pipe{-1, -1};

void on_interrupt(int /*signal*/) {
  const int saved = errno;
  interrupted = true;
  [[maybe_unused]] const ssize_t written = write(interrupt_pipe[1], "!", 1);
  errno = saved;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> result = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto overrides = [&](const std::string& change) {
      return before(change, "=") == before(*entry, "=");
    };
    if (std::none_of(changes.begin(), changes.end(), overrides)) result.emplace_back(*entry);
  }
  return result;
}

// It is left to be waited for.
bool has_ended(pid_t child, int options) {
  siginfo_t info{};
  while (waitid(P_PID, child, &info, WEXITED | WNOWAIT | options) < 0 && errno == EINTR) {
  }
  return info.si_pid != 0;
}

}  // namespace

void handle_interrupts() {
  if (interrupt_pipe[0] >= 0) return;
  if (pipe2(interrupt_pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw_system_error("make a pipe");
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction earlier {};
    sigaction(number, nullptr, &earlier);
    const bool under_nohup = number == SIGHUP && earlier.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
  std::signal(SIGCHLD, SIG_DFL);  // If it is inherited as ignored, children leave no status.
}

void throw_if_interrupted() {
  if (interrupted) throw Interrupted();
}

void wait_for_input(std::span<pollfd> descriptors, int milliseconds) {
  std::vector<pollfd> all(descriptors.begin(), descriptors.end());
  all.push_back({.fd = interrupt_pipe[0]});
  for (pollfd& entry : all) entry = {.fd = entry.fd, .events = POLLIN};
  if (poll(all.data(), all.size(), milliseconds) < 0 && errno != EINTR)
    throw_system_error("wait for a process");
  throw_if_interrupted();
  std::copy_n(all.begin(), descriptors.size(), descriptors.begin());
}

Process::Process(const Command& command, const std::vector<int>& descriptors, Group group) : group_(group) {
  Command own = command;
  if (family_)
    own.environment.insert(own.environment.end(), family_->environment().begin(),
                           family_->environment().end());
  if (command.untrusted && is_confining()) {
    own = confined(own);
    start(own, own.environment, descriptors);
    // An enclosing sandbox holds no code of a user's.
    if (!command.untrusted->encloses)
      warden_ = std::make_unique<Warden>(id_, command.untrusted->scratch, Caps::usual());
  } else {
    start(own, environment_with(own.environment), descriptors);
  }
  if (family_) family_->join(id_);
}

void Process::start(const Command& command, const std::vector<std::string>& environment,
                    const std::vector<int>& descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Copies above the targets, so that placing one cannot overwrite another.
  std::vector<Descriptor> copies;
  for (const int descriptor : descriptors) {
    copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, static_cast<int>(descriptors.size()) + 1));
    posix_spawn_file_actions_adddup2(&actions, copies.back().number(), static_cast<int>(copies.size()));
  }
  if (!command.keeps_input)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (group_ == Group::own ? POSIX_SPAWN_SETPGROUP : 0));

  const int error = posix_spawn(&id_, command.arguments.at(0).c_str(), &actions, &attributes,
                                c_strings(command.arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    throw_system_error("run " + command.arguments[0]);
  }
}

Process::~Process() { kill(); }

pid_t Process::program_id() const {
  // Bubblewrap's one child is the first process of the namespace, and that one's first child is the program.
  for (const pid_t first : warden_ ? children_of(id_) : std::vector<pid_t>{}) {
    if (const std::vector<pid_t> children = children_of(first); !children.empty()) return children.front();
  }
  return id_;
}

void Process::throw_if_over_cap() const {
  if (const std::string breach = warden_ ? warden_->breach() : breach_; !breach.empty())
    throw LoadError(LoadError::Blame::inconclusive,
                    "the sandbox ended the file's processes, which took " + breach);
}

void Process::change_family() {
  if (family_) family_->leave(id_);
  family_ = ProcessFamily::current();
  if (family_ && !status_) family_->join(id_);
}

int Process::wait() {
  if (!status_) {
    if (family_) family_->leave(id_);
    const bool sandboxed = warden_ != nullptr;
    if (sandboxed) {
      has_ended(id_, 0);
      breach_ = std::exchange(warden_, nullptr)->breach();
    }
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    // Bubblewrap tells of a signal as a shell does.
    constexpr int signalled = 128;
    const int number = sandboxed && WIFEXITED(status) ? WEXITSTATUS(status) - signalled : 0;
    status_ = number > 0 && number < NSIG ? W_EXITCODE(0, number) : status;
  }
  return *status_;
}

int Process::kill() {
  if (family_) family_->leave(id_);  // While its descendants can be found.
  if (warden_) {
    // Bubblewrap then ends by itself, with the status of a program that was already on its way out.
    if (const pid_t program = program_id(); program != id_) ::kill(program, SIGKILL);
    for (int step = 0; step < 500 && !has_ended(id_, WNOHANG); ++step) usleep(1000);
  }
  // Until it has been waited for, its id cannot pass to another process.
  if (!status_) ::kill(group_ == Group::own ? -id_ : id_, SIGKILL);
  return wait();
}

void Lifeline::tie(const Process& process) {
  // The signal is sent when the pipe's other end closes.
  fcntl(descriptor(), F_SETOWN, -process.id());
  fcntl(descriptor(), F_SETSIG, SIGKILL);
  fcntl(descriptor(), F_SETFL, O_ASYNC);
  ends_.first.close();
}

ProgramResult run_program(Command command) {
  command.environment.emplace_back("LC_ALL=C");
  auto [reader, writer] = make_pipe();
  Process process(command, {writer.number(), writer.number()}, Process::Group::inherited);
  writer.close();

  ProgramResult result;
  std::array<char, 1 << 14> block;
  while (true) {
    pollfd output{.fd = reader.number()};
    wait_for_input({&output, 1}, -1);
    if (output.revents == 0) continue;
    const ssize_t count = read(reader.number(), block.data(), block.size());
    if (count == 0) break;
    if (count > 0) result.output.append(block.data(), count);
  }
  result.succeeded = process.wait() == 0;
  throw_if_interrupted();  // Ctrl-C reaches the program too, and its failure then means nothing.
  return result;
}

bool is_program(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

std::vector<fs::path> programs_on_path(const std::string& name) {
  std::vector<fs::path> found;
  const std::string folders = environment_value("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (is_program(candidate)) found.push_back(fs::absolute(candidate));
  }
  return found;
}

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(number);
}

std::string describe_status(int status) {
  if (WIFSIGNALED(status)) return "was killed by " + signal_name(WTERMSIG(status));
  return "exited with status " + std::to_string(WEXITSTATUS(status));
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (fs::directory_iterator thread("/proc/" + std::to_string(process) + "/task", gone);
       !gone && thread != fs::directory_iterator(); thread.increment(gone)) {
    const std::string list = read_file(thread->path() / "children").value_or("");
    for (const std::string_view word : split(list, ' ')) {
      if (const std::optional<int> child = leading_number(word)) children.push_back(*child);
    }
  }
  return children;
}

}  // namespace warpcheck::runner
