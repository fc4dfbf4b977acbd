#include "ptx/ptxas/rank_bits.h"

#include "ptx/analysis/def_use.h"

namespace warpcheck::ptx {
namespace {

constexpr int shift = 24;
constexpr std::uint64_t ranks = 15;

// Whether it changes some of the rank's bits, and no others.
bool changes_rank(const Statement& statement) {
  if (!statement.is(op::and_, op::or_, op::xor_) || statement.operands.size() != 3 ||
      !is_reg(statement.operands[1]) || statement.operands[2].kind != Operand::Kind::integer ||
      index_bits(statement.type()) == 0)
    return false;
  const auto mask = static_cast<std::uint64_t>(statement.operands[2].value);
  const std::uint64_t changed =
      statement.is(op::and_) ? ~mask & UINT64_MAX >> (64 - index_bits(statement.type())) : mask;
  return changed != 0 && (changed & ~(ranks << shift)) == 0;
}

bool is_shared_address(std::uint32_t index, const Function& function, const Module& module,
                       const DefUse& def_use) {
  bool found = false;
  def_use.slice({index}, [&](std::uint32_t, std::uint32_t at) {
    const Statement& writer = function.body[at];
    if (!writer.is(op::mov, op::cvt, op::cvta, op::add, op::mad, op::selp, op::and_, op::or_, op::xor_,
                   op::mapa))
      return Indices{};
    for (const Operand& operand : writer.operands) {
      found |= (operand.kind == Operand::Kind::variable &&
                function.variables[operand.index].space == Space::shared) ||
               (operand.kind == Operand::Kind::module_variable &&
                module.variables[operand.index].space == Space::shared);
    }
    return writer.reads();
  });
  return found;
}

}  // namespace

void map_rank_bits(Function& function, const Module& module) {
  std::optional<DefUse> def_use;
  for (Statement& statement : function.body) {
    if (!changes_rank(statement)) continue;
    if (!def_use) def_use.emplace(function);
    if (!is_shared_address(statement.operands[1].index, function, module, *def_use)) continue;
    statement.opcode = "mapa." + statement.opcode.text();
    statement.operands[2] = integer(statement.operands[2].value >> shift & static_cast<std::int64_t>(ranks));
  }
}

}  // namespace warpcheck::ptx
