#include "executor/checks/races/triton_races.h"

#include "executor/checks/races/race_report.h"
#include "executor/machine/grid/block.h"
#include "ptx/analysis/dead_loads.h"

namespace warpcheck::executor {
namespace {

// Two elements of one tl.store go to one address.
bool is_one_store(const Conflict& conflict) {
  return conflict.access.operation == Operation::write && conflict.with == Conflict::With::write &&
         conflict.own.instruction == conflict.other.instruction;
}

bool is_at_once(const Conflict& conflict) {
  const Access& access = conflict.access;
  const int other = conflict.other.thread % warp_size;
  return is_one_store(conflict) && (access.lanes & lane_bit[other]) != 0 &&
         access.offsets[other] == access.offsets[conflict.own.thread % warp_size];
}

}  // namespace

bool TritonRaces::is_harmless(const Conflict& conflict, const LaunchHistory& history) {
  if (conflict.own.block != conflict.other.block || conflict.access.instruction.semantics.asynchronous ||
      history.instruction(conflict.other).semantics.asynchronous)
    return false;
  // Each lane ends a reduction with the total, which may differ in its rounding. Any of them will do.
  if (conflict.access.allocation == nullptr && is_one_store(conflict)) return true;
  if (conflict.own.thread / warp_size == conflict.other.thread / warp_size) return !is_at_once(conflict);
  const bool reads = conflict.access.operation == Operation::read;
  if (!reads && conflict.with != Conflict::With::read) return false;
  const Stamp& read = reads ? conflict.own : conflict.other;
  const Program& program = conflict.access.warp.program;
  const std::uint32_t location = history.instruction(read).location;
  const std::uint32_t warp = read.thread / warp_size;
  const auto [known, is_new] = dead_loads_.try_emplace({&program, location, warp});
  if (is_new) known->second = ptx::are_dead_loads(program.kernel(), location, warp);
  return known->second;
}

std::string_view advice_for_triton(const Conflict& conflict) {
  if (conflict.cause >= Conflict::Cause::other_proxy)
    return "a tensor descriptor's access may overtake tl.store, so use pointers for both, or two launches";
  if (conflict.own.block != conflict.other.block) {
    return "programs run in no order, so give each its own elements by program_id and the mask, add with "
           "tl.atomic_add, or use two launches";
  }
  if (is_one_store(conflict))
    return "elements of this tl.store share an address, so mask all but one, or use tl.sum or tl.atomic_add";
  return "a program's threads do not wait for each other, so put tl.debug_barrier() between the two";
}

}  // namespace warpcheck::executor
