#include "runner/harness/fork_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "runner/build/toolchain.h"

namespace warpcheck::runner {
namespace {

// It changes only while there is one thread.
std::vector<ForkServer*> servers;

// The command starts with its Python.
Command launched(Command command, const std::filesystem::path& inside) {
  const std::string python = command.arguments.front();
  command.arguments.insert(command.arguments.begin(),
                           {python, "-S", find_lib_dir() / "python/warpcheck/_common/launcher.py"});
  command.untrusted.value().inside = inside;
  return command;
}

}  // namespace

ForkServer::ForkServer(Command command) : command_(command) {
  command.arguments.emplace_back("--serve");
  command.untrusted.value().encloses = true;
  auto [ours, theirs] = make_socket_pair();
  requests_ = std::move(ours);
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  process_.emplace(command, std::vector{nowhere.number(), nowhere.number(), theirs.number()},
                   Process::Group::own);
  servers.push_back(this);
}

ForkServer::~ForkServer() { std::erase(servers, this); }

bool ForkServer::serves(const Command& command) const {
  // A worker on a GPU imports PyTorch in another way.
  return command.untrusted && !command.untrusted->gpu &&
         std::ranges::mismatch(command_.arguments, command.arguments).in1 == command_.arguments.end();
}

void ForkServer::await_imports() {
  pollfd greeting{.fd = requests_.number()};
  while (greeting.revents == 0) wait_for_input({&greeting, 1}, -1);
  if (char mark = 0; read(requests_.number(), &mark, 1) != 1) return;
  // With no namespace of process ids, bubblewrap's child is the program.
  for (const pid_t server : children_of(process_->id()))
    user_namespace_ = Descriptor(open(fmt::format("/proc/{}/ns/user", server).c_str(), O_RDONLY | O_CLOEXEC));
  const std::filesystem::path name = fmt::format("/proc/{}/fd/{}", getpid(), user_namespace_.number());
  const Command nothing{.arguments = {command_.arguments.front(), "-S", "-c", ""}, .untrusted = Access{}};
  if (run_program(launched(nothing, name)).succeeded) inside_ = name;
}

ForkServer::Start ForkServer::start_of(Command command) {
  const auto found =
      std::ranges::find_if(servers, [&](const ForkServer* each) { return each->serves(command); });
  if (found == servers.end()) return {std::move(command)};
  ForkServer& server = **found;
  std::call_once(server.awaited_, &ForkServer::await_imports, &server);
  if (server.inside_.empty()) return {std::move(command)};
  return {launched(std::move(command), server.inside_), server.requests_.number()};
}

}  // namespace warpcheck::runner
