#include "executor/checks/async/async_order.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "executor/checks/async/global_copies.h"
#include "executor/checks/async/overwrites.h"
#include "executor/checks/async/phases.h"
#include "executor/checks/async/product_starts.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/triton_symbol.h"

namespace warpcheck::executor {

// Of one cluster. Its agents are the warps, three times over, and then the queues.
class AsyncOrder::History {
 public:
  History(const Block& first, bool has_operations, AsyncReports& reports, BlockingWaits& waits)
      : reports_(reports),
        blocking_waits_(waits),
        block_warps_(first.warps.size()),
        has_operations_(has_operations),
        in_step_(is_triton(first.launch.program.kernel()) ? all_lanes : 0),
        global_(reports) {
    const std::uint32_t warps = first.cluster->size() * block_warps_;
    for (std::uint32_t agent = 0; agent < warps; ++agent) warps_.emplace_back(agent, warps);
    for (std::uint32_t rank = 0; rank < first.cluster->size(); ++rank)
      members_.push_back({UseMap(has_operations ? first.shared_bytes.size() : 0)});
  }

  void access(const Access& access) {
    WarpState& warp = state_of(access.warp);
    ++warp.deeds;
    const Semantics semantics = access.instruction.semantics;
    // A bulk store's write is heard of when it completes, and was held to the others when it started.
    if (semantics.asynchronous && access.operation != Operation::read) return;
    if (semantics.asynchronous) global_.add_source({access.allocation, access.begin(), access.end()});
    for (const WarpClocks::Group& group : warp.groups()) {
      Access part = access;
      part.lanes &= group.lanes;
      if (part.lanes == 0) continue;
      part.solid &= part.lanes == access.lanes;
      SharedUse use = use_by(access.warp, access.instruction, part.lanes, access.operation);
      access.allocation == nullptr ? add(part, std::move(use)) : global_.check(part, use, group.clock);
    }
    if (semantics.strength == Strength::weak || semantics.asynchronous) return;
    if (access.operation != Operation::read) release(warp, all_lanes, flags_);
    if (access.operation != Operation::write && semantics.observes) warp.acquire(all_lanes, flags_);
  }

  void access(const AsyncAccess& access) {
    WarpState& warp = state_of(access.warp);
    ++warp.deeds;
    SharedUse use = use_by(access.warp, access.instruction, lane_bit[access.lane], access.operation);
    use.agent = agent_of(access.ticket.queue);
    use.time = access.ticket.number;
    use.queue = access.ticket.kind;
    add(access.owner, access.ranges, use);
    global_.start(access, use, clock_of(use));
    if (use.queue == Ticket::Kind::product) members_[access.owner.rank].products.add(access, warp.now);
  }

  void synchronise(const Sync& sync) {
    switch (sync.kind) {
      case Sync::Kind::block:
      case Sync::Kind::named:
        return meet(sync);
      case Sync::Kind::arrival:
        return release(state_of(*sync.warp), lanes_of(sync), gate_of(sync).gathered);
      case Sync::Kind::warp:
      case Sync::Kind::rendezvous:
        return state_of(*sync.warp).meet(lanes_of(sync) | ~sync.warp->live);
      case Sync::Kind::signal:
        return signal(sync, gate_of(sync));
      case Sync::Kind::expectation:
        return gate_of(sync).phases->expect_bytes(use_by(sync, Operation::update));
      case Sync::Kind::phase:
        return complete_phase(sync, gate_of(sync));
      case Sync::Kind::phase_wait:
        return wait_for_phase(sync, gate_of(sync));
      case Sync::Kind::group_wait:
        return wait_for_group(sync);
      case Sync::Kind::proxy_fence:
        return fence_proxy(sync);
      case Sync::Kind::fence:
        return note_fence(state_of(*sync.warp));
      case Sync::Kind::object_init:
        return start_object(sync, gate_of(sync));
      case Sync::Kind::object_end:
        return end_object(sync, gate_of(sync));
      case Sync::Kind::object_use:
        return use_object(sync, gate_of(sync));
      default:
        return;
    }
  }

  void check_exit(const Block& block) {
    Clock last;
    for (const Warp& warp : block.warps) {
      for (const WarpClocks::Group& group : state_of(warp).groups()) last.join(group.clock);
    }
    for (const auto& [agent, use] : members_[block.rank].must_outlive) {
      if ((use.lanes & ~last.lanes_past(use.agent, use.time)) != 0) reports_.after_exit(use, block);
    }
  }

