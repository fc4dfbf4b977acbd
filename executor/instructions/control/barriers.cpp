// Barriers and fences (§9.7.13.1–4).
#include "executor/instructions/common.h"
#include "executor/instructions/control/cluster.h"
#include "executor/instructions/data/bulk.h"
#include "executor/instructions/data/transfer.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;

// Bits of the mode.
constexpr std::uint32_t reduction = 3;  // 1 counts votes, 2 asks for all, 3 for any.
constexpr std::uint32_t only_arrives = 4;
constexpr std::uint32_t aligned = 8;

Barrier& barrier_of(Warp& warp, const Instruction& instruction, Mask lanes) {
  return warp.block.barrier(warp.registers.get(instruction.source(0), first_lane(lanes)) %
                            Block::barrier_count);
}

// Sources: the barrier, the count of threads, and the vote.
void arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Registers& registers = warp.registers;
  for (const int n : {0, 1})
    warp.require_sound(instruction, instruction.source(n), lanes, "a barrier depends on");
  const Reg vote = instruction.source(2);
  barrier_of(warp, instruction, lanes)
      .arrive(warp, instruction, lanes,
              {.expected = registers.words(instruction.source(1))[first_lane(lanes)],
               .waits = (instruction.mode & only_arrives) == 0,
               .aligned = (instruction.mode & aligned) != 0,
               .votes = registers.predicate(vote),
               .tainted_votes = warp.require_sound(instruction, vote, lanes, "a vote depends on") != 0});
}

void reduce(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Votes& tally = barrier_of(warp, instruction, lanes).tally();
  const std::uint32_t kind = instruction.mode & reduction;
  const std::uint32_t result = kind == 2 && tally.votes != tally.threads ? 0 : tally.votes;
  for (const int lane : LanesOf{lanes}) warp.registers.put(instruction.result(), lane, result);
  warp.registers.clean(instruction.result(), lanes);
}

void decode_barrier(Form& form) {
  if (form.take("warp")) {
    form.require({"sync"});
    return emit_gathering(form, order_lanes, {}, {form.source(0, Type::b32)});
  }
  if (form.take("cluster")) return decode_cluster_barrier(form);
  form.take("cta");
  const int action = form.require({"sync", "arrive", "red"});
  const bool reduces = action == 2;
  const std::uint32_t kind = reduces ? 1 + form.require({"popc", "and", "or"}) : 0;
  const Type type = reduces ? form.type() : Type::pred;
  const std::size_t first = reduces ? 1 : 0;
  const bool counted = form.operand_count() > (reduces ? 3 : 1);
  form.draft.program.has_partial_barriers |= counted;
  const Reg result = form.temporary(type);
  Instruction& step =
      form.emit(arrive, {result},
                {form.source(first, Type::u32),
                 counted ? form.source(first + 1, Type::u32) : form.constant(Type::u32, 0),
                 reduces ? form.source(form.operand_count() - 1, Type::pred) : form.constant(Type::pred, 0)});
  step.mode =
      kind | (action == 1 ? only_arrives : 0) | (form.take("aligned") || form.name() == "bar" ? aligned : 0);
  step.flow = Flow::pause;
  step.impure = true;
  if (!reduces) return;
  step.inner = reduce;
  form.assign(result, type);
}

template <Sync::Kind Kind>
void announce(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.launch.notify(
      {.kind = Kind, .block = warp.block, .instruction = instruction, .warp = &warp, .lanes = lanes});
}

void decode_proxy_fence(Form& form) {
  if (form.take("tensormap::generic")) return decode_tensormap_fence(form);
  // Aliases are not run.
  if (!form.take("alias"))
    form.emit(announce<Sync::Kind::proxy_fence>, {}, {}).semantics.space = form.space();
  form.modifiers().clear();
}

void decode_fence(Form& form) {
  if (form.take("proxy")) return decode_proxy_fence(form);
  if (form.take("mbarrier_init")) {
    form.emit(announce<Sync::Kind::fence>, {}, {}).semantics.scope = Scope::block;
    return form.modifiers().clear();
  }
  form.choose({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  Semantics semantics = take_semantics(form, Strength::atomic);
  if (!semantics.acquire && !semantics.release) semantics.acquire = semantics.release = true;
  form.draft.program.synchronises = true;
  form.emit(announce<Sync::Kind::fence>, {}, {}).semantics = semantics;
}

// Launches run one after the other, so only the race check has a use for these.
void decode_grid_dependency(Form& form) {
  const bool waits = form.require({"wait", "launch_dependents"}) == 0;
  form.emit(waits ? announce<Sync::Kind::wait_for_leader> : announce<Sync::Kind::trigger>, {}, {});
}

}  // namespace

void order_lanes(Warp& warp, const Instruction& instruction, Mask lanes) {
  announce<Sync::Kind::warp>(warp, instruction, lanes);
}

Family barrier_family() {
  return {"Barriers and fences",
          {{"bar", decode_barrier},
           {"barrier", decode_barrier},
           {"membar", decode_fence},
           {"fence", decode_fence},
           {"griddepcontrol", decode_grid_dependency}}};
}

}  // namespace warpcheck::executor
