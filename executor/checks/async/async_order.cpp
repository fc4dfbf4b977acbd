#include "executor/checks/async/async_order.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <unordered_map>
#include <utility>

#include "executor/checks/async/store_targets.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

class Clock {
 public:
  [[nodiscard]] std::uint32_t operator[](std::uint32_t agent) const {
    return agent < times_.size() ? times_[agent] : 0;
  }
  [[nodiscard]] bool covers(const SharedUse& use) const { return (*this)[use.agent] > use.time; }

  void advance(std::uint32_t agent, std::uint32_t time) {
    if (agent >= times_.size()) times_.resize(agent + 1);
    times_[agent] = std::max(times_[agent], time);
  }
  void join(const Clock& other) {
    if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
    for (std::size_t n = 0; n < other.times_.size(); ++n) times_[n] = std::max(times_[n], other.times_[n]);
  }

 private:
  std::vector<std::uint32_t> times_;
};

}  // namespace

// Of one cluster. Its agents are the warps, the same again for proxy fences, and then the queues.
class AsyncOrder::History {
 public:
  History(const Block& first, AsyncReports& reports)
      : reports_(reports),
        block_warps_(first.warps.size()),
        clocks_(first.cluster->size() * block_warps_),
        last_fences_(clocks_.size()) {
    for (std::uint32_t agent = 0; agent < clocks_.size(); ++agent) clocks_[agent].advance(agent, 1);
    for (std::uint32_t rank = 0; rank < first.cluster->size(); ++rank)
      members_.push_back({UseMap(first.shared_bytes.size())});
  }

