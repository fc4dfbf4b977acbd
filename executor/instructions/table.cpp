#include "executor/instructions/table.h"

#include <map>

#include "executor/decode/form.h"

namespace warpcheck::executor {

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      integer_family(), bit_family(),        packed_integer_family(), logic_family(),   float_family(),
      half_family(),    comparison_family(), conversion_family(),     move_family(),    memory_family(),
      atomic_family(),  async_family(),      barrier_object_family(), cluster_family(), control_family(),
      stack_family(),   barrier_family(),    warp_family(),           matrix_family(),  warpgroup_family()};
  return all;
}

void decode(Form& form) {
  static const auto by_name = [] {
    std::multimap<std::string_view, std::pair<const Family*, const Definition*>> index;
    for (const Family& family : families()) {
      for (const Definition& definition : family.definitions)
        index.insert({definition.name, {&family, &definition}});
    }
    return index;
  }();
  std::optional<ptx::Type> type;
  for (const std::string_view modifier : form.modifiers()) {
    if (const auto named = ptx::type_named(modifier)) type = named;
  }
  for (auto [entry, end] = by_name.equal_range(form.name()); entry != end; ++entry) {
    const auto [family, definition] = entry->second;
    if (family->accepts != nullptr && !(type && family->accepts(*type))) continue;
    definition->decode(form);
    if (form.modifiers().empty()) return;
    break;
  }
  throw Unsupported();
}

}  // namespace warpcheck::executor
