// Starts Python and PyTorch once for many files, and forks each sandboxed worker and reference from that.
//
// A server runs in a sandbox of its own, which shows it only the tools. A child's sandbox is made as ever,
// but inside the server's user namespace, and so a fork of the server has the right to enter it. The first
// process there is _common/launcher.py, which asks for that fork, adopts it and ends with it. So a forked
// child is watched, timed and killed like any other. Where the server cannot help, the child starts by
// itself.
#pragma once

#include <mutex>
#include <optional>

#include "runner/system/process.h"

namespace warpcheck::runner {

// While this lives, it serves each ChildProcess whose command starts as `command` does.
class ForkServer {
 public:
  struct Start {
    Command command;
    int server = -1;  // If not negative, a descriptor that follows the child's own.
  };

  // `command` is a python_child(). Does not wait. Call it in the main thread once is_confining(), and outside
  // any ProcessFamily. Throws LoadError.
  explicit ForkServer(Command command);
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer();

  // How to start this command: through a server if there is one for it, and else as it is.
  static Start start_of(Command command);

 private:
  [[nodiscard]] bool serves(const Command& command) const;
  void await_imports();

  Command command_;
  Descriptor requests_;
  std::optional<Process> process_;
  std::once_flag awaited_;
  Descriptor user_namespace_;     // It outlives the server, so that a child can still start by itself.
  std::filesystem::path inside_;  // Its name. Empty if no sandbox can be made there.
};

}  // namespace warpcheck::runner
