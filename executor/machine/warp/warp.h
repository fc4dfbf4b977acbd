// Thirty-two threads, and the loop that runs them.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "executor/machine/program.h"
#include "executor/machine/warp/loop_watch.h"
#include "executor/machine/warp/paths.h"
#include "executor/machine/warp/registers.h"
#include "executor/machine/warp/stack.h"

namespace warpcheck::executor {

class Block;
class Launch;

// An asynchronous copy whose bytes have not arrived.
struct PendingCopy {
  Mask lanes = 0;
  PerLane<std::uint32_t> group{};  // Each lane's count of commits when it was issued.
  // Reports any write to its target meanwhile, and then lets the bytes of these lanes arrive.
  std::function<void(Mask)> complete;
};

struct Warp {
  Warp(Block& block, std::uint32_t index);

  // Begins the block's kernel afresh.
  void start();
  // Runs until no lane can, or for about `slice` instructions. False if the lanes did nothing but wait in a
  // loop.
  bool run(std::uint64_t slice);

  void branch(const Instruction& instruction, Mask lanes, const Instruction* target) {
    if (target->rank > instruction.rank) return paths.jump(lanes, target);
    const LoopWatch::Verdict verdict = loops.iterate(*this, lanes);
    if (verdict == LoopWatch::Verdict::working) return paths.jump(lanes, target);
    stall(instruction, lanes, target, verdict);
  }
  void exit(const Instruction& instruction, Mask lanes);
  // The lanes try the instruction again in the warp's next turn. It must have Flow::pause.
  void suspend(const Instruction& instruction, Mask lanes);

  // A value that steers the lanes must be sound. Poison is reported as `use` ("a branch depends on") and its
  // lanes are returned; an unknown value ends the block.
  Mask require_sound(const Instruction& instruction, Reg reg, Mask lanes, std::string_view use) {
    return registers.tainted_lanes(reg) & lanes ? report_unsound(instruction, reg, lanes, use) : 0;
  }

  [[nodiscard]] std::uint32_t thread(int lane) const { return index * warp_size + lane; }
  // For a lane of the current path, or of one that waits at `depth`.
  [[nodiscard]] Site site(const Instruction& instruction, int lane) const {
    return site(instruction, lane, paths.current.depth);
  }
  [[nodiscard]] Site site(const Instruction& instruction, int lane, std::uint32_t depth) const;

  Registers registers;
  Paths paths;
  Block& block;
  Launch& launch;
  const Program& program;
  const std::uint32_t index;
  const Mask present;  // The last warp of a block may be short.
  Mask live = 0;
  Mask suspended = 0;  // In the last turn.
  std::uint64_t executed = 0;
  std::uint64_t strong_reads = 0;
  Stack stack;
  LoopWatch loops;
  std::vector<Path> gathering;  // Lanes that wait at a warp-level operation for the rest of its mask.
  std::vector<PendingCopy> copies;
  PerLane<std::uint32_t> commits{};

 private:
  template <bool Tallied>
  void run_until(std::uint64_t end);
  void load_fixed(const FixedRegister& fixed);
  Mask guarded_lanes(const Instruction& instruction, Mask lanes);
  void stall(const Instruction& instruction, Mask lanes, const Instruction* target,
             LoopWatch::Verdict verdict);
  Mask report_unsound(const Instruction& instruction, Reg reg, Mask lanes, std::string_view use);

  bool stalled_ = false;
  std::uint32_t suspensions_ = 0;  // In this turn.
};

}  // namespace warpcheck::executor
