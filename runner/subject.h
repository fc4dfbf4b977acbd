// A user's file, built and loaded in a worker process, ready to run calls.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runner/call.h"

namespace warpcheck::runner {

enum class Interface : std::uint8_t { c_entry_point, pytorch };

enum class Backend : std::uint8_t {
  cpu,  // The executor.
  gpu,
  simulated_gpu,  // The GPU back end's own code, bound to the executor: how it is tested without a device.
};

// What is called in a Python file.
enum class Callee : std::uint8_t {
  model_new,
  model,       // A problem's own, to time it.
  specs,       // A call's constructor says which.
  references,  // Those of the specs, to time them.
};

struct BuildOptions {
  std::optional<int> arch;  // Empty: the one in the flags, else 90. A GPU gets its own.
  std::vector<std::string> nvcc_flags;
  Backend backend = Backend::cpu;
  // Host code reports its branches to the executor. load_subject() sets this.
  bool trace_host = false;
  // It also reports what it compares, for a fuzzer.
  bool instrument_host = false;
  // On a GPU, PyTorch keeps its own allocator: fast, but with no guard zones or poison.
  bool for_timing = false;
  // The function to call in a .cu file that has a PYBIND11_MODULE. Such a file's interface is `pytorch`.
  std::string entry;
  // The most that work on the subject may use. Zero is all on which the process may run.
  std::uint32_t cores = 0;
  Callee callee = Callee::model_new;
};

// What a worker is told at its start.
struct Setup {
  std::filesystem::path file;     // Absolute.
  std::filesystem::path scratch;  // A temporary folder, which the harness removes.
  std::filesystem::path lib_dir;  // Where warpcheck's own helpers are.
  BuildOptions options;
  // A C entry point's library for the executor, if another worker has built it.
  std::filesystem::path library;

  [[nodiscard]] Interface interface() const {
    return file.extension() == ".cu" && options.entry.empty() ? Interface::c_entry_point : Interface::pytorch;
  }
};

// The file cannot be run. what() is one message for the user that names the cause.
struct LoadError : std::runtime_error {
  enum class Blame : std::uint8_t {
    unusable,      // The file, the arguments or the machine.
    inconclusive,  // A limit of warpcheck.
  };

  LoadError(Blame blame, const std::string& message, std::optional<executor::SourceLine> where = {})
      : std::runtime_error(message), blame(blame), where(std::move(where)) {}

  Blame blame;
  std::optional<executor::SourceLine> where;
};

[[noreturn]] inline void throw_unusable(const std::string& message,
                                        std::optional<executor::SourceLine> where = {}) {
  throw LoadError(LoadError::Blame::unusable, message, std::move(where));
}

// Thrown by whatever is waiting on a process once the user has interrupted the program.
struct Interrupted : std::exception {};

// Makes SIGINT, SIGTERM and SIGHUP raise Interrupted, so that unwinding removes workers and temporary
// folders.
void handle_interrupts();
void throw_if_interrupted();

// Different subjects may be used from different threads.
class Subject {
 public:
  virtual ~Subject() = default;

  [[nodiscard]] virtual Interface interface() const = 0;
  [[nodiscard]] virtual int arch() const = 0;
  // The functions that a .cu file defines, demangled: one that lacks extern "C" has its parameter list.
  // For a Python file: "backward" or "backward stub" if it defines one, and "spec NAME" for each spec.
  [[nodiscard]] virtual std::vector<std::string> symbols() const = 0;

  // A crash, an exit or an endless loop is a finding, and the next call runs as after reset(). So does one
  // after a sampled call, or one that neither completed nor was refused. Throws LoadError if the call shows
  // that the file is unusable (a build inside ModelNew's constructor or forward fails).
  virtual Outcome run(const Call& call) = 0;
  // Forgets every earlier call: the state is as just after loading. Costs one fork.
  virtual void reset() = 0;

  // The most that its calls, and the judging of them, may use.
  [[nodiscard]] virtual std::uint32_t cores() const { return 1; }
  // Another that runs the same build in processes of its own, and must not outlive this one. Null if there
  // can be none.
  [[nodiscard]] virtual std::unique_ptr<Subject> twin() const { return nullptr; }
  // Runs `calls`, which may turn out to be no part of the check. A subject that keeps a record of its calls
  // adds these only when the result is called, from any thread.
  virtual std::function<void()> tentatively(const std::function<void()>& calls) {
    calls();
    return [] {};
  }
};

// Those on which this process may run.
std::uint32_t available_cores();

// By the file's extension: .cu or .py. Throws LoadError.
std::unique_ptr<Subject> load_subject(const std::filesystem::path& file, const BuildOptions& options);

// What `warpcheck doctor` shows.
struct Requirement {
  std::string name;
  std::string needed_for;
  std::optional<std::string> found;  // Version and path.
  std::string remedy;
  bool essential = false;  // No file can be checked without it.
};

std::vector<Requirement> requirements();

}  // namespace warpcheck::runner
