// The harness's hold on one worker: its processes, its sockets and what it prints.
#pragma once

#include <optional>
#include <string>

#include "runner/harness/child_process.h"
#include "runner/protocol/messages.h"

namespace warpcheck::runner {

struct WorkerKind {
  Interface interface = Interface::c_entry_point;
  Command command;
  // Processor time for the worker's own part in loading, its compilers apart. Past it, the file's code is
  // looping.
  double load_seconds = 0;
};

class WorkerProcess {
 public:
  // Returns once the file is loaded. Throws LoadError.
  WorkerProcess(const WorkerKind& kind, const Setup& setup);

  [[nodiscard]] const Loaded& loaded() const { return loaded_; }
  // False once the supervisor itself has gone. Nothing more can be run then.
  [[nodiscard]] bool alive() const { return alive_; }

  Outcome run(const Call& call);
  void reset() { child_.reset(); }

 private:
  void await_loading(const WorkerKind& kind);
  std::optional<Message> receive(Channel& from);
  void throw_if_failure(const Message& message) const;
  bool attach_child();
  Outcome converse(const Call& call);
  Outcome await_death();
  Outcome lost(const std::string& how);

  Access access_;
  bool in_full_ = false;          // The latest call runs every block, however long that takes.
  std::optional<Channel> child_;  // To the process that runs calls. Empty until a call needs one.
  ChildProcess supervisor_;
  Loaded loaded_;
  bool alive_ = true;
};

}  // namespace warpcheck::runner
