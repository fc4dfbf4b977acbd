#include "cli/command.h"

#include <map>

namespace warpcheck::cli {
namespace {

// A function's static, so that it exists whichever file is initialised first.
std::multimap<int, Command (*)()>& makers() {
  static std::multimap<int, Command (*)()> by_rank;
  return by_rank;
}

}  // namespace

Registration::Registration(int rank, Command (*make)()) noexcept { makers().emplace(rank, make); }

std::vector<Command> registered_commands() {
  std::vector<Command> commands;
  for (const auto& [rank, make] : makers()) commands.push_back(make());
  return commands;
}

}  // namespace warpcheck::cli
