// The worker's side of the conversation with the harness.
//
// A worker is started with the channel on descriptor 3. It reads its Setup, builds and loads
// the user's file, and calls ready() or fail(). Then it loops over next() and end().
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "executor/call.h"
#include "runner/call.h"
#include "runner/subject.h"

namespace warpcheck::runner {

class Session {
 public:
  // One for each process.
  static Session& instance();
  // For a process that runs a whole script, and has no harness. Call it first; only setup() then has a use.
  static void detach(Setup setup);

  [[nodiscard]] const Setup& setup() const;

  // Ends the worker; the harness throws the error. Allowed during a call too.
  [[noreturn]] void fail(const LoadError& error);

  // Announces the loaded file, then forks. The parent stays inside as the supervisor: it watches the child
  // for crashes and endless loops, and forks a fresh one after those and for Subject::reset(). Only children
  // return.
  void ready(int arch, const std::vector<std::string>& symbols, const std::filesystem::path& library = {});

  // For an interpreter: `line` gives the line of Setup::file that is running, or 0. It is called from a
  // signal handler, once all else about a crash or hang has been recorded.
  void locate_script_with(int (*line)());

  // After a call that was sampled or faulted, `forget` may drop what it left on the device, and says whether
  // nothing remains. Then no reset is needed.
  void forget_with(bool (*forget)());

  // Waits for a call and begins it on the device. Ends the process when the harness has no more.
  const Call& next();

  // The user's code is running between these two: its time counts towards a hang, and a crash is its fault.
  void enter_user_code();
  void leave_user_code();
  // Adds work outside the executor to this call's CallStatistics::cost.
  void charge(std::uint64_t cost);
  // Sets this call's Outcome::idle_kernels.
  void note_idle_kernels(executor::Site site);
  // This call's Outcome::jit.
  Jit& jit();
  // For a call that runs the user's code many times: each run gets the whole allowance.
  void restart_clock();
  // Slow work of our own inside the user's call (a build, a reference operation) goes between on_busy(true)
  // and on_busy(false). Findings and limitations that the worker itself detects go here too.
  executor::Listener& listener();

  // Ends the call, and on the executor fills in its statistics. The harness overrides the status where an
  // earlier fault, limitation or unknown value demands it: an error after a failed launch is no refusal.
  void end(Outcome outcome);

 private:
  struct State;

  Session();

  State& state_;  // Never destroyed: the user's code may call exit() while it is in use.
};

}  // namespace warpcheck::runner
