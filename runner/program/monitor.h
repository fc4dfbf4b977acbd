// Inside a watched program: treats its whole life as one call, and records what is found in it.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "runner/program/events.h"

namespace warpcheck::runner {

class Monitor final : public executor::Listener {
 public:
  // Adds to a site what only an interpreter knows. It may be called from a signal handler.
  using Completion = void (*)(executor::Site& site);

  Monitor(std::filesystem::path folder, Completion complete)
      : folder_(std::move(folder)), complete_(complete) {}

  void on_finding(const executor::Finding& finding) override;
  void on_limitation(const executor::Limitation& limitation) override;
  void on_unknown_reached_host() override;
  void on_busy(bool busy) override { used_cuda |= busy; }

  void record(const Event& event) const;
  // Starts afresh, as if nothing had been found.
  void reset();

  bool used_cuda = false;
  std::atomic<bool> past_judging = false;

 private:
  std::filesystem::path folder_;
  Completion complete_;
  std::recursive_mutex mutex_;
  std::map<std::tuple<executor::Kind, std::string, int>, int> seen_;
};

// Begins a call, and takes over the signals of a crash. A test suite calls this again for each test.
Monitor& watch(const std::filesystem::path& folder, const executor::CallOptions& options,
               Monitor::Completion complete);

// Watches until exit(). Call this before any of the program's own code runs.
void start_monitor(const std::filesystem::path& folder, const executor::CallOptions& options);

}  // namespace warpcheck::runner
