#include "executor/machine/grid/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

// A kernel may try a wait so often in vain, and still count as one that gives up or does something else.
constexpr std::uint32_t most_timeouts = 1024;

// The lower, the likelier it is the cause of a deadlock and not its victim.
int blame_order(const Suspension& wait) {
  if (wait.on == Suspension::On::registers) return -1;
  if (wait.on != Suspension::On::phase) return wait.on == Suspension::On::warpgroup ? 1 : 4;
  return wait.object->has_wrong_bytes() ? 0 : wait.object->last_change() ? 2 : 3;
}

const char* advice(const Suspension& wait) {
  switch (wait.on) {
    case Suspension::On::registers:
      return "setmaxnreg.inc can take only what whole warpgroups of the block give up with setmaxnreg.dec";
    case Suspension::On::phase:
      return wait.object->has_wrong_bytes()
                 ? "expect_tx must give just the bytes of the copies that signal it"
                 : "an mbarrier.arrive is missing, or a wait has the wrong parity, or mbarrier.init the "
                   "wrong count";
    case Suspension::On::warpgroup:
      return "all four must run each wgmma";
    default:
      return "each must run barrier.cluster.arrive";
  }
}

}  // namespace

std::vector<std::uint64_t> cluster_around(std::uint64_t block, const LaunchConfig& config) {
  const Dim3 grid = config.grid;
  const Dim3 extent = config.cluster_extent();
  const Dim3 own = unflatten(block, grid);
  std::vector<std::uint64_t> ids(extent.volume());
  for (std::uint64_t rank = 0; rank < ids.size(); ++rank) {
    const Dim3 within = unflatten(rank, extent);
    const std::uint64_t x = own.x - own.x % extent.x + within.x;
    const std::uint64_t y = own.y - own.y % extent.y + within.y;
    const std::uint64_t z = own.z - own.z % extent.z + within.z;
    ids[rank] = x + grid.x * (y + grid.y * z);
  }
  return ids;
}

std::uint32_t rank_in(Dim3 cluster, Dim3 block) {
  return block.x % cluster.x + cluster.x * (block.y % cluster.y + cluster.y * (block.z % cluster.z));
}

void Cluster::form(const std::vector<Block*>& blocks) {
  const auto cluster = std::make_shared<Cluster>();
  for (Block* block : blocks) {
    block->cluster = cluster;
    block->rank = cluster->size();
    cluster->members_.push_back({block, std::vector<WarpQueues>(block->warps.size())});
    for (WarpQueues& queues : cluster->members_.back().warps)
      queues.fragments.resize(block->launch.program.fragment_registers);
  }
}

bool Cluster::step() {
  const bool reversed = block(0).launch.options.schedule % 2 != 0;
  bool worked = false;
  for (std::uint32_t n = 0; n < size(); ++n) {
    Block& member = block(reversed ? size() - 1 - n : n);
    if (member.live_threads != 0) worked |= member.step();
  }
  if (worked) return true;
  const bool patient = timeouts_ < most_timeouts;
  bool suspended = false;
  bool spinning = false;
  for (const Member& member : members_) {
    for (const Warp& warp : member.block->warps) {
      suspended |= warp.suspended != 0;
      spinning |= (warp.paths.runnable() & ~warp.suspended) != 0;
      if (patient) queues(warp).timed_out = warp.suspended;
    }
  }
  if (suspended && !patient && !spinning) report_deadlock();
  timeouts_ += suspended && patient ? 1 : 0;
  return suspended && patient;
}

bool Cluster::has_ended() const {
  return std::ranges::all_of(members_, [](const Member& member) { return member.block->live_threads == 0; });
}

Mbarrier& Cluster::mbarrier(Block& owner, std::uint32_t offset) {
  return members_[owner.rank].mbarriers.try_emplace(offset, owner, offset).first->second;
}

void Cluster::suspend(Warp& warp, const Instruction& instruction, Mask lanes, Suspension::On on,
                      const Mbarrier* object) {
  WarpQueues& own = queues(warp);
  own.suspension = {on, {&warp, &instruction, first_lane(lanes)}, object};
  // A loop that also polls memory may be waiting for another cluster.
  if (std::exchange(own.strong_reads_at_timeout, warp.strong_reads) != warp.strong_reads) timeouts_ = 0;
  // Any other is left to report_deadlock(), which can say more than that its state repeats.
  if (timeouts_ != 0) warp.loops.reset();
  warp.suspend(instruction, lanes);
}

