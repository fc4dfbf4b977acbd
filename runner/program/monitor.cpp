#include "runner/program/monitor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "executor/api/embedding.h"
#include "runner/system/process.h"
#include "runner/worker/fault_address.h"

namespace warpcheck::runner {
namespace {

using executor::Finding;

Monitor* monitor = nullptr;  // Never destroyed: the program's threads may outlive exit().

std::string explain(int number, const siginfo_t& info, const ucontext_t& context) {
  if (number == SIGABRT && info.si_code == SI_QUEUE) {
    return fmt::format("the host assertion `{}` failed", static_cast<const char*>(info.si_value.sival_ptr));
  }
  if (number == SIGSEGV || number == SIGBUS) {
    for (const std::uint64_t address : fault_addresses(info, context)) {
      if (const executor::Allocation* allocation = executor::device_memory().find(address)) {
        return fmt::format("host code dereferences a pointer to {}, which {}", describe(*allocation),
                           allocation->on_host() ? "it has overrun or freed" : "is in device memory");
      }
    }
  }
  return "host code is killed by " + signal_name(number);
}

// These calls are not safe in every handler. But a fault that is absorbed comes from the program's own access
// to its buffer, and after any other the process is lost anyway.
void on_signal(int number, siginfo_t* info, void* context) {
  if (executor::absorb_signal(*info, context)) return;
  std::signal(number, SIG_DFL);
  alarm(10);
  if (monitor->used_cuda) {
    monitor->on_finding({.kind = executor::Kind::crash,
                         .message = explain(number, *info, *static_cast<const ucontext_t*>(context)),
                         .site = {.host = executor::host_stack()}});
  }
  raise(number);
}

void finish() {
  if (monitor->used_cuda) monitor->record(executor::end_call());
}

}  // namespace

void Monitor::on_finding(const Finding& finding) {
  // A loop around a bad call would otherwise report without end.
  constexpr int most_alike = 64;
  Finding whole = finding;
  complete_(whole.site);
  const std::lock_guard lock(mutex_);
  const int line = whole.site.lines.empty() ? 0 : whole.site.lines.front().line;
  if (++seen_[{whole.kind, whole.variant, line}] <= most_alike) record(whole);
}

void Monitor::on_limitation(const executor::Limitation& limitation) {
  past_judging = true;
  executor::Limitation whole = limitation;
  complete_(whole.site);
  record(whole);
}

void Monitor::on_unknown_reached_host() {
  past_judging = true;
  record(UnknownReachedHost{});
}

void Monitor::record(const Event& event) const {
  if (append_event(folder_, event)) return;
  // Going on could end in a pass.
  std::perror("warpcheck: cannot record a finding");
  _exit(EXIT_FAILURE);
}

void Monitor::reset() {
  const std::lock_guard lock(mutex_);
  seen_.clear();
  past_judging = false;
}

Monitor& watch(const std::filesystem::path& folder, const executor::CallOptions& options,
               Monitor::Completion complete) {
  if (monitor == nullptr) monitor = new Monitor(folder, complete);
  monitor->reset();
  executor::begin_call(options, *monitor);
  executor::host_stack();  // The first one loads the unwinder.
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT})
    sigaction(number, &action, nullptr);
  return *monitor;
}

void start_monitor(const std::filesystem::path& folder, const executor::CallOptions& options) {
  watch(folder, options, [](executor::Site& /*site*/) {});
  std::atexit(finish);
}

}  // namespace warpcheck::runner
