#include "executor/sampling/dry_run/hooks.h"

#include <fmt/core.h>

#include <algorithm>

#include "executor/instructions/table.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"
#include "executor/sampling/dry_run/trace.h"

namespace warpcheck::executor::dry_run {
namespace {

using ptx::Operand;
using ptx::Type;

constexpr std::uint64_t cost_of_a_touch = 4;

Trace& trace_of(const Warp& warp) { return static_cast<Trace&>(*warp.launch.machine.listener); }

Reg any_register(Form& form, const Operand& operand) { return form.symbols.value_of(operand.index); }

PerLane<Address> addresses_from(const Warp& warp, const Instruction& instruction, int source) {
  PerLane<Address> addresses;
  const std::uint64_t* bases = warp.registers.words<std::uint64_t>(instruction.source(source));
  for (int lane = 0; lane < warp_size; ++lane) addresses[lane] = bases[lane] + instruction.immediate;
  return addresses;
}

void touch(Warp& warp, const Instruction& instruction, Mask offered) {
  Trace& trace = trace_of(warp);
  const Mask lanes = offered & sound_lanes(warp, instruction.source(0));
  const bool writes =
      std::bit_cast<TouchTerms>(instruction.mode).operation != static_cast<int>(Operation::read);
  if (lanes != offered && writes) trace.lose_writes();
  if (lanes == 0) return;
  warp.block.cost += cost_of_a_touch;
  const PerLane<Address> addresses = addresses_from(warp, instruction, 0);
  trace.touch(warp, instruction, lanes, addresses);
  if (instruction.sources == 1) return;
  PerLane<Address> exact = addresses_from(warp, instruction, 1);
  for (const int lane : LanesOf{~sound_lanes(warp, instruction.source(1))}) exact[lane] = addresses[lane];
  trace.compare(warp, instruction, lanes, addresses, exact);
}

void decode_touch(Form& form) {
  const Pointer pointer = form.pointer(0, ptx::Space::global);
  std::vector sources{pointer.base};
  if (form.operand_count() == 4) sources.push_back(form.source(3, Type::b64));
  Instruction& step = form.emit(touch, {}, sources);
  step.immediate = pointer.offset;
  step.semantics.space = ptx::Space::global;
  step.mode = std::bit_cast<std::uint32_t>(
      TouchTerms{static_cast<std::uint16_t>(form.literal(1)), static_cast<std::uint16_t>(form.literal(2))});
}

void note_outcome(Warp& warp, const Instruction& instruction, Mask lanes) {
  lanes &= sound_lanes(warp, instruction.source(0));
  const Mask held = warp.registers.predicate(instruction.source(0));
  if ((lanes & held) != 0) trace_of(warp).note_outcome(instruction, true);
  if ((lanes & ~held) != 0) trace_of(warp).note_outcome(instruction, false);
}

void forget(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.registers.set_taint(instruction.result(), lanes, {.lanes = {.unknown = lanes}});
}

void take_as_exact(Warp& warp, const Instruction& instruction, Mask lanes) {
  Registers& registers = warp.registers;
  Mask known = lanes;
  for (int n = 0; n < instruction.sources; ++n) known &= sound_lanes(warp, instruction.source(n));
  PerLane<std::uint64_t> values{};
  for (const int lane : LanesOf{known}) {
    values[lane] = registers.get(instruction.source(0), lane);
    bool doubtful = registers.width(instruction.source(0)) == Width::word && values[lane] > INT32_MAX;
    for (int n = 1; n < instruction.sources; n += 2) {
      const std::uint64_t value = registers.get(instruction.source(n), lane);
      const auto exact = static_cast<std::int64_t>(registers.get(instruction.source(n + 1), lane));
      doubtful |= static_cast<std::uint64_t>(exact) != value &&
                  (registers.width(instruction.source(n)) != Width::word ||
                   exact != static_cast<std::int32_t>(value));
    }
    if (doubtful) known &= ~lane_bit[lane];
  }
  registers.set(instruction.result(), lanes, values);
  registers.set_taint(instruction.result(), lanes, {.lanes = {.unknown = lanes & ~known}});
}

void decode_exact(Form& form) {
  std::vector<Reg> sources;
  for (std::size_t n = 1; n < form.operand_count(); ++n)
    sources.push_back(any_register(form, form.operand(n)));
  form.emit(take_as_exact, {any_register(form, form.operand(0))}, sources);
}

void skip(Warp& warp, const Instruction& instruction, Mask lanes) {
  Registers& registers = warp.registers;
  // Lanes skip together, so that those which exchange values stay in the same turn.
  std::uint64_t count = UINT64_MAX;
  for (int n = 0; n < instruction.sources; ++n) {
    const std::uint64_t* room = registers.words<std::uint64_t>(instruction.source(n));
    if ((lanes & ~sound_lanes(warp, instruction.source(n))) != 0) count = 0;
    for (const int lane : LanesOf{lanes}) count = std::min(count, room[lane]);
  }
  if (count > INT64_MAX) count = 0;
  trace_of(warp).skipped_turns += static_cast<double>(count);
  PerLane<std::uint64_t> counts;
  counts.fill(count);
  registers.set(instruction.result(0), lanes, counts);
  registers.set_predicate(instruction.result(1), lanes, count != 0 ? lanes : 0);
  for (int n = 0; n < instruction.results; ++n) registers.clean(instruction.result(n), lanes);
}

void decode_skip(Form& form) {
  std::vector<Reg> results;
  for (const Operand& result : form.elements(0)) results.push_back(any_register(form, result));
  std::vector<Reg> rooms;
  for (std::size_t n = 1; n < form.operand_count(); ++n) rooms.push_back(form.source(n, Type::b64));
  form.emit(skip, results, rooms);
}

void prove_endless(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto source = [&](int n) { return warp.registers.view<std::int64_t>(instruction.source(n)); };
  for (int n = 0; n < instruction.sources; n += 2) {
    lanes &= sound_lanes(warp, instruction.source(n)) &
             lanes_where([&](int lane) { return source(n)[lane] > source(n + 1)[lane]; });
  }
  if (lanes == 0) return;
  warp.launch.stop(
      Failure::timeout,
      {.kind = Kind::hang,
       .message = fmt::format("this loop cannot end: a 32-bit value overflows before it reaches {}",
                              source(0)[first_lane(lanes)]),
       .site = warp.site(instruction, first_lane(lanes))});
}

void decode_endless(Form& form) {
  std::vector<Reg> sources;
  for (std::size_t n = 1; n < form.operand_count(); ++n) sources.push_back(form.source(n, Type::s64));
  form.emit(prove_endless, {}, sources);
}

}  // namespace

Mask sound_lanes(const Warp& warp, Reg reg) {
  const TaintedLanes taint = warp.registers.tainted_lanes(reg);
  return ~(taint.poison | taint.unknown);
}

void decode_with_hooks(Form& form) {
  using namespace ptx;
  const Statement& hook = form.statement();
  if (!hook.does(effect::hook)) return decode(form);
  if (hook.is(op::touch)) decode_touch(form);
  if (hook.is(op::exact)) decode_exact(form);
  if (hook.is(op::count)) decode_count(form);
  if (hook.is(op::skip)) decode_skip(form);
  if (hook.is(op::endless)) decode_endless(form);
  if (hook.is(op::unseen))
    form.emit([](Warp& warp, const Instruction&, Mask) { trace_of(warp).lose_writes(); }, {}, {});
  if (hook.is(op::forget)) form.emit(forget, {any_register(form, form.operand(0))}, {});
  if (hook.is(op::outcome))
    form.emit(note_outcome, {}, {any_register(form, form.operand(1))}).immediate = form.operand(0).value;
}

}  // namespace warpcheck::executor::dry_run
