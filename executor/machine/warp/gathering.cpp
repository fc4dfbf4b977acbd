#include "executor/machine/warp/gathering.h"

#include <fmt/format.h>

#include <algorithm>

#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {
namespace {

Reg mask_register(const Instruction& instruction) { return instruction.source(instruction.sources - 1); }

Mask mask_of(const Warp& warp, const Instruction& instruction, int lane) {
  return warp.registers.words(mask_register(instruction))[lane];
}

// Those of `lanes` that name the same live lanes as `mask` does.
Mask agreeing(const Warp& warp, const Instruction& instruction, Mask lanes, Mask mask) {
  const std::uint32_t* masks = warp.registers.words(mask_register(instruction));
  const Mask live = warp.live;
  return lanes & lanes_where([&](int lane) { return ((masks[lane] ^ mask) & live) == 0; });
}

// The usual case, which is quicker to tell.
bool all_pass(const Warp& warp, const Instruction& instruction, Mask mask) {
  const std::uint32_t* masks = warp.registers.words(mask_register(instruction));
  Mask differences = 0;
#pragma GCC unroll 8
  for (int lane = 0; lane < warp_size; ++lane) differences |= masks[lane] ^ mask;
  return differences == 0;
}

[[noreturn]] void stop(Warp& warp, const Path& path, std::string message, std::string variant) {
  warp.launch.stop(Failure::trap, {.kind = Kind::barrier,
                                   .message = std::move(message),
                                   .variant = std::move(variant),
                                   .site = warp.site(*path.pc, first_lane(path.lanes), path.depth)});
}

void announce(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (!warp.block.cluster) return;
  warp.launch.notify({.kind = Sync::Kind::rendezvous,
                      .block = warp.block,
                      .instruction = instruction,
                      .warp = &warp,
                      .lanes = lanes});
}

// Lanes at different instructions have their operands in different registers. They meet in the spare ones.
void run_mixed(Warp& warp, const std::vector<Path>& party, Mask lanes) {
  Instruction joint = *party[0].pc;
  std::array<Reg, Program::spare_registers> spare{};
  for (int n = 0; n < joint.results + joint.sources; ++n) {
    spare.at(n) = warp.program.spare(n, warp.program.widths[joint.operands[n]]);
  }
  joint.operands = spare.data();
  for (const Path& path : party) {
    for (int n = 0; n < joint.sources; ++n) {
      const Reg own = path.pc->source(n);
      warp.registers.copy(joint.source(n), own, path.lanes, warp.program.widths[own]);
    }
  }
  joint.inner(warp, joint, lanes);
  for (int n = 0; n < joint.results; ++n) {
    Taint taint = warp.registers.taint(joint.result(n));
    if (taint.provenance.origin == &joint) taint.provenance.origin = party[0].pc;
    for (const Path& path : party) {
      const Reg own = path.pc->result(n);
      warp.registers.copy(own, joint.result(n), path.lanes, warp.program.widths[own]);
      warp.registers.set_taint(own, path.lanes, taint);
    }
  }
}

bool try_complete(Warp& warp, const Instruction& instruction, Mask mask) {
  std::vector<Path> party;
  Mask lanes = 0;
  for (const Path& path : warp.gathering) {
    if (path.pc->inner != instruction.inner || path.pc->mode != instruction.mode) continue;
    const Mask joining = agreeing(warp, *path.pc, path.lanes & mask, mask);
    if (joining != 0) party.push_back({path.pc, joining, path.depth});
    lanes |= joining;
  }
  if (lanes != (mask & warp.live)) return false;
  const bool together = std::ranges::all_of(party, [&](const Path& path) { return path.pc == &instruction; });
  if (instruction.run == gather_whole_warp && (!together || lanes != all_lanes)) {
    stop(warp, party[0],
         fmt::format("all 32 lanes of a warp must execute this together, and {} do",
                     std::popcount(party[0].lanes)),
         "whole warp");
  }
  announce(warp, instruction, lanes);
  if (together) {
    instruction.inner(warp, instruction, lanes);
  } else {
    run_mixed(warp, party, lanes);
  }
  for (Path& path : warp.gathering) path.lanes &= ~lanes;
  for (const Path& path : party) warp.paths.add({path.pc + 1, path.lanes, path.depth});
  return true;
}

}  // namespace

void gather(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.require_sound(instruction, mask_register(instruction), lanes, "a mask depends on");
  const Mask mask = mask_of(warp, instruction, first_lane(lanes));
  if ((mask & warp.live) == lanes &&
      (all_pass(warp, instruction, mask) || agreeing(warp, instruction, lanes, mask) == lanes)) {
    announce(warp, instruction, lanes);
    return instruction.inner(warp, instruction, lanes);
  }
  for (const int lane : LanesOf{lanes}) {
    const Mask own = mask_of(warp, instruction, lane);
    if ((own & lane_bit[lane]) != 0) continue;
    stop(warp, {&instruction, lane_bit[lane], warp.paths.current.depth},
         fmt::format("lane {} takes part in a warp operation whose mask {:#010x} leaves it out", lane, own),
         "outside mask");
  }
  warp.gathering.push_back({&instruction, lanes, warp.paths.take(lanes).depth});
  complete_gatherings(warp);
}

void gather_whole_warp(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (lanes == all_lanes) {
    announce(warp, instruction, lanes);
    return instruction.inner(warp, instruction, lanes);
  }
  warp.gathering.push_back({&instruction, lanes, warp.paths.take(lanes).depth});
  complete_gatherings(warp);
}

void complete_gatherings(Warp& warp) {
  for (const Path& path : warp.gathering) {
    for (Mask untried = path.lanes; untried != 0; untried &= path.lanes) {
      const Mask mask = mask_of(warp, *path.pc, first_lane(untried));
      untried &= ~agreeing(warp, *path.pc, untried, mask);
      try_complete(warp, *path.pc, mask);
    }
  }
  std::erase_if(warp.gathering, [](const Path& path) { return path.lanes == 0; });
}

Finding describe_stuck_gathering(const Warp& warp) {
  const Path& path = warp.gathering.front();
  const int lane = first_lane(path.lanes);
  const Mask mask = mask_of(warp, *path.pc, lane);
  const Mask missing = mask & warp.live & ~agreeing(warp, *path.pc, path.lanes, mask);
  const bool other_mask = (missing & path.lanes) != 0;
  return {.kind = Kind::barrier,
          .message = fmt::format("deadlock: the mask {:#010x} of this warp operation names lane {}, which {}",
                                 mask, first_lane(other_mask ? missing & path.lanes : missing),
                                 other_mask ? "passes another mask" : "never comes to it"),
          .variant = "mask",
          .site = warp.site(*path.pc, lane, path.depth)};
}

}  // namespace warpcheck::executor
