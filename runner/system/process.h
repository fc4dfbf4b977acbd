// Other programs, started with no shell, and waits that the user can interrupt.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/system/files.h"
#include "runner/system/process_family.h"

namespace warpcheck::runner {

class Warden;

// What a program that runs a user's code needs of the machine, besides the tools.
struct Access {
  std::vector<std::filesystem::path> readable;
  bool reads_arguments = false;   // And the files that its arguments name by absolute paths.
  std::filesystem::path scratch;  // The one folder in which it may write, if any.
  bool gpu = false;
  // These two are for runner/harness/fork_server.h. Others can be made inside a sandbox that `encloses`. One
  // that is made inside such a user namespace has its program as its first process.
  bool encloses = false;
  std::filesystem::path inside;
};

struct Command {
  std::vector<std::string> arguments;    // The first is the program's path.
  std::vector<std::string> environment;  // NAME=value, over this process's own.
  bool keeps_input = false;              // It reads this process's standard input, and not an empty one.
  std::optional<Access> untrusted;       // It runs in a sandbox, if the user wants one: see sandbox.h.
};

// Killed when this object goes, if it still runs.
class Process {
 public:
  enum class Group : bool { inherited, own };

  // `descriptors` become its 1, 2, 3 and so on. Throws LoadError.
  Process(const Command& command, const std::vector<int>& descriptors, Group group);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  // The same, but in a sandbox that of the program itself, once it has started.
  [[nodiscard]] pid_t program_id() const;
  // Throws LoadError if it was ended for taking more than a sandbox allows.
  void throw_if_over_cap() const;
  // Its time from now on counts for the family of the calling thread.
  void change_family();
  // Both give the status as waitpid does. kill() ends the whole group, if the process has its own.
  int wait();
  int kill();

 private:
  void start(const Command& command, const std::vector<std::string>& environment,
             const std::vector<int>& descriptors);

  pid_t id_ = 0;
  Group group_;
  std::optional<int> status_;
  std::shared_ptr<ProcessFamily::Roll> family_ = ProcessFamily::current();
  std::unique_ptr<Warden> warden_;  // In a sandbox, until it has ended.
  std::string breach_;
};

// Has the kernel kill a process's own group when this process ends, as it does even if it is killed.
class Lifeline {
 public:
  Lifeline() : ends_(make_pipe()) {}

  // To be passed to the process, which keeps it open.
  [[nodiscard]] int descriptor() const { return ends_.first.number(); }
  void tie(const Process& process);

 private:
  std::pair<Descriptor, Descriptor> ends_;
};

struct ProgramResult {
  bool succeeded = false;
  std::string output;  // Standard output and error, in the C locale.
};

ProgramResult run_program(Command command);

// Every program of this name on PATH, in order.
std::vector<std::filesystem::path> programs_on_path(const std::string& name);
bool is_program(const std::filesystem::path& path);

// "exited with status 1", "was killed by SIGSEGV".
std::string describe_status(int status);
std::string signal_name(int number);

std::vector<pid_t> children_of(pid_t process);

// As poll() for input, with a negative timeout for none. Throws Interrupted.
void wait_for_input(std::span<pollfd> descriptors, int milliseconds);

}  // namespace warpcheck::runner
