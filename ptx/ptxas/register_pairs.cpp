#include "ptx/ptxas/register_pairs.h"

namespace warpcheck::ptx {

void split_into_pairs(Function& function) {
  std::map<std::uint32_t, std::uint32_t> upper_halves;
  for (std::uint32_t index = 0; index < function.registers.size(); ++index) {
    if (function.registers[index] != Type::b128) continue;
    function.registers[index] = Type::b64;
    upper_halves[index] = function.registers.size();
    function.registers.push_back(Type::b64);
  }
  if (upper_halves.empty()) return;
  for (Statement& statement : function.body) {
    for (Operand& operand : statement.operands) {
      if (is_reg(operand) && upper_halves.contains(operand.index))
        operand = {.kind = Operand::Kind::list, .parts = {operand, reg(upper_halves[operand.index])}};
    }
  }
}

}  // namespace warpcheck::ptx