  void end() {
    for (Member& member : members_) member.overwrites = {};
    for (const auto& [key, gate] : gates_) {
      if (gate.phases) gate.phases->report(reports_, raced_);
    }
  }

  // A hang may have kept their readers away.
  void report_overwrites() {
    for (Member& member : members_) {
      const Overwrites overwrites = std::exchange(member.overwrites, {});
      for (const Race& race : overwrites.all()) report_race(race);
    }
  }

 private:
  using LastUses = std::map<std::uint32_t, SharedUse>;  // By agent.

  struct WarpState : WarpClocks {
    using WarpClocks::WarpClocks;

    std::uint32_t last_fence = 0;         // Its time after that, or after its last release.
    std::optional<SharedUse> empty_wait;  // Its last wait, if no phase had ended there.
  };

  // A barrier of any kind.
  struct Gate {
    Clock gathered;
    Clock passed;  // As of its last complete phase.
    // The rest is for a barrier object.
    SharedUse init;
    LastUses uses;
    std::optional<Phases> phases;
  };

  struct Member {
    UseMap uses;
    LastUses must_outlive;  // By each copy's queue, and by each warp of another block.
    ProductStarts products;
    Overwrites overwrites;
  };

  std::uint32_t agent_of(const void* queue) {
    return queues_.try_emplace(queue, 3 * warps_.size() + queues_.size()).first->second;
  }
  WarpState& state_of(const Warp& warp) { return warps_[warp.block.rank * block_warps_ + warp.index]; }
  Gate& gate_of(const Sync& sync) { return gates_[{sync.barrier, sync.block.rank}]; }
  [[nodiscard]] Mask lanes_of(const Sync& sync) const { return sync.lanes | in_step_; }
  // The lanes of a use share one.
  const Clock& clock_of(const SharedUse& use) { return state_of(*use.warp).of(use.lane()); }

  SharedUse use_by(const Warp& warp, const Instruction& instruction, Mask lanes, Operation operation) {
    const WarpState& state = state_of(warp);
    return {.agent = state.agent,
            .time = state.now,
            .warp = &warp,
            .instruction = &instruction,
            .lanes = lanes,
            .operation = operation};
  }
  SharedUse use_by(const Sync& sync, Operation operation) {
    return use_by(*sync.warp, sync.instruction, sync.lanes, operation);
  }

  // The lanes of `earlier` that are not known to precede `later`.
  Mask unordered_lanes(const SharedUse& later, const SharedUse& earlier) {
    const Clock& clock = clock_of(later);
    const Mask unknown = earlier.lanes & ~clock.lanes_past(earlier.agent, earlier.time);
    if (earlier.queue) return unknown;
    if (!earlier.writes() && clock[warps_[earlier.agent].multiplied] > earlier.time) return 0;
    return earlier.warp == later.warp ? unknown & ~later.lanes & ~in_step_ : unknown;
  }

  static void note_fence(WarpState& warp) { warp.last_fence = ++warp.now; }
  static void release(WarpState& warp, Mask lanes, Clock& target) {
    warp.release(lanes, target);
    note_fence(warp);
  }

  void fence_proxy(const Sync& sync) {
    if (sync.instruction.semantics.space == ptx::Space::global) return;
    WarpState& warp = state_of(*sync.warp);
    note_fence(warp);
    warp.update(lanes_of(sync), [&](WarpClocks::Group& group) {
      group.clock.copy_times(warps_.front().fenced, warps_.size());
      group.clock.advance(warp.fenced, warp.now, group.lanes);
    });
  }

  void meet(const Sync& sync) {
    const auto for_each_waiting = [&](const auto& visit) {
      for (const Warp& warp : sync.block.warps) {
        const Mask lanes = sync.waited[warp.index];
        if (lanes != 0) visit(state_of(warp), lanes | ~warp.live);
      }
    };
    Clock gathered = std::exchange(gate_of(sync).gathered, {});
    for_each_waiting([&](WarpState& warp, Mask lanes) {
      warp.meet(lanes);
      release(warp, lanes, gathered);
    });
    for_each_waiting([&](WarpState& warp, Mask lanes) { warp.acquire(lanes, gathered); });
  }

  // Even a relaxed arrival tells how far the warp has come. Only its mbarrier.init needs a fence to go along.
  void signal(const Sync& sync, Gate& gate) {
    WarpState& warp = state_of(*sync.warp);
    ++warp.deeds;
    if (gate.phases) gate.phases->arrive(use_by(sync, Operation::update), warp);
    if (sync.instruction.semantics.release) return release(warp, lanes_of(sync), gate.gathered);
    warp.release(lanes_of(sync), gate.gathered);
    for (auto& [key, other] : gates_) {
      if (other.init.warp == sync.warp && other.init.time >= warp.last_fence) other.init.time = warp.now;
    }
  }

