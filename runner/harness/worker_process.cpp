#include "runner/harness/worker_process.h"

#include <chrono>

#include "runner/harness/call_log.h"
#include "runner/system/sandbox.h"
#include "runner/system/text.h"
#include "runner/system/usage.h"

namespace warpcheck::runner {
namespace {

// Of processor time, its compilers' included; or of time in which none of them computes.
constexpr std::chrono::seconds load_limit{1200};

// Code that gives up often says why first, and so does the C library.
std::string after_printing(const std::string& printed) {
  const std::string line = last_line(printed);
  return line.empty() ? "" : ", after printing: " + line;
}

}  // namespace

WorkerProcess::WorkerProcess(const WorkerKind& kind, const Setup& setup)
    : access_(kind.command.untrusted.value_or(Access{})), supervisor_(kind.command) {
  supervisor_.channel().send<Message>(setup);
  try {
    await_loading(kind);
  } catch (const DamagedData&) {
    throw_unusable("does not load: its code wrote to a descriptor that it had not opened");
  }
}

void WorkerProcess::await_loading(const WorkerKind& kind) {
  auto last_progress = std::chrono::steady_clock::now();
  std::chrono::seconds spent{};
  const auto watch = [&] {
    if (exceeds_memory_limit(supervisor_.id())) {
      throw LoadError(LoadError::Blame::inconclusive,
                      "warpcheck lacks the memory to load the file: it took " + describe_memory_limit());
    }
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::seconds in_all(static_cast<int>(cpu_seconds_of_tree(supervisor_.id())));
    if (in_all > std::exchange(spent, std::max(spent, in_all))) last_progress = now;
    if (cpu_seconds(supervisor_.id()) > kind.load_seconds || spent > load_limit ||
        now > last_progress + load_limit) {
      throw_unusable("does not load: its build, or code that runs as it is loaded, does not end");
    }
  };
  const auto message = supervisor_.receive<Message>(supervisor_.channel(), 200, watch);
  if (!message) {
    const std::string how = supervisor_.kill();
    throw_unusable("does not load: the process " + how + after_printing(supervisor_.read_printed()));
  }
  watch();
  throw_if_failure(*message);
  loaded_ = std::get<Loaded>(*message);
  supervisor_.read_printed();
}

void WorkerProcess::throw_if_failure(const Message& message) const {
  const auto* failure = std::get_if<LoadFailure>(&message);
  if (failure == nullptr) return;
  // A report quotes the line.
  const bool shown = failure->where && can_read(access_, failure->where->file);
  throw LoadError(failure->blame, failure->message, shown ? failure->where : std::nullopt);
}

// The supervisor ends a call that hangs, but untrusted code can stop the supervisor.
std::optional<Message> WorkerProcess::receive(Channel& from) {
  if (!is_confining() || in_full_) return supervisor_.receive<Message>(from);
  return supervisor_.receive<Message>(from, 1000, [end = std::chrono::steady_clock::now() + load_limit] {
    if (std::chrono::steady_clock::now() > end)
      throw LoadError(LoadError::Blame::inconclusive, "the file's worker has stopped answering");
  });
}

bool WorkerProcess::attach_child() {
  while (!child_) {
    const std::optional<Message> message = receive(supervisor_.channel());
    if (!message) return false;
    throw_if_failure(*message);
    // Any other message tells of the end of a child that was dismissed.
    if (std::holds_alternative<Forked>(*message)) child_.emplace(supervisor_.channel().take_descriptor());
  }
  return true;
}

Outcome WorkerProcess::run(const Call& call) {
  in_full_ = call.options.extent == executor::Extent::full;
  Outcome outcome;
  try {
    outcome = attach_child() ? converse(call) : lost("ended");
  } catch (const DamagedData&) {
    outcome = lost("sent a damaged message");
  }
  outcome.printed = std::exchange(supervisor_.printed(), {});
  return outcome;
}

Outcome WorkerProcess::converse(const Call& call) {
  supervisor_.printed().clear();
  child_->send<Message>(call);
  CallLog log;
  while (std::optional<Message> message = receive(*child_)) {
    if (auto* ending = std::get_if<Outcome>(&*message)) return std::move(log).settle(std::move(*ending));
    if (auto* finding = std::get_if<executor::Finding>(&*message)) {
      log.add(std::move(*finding));
    } else if (auto* limitation = std::get_if<executor::Limitation>(&*message)) {
      log.add(std::move(*limitation));
    } else if (std::holds_alternative<UnknownReachedHost>(*message)) {
      log.add_unknown_reached_host();
    } else {
      reset();
      throw_if_failure(*message);
      throw DamagedData();
    }
  }
  return std::move(log).settle(await_death());
}

Outcome WorkerProcess::await_death() {
  child_.reset();
  std::optional<Message> message = receive(supervisor_.channel());
  if (!message) return lost("ended");
  Outcome outcome = std::get<Died>(std::move(*message)).outcome;
  const std::string& printed = supervisor_.read_printed();
  for (executor::Finding& finding : outcome.findings) {
    if (finding.kind == executor::Kind::crash) finding.message += after_printing(printed);
  }
  return outcome;
}

Outcome WorkerProcess::lost(const std::string& how) {
  alive_ = false;
  supervisor_.kill();
  return {.status = Outcome::Status::unsupported,
          .limitation = {
              {"a way through this case: its worker " + how + after_printing(supervisor_.read_printed())}}};
}

}  // namespace warpcheck::runner
