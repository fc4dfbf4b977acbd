#include "runner/worker/session.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>

#include "executor/api/embedding.h"
#include "executor/api/host_branches.h"
#include "runner/protocol/messages.h"
#include "runner/worker/crash.h"
#include "runner/worker/supervisor.h"

namespace warpcheck::runner {

namespace {

// A GPU tells of faults by its error codes alone.
struct Deaf final : executor::Listener {
  void on_finding(const executor::Finding& /*finding*/) override {}
  void on_limitation(const executor::Limitation& /*limitation*/) override {}
  void on_unknown_reached_host() override {}
  void on_busy(bool /*busy*/) override {}
};

std::optional<Setup> detached;

}  // namespace

struct Session::State final : executor::Listener {
  // A loop around a bad launch would otherwise report without end.
  static constexpr int max_findings_of_a_kind = 64;

  void send(const Message& message) {
    const std::lock_guard lock(mutex);
    if (!channel.send<Message>(message)) _exit(0);
  }

  template <class Expected>
  Expected receive() {
    std::optional<Message> message = channel.receive<Message>();
    if (!message) _exit(0);
    return std::get<Expected>(std::move(*message));
  }

  void on_finding(const executor::Finding& finding) override {
    const std::lock_guard lock(mutex);
    if (++reported[{finding.kind, finding.severity}] <= max_findings_of_a_kind) send(finding);
  }

  void on_limitation(const executor::Limitation& limitation) override {
    if (!past_judging.exchange(true)) send(limitation);
  }

  void on_unknown_reached_host() override {
    // What follows acts on made-up values. Only a coverage probe wants to see where it leads.
    if (!call.options.coverage_probe) executor::stop_host_branches();
    if (!past_judging.exchange(true)) send(UnknownReachedHost{});
  }

  void on_busy(bool busy) override {
    activity->busy += busy ? 1 : -1;
    if (busy) ++activity->busy_spells;
  }

  void end_call(Outcome outcome) {
    activity->in_user_code = false;
    if (setup.options.backend == Backend::cpu) outcome.statistics = executor::end_call();
    if (setup.options.backend == Backend::simulated_gpu) executor::end_call();
    outcome.statistics.cost += std::exchange(charged, 0);
    outcome.idle_kernels = std::exchange(idle_kernels, std::nullopt);
    outcome.jit = std::move(jit);
    const bool faulted =
        outcome.status == Outcome::Status::failed || std::ranges::any_of(reported, [](const auto& entry) {
          return entry.first.second == executor::Severity::fault;
        });
    if (forget != nullptr && !past_judging && !call.options.coverage_probe &&
        (faulted || outcome.statistics.sampled))
      outcome.forgotten = forget();
    std::fflush(stdout);
    activity->call = 0;
    send(std::move(outcome));
  }

  Channel channel{Descriptor(channel_descriptor)};
  std::recursive_mutex mutex;  // The user's code may call CUDA from several threads.
  Setup setup;
  int (*script_line)() = nullptr;
  bool (*forget)() = nullptr;
  Activity while_loading;
  Activity* activity = &while_loading;

  Call call;
  std::uint64_t calls = 0;
  std::uint64_t charged = 0;
  std::optional<executor::Site> idle_kernels;
  Jit jit;
  std::map<std::pair<executor::Kind, executor::Severity>, std::int64_t> reported;
  std::atomic<bool> past_judging{false};
};

Session::Session() : state_(*new State) {
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  if (!detached) fcntl(channel_descriptor, F_SETFD, FD_CLOEXEC);
  state_.setup = detached ? *detached : state_.receive<Setup>();
}

void Session::detach(Setup setup) { detached = std::move(setup); }

Session& Session::instance() {
  static Session session;
  return session;
}

const Setup& Session::setup() const { return state_.setup; }

void Session::fail(const LoadError& error) {
  state_.send(LoadFailure{error.blame, error.what(), error.where});
  _exit(0);
}

void Session::ready(int arch, const std::vector<std::string>& symbols, const std::filesystem::path& library) {
  state_.send(Loaded{arch, symbols, library});
  Child child = supervise(state_.channel, state_.setup);
  state_.channel = Channel(std::move(child.socket));
  state_.activity = &child.vitals->activity;
  record_last_words(child.vitals->last_words, [] {
    const State& state = instance().state_;
    return state.script_line != nullptr ? state.script_line() : 0;
  });
}

void Session::locate_script_with(int (*line)()) { state_.script_line = line; }

void Session::forget_with(bool (*forget)()) { state_.forget = forget; }

const Call& Session::next() {
  state_.call = state_.receive<Call>();
  executor::CallOptions& options = state_.call.options;
  if (state_.calls == 0) options.again = false;  // The call to repeat died with an earlier child.
  state_.reported.clear();
  state_.jit = {};
  state_.past_judging = false;

  Activity& activity = *state_.activity;
  activity.work = options.work;
  activity.extent = options.extent;
  activity.busy = 0;
  activity.busy_spells = 0;
  activity.call = ++state_.calls;
  if (setup().options.backend == Backend::cpu) executor::begin_call(options, state_);
  if (setup().options.backend == Backend::simulated_gpu) {
    static Deaf deaf;
    executor::begin_call({.extent = executor::Extent::full, .work = options.work + 1e6}, deaf);
  }
  return state_.call;
}

void Session::enter_user_code() { state_.activity->in_user_code = true; }

void Session::leave_user_code() { state_.activity->in_user_code = false; }

void Session::charge(std::uint64_t cost) { state_.charged += cost; }

void Session::note_idle_kernels(executor::Site site) { state_.idle_kernels = std::move(site); }

Jit& Session::jit() { return state_.jit; }

void Session::restart_clock() { state_.activity->call = ++state_.calls; }

executor::Listener& Session::listener() { return state_; }

void Session::end(Outcome outcome) { state_.end_call(std::move(outcome)); }

}  // namespace warpcheck::runner
