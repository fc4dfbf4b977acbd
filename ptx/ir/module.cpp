#include "ptx/ir/module.h"

#include <algorithm>
#include <utility>

namespace warpcheck::ptx {

std::vector<std::uint32_t> addressed_functions(const Module& module) {
  std::vector<std::uint32_t> found;
  const auto add = [&](std::uint32_t index) {
    if (module.functions[index].defined && !module.functions[index].entry) found.push_back(index);
  };
  for (const Variable& variable : module.variables) {
    for (const Relocation& entry : variable.relocations)
      for_each_part(entry.target, Operand::Kind::function, add);
  }
  for (const Function& function : module.functions) {
    for (const Statement& statement : function.body) {
      if (statement.is(op::call)) continue;
      for (const Operand& operand : statement.operands) for_each_part(operand, Operand::Kind::function, add);
    }
  }
  return found;
}

std::vector<std::uint32_t> reachable_functions(const Module& module, std::uint32_t kernel) {
  std::vector<std::uint32_t> reached{kernel};
  const auto reach = [&](std::uint32_t function) {
    if (std::ranges::count(reached, function) == 0) reached.push_back(function);
  };
  bool calls_indirectly = false;
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to it.
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Statement& statement : module.functions[reached[next]].body) {
      if (!statement.is(op::call)) continue;
      if (const Operand* callee = statement.find(Operand::Kind::function)) {
        reach(callee->index);
      } else if (!std::exchange(calls_indirectly, true)) {
        std::ranges::for_each(addressed_functions(module), reach);
      }
    }
  }
  return reached;
}

}  // namespace warpcheck::ptx
