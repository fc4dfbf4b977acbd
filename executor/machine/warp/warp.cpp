#include "executor/machine/warp/warp.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/tally.h"
#include "executor/machine/warp/gathering.h"

namespace warpcheck::executor {
namespace {

Mask lanes_present(std::uint64_t threads, std::uint32_t warp) {
  const std::uint64_t rest = threads - std::uint64_t{warp} * warp_size;
  return rest >= warp_size ? all_lanes : (Mask{1} << rest) - 1;
}

}  // namespace

Warp::Warp(Block& block, std::uint32_t index)
    : registers(block.launch.program),
      block(block),
      launch(block.launch),
      program(launch.program),
      index(index),
      present(lanes_present(launch.config.block.volume(), index)) {
  for (const FixedRegister& fixed : program.fixed) {
    if (!fixed.per_block) load_fixed(fixed);
  }
}

void Warp::load_fixed(const FixedRegister& fixed) {
  if (fixed.per_lane) {
    for (int lane = 0; lane < warp_size; ++lane)
      registers.put(fixed.reg, lane, fixed.read(*this, lane, fixed.argument));
    return;
  }
  const std::uint64_t value = fixed.read != nullptr ? fixed.read(*this, 0, fixed.argument) : fixed.argument;
  switch (program.widths[fixed.reg]) {
    case Width::predicate:
      return registers.set_predicate(fixed.reg, all_lanes, value != 0 ? all_lanes : 0);
    case Width::word:
      std::fill_n(registers.words(fixed.reg), warp_size, static_cast<std::uint32_t>(value));
      return;
    case Width::double_word:
      std::fill_n(registers.words<std::uint64_t>(fixed.reg), warp_size, value);
  }
}

void Warp::start() {
  for (const FixedRegister& fixed : program.fixed) {
    if (fixed.per_block) load_fixed(fixed);
  }
  const Routine& kernel = program.routines[0];
  registers.forget(kernel.first_row, kernel.end_row, all_lanes);
  if (kernel.parameter_bytes != 0 || kernel.local_bytes != 0 || program.grows_stack ||
      program.routines.size() > 1) {
    stack.open(0, present, kernel);
  }
  live = present;
  suspended = 0;
  executed = 0;
  paths.start({&program.code[kernel.entry], live, 0});
  loops.reset();
  gathering.clear();
  copies.clear();
}

template <bool Tallied>
void Warp::run_until(std::uint64_t end) {
  do {
    const Instruction* const first = paths.current.pc;
    const Instruction* instruction = first;
    Mask lanes = paths.current.lanes;
    if (Tallied) launch.tally->entered(*first);
    for (; instruction->straight; ++instruction) instruction->run(*this, *instruction, lanes);
    executed += instruction - first + 1;
    paths.current.pc = instruction + 1;
    if (instruction->guarded) {
      const Mask offered = std::exchange(lanes, guarded_lanes(*instruction, lanes));
      if (Tallied) launch.tally->decided(*instruction, offered, lanes);
    }
    if (lanes != 0) instruction->run(*this, *instruction, lanes);
    paths.choose();
  } while (paths.current.lanes != 0 && executed < end);
}

bool Warp::run(std::uint64_t slice) {
  stalled_ = false;
  suspended = suspensions_ = 0;
  paths.wake();
  if (paths.current.lanes == 0) return false;
  const std::uint64_t before = executed;
  if (launch.tally != nullptr) {
    run_until<true>(executed + slice);
  } else {
    run_until<false>(executed + slice);
  }
  return (!stalled_ && executed - before > suspensions_) || paths.current.lanes != 0;
}

void Warp::suspend(const Instruction& instruction, Mask lanes) {
  suspended |= lanes;
  ++suspensions_;
  paths.yield(lanes, &instruction);
}

Mask Warp::guarded_lanes(const Instruction& instruction, Mask lanes) {
  require_sound(instruction, instruction.guard, lanes, "a branch depends on");
  const Mask guard = registers.predicate(instruction.guard);
  return lanes & (instruction.guard_negated ? ~guard : guard);
}

void Warp::stall(const Instruction& instruction, Mask lanes, const Instruction* target,
                 LoopWatch::Verdict verdict) {
  if (verdict == LoopWatch::Verdict::endless) {
    launch.stop(Failure::timeout, {.kind = Kind::hang,
                                   .message = "this loop never ends: its state repeats",
                                   .site = site(instruction, first_lane(lanes))});
  }
  stalled_ = true;
  ++launch.stalls;
  paths.yield(lanes, target);
}

void Warp::exit(const Instruction& instruction, Mask lanes) {
  paths.take(lanes);
  live &= ~lanes;
  if (!gathering.empty()) complete_gatherings(*this);
  block.exited(*this, instruction, lanes);
}

Mask Warp::report_unsound(const Instruction& instruction, Reg reg, Mask lanes, std::string_view use) {
  const Taint taint = registers.taint(reg) & lanes;
  if (taint.lanes.unknown != 0) throw BlockAbandoned{};
  if (launch.first_report(Kind::uninitialised, instruction)) {
    const int lane = first_lane(taint.lanes.poison);
    const Instruction* origin = taint.provenance.origin;
    const char* what = origin == nullptr ? "a variable that was never set"
                       : origin->impure  ? "uninitialised memory"
                                         : "a value shuffled from a lane that took no part";
    Finding finding{.kind = Kind::uninitialised,
                    .message = fmt::format("{} {}", use, what),
                    .variant = std::string(use),
                    .site = site(instruction, lane)};
    if (origin != nullptr) finding.related = site(*origin, lane, 0);
    launch.report(finding);
  }
  return taint.lanes.poison;
}

Site Warp::site(const Instruction& instruction, int lane, std::uint32_t depth) const {
  Site site = launch.site(instruction, block.id, thread(lane));
  for (; depth > 0; --depth) {
    for (SourceLine& line : program.lines(*stack[depth].call[lane])) site.lines.push_back(std::move(line));
  }
  return site;
}

}  // namespace warpcheck::executor
