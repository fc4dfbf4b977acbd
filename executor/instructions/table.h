// The instructions that the executor runs, by family.
#pragma once

#include <string_view>
#include <vector>

#include "ptx/ir/module.h"

namespace warpcheck::executor {

class Form;

struct Definition {
  std::string_view name;
  void (*decode)(Form&);
  std::string_view except;  // The forms that it lacks, for the manual.
};

struct Family {
  std::string_view title;
  std::vector<Definition> definitions;
  // For names that several families share: whether the last type of a statement makes it this one's.
  bool (*accepts)(ptx::Type) = nullptr;
};

const std::vector<Family>& families();

// Throws Unsupported unless it understands the statement and each of its modifiers.
void decode(Form& form);

Family integer_family();
Family bit_family();
Family packed_integer_family();
Family logic_family();
Family float_family();
Family half_family();
Family comparison_family();
Family conversion_family();
Family move_family();
Family memory_family();
Family atomic_family();
Family async_family();
Family barrier_object_family();
Family cluster_family();
Family control_family();
Family stack_family();
Family barrier_family();
Family warp_family();
Family matrix_family();
Family warpgroup_family();

}  // namespace warpcheck::executor
