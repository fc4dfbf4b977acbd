#include "executor/instructions/collective/register_pool.h"

#include "executor/instructions/collective/wgmma_order.h"
#include "executor/machine/grid/cluster.h"

namespace warpcheck::executor {
namespace {

constexpr std::uint32_t granule = 8;  // A thread gets its registers so many at a time.

// The mode is each thread's count at the launch, and the immediate the count that it asks for. On an H200 a
// warp gets only those of the warps at its own place in their warpgroups, and one that exits keeps its own.
void set_register_limit(Warp& warp, const Instruction& instruction, Mask lanes) {
  Cluster& cluster = *warp.block.cluster;
  std::int64_t available = instruction.mode;
  for (const Warp& other : warp.block.warps) {
    if (&other == &warp || other.index % warpgroup_warps != warp.index % warpgroup_warps) continue;
    available +=
        std::int64_t{instruction.mode} - cluster.queues(other).register_limit.value_or(instruction.mode);
  }
  if (instruction.immediate > available)
    return cluster.suspend(warp, instruction, lanes, Suspension::On::registers);
  cluster.queues(warp).register_limit = instruction.immediate;
  cluster.note_progress();
}

}  // namespace

// ptxas may ignore it, and then no count of registers can be wrong.
void decode_register_limit(Form& form) {
  emit_convergence(form);
  form.require({"inc", "dec"});
  form.require({"u32"});
  Program& program = form.draft.program;
  const ptx::MachineCode& code = *program.module->machine_code;
  const auto at_launch = ptx::number_of(code.registers, program.kernel().name);
  if (!at_launch || !code.with_register_pool.contains(program.kernel().name)) return;
  program.asynchronous = true;
  Instruction& step = form.emit(set_register_limit, {}, {});
  step.mode = (*at_launch + granule - 1) / granule * granule;
  step.immediate = form.literal(0);
  step.flow = Flow::pause;
}

}  // namespace warpcheck::executor
