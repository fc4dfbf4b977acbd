#include "executor/machine/grid/block.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "executor/machine/grid/block_order.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/warp/gathering.h"

namespace warpcheck::executor {
namespace {

// Long enough that a warp's registers stay in the cache, short enough that all warps advance in step.
constexpr std::uint64_t slice = 20'000;

}  // namespace

Block::Block(Launch& launch, std::uint32_t slot)
    : launch(launch), slot(slot), variables_(launch.program.shared) {
  SharedVariable& dynamic = variables_[dynamic_shared_slot];
  dynamic.size = launch.config.dynamic_shared;
  shared_bytes.resize(dynamic.offset + dynamic.size);
  shared_states.resize(shared_bytes.size());
  order_.resize((launch.config.block.volume() + warp_size - 1) / warp_size);
  for (std::uint32_t index = 0; index < order_.size(); ++index) warps.emplace_back(*this, index);
  barriers_.reserve(barrier_count);
}

void Block::identify(std::uint64_t linear_id, std::uint32_t serial_number) {
  linear = linear_id;
  id = unflatten(linear, launch.config.grid);
  serial = serial_number;
}

void Block::start(std::uint64_t linear_id, std::uint32_t serial_number) {
  identify(linear_id, serial_number);
  live_threads = launch.config.block.volume();
  cost = warps.size() * 4 + shared_bytes.size() / 512;
  std::ranges::fill(shared_bytes, unwritten_byte);
  std::ranges::fill(shared_states, ByteState::unwritten);
  // Cooperative groups clear their barriers a bit at a time, whatever they held.
  const SharedVariable& reserved = variables_[launch.program.reserved_slot];
  std::fill_n(shared_states.begin() + reserved.offset, reserved.size, ByteState::defined);
  for (Barrier& barrier : barriers_) barrier.reset();
  for (Warp& warp : warps) warp.start();
  std::iota(order_.begin(), order_.end(), 0);
  if (launch.options.schedule != 0) permute(std::span(order_), launch.options.schedule, linear);
}

bool Block::step() {
  bool worked = false;
  bool ran = false;
  for (const std::uint32_t index : order_) {
    Warp& warp = warps[index];
    if (warp.live == 0) continue;
    // In a loop with a barrier, a warp has a place to report only before its turn.
    warp.paths.wake();
    check_budget(warp);
    const std::uint64_t before = warp.executed;
    worked |= warp.run(std::min(slice, launch.budget.block));
    cost += warp.executed - before;
    ran |= warp.executed != before;
  }
  if (!ran) report_deadlock();
  return worked;
}

void Block::check_budget(const Warp& warp) {
  const Budget& budget = launch.budget;
  if (warp.executed <= budget.warp && cost <= budget.block) return;
  if (!budget.means_hang) throw BlockAbandoned{};
  const Path path = warp.paths.next();
  if (path.lanes == 0) return;
  launch.stop(
      Failure::timeout,
      {.kind = Kind::hang,
       .message = fmt::format("still running after {} million instructions, far more than this case needs",
                              std::max(warp.executed, cost) / 1'000'000),
       .site = warp.site(*path.pc, first_lane(path.lanes), path.depth)});
}

bool Block::stuck() const {
  return std::ranges::all_of(warps, [&](const Warp& warp) {
    return (warp.paths.runnable() & ~warp.suspended) == 0 || warp.loops.stuck(launch.changes);
  });
}

void Block::report_deadlock() const {
  for (const Warp& warp : warps) {
    if (!warp.gathering.empty()) launch.stop(Failure::timeout, describe_stuck_gathering(warp));
  }
  for (const Barrier& barrier : barriers_) {
    if (const auto finding = barrier.describe_deadlock(*this)) launch.stop(Failure::timeout, *finding);
  }
  throw std::logic_error("a block has live threads that neither run nor wait");
}

Barrier& Block::barrier(std::uint32_t barrier_id) {
  if (barrier_id >= barriers_.size()) barriers_.resize(barrier_id + 1);
  return barriers_[barrier_id];
}

void Block::note_wait(const Warp& warp) {
  for (Barrier& barrier : barriers_) barrier.note_wait(warp);
}

void Block::exited(Warp& warp, const Instruction& instruction, Mask lanes) {
  live_threads -= std::popcount(lanes);
  exit_instruction_ = &instruction;
  exit_thread_ = warp.thread(first_lane(lanes));
  for (Barrier& barrier : barriers_) barrier.try_open(*this);
  if (cluster) cluster->exited(warp, instruction, lanes);
  if (live_threads != 0) return;
  for (const Warp& each : warps) {
    for (const PendingCopy& copy : each.copies) copy.complete(0);
  }
}

Site Block::last_exit() const { return launch.site(*exit_instruction_, id, exit_thread_); }

const SharedVariable* Block::shared_variable_near(std::uint32_t address) const {
  if (slot_of(address) != 0) return shared_slot(slot_of(address));
  // Negative within it.
  const auto distance = [&](const SharedVariable& variable) {
    const std::int64_t offset = std::int64_t{address} - variable.address;
    return offset < 0 ? -offset : offset - variable.size;
  };
  const SharedVariable* nearest = nullptr;
  for (const SharedVariable& variable : variables_) {
    if (variable.address == 0 || slot_of(variable.address) != 0) continue;
    if (nearest == nullptr || distance(variable) < distance(*nearest)) nearest = &variable;
  }
  return nearest;
}

const SharedVariable& Block::shared_variable_at(std::uint64_t offset) const {
  const auto found = std::ranges::find_if(
      variables_, [&](const SharedVariable& variable) { return offset - variable.offset < variable.size; });
  return found != variables_.end() ? *found : variables_[dynamic_shared_slot];
}

}  // namespace warpcheck::executor
