#include "ptx/ptxas/shared_layout.h"

#include <algorithm>
#include <set>

namespace warpcheck::ptx {
namespace {

constexpr std::uint32_t widest_access = 16;

std::uint64_t aligned(std::uint64_t offset, std::uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

// Code that never runs counts too.
std::set<const Variable*> named_by(const Module& module, std::uint32_t kernel) {
  std::set<const Variable*> named;
  for (const std::uint32_t index : reachable_functions(module, kernel)) {
    const Function& function = module.functions[index];
    const auto add = [&](const Variable& variable) {
      if (variable.space == Space::shared) named.insert(&variable);
    };
    for (const Statement& statement : function.body) {
      for (const Operand& operand : statement.operands) {
        for_each_part(operand, Operand::Kind::variable, [&](std::uint32_t n) { add(function.variables[n]); });
        for_each_part(operand, Operand::Kind::module_variable,
                      [&](std::uint32_t n) { add(module.variables[n]); });
      }
    }
  }
  return named;
}

// Visible variables come first, then the kernel's own, the module's others, and those of functions.
std::vector<const Variable*> in_order(const Module& module, std::uint32_t kernel,
                                      std::set<const Variable*> named) {
  std::vector<const Variable*> order;
  const auto take = [&](const std::vector<Variable>& variables, bool only_visible = false) {
    for (const Variable& variable : variables) {
      if (!variable.external && (variable.visible || !only_visible) && named.erase(&variable) != 0)
        order.push_back(&variable);
    }
  };
  take(module.variables, true);
  take(module.functions[kernel].variables);
  take(module.variables);
  for (const Function& function : module.functions) {
    if (!named.empty()) take(function.variables);
  }
  return order;
}

}  // namespace

SharedLayout lay_out_shared(const Module& module, std::uint32_t kernel) {
  const std::set<const Variable*> named = named_by(module, kernel);
  SharedLayout layout;
  std::vector<const Variable*> order = in_order(module, kernel, named);
  // A debug build has another order, and lists the offsets. Those of functions' variables may leave gaps.
  const auto listed = [&](const Variable* variable) {
    return number_of(module.machine_code->offsets, variable->name).value_or(0);
  };
  if (module.debug) std::ranges::stable_sort(order, {}, listed);
  for (const Variable* variable : order) {
    std::uint64_t offset = aligned(layout.size, variable->alignment);
    if (module.debug) offset += (listed(variable) - offset) % widest_access;
    layout.offsets[variable] = offset;
    layout.size = offset + variable->size;
  }
  // Every dynamic array of the module pads every kernel.
  layout.dynamic = aligned(layout.size, widest_access);
  for (const Variable& variable : module.variables) {
    if (variable.space != Space::shared || !variable.external) continue;
    layout.size = aligned(layout.size, std::max(variable.alignment, widest_access));
    if (named.contains(&variable)) layout.dynamic = layout.size;
  }
  return layout;
}

}  // namespace warpcheck::ptx