  void complete_phase(const Sync& sync, Gate& gate) {
    if (gate.phases) gate.phases->complete(gate.gathered);
    gate.gathered.advance(agent_of(sync.barrier), sync.count);
    gate.passed = gate.gathered;
  }

  void wait_for_phase(const Sync& sync, Gate& gate) {
    WarpState& warp = state_of(*sync.warp);
    if (gate.phases) {
      const SharedUse wait = use_by(sync, Operation::read);
      gate.phases->wait(wait, warp, blocking_waits_.blocks(sync.warp->program, sync.instruction));
      warp.empty_wait = gate.phases->is_fresh() ? std::optional(wait) : std::nullopt;
    }
    warp.acquire(lanes_of(sync), gate.passed);
  }

  void wait_for_group(const Sync& sync) {
    const auto queue = queues_.find(sync.barrier);
    if (queue == queues_.end()) return;
    state_of(*sync.warp).update(lanes_of(sync), [&](WarpClocks::Group& group) {
      group.clock.advance(queue->second, sync.count);
      members_[sync.block.rank].products.for_each(sync, [&](std::uint32_t warp, std::uint32_t time) {
        group.clock.advance(state_of(sync.block.warps[warp]).multiplied, time);
      });
    });
  }

  void start_object(const Sync& sync, Gate& gate) {
    if (!gate.phases) gate.phases.emplace(agent_of(sync.barrier));
    end_object(sync, gate);
    gate.init = use_by(sync, Operation::write);
  }

  // A copy's phase also tells that its thread has come as far as its start.
  void use_object(const Sync& sync, Gate& gate) {
    const SharedUse use = use_by(sync, Operation::update);
    if (unordered_lanes(use, gate.init) != 0) reports_.before_init(use, gate.init, sync.block);
    if (sync.instruction.semantics.asynchronous) {
      gate.phases->add_copy();
      return state_of(*sync.warp).release(lanes_of(sync), gate.gathered);
    }
    gate.uses[use.agent] = use;
    if (&sync.block != &sync.warp->block) members_[sync.block.rank].must_outlive[use.agent] = use;
  }

  void end_object(const Sync& sync, Gate& gate) {
    const SharedUse end = use_by(sync, Operation::write);
    for (const auto& [agent, use] : std::exchange(gate.uses, {})) {
      if (unordered_lanes(end, use) != 0) reports_.after_end(use, end);
    }
    gate.phases->restart();
  }

  void check_alive(const Block& owner, const SharedUse& use) {
    const bool remote = &owner != &use.warp->block;
    const auto has_started = [&](const Warp& other) {
      return state_of(*use.warp).has_heard(state_of(other).agent, 0);
    };
    if (remote && std::ranges::none_of(owner.warps, has_started)) reports_.before_start(use);
    if (remote || (use.queue && use.queue != Ticket::Kind::product))
      members_[owner.rank].must_outlive[use.agent] = use;
  }

