#include "executor/machine/grid/lookahead.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>
#include <system_error>
#include <thread>

#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/grid/replay_log.h"
#include "executor/machine/tally.h"

namespace warpcheck::executor {
namespace {

constexpr std::size_t most_bytes_a_block = std::size_t{32} << 20;
constexpr std::size_t most_bytes_a_round = std::size_t{64} << 20;
// A block that works on stale values might never end. It may cost this much more than all before it.
constexpr std::uint64_t spare_cost = 50'000'000;
constexpr std::size_t most_blocks_ahead = 512;  // For each thread.
// With less work between them, replaying the events takes as long as running the blocks.
constexpr std::uint64_t least_cost_an_event = 12;
// What stopped the lookahead may pass, but a try that fails must stay a small part of the work.
constexpr std::uint64_t growth_before_retry = 8;
constexpr std::uint64_t never = UINT64_MAX;

unsigned threads_for(const Launch& launch) {
  if (launch.options.extent != Extent::full || launch.options.coverage || launch.program.synchronises ||
      launch.has_clusters())
    return 1;
  if (launch.options.threads != 0) return launch.options.threads;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

struct Lookahead::Outcome {
  ReplayLog log;
  std::uint64_t cost = 0;
  bool order_matters = false;
  bool finished = false;
};

// One thread's copy of the launch. It checks shared memory itself.
class Lookahead::Scout final : Observer, Listener {
 public:
  explicit Scout(Launch& leader)
      : leader_(leader),
        machine_{.observers = {this}, .listener = this, .options = leader.options},
        launch_(machine_, leader),
        block_(launch_, 0) {
    for (const Observer* observer : leader.machine.observers) {
      if (auto copy = observer->for_shared_memory())
        machine_.observers.push_back(checks_.emplace_back(std::move(copy)).get());
    }
    launch_.begin();
    if (leader.tally != nullptr) launch_.tally = &tally_.emplace(leader.program);
  }
  Scout(const Scout&) = delete;
  Scout& operator=(const Scout&) = delete;

  // A block that runs again in its turn counts twice.
  ~Scout() override {
    if (tally_) leader_.tally->add(*tally_);
  }

  void run(std::uint64_t id, Outcome& outcome) noexcept {
    log_ = &outcome.log;
    log_->clear();
    outcome.finished = false;
    try {
      block_.start(id, ++machine_.block_serial);
      for (Observer* observer : machine_.observers) observer->on_block_start(block_);
      while (block_.live_threads != 0) {
        if (!block_.step() || block_.cost > leader_.cost + spare_cost) return;
      }
    } catch (...) {  // Whatever it was happens again in the block's turn.
      return;
    }
    outcome.cost = block_.cost;
    outcome.order_matters = launch_.order_matters;
    outcome.finished = true;
  }

 private:
  [[nodiscard]] std::uint32_t watches(const Launch&) const override { return traffic::global; }

  void on_access(const Access& access) override {
    const Allocation& allocation = *access.allocation;
    const bool fits = access.operation == Operation::read
                          ? allocation.storage->bytes() != nullptr
                          : allocation.role == Role::scratch && access.states == nullptr;
    // The replay has no call stack from which to name a site.
    if (!fits || access.instruction.semantics.strength != Strength::weak ||
        access.warp.paths.current.depth != 0 || log_->bytes() > most_bytes_a_block) {
      throw TurnNeeded{};
    }
    if (access.operation != Operation::read || needs_each(allocation)) return log_->add(access);
    log_->add_extreme(access);
  }

  // The leader stands still meanwhile, so its observers can be asked from any thread.
  bool needs_each(const Allocation& allocation) {
    if (allocation.role != Role::scratch || std::ranges::count(summarised_, &allocation) != 0) return false;
    for (const Observer* observer : leader_.machine.observers) {
      if (observer->needs_each_read(leader_, allocation)) return true;
    }
    summarised_.push_back(&allocation);
    return false;
  }

  void on_sync(const Sync& sync) override {
    if (log_->bytes() > most_bytes_a_block) throw TurnNeeded{};
    log_->add(sync);
  }

  void on_finding(const Finding&) override { throw TurnNeeded{}; }
  void on_limitation(const Limitation&) override { throw TurnNeeded{}; }
  void on_unknown_reached_host() override { throw TurnNeeded{}; }
  void on_busy(bool) override {}

  const Launch& leader_;
  Machine machine_;
  std::vector<std::unique_ptr<Observer>> checks_;
  std::optional<Tally> tally_;
  Launch launch_;
  Block block_;
  ReplayLog* log_ = nullptr;
  std::vector<const Allocation*> summarised_;
};

std::uint64_t Lookahead::advance(Launch& launch) {
  // On any number of threads, the rest of a long launch gains from this.
  for (const Allocation* allocation : launch.memory.live()) allocation->storage->extend_defined();
  const auto threads = static_cast<unsigned>(
      std::min<std::uint64_t>(threads_for(launch), launch.config.grid.volume() - launch.blocks_finished));
  if (threads < 2 || launch.failure != Failure::none || launch.blocks_missing_) return never;
  Lookahead lookahead(launch, threads);
  for (std::size_t share = 2;; share = std::min(8 * share, most_blocks_ahead)) {
    std::vector<std::uint64_t> ids;
    for (BlockOrder later = launch.order_; ids.size() < share * threads;) {
      const std::optional<std::uint64_t> id = later.next();
      if (!id) break;
      ids.push_back(*id);
    }
    if (ids.empty() || !lookahead.commit(lookahead.run(ids))) return growth_before_retry * launch.cost;
  }
}

Lookahead::Lookahead(Launch& launch, unsigned threads) : launch_(launch) {
  while (scouts_.size() < threads) scouts_.push_back(std::make_unique<Scout>(launch));
}

Lookahead::~Lookahead() = default;

std::span<const Lookahead::Outcome> Lookahead::run(std::span<const std::uint64_t> ids) {
  outcomes_.resize(std::max(outcomes_.size(), ids.size()));
  std::atomic<std::size_t> taken = 0;
  std::atomic<std::size_t> bytes = 0;
  std::atomic<bool> stopped = false;
  // A thread inherits the arithmetic of the launch.
  const auto work = [&](Scout& scout) {
    while (!stopped) {
      const std::size_t n = taken++;
      if (n >= ids.size()) return;
      Outcome& outcome = outcomes_[n];
      scout.run(ids[n], outcome);
      if (!outcome.finished || (bytes += outcome.log.bytes()) > most_bytes_a_round) stopped = true;
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (const auto& scout : std::span(scouts_).subspan(1)) threads.emplace_back(work, std::ref(*scout));
    } catch (const std::system_error&) {
      scouts_.resize(threads.size() + 1);
    }
    work(*scouts_.front());
  }
  return std::span(outcomes_).first(std::min(taken.load(), ids.size()));
}

bool Lookahead::commit(std::span<const Outcome> outcomes) {
  RecentWrites writes;
  std::uint64_t events = 0;
  const std::uint64_t before = launch_.cost;
  for (const Outcome& outcome : outcomes) {
    if (!outcome.finished || !outcome.log.is_valid(*launch_.idle_.back(), writes)) return false;
    Block& block = launch_.next_resident();
    block.identify(launch_.order_.next().value(), ++launch_.machine.block_serial);
    block.cost = outcome.cost;
    launch_.order_matters |= outcome.order_matters;
    for (Observer* observer : launch_.machine.observers) observer->on_block_start(block);
    outcome.log.replay(block);
    launch_.retire(block, true);
    ++launch_.blocks_ahead;
    events += outcome.log.events();
  }
  return events * least_cost_an_event < launch_.cost - before;
}

}  // namespace warpcheck::executor
