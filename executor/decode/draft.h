// A program while it is decoded. Its operands name values, which get their rows at the end.
#pragma once

#include <map>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "executor/machine/program.h"

namespace warpcheck::executor {

// A statement that we cannot run. what() reads after "warpcheck lacks", or is empty for the instruction.
struct Unsupported : std::runtime_error {
  explicit Unsupported(const std::string& what = "") : std::runtime_error(what) {}
};

Width width_of(ptx::Type type);

struct Value {
  enum class Kind : std::uint8_t {
    fixed,
    named,      // A register of the PTX.
    temporary,  // Lives within one statement.
  };

  Width width;
  Kind kind;
};

struct Step {
  Instruction instruction;
  std::vector<Reg> operands;
  bool labelled = false;
};

struct Draft {
  Reg add_value(Width width, Value::Kind kind);
  // Equal requests give the same value.
  Reg fixed(Width width, FixedRegister source);
  Reg constant(Width width, std::uint64_t bits) { return fixed(width, {.argument = bits}); }

  // The end of a routine's steps, which begin at its entry.
  [[nodiscard]] std::uint32_t end_of(std::size_t routine) const;

  Program program;
  std::vector<Step> steps;
  std::vector<Value> values;
  std::vector<Reg> addresses;  // The values through which memory is accessed.
  std::vector<Reg> guesses;    // Those that a compare-and-swap expects to find.
  std::vector<std::uint32_t>
      tests;  // Waits and atomic additions, which acquire only if their result is used.

 private:
  std::map<std::tuple<Width, std::uintptr_t, std::uint64_t>, Reg> fixed_;
};

// The passes that finish a draft, in their order.

// Sets Instruction::rank.
void rank_steps(Draft& draft);
// Finds what branches and addresses depend on.
void trace_dependences(Draft& draft);
// Gives each value a row, and moves the steps into Program::code.
void allocate_rows(Draft& draft);

}  // namespace warpcheck::executor
