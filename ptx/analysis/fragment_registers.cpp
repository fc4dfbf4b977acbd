#include "ptx/analysis/fragment_registers.h"

#include "ptx/analysis/def_use.h"

namespace warpcheck::ptx {

Indices fragment_registers(const Function& function) {
  const DefUse def_use(function);
  Indices found;
  std::vector<bool> known(function.registers.size());
  const auto add = [&](std::uint32_t index) {
    if (!known[index]) found.push_back(index);
    known[index] = true;
  };
  for (const Statement& statement : function.body) {
    for (const Operand& operand : statement.operands) {
      if (statement.is(op::wgmma) && operand.kind == Operand::Kind::list)
        for_each_part(operand, Operand::Kind::reg, add);
    }
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to it.
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Indices* users : {&def_use.readers(found[next]), &def_use.writers(found[next])}) {
      for (const std::uint32_t at : *users) {
        if (!function.body[at].is(op::mov)) continue;
        for (const Operand& operand : function.body[at].operands)
          for_each_part(operand, Operand::Kind::reg, add);
      }
    }
  }
  return found;
}

}  // namespace warpcheck::ptx
