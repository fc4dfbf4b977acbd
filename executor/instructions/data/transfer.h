// What the instructions that touch memory share: their modifiers, and moving values to and from a Parcel.
#pragma once

#include <span>

#include "executor/decode/form.h"
#include "executor/machine/access/access.h"

namespace warpcheck::executor {

// Takes the space, the ordering, the scope and any cache hints. `strength` holds if no modifier names one.
Semantics take_semantics(Form& form, Strength strength);

// 1, or what .v2, .v4 or .v8 says.
std::uint32_t take_vector(Form& form);

// A register with the whole address of an operand in brackets. The space of a variable replaces `space`.
Reg whole_address(Form& form, std::size_t operand, ptx::Space& space);

// A step whose first source is the pointer's base, and whose immediate is its offset.
Instruction& emit_access(Form& form, Handler run, const Pointer& pointer, Semantics semantics,
                         std::vector<Reg> results, std::vector<Reg> sources);

// The addresses of such a step.
inline void resolve(Warp& warp, const Instruction& instruction, Mask lanes, Addresses& addresses) {
  resolve(warp, instruction, lanes, instruction.source(0), instruction.immediate, instruction.semantics.space,
          addresses);
}

// Each lane has one T for each of `regs`.
template <class T>
void unpack(Registers& registers, const Instruction& instruction, Mask lanes, const Parcel& parcel,
            std::span<const Reg> regs) {
  const std::size_t count = regs.size();
  for (std::size_t n = 0; n < count; ++n) {
    if (count == 1 && sizeof(T) == sizeof(Word<T>)) {
      registers.set_bytes<Word<T>>(regs[n], lanes, parcel.bytes.data());
    } else {
      alignas(32) PerLane<Word<T>> words;
      for (int lane = 0; lane < warp_size; ++lane) {
        T value;
        std::memcpy(&value, &parcel.bytes[(lane * count + n) * sizeof(T)], sizeof(T));
        words[lane] = to_word(value);
      }
      registers.set(regs[n], lanes, words);
    }
    if (parcel.tainted) [[unlikely]] {
      registers.set_taint(regs[n], lanes,
                          parcel.taint(instruction, lanes, count * sizeof(T), n * sizeof(T), sizeof(T)));
    } else {
      registers.clean(regs[n], lanes);
    }
  }
}

template <class T>
void pack(const Registers& registers, Mask lanes, std::span<const Reg> regs, Parcel& parcel) {
  const std::size_t count = regs.size();
  for (std::size_t n = 0; n < count; ++n) {
    const View<T> values = registers.view<T>(regs[n]);
    if (count == 1 && sizeof(T) == sizeof(Word<T>)) {
      copy_wide<warp_size * sizeof(T)>(parcel.bytes.data(), registers.words<std::byte>(regs[n]));
    } else {
      for (int lane = 0; lane < warp_size; ++lane) {
        const T value = values[lane];
        std::memcpy(&parcel.bytes[(lane * count + n) * sizeof(T)], &value, sizeof(T));
      }
    }
    if (registers.tainted_lanes(regs[n]) & lanes) [[unlikely]] {
      parcel.set_taint(registers.taint(regs[n]) & lanes, count * sizeof(T), n * sizeof(T), sizeof(T));
    }
  }
}

}  // namespace warpcheck::executor
