#include "executor/machine/grid/launch.h"

#include <algorithm>

#include "executor/machine/grid/block.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/lookahead.h"
#include "executor/machine/hardware.h"

namespace warpcheck::executor {
namespace {

constexpr std::uint32_t most_failures = 4096;
// Stalls for each resident block after which more blocks start, even if some warp seems to work.
constexpr std::uint64_t stall_patience = 256;

}  // namespace

Launch::Launch(Machine& machine, std::shared_ptr<const Program> code, LaunchConfig launch_config,
               Budget budget)
    : machine(machine),
      memory(machine.memory),
      options(machine.options),
      shared_program(std::move(code)),
      program(*shared_program),
      config(std::move(launch_config)),
      budget(budget),
      footprints(program.footprints.data()),
      blocks_missing_(budget.sampled && config.grid.volume() > 1) {
  // The driver leaves the limit raised.
  machine.stack_size = std::max<std::uint64_t>(machine.stack_size, (program.least_stack + 15) / 16 * 16);
}

Launch::Launch(Machine& machine, const Launch& leader)
    : machine(machine),
      memory(leader.memory),
      options(machine.options),
      shared_program(leader.shared_program),
      program(leader.program),
      config(leader.config),
      budget(leader.budget),
      blocks_missing_(false),
      ahead_(true),
      own_footprints_(program.footprints) {
  footprints = own_footprints_.data();
  machine.stack_size = leader.machine.stack_size;
}

Launch::~Launch() = default;

void Launch::require_turn() const {
  if (ahead_) throw TurnNeeded{};
}

void Launch::begin() {
  for (Observer* observer : machine.observers) {
    observer->on_launch(*this);
    for (std::size_t kind = 0; kind < watchers_.size(); ++kind) {
      if ((observer->watches(*this) >> kind & 1) != 0) watchers_[kind].push_back(observer);
    }
  }
}

void Launch::run(BlockOrder order) {
  order_ = std::move(order);
  try {
    run_blocks();
  } catch (const LaunchStopped&) {
    for (const Block* block : resident_) cost += block->cost;
  }
}

void Launch::end() {
  for (Observer* observer : machine.observers) observer->on_launch_end(*this);
}

// A block runs to its end before the next starts, unless it waits for one.
void Launch::run_blocks() {
  std::uint64_t look_ahead_at = Lookahead::least_cost;
  while (!resident_.empty() || admit(1)) {
    bool worked = false;
    for (std::size_t n = 0; n < resident_.size();) {
      Block* block = resident_[n];
      worked |= step(*block);
      if (n < resident_.size() && resident_[n] == block) ++n;
    }
    if (!worked || stalls > stall_patience * resident_.size()) break_stall();
    if (resident_.empty() && cost > look_ahead_at) look_ahead_at = Lookahead::advance(*this);
  }
}

Block& Launch::next_resident() {
  if (idle_.empty())
    idle_.push_back(blocks_.emplace_back(std::make_unique<Block>(*this, blocks_.size())).get());
  resident_.push_back(idle_.back());
  idle_.pop_back();
  return *resident_.back();
}

// The blocks of a cluster take the turn of their first, and retire together.
bool Launch::step(Block& block) {
  if (block.rank != 0) return false;
  bool finished = true;
  try {
    const bool worked = block.cluster ? block.cluster->step() : block.step();
    if (block.cluster ? !block.cluster->has_ended() : block.live_threads != 0) return worked;
  } catch (const BlockAbandoned&) {
    blocks_missing_ = true;
    finished = false;
  }
  if (!block.cluster) retire(block, finished);
  for (std::uint32_t rank = block.cluster ? block.cluster->size() : 0; rank-- > 0;)
    retire(block.cluster->block(rank), finished);
  return true;
}

void Launch::start_cluster(std::uint64_t member) {
  const std::vector<std::uint64_t> ids = cluster_around(member, config);
  if (ids.size() > 1 && !started_clusters_.insert(ids.front()).second) return;
  std::vector<Block*> blocks;
  for (const std::uint64_t id : ids) blocks.emplace_back(&next_resident())->start(id, ++machine.block_serial);
  Cluster::form(blocks);
  for (Block* block : blocks) {
    for (Observer* observer : machine.observers) observer->on_block_start(*block);
  }
}

bool Launch::admit(std::size_t count) {
  const std::size_t room =
      std::size_t{hardware::card().multiprocessors} *
      std::max(1U, hardware::blocks_per_multiprocessor(config.block.volume(),
                                                       program.static_shared + config.dynamic_shared));
  const std::size_t before = resident_.size();
  while (resident_.size() < std::min(before + count, room) && cost < budget.launch) {
    const std::optional<std::uint64_t> id = order_.next();
    if (!id) break;
    if (has_clusters()) {
      start_cluster(*id);
      continue;
    }
    Block& block = next_resident();
    block.start(*id, ++machine.block_serial);
    for (Observer* observer : machine.observers) observer->on_block_start(block);
  }
  stalls = 0;
  return resident_.size() > before;
}

void Launch::retire(Block& block, bool finished) {
  cost += block.cost;
  blocks_finished += finished ? 1 : 0;
  for (Observer* observer : machine.observers) observer->on_block_end(block, finished);
  std::erase(resident_, &block);
  idle_.push_back(&block);
}

void Launch::break_stall() {
  if (resident_.empty() || admit(resident_.size())) return;
  if (!std::ranges::all_of(resident_, &Block::stuck)) return;
  if (blocks_missing_) {
    while (!resident_.empty()) retire(*resident_.back(), false);
    return;
  }
  for (const Block* block : resident_) {
    for (const Warp& warp : block->warps) {
      if ((warp.paths.runnable() & ~warp.suspended) == 0) continue;
      const Path path = warp.paths.next();
      const Site site = warp.site(*path.pc, first_lane(path.lanes), path.depth);
      if (polls_host || (config.may_overlap && order_matters))
        stop(Limitation{"a way to run the host or another stream while a kernel waits, as this one does",
                        site});
      stop(Failure::timeout,
           {.kind = Kind::hang,
            .message = "this loop never ends: no thread that can run changes what it waits for",
            .site = site});
    }
  }
}

void Launch::fail(Failure cause) {
  if (failure == Failure::none) failure = cause;
  if (++failures_ == most_failures) throw LaunchStopped{};
}

void Launch::stop(Failure cause, const Finding& finding) {
  // After a failure the threads run on made-up values, so a later deadlock or trap proves nothing.
  if (failure == Failure::none) report(finding);
  fail(cause);
  throw LaunchStopped{};
}

void Launch::stop(const Limitation& limitation) {
  if (failure == Failure::none) machine.listener->on_limitation(limitation);
  fail(Failure::unsupported);
  throw LaunchStopped{};
}

Site Launch::site(const Instruction& instruction, Dim3 block, std::uint32_t thread) const {
  return {.lines = program.lines(instruction),
          .kernel = program.name,
          .thread = ThreadId{block, unflatten(thread, config.block)}};
}

}  // namespace warpcheck::executor
