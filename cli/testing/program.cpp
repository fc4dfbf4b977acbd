#include "cli/testing/program.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <map>
#include <sstream>

#include "runner/system/text.h"

namespace warpcheck::cli::testing {
namespace {

runner::Descriptor create(const std::filesystem::path& path) {
  return runner::Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

std::vector<std::string> command_line(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), WARPCHECK_PROGRAM);
  return arguments;
}

// None once it has ended.
std::optional<pid_t> parent_of(pid_t process) {
  const std::string status = runner::read_file("/proc/" + std::to_string(process) + "/stat").value_or("");
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  return fields >> state >> parent && state != 'Z' ? std::optional(parent) : std::nullopt;
}

}  // namespace

Program::Program(std::vector<std::string> arguments, std::vector<std::string> environment)
    : out_(create(streams_.path() / "out")),
      error_(create(streams_.path() / "error")),
      process_({command_line(std::move(arguments)), std::move(environment)}, {out_.number(), error_.number()},
               runner::Process::Group::own) {}

Result Program::wait() {
  const int status = process_.wait();
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          runner::read_file(streams_.path() / "out").value_or(""),
          runner::read_file(streams_.path() / "error").value_or("")};
}

std::vector<pid_t> process_tree(pid_t root) {
  if (!is_running(root)) return {};
  std::map<pid_t, std::vector<pid_t>> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::optional<int> process = runner::leading_number(entry.path().filename().native());
    if (!process) continue;
    if (const auto parent = parent_of(*process)) children[*parent].push_back(*process);
  }
  std::vector<pid_t> tree{root};
  for (std::size_t k = 0; k < tree.size(); ++k) {
    const std::vector<pid_t>& next = children[tree[k]];
    tree.insert(tree.end(), next.begin(), next.end());
  }
  return tree;
}

bool is_running(pid_t process) { return parent_of(process).has_value(); }

}  // namespace warpcheck::cli::testing
