#include "runner/harness/child_process.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "runner/build/toolchain.h"
#include "runner/harness/fork_server.h"

namespace warpcheck::runner {

namespace {

Process start(const Command& command, std::vector<int> descriptors) {
  const auto [chosen, server] = ForkServer::start_of(command);
  if (server >= 0) descriptors.push_back(server);
  return {chosen, descriptors, Process::Group::own};
}

}  // namespace

Command python_child(const char* role) {
  Command command{.arguments = {find_python(), find_lib_dir() / "python/warpcheck/_common/start.py", role},
                  .environment = {"PYTHONDONTWRITEBYTECODE=1"},
                  .untrusted = Access{.reads_arguments = true}};
  // A reference's tensors come and go by the megabyte, and fresh pages would cost more than the arithmetic.
  if (std::string_view(role) == "reference") {
    command.environment.insert(command.environment.end(), {"PYTHONHASHSEED=0", "MALLOC_MMAP_MAX_=0",
                                                           "MALLOC_TRIM_THRESHOLD_=268435456"});
  }
  return command;
}

ChildProcess::ChildProcess(const Command& command, Ends sockets, Ends pipe)
    : output_(std::move(pipe.first)),
      channel_(std::move(sockets.first)),
      process_(start(command, {pipe.second.number(), pipe.second.number(), sockets.second.number(),
                               lifeline_.descriptor()})) {
  static_assert(channel_descriptor == 3);
  lifeline_.tie(process_);
  fcntl(output_.number(), F_SETFL, O_NONBLOCK);
}

// Meanwhile it reads what the child prints, which would block on a full pipe.
bool ChildProcess::has_input(const Channel& from, int milliseconds) {
  std::array<pollfd, 2> inputs{{{.fd = from.descriptor()}, {.fd = output_.number()}}};
  wait_for_input(inputs, milliseconds);
  if (inputs[1].revents != 0) read_printed();
  return inputs[0].revents != 0;
}

const std::string& ChildProcess::read_printed() {
  constexpr std::size_t most_kept = 4096;
  std::array<char, 1 << 16> block;  // As much as a pipe holds.
  const ssize_t count = read(output_.number(), block.data(), block.size());
  if (count == 0) output_.close();
  if (count > 0) printed_.append(block.data(), count);
  if (printed_.size() > most_kept) printed_.erase(0, printed_.size() - most_kept);
  return printed_;
}

}  // namespace warpcheck::runner
