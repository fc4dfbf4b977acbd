// atom and red (§9.7.13.5–6).
#include "executor/instructions/data/atomic.h"

#include <algorithm>

#include "executor/instructions/arithmetic/rounding.h"
#include "executor/instructions/data/bulk.h"
#include "executor/instructions/data/transfer.h"
#include "executor/instructions/table.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint64_t;

using enum Change;

uint64_t change_halves(Change change, Type type, uint64_t old, uint64_t operand) {
  const Type element = element_of(type);
  uint64_t result = 0;
  for (std::uint32_t shift = 0; shift < 8 * size_of(type); shift += 16) {
    const double a = widen(old >> shift, element);
    const double b = widen(operand >> shift, element);
    const double value = change == add     ? a + b
                         : change == least ? extremum<false>(a, b, {})
                                           : extremum<true>(a, b, {});
    result |= narrow(value, element) << shift;
  }
  return result;
}

uint64_t change_float(Change change, Type type, uint64_t old, uint64_t operand, bool flushes) {
  if (type == Type::f64) return to_word(from_word<double>(old) + from_word<double>(operand));
  if (type != Type::f32) return change_halves(change, type, old, operand);
  const Mode mode{flushes ? flag::ftz : 0};
  return to_word(flushed(
      canonical(flushed(from_word<float>(old), mode) + flushed(from_word<float>(operand), mode)), mode));
}

// `old` and `operand` hold no bits beyond their type.
uint64_t change_integer(Change change, Type type, uint64_t old, uint64_t operand) {
  const uint64_t sign = is_signed(type) ? uint64_t{1} << (8 * size_of(type) - 1) : 0;
  switch (change) {
    case add:
      return old + operand;
    case least:
      return std::min(old ^ sign, operand ^ sign) ^ sign;
    case greatest:
      return std::max(old ^ sign, operand ^ sign) ^ sign;
    case increment:
      return old >= operand ? 0 : old + 1;
    case decrement:
      return old == 0 || old > operand ? operand : old - 1;
    case bit_and:
      return old & operand;
    case bit_or:
      return old | operand;
    case bit_xor:
      return old ^ operand;
    default:
      return operand;
  }
}

ByteState state_of(TaintedLanes taint, int lane) {
  if ((taint.unknown & lane_bit[lane]) != 0) return ByteState::unknown;
  return (taint.poison & lane_bit[lane]) != 0 ? ByteState::computed : ByteState::defined;
}

// `taint` is that of the operands.
ByteState state_after(Change change, ByteState before, TaintedLanes taint, int lane) {
  if (change == exchange) return state_of(taint, lane);
  return (has(before, ByteState::unwritten) ? before | ByteState::computed : before) | state_of(taint, lane);
}

// The low bits of the mode are a Change. In global memory a float32 sum flushes subnormals.
void run_atomic(Warp& warp, const Instruction& instruction, Mask lanes) {
  Registers& registers = warp.registers;
  const auto change = static_cast<Change>(instruction.mode & 0xFF);
  const Type type = type_in({instruction.mode});
  const std::uint32_t size = size_of(type);
  const Reg first = instruction.source(1);
  const Reg last = instruction.source(instruction.sources - 1);
  const TaintedLanes taint = registers.tainted_lanes(first) | registers.tainted_lanes(last);

  Addresses addresses;
  Parcel before;
  resolve(warp, instruction, lanes, addresses);
  const auto apply = [&](int lane, std::byte* bytes, ByteState state, bool global) {
    uint64_t old = 0;
    std::memcpy(&old, bytes, size);
    const uint64_t operand = registers.get(first, lane) & UINT64_MAX >> (64 - 8 * size);
    const uint64_t value = change == swap_if ? (old == operand ? registers.get(last, lane) : old)
                                             : changed(change, type, old, operand, global);
    std::memcpy(bytes, &value, size);
    return state_after(change, state, taint, lane);
  };
  update(warp, instruction, lanes, addresses, size, std::cref(apply), before);
  (size == 8   ? unpack<uint64_t>
   : size == 4 ? unpack<std::uint32_t>
               : unpack<std::uint16_t>)(registers, instruction, lanes, before, {instruction.operands, 1});
}

