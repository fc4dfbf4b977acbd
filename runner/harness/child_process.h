// A child of the harness: its process, the channel to it, and the end of what it prints.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runner/protocol/channel.h"
#include "runner/system/process.h"

namespace warpcheck::runner {

// `role` is "worker" or "reference", and names a private subpackage of python/warpcheck.
Command python_child(const char* role);

// The child and its process group die with this object, or with the harness if that is killed.
class ChildProcess {
 public:
  // Throws LoadError.
  explicit ChildProcess(const Command& command) : ChildProcess(command, make_socket_pair(), make_pipe()) {}

  [[nodiscard]] pid_t id() const { return process_.program_id(); }
  Channel& channel() { return channel_; }
  void change_family() { process_.change_family(); }

  // As Channel::receive, from its own channel or that of a process which it forked. While nothing arrives,
  // `watch` is called at least once in every `milliseconds`, and may throw. Throws Interrupted, and
  // LoadError if its sandbox has ended it.
  template <class Message>
  std::optional<Message> receive(
      Channel& from, int milliseconds = -1, const std::function<void()>& watch = [] {}) {
    std::optional<Message> message = from.receive<Message>([&] {
      while (!has_input(from, milliseconds)) watch();
    });
    if (!message) process_.throw_if_over_cap();
    return message;
  }

  // Tells how it ended: "exited with status 1".
  std::string kill() { return describe_status(process_.kill()); }
  // The end of its standard output and error, as far as they have been read. The caller may clear it.
  std::string& printed() { return printed_; }
  // The same, with what waits in the pipe.
  const std::string& read_printed();

 private:
  using Ends = std::pair<Descriptor, Descriptor>;

  ChildProcess(const Command& command, Ends sockets, Ends pipe);
  bool has_input(const Channel& from, int milliseconds);

  Lifeline lifeline_;
  Descriptor output_;
  Channel channel_;
  Process process_;
  std::string printed_;
};

}  // namespace warpcheck::runner
