#include "executor/decode/draft.h"

namespace warpcheck::executor {

Width width_of(ptx::Type type) {
  if (type == ptx::Type::b128) throw Unsupported("128-bit registers");
  return type == ptx::Type::pred ? Width::predicate : size_of(type) == 8 ? Width::double_word : Width::word;
}

Reg Draft::add_value(Width width, Value::Kind kind) {
  values.push_back({width, kind});
  return static_cast<Reg>(values.size() - 1);
}

Reg Draft::fixed(Width width, FixedRegister source) {
  const auto [entry, added] =
      fixed_.try_emplace({width, reinterpret_cast<std::uintptr_t>(source.read), source.argument});
  if (added) {
    source.reg = entry->second = add_value(width, Value::Kind::fixed);
    program.fixed.push_back(source);
  }
  return entry->second;
}

std::uint32_t Draft::end_of(std::size_t routine) const {
  return routine + 1 < program.routines.size() ? program.routines[routine + 1].entry : steps.size();
}

}  // namespace warpcheck::executor
