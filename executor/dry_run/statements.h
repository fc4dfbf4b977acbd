// What the passes that make a skeleton ask of statements, and how they add some.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "executor/ptx/syntax.h"

namespace warpcheck::executor::dry_run {

using ptx::Function;
using ptx::Operand;
using ptx::Statement;
using ptx::Type;

inline Operand reg(std::uint32_t index) { return {.kind = Operand::Kind::reg, .index = index}; }
inline Operand integer(std::int64_t value) { return {.kind = Operand::Kind::integer, .value = value}; }
inline Operand label(std::uint32_t at) { return {.kind = Operand::Kind::label, .index = at}; }
inline bool is_reg(const Operand& operand) { return operand.kind == Operand::Kind::reg; }

// "ld" for ld.global.f32.
std::string_view name_of(const Statement& statement);
bool is_one_of(const Statement& statement, std::initializer_list<std::string_view> names);
bool has(const Statement& statement, std::string_view part);
// The type that an opcode ends in; `pred` if it ends in none.
Type last_type(const Statement& statement);
// 32 or 64 for an integer of that width, else 0.
int index_bits(Type type);

// The registers in its first operand, unless that is an address.
std::vector<std::uint32_t> written_by(const Statement& statement);
// The others, its guard among them.
std::vector<std::uint32_t> read_by(const Statement& statement);

// For each register, the statements that write it, or that read it.
using Mentions = std::vector<std::vector<std::uint32_t>>;
Mentions writers_of(const Function& function);
Mentions readers_of(const Function& function);

// Collects statements to insert. Until finish() the function's own keep their numbers.
class Editor {
 public:
  explicit Editor(Function& function) : function_(function) {}

  Operand new_register(Type type);
  // A statement without a location gets that of the one at `at`. A jump there runs those before it too.
  void before(std::uint32_t at, Statement statement);
  void after(std::uint32_t at, Statement statement);
  // Runs once, before all else.
  void at_start(Statement statement) { start_.push_back(std::move(statement)); }
  // Also drops the statements without an opcode.
  void finish();

 private:
  Function& function_;
  std::vector<Statement> start_;
  std::map<std::uint32_t, std::vector<Statement>> before_;
  std::map<std::uint32_t, std::vector<Statement>> after_;
};

}  // namespace warpcheck::executor::dry_run