// exch and cas of 128 bits. Each value is a pair of registers.
void run_wide_atomic(Warp& warp, const Instruction& instruction, Mask lanes) {
  using Pair = std::array<uint64_t, 2>;
  Registers& registers = warp.registers;
  const bool compares = static_cast<Change>(instruction.mode & 0xFF) == swap_if;
  TaintedLanes taint;
  for (int n = 1; n < instruction.sources; ++n)
    taint = taint | registers.tainted_lanes(instruction.source(n));

  Addresses addresses;
  Parcel before;
  resolve(warp, instruction, lanes, addresses);
  const auto apply = [&](int lane, std::byte* bytes, ByteState state, bool) {
    const auto pair = [&](int first) {
      return Pair{registers.get(instruction.source(first), lane),
                  registers.get(instruction.source(first + 1), lane)};
    };
    if (!compares || std::memcmp(bytes, pair(1).data(), sizeof(Pair)) == 0)
      std::memcpy(bytes, pair(instruction.sources - 2).data(), sizeof(Pair));
    return state_after(compares ? swap_if : exchange, state, taint, lane);
  };
  update(warp, instruction, lanes, addresses, sizeof(Pair), std::cref(apply), before);
  unpack<uint64_t>(registers, instruction, lanes, before, {instruction.operands, 2});
}

void decode_atomic(Form& form) {
  const bool returns = form.name() == "atom";
  if (form.take("async")) return decode_remote_store(form);
  const Change change = take_change(form);
  const Semantics semantics = take_semantics(form, Strength::atomic);
  const std::uint32_t vector = take_vector(form);
  const Type type = form.type();
  // 128 bits are a pair of registers.
  const std::uint32_t each = type == Type::b128 ? 2 : 1;
  const Type held = type == Type::b128 ? Type::b64 : type;
  const std::uint32_t count = vector * each;
  form.take("noftz");
  if (size_of(type) < 2 || (each == 2 && change != exchange && change != swap_if)) throw Unsupported();
  const std::size_t at = returns ? 1 : 0;
  Pointer pointer = form.pointer(at, semantics.space);
  std::vector<Reg> results;
  // Each element of a vector is atomic by itself.
  for (std::uint32_t first = 0; first < count; first += each) {
    std::vector<Reg> sources;
    for (const ptx::Operand& operand : form.elements(at + 1, count).subspan(first, each)) {
      sources.push_back(form.source(operand, held));
      results.push_back(form.temporary(held));
    }
    if (change == swap_if) {
      form.draft.guesses.insert(form.draft.guesses.end(), sources.begin(), sources.end());
      for (const ptx::Operand& operand : form.elements(at + 2, each))
        sources.push_back(form.source(operand, held));
    }
    Instruction& step = emit_access(form, each == 2 ? run_wide_atomic : run_atomic, pointer, semantics,
                                    std::vector(results.end() - each, results.end()), sources);
    step.mode = with_type(static_cast<std::uint32_t>(change), type);
    step.semantics.observes = returns;
    // Triton's atomics acquire and release by default. The order in which they happen to run must hide no
    // race.
    if (semantics.acquire && semantics.release) form.draft.tests.push_back(form.draft.steps.size() - 1);
    pointer.offset += size_of(type);
  }
  for (std::size_t n = 0; returns && n < count; ++n)
    form.assign(form.elements(0, count)[n], results[n], held);
}

}  // namespace

Change take_change(Form& form) {
  return static_cast<Change>(
      form.require({"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"}));
}

uint64_t changed(Change change, Type type, uint64_t old, uint64_t operand, bool flushes) {
  return is_float(type) ? change_float(change, type, old, operand, flushes)
                        : change_integer(change, type, old, operand);
}

Family atomic_family() {
  return {"Atomics", {{"atom", decode_atomic}, {"red", decode_atomic, ".async to global memory"}}};
}

}  // namespace warpcheck::executor
