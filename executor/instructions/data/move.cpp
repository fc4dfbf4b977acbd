// Moves, packing, clocks, and addresses between spaces (§9.7.9.3–4, §9.7.9.19–20).
#include "executor/instructions/common.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Operand;
using ptx::Space;
using ptx::Type;
using std::uint32_t;
using std::uint64_t;

// The mode is the width of each part.
uint32_t join(uint32_t low, uint32_t high, Mode mode) {
  const uint32_t part = (1U << mode.bits) - 1;
  return (high & part) << mode.bits | (low & part);
}

uint64_t join_words(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

Reg pack(Form& form, std::span<const Operand> parts, uint32_t bits) {
  if (parts.size() == 1) return form.source(parts[0], bits == 64 ? Type::b64 : Type::b32);
  const Reg low = pack(form, parts.first(parts.size() / 2), bits / 2);
  const Reg high = pack(form, parts.last(parts.size() / 2), bits / 2);
  return form.compute(bits == 64 ? hot<join_words, packed_taint>() : hot<join, packed_taint>(), {low, high},
                      bits / 2);
}

void unpack(Form& form, std::span<const Operand> targets, Reg whole, Type type) {
  const uint32_t bits = 8 * size_of(type) / targets.size();
  const Op shift = shift_right(width_of(type) == Width::word ? Type::u32 : Type::u64);
  for (uint32_t n = 0; n < targets.size(); ++n) {
    if (targets[n].kind == Operand::Kind::sink) continue;
    Reg part = n == 0 ? whole : form.compute(shift, {whole, form.constant(Type::u32, n * bits)});
    if (size_of(type) == 8 && bits < 64) part = form.compute(to_word_from(type), std::vector{part});
    form.assign(targets[n], part, Type::b32);
  }
}

// Time passes when it is read, so that a loop that waits on a clock ends soon. The mode is a shift.
void read_clock(Warp& warp, const Instruction& instruction, Mask lanes) {
  constexpr uint64_t ticks_between_reads = 10'000;
  warp.launch.require_turn();
  const uint64_t now = warp.launch.machine.clock += ticks_between_reads;
  ++warp.launch.changes;
  for (const int lane : LanesOf{lanes})
    warp.registers.put(instruction.result(), lane, now >> instruction.mode);
  warp.registers.clean(instruction.result(), lanes);
}

bool decode_clock(Form& form, Type type) {
  const std::string& name = form.operand(1).name;
  if (form.operand(1).kind != Operand::Kind::name ||
      !(name.starts_with("%clock") || name.starts_with("%globaltimer"))) {
    return false;
  }
  const Reg time = form.temporary(type);
  Instruction& step = form.emit(read_clock, {time}, {});
  step.mode = name.ends_with("_hi") ? 32 : 0;
  step.impure = true;
  form.assign(time, type);
  return true;
}

// One side is a pair of registers, and the other has two parts or four.
void move_halves(Form& form, std::span<const Operand> targets, std::span<const Operand> sources) {
  if (std::min(targets.size(), sources.size()) != 2) throw Unsupported();
  for (const std::size_t half : {0, 1}) {
    const auto part = [&](std::span<const Operand> all) {
      return all.subspan(half * all.size() / 2, all.size() / 2);
    };
    const Reg value =
        sources.size() == 2 ? form.source(sources[half], Type::b64) : pack(form, part(sources), 64);
    targets.size() == 2 ? form.assign(targets[half], value, Type::b64)
                        : unpack(form, part(targets), value, Type::b64);
  }
}

void decode_mov(Form& form) {
  const int vector = form.choose({"v2", "v4"});
  const Type type = form.type();
  const auto targets = form.elements(0);
  const auto sources = form.elements(1);
  if (!std::has_single_bit(targets.size()) || !std::has_single_bit(sources.size())) throw Unsupported();
  if (type == Type::b128) {
    move_halves(form, targets, sources);
  } else if (vector >= 0) {
    std::vector<Reg> values;
    for (const Operand& source : form.elements(1, targets.size())) {
      values.push_back(form.compute(copy_of(type), std::vector{form.source(source, type)}));
    }
    for (std::size_t n = 0; n < values.size(); ++n) form.assign(targets[n], values[n], type);
  } else if (targets.size() > 1) {
    unpack(form, targets, form.source(1, type), type);
  } else if (sources.size() > 1) {
    form.assign(targets[0], pack(form, sources, 8 * size_of(type)), type);
  } else if (!decode_clock(form, type)) {
    form.assign(targets[0], form.source(sources[0], type), type);
  }
}

uint64_t into_window(uint64_t address, uint64_t window) { return window | static_cast<uint32_t>(address); }

// The window is that of shared or local memory, or zero for all that lies outside both.
bool lies_in(uint64_t address, uint64_t window) {
  return window != 0 ? in_window(address, window)
                     : !in_window(address, shared_window) && !in_window(address, local_window);
}

bool lies_in_own(uint64_t address, uint64_t window) {
  return in_window(address, window) && (address & rank_bits) == 0;
}

Address window_of(Space space) {
  return space == Space::shared ? shared_window : space == Space::local ? local_window : 0;
}

// Triton keeps only the low word of a parameter's address until it makes that generic.
uint64_t parameter_window(const Warp& warp, int, uint64_t) {
  return warp.launch.config.parameter_address >> 32 << 32;
}

void decode_cvta(Form& form) {
  const bool to_space = form.take("to");
  const Space space = form.space();
  const Address window = window_of(space);
  const Type type = form.type();
  const Reg address = form.source(1, type);
  if (space == Space::param && !to_space) {
    const Reg high = form.draft.fixed(Width::double_word, {.read = parameter_window});
    return form.assign(form.compute(hot<into_window, copied_taint>(), {address, high}), type);
  }
  if (window == 0) return form.assign(address, type);
  form.assign(
      form.compute(hot<into_window, copied_taint>(), {address, form.constant(type, to_space ? 0 : window)}),
      type);
}

void decode_isspacep(Form& form) {
  const bool of_cluster = form.take("shared::cluster");
  const Space space = of_cluster ? Space::shared : form.space();
  if (space == Space::constant || space == Space::param) throw Unsupported();
  const bool only_own = space == Space::shared && !of_cluster && form.draft.program.maps_shared;
  form.assign(form.compute(only_own ? cold<lies_in_own>() : cold<lies_in>(),
                           {form.source(1, Type::u64), form.constant(Type::u64, window_of(space))}),
              Type::pred);
}

}  // namespace

Family move_family() {
  return {"Moves and addresses",
          {{"mov", decode_mov}, {"cvta", decode_cvta}, {"isspacep", decode_isspacep, ".const, .param"}}};
}

}  // namespace warpcheck::executor
