#include "fuzz/engine.h"

#include <fcntl.h>

#include "runner/build/toolchain.h"
#include "runner/subject.h"

namespace warpcheck::fuzz {

Engine::Engine(std::uint64_t seed) {
  auto [ours, theirs] = runner::make_socket_pair();
  const runner::Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  // A seed of 0 would ask libFuzzer for the clock's.
  const runner::Command command{{runner::find_lib_dir() / "warpcheck-fuzz-engine",
                                 "-seed=" + std::to_string(1 + seed % INT32_MAX),
                                 "-max_len=" + std::to_string(longest_tape * sizeof(std::uint64_t)),
                                 "-len_control=0", "-reduce_inputs=0", "-mutate_depth=2", "-timeout=0",
                                 "-report_slow_units=1000000", "-rss_limit_mb=0", "-verbosity=0"}};
  static_assert(engine_descriptor == 3);
  process_.emplace(command, std::vector{nowhere.number(), nowhere.number(), theirs.number()},
                   runner::Process::Group::own);
  socket_ = std::move(ours);
}

Tape Engine::propose() {
  std::optional<Tape> tape = receive_message<Tape>(socket_.number());
  if (!tape) lost();
  return std::move(*tape);
}

void Engine::answer(const Answer& answer) {
  if (!send_message(socket_.number(), answer)) lost();
}

void Engine::lost() {
  runner::throw_if_interrupted();
  throw runner::LoadError(runner::LoadError::Blame::inconclusive,
                          "libFuzzer's process " + runner::describe_status(process_->kill()));
}

}  // namespace warpcheck::fuzz
