// Turns a function of one lane's values into the handler of an instruction.
#pragma once

#include <utility>

#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {

// As a function's last parameter, it receives Instruction::mode.
struct Mode {
  std::uint32_t bits;

  [[nodiscard]] bool has(std::uint32_t flag) const { return (bits & flag) != 0; }
};

// How the taints of an instruction's sources reach its result.
using TaintRule = Taint (*)(const Registers&, const Instruction&);

Taint computed_taint(const Registers& registers, const Instruction& instruction);
// The result holds bits of the first source, as a copy of a struct and its padding does.
Taint copied_taint(const Registers& registers, const Instruction& instruction);
// The result is put together from the first two sources, and is poison only if both are.
Taint packed_taint(const Registers& registers, const Instruction& instruction);

// A handler with one result, and the types that it reads and writes.
struct Op {
  Handler run = nullptr;
  ptx::Type result = ptx::Type::b32;
  std::uint8_t arity = 0;
  std::array<ptx::Type, 4> sources{};
};

template <class T>
constexpr ptx::Type type_of() {
  using ptx::Type;
  if (std::is_same_v<T, bool>) return Type::pred;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Type::f32 : Type::f64;
  const Type first = std::is_signed_v<T> ? Type::s8 : Type::u8;
  return static_cast<Type>(static_cast<int>(first) + std::countr_zero(sizeof(T)));
}

template <class... Regs>
void pass_on_taint(Registers& registers, const Instruction& instruction, Mask lanes, TaintRule rule,
                   Regs... sources) {
  if ((TaintedLanes{} | ... | registers.tainted_lanes(sources)) & lanes) [[unlikely]] {
    registers.set_taint(instruction.result(), lanes, rule(registers, instruction));
  } else {
    registers.clean(instruction.result(), lanes);
  }
}

// Reads as zero in the lanes that take no part.
template <class T>
struct ActiveView {
  View<T> all;
  Mask lanes;

  T operator[](int lane) const {
    return from_word<T>(all.words[lane] & ((lanes & lane_bit[lane]) != 0 ? ~Word<T>{0} : 0));
  }
};

template <auto Function, TaintRule Rule>
struct Lanewise;

// Function runs for inactive lanes too, so it must be defined for all values.
template <class Result, class... Arguments, Result (*Function)(Arguments...), TaintRule Rule>
struct Lanewise<Function, Rule> {
  static constexpr bool takes_mode = (std::is_same_v<Arguments, Mode> || ...);
  static constexpr std::size_t arity = sizeof...(Arguments) - (takes_mode ? 1 : 0);
  template <std::size_t N>
  using Argument = std::tuple_element_t<N, std::tuple<Arguments...>>;

  template <class... Views>
  static void compute(Registers& registers, Reg result, Mask lanes, Mode mode, Views... views) {
    const auto value = [&](int lane) {
      if constexpr (takes_mode) {
        return Function(views[lane]..., mode);
      } else {
        return Function(views[lane]...);
      }
    };
    if constexpr (std::is_same_v<Result, bool>) {
      registers.set_predicate(result, lanes, lanes_where(value));
    } else {
      alignas(32) PerLane<Word<Result>> values;
#pragma GCC unroll 8
      for (int lane = 0; lane < warp_size; ++lane) values[lane] = to_word(value(lane));
      registers.set(result, lanes, values);
    }
  }

  template <bool ZeroesIdle, std::size_t... N>
  static void run_with(Warp& warp, const Instruction& instruction, Mask lanes, std::index_sequence<N...>) {
    Registers& registers = warp.registers;
    const Reg* operands = instruction.operands;
    pass_on_taint(registers, instruction, lanes, Rule, operands[N + 1]...);
    if constexpr (ZeroesIdle) {
      if (lanes != all_lanes) {
        return compute(registers, operands[0], lanes, {instruction.mode},
                       ActiveView<Argument<N>>{registers.view<Argument<N>>(operands[N + 1]), lanes}...);
      }
    }
    compute(registers, operands[0], lanes, {instruction.mode},
            registers.view<Argument<N>>(operands[N + 1])...);
  }

  template <bool ZeroesIdle = false>
  static void run(Warp& warp, const Instruction& instruction, Mask lanes) {
    run_with<ZeroesIdle>(warp, instruction, lanes, std::make_index_sequence<arity>{});
  }

  static Op describe(Handler handler) {
    return [&]<std::size_t... N>(std::index_sequence<N...>) {
      return Op{handler, type_of<Result>(), arity, {type_of<Argument<N>>()...}};
    }
    (std::make_index_sequence<arity>{});
  }
};

// For what inner loops run: it is compiled for AVX2 as well.
template <auto Function, TaintRule Rule = computed_taint>
Op hot() {
  using Loop = Lanewise<Function, Rule>;
  return Loop::describe(Tuned<&Loop::template run<>>::pick());
}

// For a function that multiplies or divides floats. Idle lanes hold whatever had their row before, often
// integers, which are subnormal as floats. Intel's processors take over a hundred cycles for those.
template <auto Function>
Op hot_product() {
  using Loop = Lanewise<Function, computed_taint>;
  return Loop::describe(Tuned<&Loop::template run<true>>::pick());
}

template <auto Function, TaintRule Rule = computed_taint>
Op cold() {
  using Loop = Lanewise<Function, Rule>;
  return Loop::describe(&Loop::template run<>);
}

template <class To, class From>
To cast(From value) {
  return static_cast<To>(value);
}

// The moves and integer casts from which operands of every width are made.
Op copy_of(ptx::Type type);
// To a word from any integer of up to 32 bits, extended as its sign asks; from a wider one, truncated.
Op to_word_from(ptx::Type type);
Op to_double_word(bool is_signed);
Op predicate_not();
Op exclusive_or(ptx::Type type);

}  // namespace warpcheck::executor