void Cluster::note_progress() {
  timeouts_ = 0;
  ++block(0).launch.changes;
}

void Cluster::signal(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const Member& member : members_) {
    warp.launch.notify({.kind = Sync::Kind::signal,
                        .block = *member.block,
                        .instruction = instruction,
                        .warp = &warp,
                        .lanes = lanes,
                        .barrier = this});
  }
}

void Cluster::arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpQueues& own = queues(warp);
  if (const Mask again = own.at_cluster_barrier & lanes; again != 0) {
    warp.launch.stop(
        Failure::trap,
        {.kind = Kind::barrier,
         .message = "a thread arrives twice at the cluster's barrier: barrier.cluster.wait must come between",
         .variant = "cluster",
         .site = warp.site(instruction, first_lane(again))});
  }
  own.at_cluster_barrier |= lanes;
  own.past_cluster_barrier &= ~lanes;
  arrived_ += std::popcount(lanes);
  signal(warp, instruction, lanes);
  try_open(instruction);
}

void Cluster::wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpQueues& own = queues(warp);
  if ((lanes & ~own.past_cluster_barrier) != 0)
    return suspend(warp, instruction, lanes, Suspension::On::cluster);
  own.past_cluster_barrier &= ~lanes;
  warp.block.note_wait(warp);
  warp.launch.notify({.kind = Sync::Kind::phase_wait,
                      .block = warp.block,
                      .instruction = instruction,
                      .warp = &warp,
                      .lanes = lanes,
                      .barrier = this});
}

// The barrier waits for a thread to exit as it would for a relaxed arrival.
void Cluster::exited(Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpQueues& own = queues(warp);
  for (const int lane : LanesOf{own.stores.empty() ? 0 : lanes}) own.complete_stores(lane, UINT32_MAX);
  if (!warp.program.knows_clusters) return;
  arrived_ -= std::popcount(own.at_cluster_barrier & lanes);
  own.at_cluster_barrier &= ~lanes;
  signal(warp, instruction, lanes);
  try_open(instruction);
}

void Cluster::try_open(const Instruction& instruction) {
  note_progress();
  std::uint32_t live = 0;
  for (const Member& member : members_) live += member.block->live_threads;
  if (arrived_ == 0 || arrived_ != live) return;
  arrived_ = 0;
  ++phases_;
  for (Member& member : members_) {
    for (WarpQueues& warp : member.warps)
      warp.past_cluster_barrier |= std::exchange(warp.at_cluster_barrier, 0);
    member.block->launch.notify({.kind = Sync::Kind::phase,
                                 .block = *member.block,
                                 .instruction = instruction,
                                 .barrier = this,
                                 .count = phases_});
  }
}

void Cluster::report_deadlock() const {
  std::vector<Suspension> waits;
  std::uint32_t live = 0;
  for (const Member& member : members_) {
    live += member.block->live_threads;
    for (const Warp& warp : member.block->warps) {
      if (warp.suspended != 0) waits.push_back(member.warps[warp.index].suspension);
    }
  }
  std::ranges::stable_sort(waits, {}, blame_order);
  const auto awaited = [&](const Suspension& wait) -> std::string {
    const Instruction& instruction = *wait.origin.instruction;
    switch (wait.on) {
      case Suspension::On::registers:
        return fmt::format("{} registers for each thread, in a block whose threads started with {}",
                           instruction.immediate, instruction.mode);
      case Suspension::On::phase:
        return wait.object->progress();
      case Suspension::On::warpgroup:
        return "the other warps of its warpgroup to start the same wgmma";
      default:
        return fmt::format("the cluster's barrier, which expects {} threads and has had {}", live, arrived_);
    }
  };
  const Suspension& first = waits.front();
  Finding finding{.kind = Kind::hang,
                  .message = fmt::format("deadlock: this waits for {}: {}", awaited(first), advice(first)),
                  .variant = "deadlock",
                  .site = first.origin.site()};
  const auto other = std::ranges::find_if(
      waits, [&](const Suspension& wait) { return wait.origin.instruction != first.origin.instruction; });
  if (first.object != nullptr && first.object->last_change()) {
    finding.related = first.object->last_change()->site();
  } else if (other != waits.end()) {
    finding.message += ". Another thread waits for " + awaited(*other);
    finding.related = other->origin.site();
  }
  block(0).launch.stop(Failure::timeout, finding);
}

}  // namespace warpcheck::executor
