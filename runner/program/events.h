// What the processes of a watched program leave for the harness: a file each, which survives their crash.
#pragma once

#include <filesystem>
#include <variant>
#include <vector>

#include "runner/protocol/messages.h"

namespace warpcheck::runner {

// Names the folder of the files below.
inline constexpr const char* run_folder_variable = "WARPCHECK_RUN_FOLDER";

// What the harness asks of each process.
struct RunOrders {
  executor::CallOptions options;
  Setup setup;
  std::vector<std::filesystem::path> sources;  // For the launcher.
  bool is_python = false;
  std::vector<std::string> arguments;  // Of a Python script.
};

// Nothing tells how much work a program needs, so only a loop whose state repeats is a hang.
executor::CallOptions whole_program_options(std::uint64_t schedule);

void write_orders(const std::filesystem::path& folder, const RunOrders& orders);
RunOrders read_orders(const std::filesystem::path& folder);

// CallStatistics comes last, from a process that ends by exit().
using Event = std::variant<executor::Finding, executor::Limitation, UnknownReachedHost, LoadFailure,
                           executor::CallStatistics>;

// To the calling process's file. False if it could not be written.
bool append_event(const std::filesystem::path& folder, const Event& event);
// By process.
std::vector<std::vector<Event>> read_events(const std::filesystem::path& folder);

}  // namespace warpcheck::runner
