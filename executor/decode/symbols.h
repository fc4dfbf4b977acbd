// Where the variables, registers and functions that a kernel names are kept.
#pragma once

#include <optional>
#include <span>

#include "executor/decode/draft.h"
#include "ptx/ptxas/shared_layout.h"

namespace warpcheck::executor {

struct Placement {
  enum class Kind : std::uint8_t {
    absolute,          // `at` is an address: a generic one, or one in the shared space.
    kernel_parameter,  // `at` is an offset: in the launch's buffer,
    parameter,         // in the frame's parameters,
    local,             // or in its local memory.
  };

  Kind kind = Kind::absolute;
  std::uint64_t at = 0;
  std::uint64_t size = 0;
  ptx::Space space = ptx::Space::generic;
};

class Symbols {
 public:
  // `addresses` has an entry for each of the module's variables: zero for a shared or an undefined one.
  Symbols(Draft& draft, std::span<const Address> addresses, std::uint32_t kernel);

  // Adds the function to Program::routines, if it is not there yet.
  std::uint32_t routine_of(std::uint32_t function);
  // Adds each function whose address the module takes: another kernel may have left it in memory.
  void add_indirect_routines();

  // Lays out a routine's frame. The members below then speak of that routine.
  void enter(std::size_t routine);

  Reg value_of(std::uint32_t reg);
  // See ptx::bytes_used_whole.
  [[nodiscard]] std::uint32_t bytes_used_whole(const ptx::Operand& operand) const;
  // Its place among Program::fragment_registers, if it has one.
  [[nodiscard]] std::optional<std::uint32_t> fragment_register(std::uint32_t reg) const;
  // Holds the carry of add.cc and its kin.
  Reg carry();
  // Of a variable of the routine or the module.
  Placement place(const ptx::Operand& variable);
  // What to run in place of a statement that takes the address of a local variable.
  [[nodiscard]] std::optional<ptx::Statement> relocated(std::uint32_t statement) const;

  [[nodiscard]] const ptx::Function& function() const { return *function_; }

 private:
  void survey(std::uint32_t kernel);
  Placement place_shared(const ptx::Variable& variable);
  void place_call_parameters(std::uint32_t start, std::uint32_t& end);
  [[nodiscard]] std::optional<std::uint32_t> machine_frame() const;
  void spread_locals(Routine& routine);

  Draft& draft_;
  const ptx::Module& module_;
  std::span<const Address> addresses_;
  const ptx::SharedLayout shared_;
  std::map<std::uint32_t, std::uint32_t> routines_;
  std::map<const ptx::Variable*, std::uint32_t> shared_slots_;
  bool indirect_routines_ = false;

  const ptx::Function* function_ = nullptr;
  std::vector<std::optional<Reg>> values_;
  std::vector<std::uint8_t> used_whole_;
  std::map<std::uint32_t, std::uint32_t> fragment_registers_;
  std::optional<Reg> carry_;
  std::vector<std::optional<Placement>> placements_;
  std::map<std::uint32_t, std::uint32_t> local_addresses_;  // By the statement that takes one.
};

// Gives the variable the next slot, and its address there. Throws Unsupported if none is left.
std::uint32_t add_shared(Program& program, SharedVariable variable);

// Null unless it is one of the special registers whose values stay the same while a thread lives.
std::optional<Reg> special_register(Draft& draft, std::string_view name, Width width);

}  // namespace warpcheck::executor