  void access(const Access& access) {
    const Warp& warp = access.warp;
    if (access.allocation == nullptr) {
      ranges_.clear();
      access.for_each_range([&](std::uint64_t first, std::uint64_t end) {
        ranges_.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end - first)});
      });
      add(access.remote != nullptr ? *access.remote : warp.block, ranges_,
          use_by(warp, access.instruction, access.lanes, access.operation));
    }
    const Semantics semantics = access.instruction.semantics;
    // A bulk store's write is heard of when it completes, and was held to the others when it started.
    if (access.allocation != nullptr && !stored_.empty() &&
        (!semantics.asynchronous || access.operation == Operation::read)) {
      const SharedUse use = use_by(warp, access.instruction, access.lanes, access.operation);
      access.for_each_range([&](std::uint64_t first, std::uint64_t end) {
        check_stored({access.allocation, first, end}, use);
      });
    }
    if (semantics.strength == Strength::weak || semantics.asynchronous) return;
    if (access.operation != Operation::read) release(agent_of(warp), flags_);
    if (access.operation != Operation::write && semantics.observes) clock_of(warp).join(flags_);
  }

  void access(const AsyncAccess& access) {
    SharedUse use = use_by(access.warp, access.instruction, lane_bit[access.lane], access.operation);
    use.agent = agent_of(access.ticket.queue);
    use.time = access.ticket.number;
    use.queue = access.ticket.kind;
    add(access.owner, access.ranges, use);
    use.operation =
        access.instruction.semantics.strength == Strength::weak ? Operation::write : Operation::update;
    for (const GlobalRange& range : access.targets) check_stored(range, use);
    for (const GlobalRange& range : access.targets) stored_.add(range, use);
  }

  void synchronise(const Sync& sync) {
    Gate& gate = gates_[{sync.barrier, sync.block.rank}];
    switch (sync.kind) {
      case Sync::Kind::block:
      case Sync::Kind::named:
        return meet(sync, gate);
      case Sync::Kind::arrival:
        return release(agent_of(*sync.warp), gate.gathered);
      case Sync::Kind::signal:
        return signal(sync, gate);
      case Sync::Kind::phase:
        gate.gathered.advance(agent_of(sync.barrier), sync.count);
        gate.passed = gate.gathered;
        gate.phases = sync.count;
        gate.arrivals_before = std::exchange(gate.last_arrivals, std::exchange(gate.arrivals, {}));
        gate.copies <<= 1;
        return;
      case Sync::Kind::phase_wait:
        if (gate.init) check_parity(sync, gate);
        return clock_of(*sync.warp).join(gate.passed);
      case Sync::Kind::group_wait:
        return clock_of(*sync.warp).advance(agent_of(sync.barrier), sync.count);
      case Sync::Kind::proxy_fence:
        if (sync.instruction.semantics.space == ptx::Space::global) return;
        for (std::uint32_t agent = 0; agent < clocks_.size(); ++agent)
          clock_of(*sync.warp).advance(fenced(agent), clock_of(*sync.warp)[agent]);
        [[fallthrough]];
      case Sync::Kind::fence:
        return note_fence(agent_of(*sync.warp));
      case Sync::Kind::object_init:
        end_object(sync, gate);
        gate.init = use_by(*sync.warp, sync.instruction, sync.lanes, Operation::write);
        return;
      case Sync::Kind::object_end:
        return end_object(sync, gate);
      case Sync::Kind::object_use:
        return use_object(sync, gate);
      default:
        return;
    }
  }

  void end(const Block& block) {
    Clock last;
    for (const Warp& warp : block.warps) last.join(clock_of(warp));
    for (const auto& [agent, use] : members_[block.rank].must_outlive) {
      if (!last.covers(use)) reports_.after_exit(use, block);
    }
  }

 private:
  using LastUses = std::map<std::uint32_t, SharedUse>;  // By agent.

  // A barrier of any kind.
  struct Gate {
    Clock gathered;
    Clock passed;  // As of its last complete phase.
    // The rest is for a barrier object.
    std::optional<SharedUse> init;
    LastUses uses;
    std::uint32_t phases = 0;
    // In the phase that is under way, in the last complete one, and in the one before.
    std::vector<SharedUse> arrivals;
    std::vector<SharedUse> last_arrivals;
    std::vector<SharedUse> arrivals_before;
    std::bitset<3> copies;  // Whether those phases, in that order, wait for a copy too.
  };

  struct Member {
    UseMap uses;
    LastUses must_outlive;  // By each copy's queue, and by each warp of another block.
  };

  [[nodiscard]] std::uint32_t agent_of(const Warp& warp) const {
    return warp.block.rank * block_warps_ + warp.index;
  }
  [[nodiscard]] std::uint32_t fenced(std::uint32_t agent) const { return clocks_.size() + agent; }
  std::uint32_t agent_of(const void* queue) {
    return queues_.try_emplace(queue, 2 * clocks_.size() + queues_.size()).first->second;
  }
  Clock& clock_of(const Warp& warp) { return clocks_[agent_of(warp)]; }

  SharedUse use_by(const Warp& warp, const Instruction& instruction, Mask lanes, Operation operation) {
    const std::uint32_t agent = agent_of(warp);
    return {agent,
            clocks_[agent][agent] - 1,
            &warp,
            &instruction,
            static_cast<std::uint8_t>(first_lane(lanes)),
            operation};
  }

  void tick(std::uint32_t agent) { clocks_[agent].advance(agent, clocks_[agent][agent] + 1); }
  void note_fence(std::uint32_t agent) {
    last_fences_[agent] = clocks_[agent][agent];
    tick(agent);
  }
  void release(std::uint32_t agent, Clock& target) {
    target.join(clocks_[agent]);
    note_fence(agent);
  }

  void meet(const Sync& sync, Gate& gate) {
    const std::uint32_t first = sync.block.rank * block_warps_;
    for (std::uint32_t n = 0; n < sync.waited.size(); ++n) {
      if (sync.waited[n] != 0) release(first + n, gate.gathered);
    }
    for (std::uint32_t n = 0; n < sync.waited.size(); ++n) {
      if (sync.waited[n] != 0) clocks_[first + n].join(gate.gathered);
    }
    gate.gathered = {};
  }

  // Even a relaxed arrival tells how far the warp has come. Only its mbarrier.init needs a fence to go along.
  void signal(const Sync& sync, Gate& gate) {
    const std::uint32_t agent = agent_of(*sync.warp);
    if (gate.init)
      gate.arrivals.push_back(use_by(*sync.warp, sync.instruction, sync.lanes, Operation::update));
    if (sync.instruction.semantics.release) return release(agent, gate.gathered);
    gate.gathered.join(clocks_[agent]);
    tick(agent);
    for (auto& [key, other] : gates_) {
      if (other.init && other.init->agent == agent && other.init->time >= last_fences_[agent])
        other.init->time = clocks_[agent][agent] - 1;
    }
  }

  void use_object(const Sync& sync, Gate& gate) {
    const SharedUse use = use_by(*sync.warp, sync.instruction, sync.lanes, Operation::update);
    if (!clock_of(*sync.warp).covers(*gate.init)) reports_.before_init(use, *gate.init, sync.block);
    if (sync.instruction.semantics.asynchronous) {
      gate.copies.set(0);
      return;
    }
    gate.uses[use.agent] = use;
    if (&sync.block != &sync.warp->block) members_[sync.block.rank].must_outlive[use.agent] = use;
  }

  void end_object(const Sync& sync, Gate& gate) {
    for (const auto& [agent, use] : std::exchange(gate.uses, {})) {
      if (!clock_of(*sync.warp).covers(use))
        reports_.after_end(use, use_by(*sync.warp, sync.instruction, sync.lanes, Operation::write));
    }
    gate.arrivals = gate.last_arrivals = gate.arrivals_before = {};
    gate.copies.reset();
  }

  // A wait tells phases apart only by their parity, so it also passes for as long as the phase before the one
  // that it means is under way. The warp must know that one to be over: by a wait, by all of its arrivals if
  // it has no copy, or by one of the next.
  void check_parity(const Sync& sync, const Gate& gate) {
    const Clock& clock = clock_of(*sync.warp);
    if (clock[agent_of(sync.barrier)] + 1 >= gate.phases) return;
    const auto known = [&](const SharedUse& arrival) { return clock.covers(arrival); };
    const auto unknown = gate.copies.test(2) ? gate.arrivals_before.begin()
                                             : std::ranges::find_if_not(gate.arrivals_before, known);
    if (unknown != gate.arrivals_before.end() && std::ranges::none_of(gate.last_arrivals, known))
      reports_.skipped_phase(use_by(*sync.warp, sync.instruction, sync.lanes, Operation::read), *unknown);
  }

  void check_stored(const GlobalRange& range, const SharedUse& use) {
    stored_.for_each(range, [&](const SharedUse& store, std::uint64_t offset) {
      const bool both_atomic =
          store.operation == Operation::update && use.instruction->semantics.strength != Strength::weak;
      // Where lanes store together, the race check compares their values.
      const bool in_step =
          store.warp == use.warp && store.instruction == use.instruction && store.lane != use.lane;
      if (!both_atomic && !in_step && !clock_of(*use.warp).covers(store))
        reports_.under_store(use, store, *range.allocation, offset);
    });
  }

  [[nodiscard]] bool knows_started(const Clock& clock, const Block& block) const {
    return std::ranges::any_of(block.warps, [&](const Warp& warp) { return clock[agent_of(warp)] != 0; });
  }

  void add(const Block& owner, std::span<const SharedRange> ranges, const SharedUse& use) {
    const Clock& clock = clock_of(*use.warp);
    Member& member = members_[owner.rank];
    const bool remote = &owner != &use.warp->block;
    if (remote && !knows_started(clock, owner)) reports_.before_start(use);
    if (remote || (use.queue && use.queue != Ticket::Kind::product)) member.must_outlive[use.agent] = use;
    member.uses.add(ranges, use, [&](const SharedUse& earlier, std::uint32_t offset) {
      const bool conflicts = earlier.operation != use.operation || use.operation == Operation::write;
      if (!conflicts || !(use.queue || earlier.queue)) return;
      if (!clock.covers(earlier)) return reports_.unordered(use, earlier, owner, offset);
      const bool needs_fence = earlier.writes() && !earlier.queue &&
                               !earlier.instruction->semantics.crosses_proxies &&
                               !use.instruction->semantics.crosses_proxies;
      if (needs_fence && clock[fenced(earlier.agent)] <= earlier.time)
        reports_.unfenced(use, earlier, owner, offset);
    });
  }

  AsyncReports& reports_;
  const std::uint32_t block_warps_;
  std::vector<Clock> clocks_;               // By warp.
  std::vector<std::uint32_t> last_fences_;  // A warp's time after its last fence or release.
  Clock flags_;                             // What strong accesses pass on.
  std::vector<Member> members_;             // By rank.
  std::map<std::pair<const void*, std::uint32_t>, Gate> gates_;  // By the barrier, and the rank of its block.
  std::unordered_map<const void*, std::uint32_t> queues_;
  StoreTargets stored_;
  std::vector<SharedRange> ranges_;
};

std::uint32_t AsyncOrder::watches(const Launch& launch) const {
  return launch.has_clusters() ? traffic::shared | traffic::scratch_reads | traffic::global_writes : 0;
}

void AsyncOrder::on_block_start(Block& block) {
  if (!block.cluster) return;
  if (block.slot >= clusters_.size()) clusters_.resize(block.slot + 1);
  clusters_[block.slot] =
      block.rank == 0 ? std::make_shared<History>(block, reports_) : clusters_[block.cluster->block(0).slot];
}

void AsyncOrder::on_access(const Access& access) { clusters_[access.warp.block.slot]->access(access); }

void AsyncOrder::on_async(const AsyncAccess& access) { clusters_[access.owner.slot]->access(access); }

void AsyncOrder::on_sync(const Sync& sync) {
  if (sync.block.cluster && sync.kind != Sync::Kind::warp) clusters_[sync.block.slot]->synchronise(sync);
}

void AsyncOrder::on_block_end(Block& block, bool finished) {
  if (block.cluster && finished && block.launch.failure == Failure::none) clusters_[block.slot]->end(block);
}

}  // namespace warpcheck::executor