  void add(const Access& access, SharedUse use) {
    const Block& owner = access.remote != nullptr ? *access.remote : access.warp.block;
    if (!has_operations_) return check_alive(owner, use);
    ranges_.clear();
    access.for_each_range([&](std::uint64_t first, std::uint64_t end) {
      ranges_.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end - first)});
    });
    if (!std::has_single_bit(access.lanes)) {
      auto bytes = std::make_shared<LaneBytes>();
      for (int lane = 0; lane < warp_size; ++lane) bytes->offsets[lane] = access.offset(lane);
      bytes->size = access.size;
      use.lane_bytes = std::move(bytes);
    }
    add(owner, ranges_, use);
  }

  void add(const Block& owner, std::span<const SharedRange> ranges, const SharedUse& use) {
    check_alive(owner, use);
    meet_overwrites(owner, ranges, use);
    bool written = use.writes();
    members_[owner.rank].uses.add(ranges, use, [&](const SharedUse& earlier, std::uint32_t offset) {
      written |= earlier.writes();
      const bool conflicts = earlier.operation != use.operation || use.operation == Operation::write;
      if (!conflicts || !(use.queue || earlier.queue)) return;
      if (const auto race = overlap_of(earlier, unordered_lanes(use, earlier), ranges, offset))
        return note_race(use, ranges, *race, owner);
      if (!earlier.writes() || earlier.queue || earlier.instruction->semantics.crosses_proxies ||
          use.instruction->semantics.crosses_proxies)
        return;
      const Mask unfenced =
          earlier.lanes & ~clock_of(use).lanes_past(warps_[earlier.agent].fenced, earlier.time);
      if (const auto write = overlap_of(earlier, unfenced, ranges, offset))
        reports_.unfenced(use, write->use, owner, write->offset);
    });
    if (const auto& wait = state_of(*use.warp).empty_wait; wait && !written)
      reports_.first_parity(*wait, use);
  }

  void note_race(const SharedUse& use, std::span<const SharedRange> ranges, const Overlap& earlier,
                 const Block& owner) {
    const auto fills = [](const SharedUse& one) {
      return one.queue == Ticket::Kind::phase && one.operation == Operation::write;
    };
    const Race race{use, earlier, &owner, state_of(*use.warp).has_heard(earlier.use.agent, earlier.use.time)};
    fills(use) && fills(earlier.use) ? members_[owner.rank].overwrites.add(ranges, race) : report_race(race);
  }

  // A read shows the race, and a write that follows both copies undoes it.
  void meet_overwrites(const Block& owner, std::span<const SharedRange> ranges, const SharedUse& use) {
    members_[owner.rank].overwrites.meet(ranges, [&](const Race& race) {
      if (use.operation == Operation::write)
        return unordered_lanes(use, race.later) == 0 && unordered_lanes(use, race.earlier.use) == 0;
      report_race(race);
      return true;
    });
  }

  void report_race(const Race& race) {
    const auto& [earlier, offset] = race.earlier;
    for (const SharedUse* each : {&race.later, &earlier}) {
      if (each->queue == Ticket::Kind::phase) raced_.insert({each->agent, state_of(*each->warp).agent});
    }
    race.heard ? reports_.lanes_apart(race.later, earlier, *race.owner, offset)
               : reports_.unordered(race.later, earlier, *race.owner, offset);
  }

  AsyncReports& reports_;
  BlockingWaits& blocking_waits_;
  const std::uint32_t block_warps_;
  const bool has_operations_;
  const Mask in_step_;            // All lanes in Triton's code, whose warps never diverge.
  std::vector<WarpState> warps_;  // By agent.
  Clock flags_;                   // What strong accesses pass on.
  std::vector<Member> members_;   // By rank.
  std::map<std::pair<const void*, std::uint32_t>, Gate> gates_;  // By the barrier, and the rank of its block.
  std::unordered_map<const void*, std::uint32_t> queues_;
  std::set<std::uint32_t> raced_;  // See Phases::report().
  GlobalCopies global_;
  std::vector<SharedRange> ranges_;
};

std::uint32_t AsyncOrder::watches(const Launch& launch) const {
  return launch.has_clusters() ? traffic::shared | traffic::scratch_reads | traffic::global_writes : 0;
}

void AsyncOrder::on_launch(Launch& launch) {
  has_operations_ =
      launch.has_clusters() && std::ranges::any_of(launch.program.code, [](const Instruction& instruction) {
        return instruction.semantics.asynchronous;
      });
}

void AsyncOrder::on_block_start(Block& block) {
  if (!block.cluster) return;
  if (block.slot >= clusters_.size()) clusters_.resize(block.slot + 1);
  clusters_[block.slot] = block.rank == 0
                              ? std::make_shared<History>(block, has_operations_, reports_, blocking_waits_)
                              : clusters_[block.cluster->block(0).slot];
}

void AsyncOrder::on_access(const Access& access) { clusters_[access.warp.block.slot]->access(access); }

void AsyncOrder::on_async(const AsyncAccess& access) { clusters_[access.owner.slot]->access(access); }

void AsyncOrder::on_sync(const Sync& sync) {
  if (sync.block.cluster) clusters_[sync.block.slot]->synchronise(sync);
}

void AsyncOrder::on_block_end(Block& block, bool finished) {
  if (!block.cluster || block.launch.failure != Failure::none) return;
  if (finished) clusters_[block.slot]->check_exit(block);
  if (block.rank == 0) clusters_[block.slot]->end();
}

void AsyncOrder::on_launch_end(Launch& launch) {
  for (const std::shared_ptr<History>& cluster : clusters_) {
    if (cluster && launch.failure == Failure::timeout) cluster->report_overwrites();
  }
  reports_.flush(launch);
  clusters_.clear();
  blocking_waits_.clear();
}

}  // namespace warpcheck::executor
