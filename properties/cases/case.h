// A concrete call of a contract: sizes, scalars, layouts and values. It depends on no generator.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "executor/call.h"
#include "properties/cases/domain.h"
#include "reference/contract.h"
#include "reference/format.h"
#include "runner/tensors/tensor.h"

namespace warpcheck::properties {

using reference::Contract;
using reference::Index;
using reference::Precision;
using reference::Sizes;

// Where an input's elements lie, in terms that hold at any size. All but `offset` need a tensor.
struct Layout {
  Index offset = 0;                     // Elements past an aligned address.
  bool transposed = false;              // The first dimension is the innermost in memory.
  Index step = 1;                       // Between neighbours in the innermost dimension.
  Index padding = 0;                    // Elements left out after each innermost run.
  std::optional<std::size_t> expanded;  // A dimension of stride 0.
  bool broadcast = false;               // Every stride is 0, as in the gradient of a sum.
  // A memory format, in place of `transposed`: the dimensions from the outermost.
  std::vector<std::size_t> order;

  [[nodiscard]] bool strided() const { return *this != Layout{.offset = offset}; }
  [[nodiscard]] bool overlaps() const { return expanded || broadcast; }
  bool operator==(const Layout&) const = default;
};

struct Input {
  runner::Values values;
  runner::Values again;  // The contents in the second call of Case::again.
  Layout layout;
  std::optional<std::size_t> same_as;  // An earlier input, which then supplies the other fields.
  bool frozen = false;                 // A backward pass is not asked for its gradient.
};

// Laws and schedules are checked on outputs of at most this size.
inline constexpr Index most_elements_for_laws = 1 << 14;

struct LawChoice {
  std::string name;
  std::uint64_t salt = 0;
};

struct Case {
  const Contract* op = nullptr;
  Domain domain = Domain::shapes;
  Precision precision = Precision::float32;
  Sizes sizes;
  std::vector<double> scalars;  // Not yet rounded to the precision.
  std::vector<Input> inputs;
  // A model's parameters stay as its constructor makes them, and their entries in `inputs` are unused.
  bool initial_parameters = false;
  std::vector<Index> output_offsets;  // A PyTorch file allocates its own outputs, and ignores these.

  executor::Extent extent = executor::Extent::automatic;
  std::uint64_t seed = 0;  // Chooses the sampled blocks.
  // These two are as in CallOptions.
  bool trace_all_writes = false;
  bool finish_short_launches = false;
  // Kernels that add nothing to PyTorch's result are a fault. At some sizes and values honest ones add
  // nothing.
  bool needs_kernels_work = false;
  std::uint64_t schedule = 0;
  // If the order of blocks could matter, the call is repeated under this schedule and the results compared.
  std::optional<std::uint64_t> other_schedule;
  // As in runner::Call. The second only saves time, so a case's file does not keep it.
  std::uint32_t configuration = 0;
  std::uint32_t most_weight = 0;
  bool side_stream = false;
  bool again = false;  // A second call follows, on the same addresses.
  // A law that needs related calls. Those that need none are checked on every small case.
  std::optional<LawChoice> law;
  // Calls that come first, for a fault that depends on what they leave behind.
  std::vector<Case> history;
};

// Nominal scalars, dense inputs of zeros.
Case plain_case(const Contract& op, Precision precision, Sizes sizes);

runner::ElementType element_type(const reference::ArraySpec& spec, Precision precision);

std::vector<Index> strides_of(const reference::Shape& shape, const Layout& layout);

// The input as the first call, or the second, sees it.
runner::Tensor input_tensor(const Case& c, std::size_t input, bool second_call = false);
// The same with the values that the case holds, before ArraySpec::structure.
runner::Tensor raw_tensor(const Case& c, std::size_t input, bool second_call = false);
// False for a parameter that keeps its initial values.
bool is_passed(const Case& c, std::size_t input);
// Some input is too large to be given its structure. Its raw values stand in, and no result can be judged.
bool has_stand_in(const Case& c);
// One of those can have no stand-in, and so the case cannot run.
const reference::ArraySpec* too_large_to_build(const Case& c);
runner::Tensor output_tensor(const Case& c, std::size_t output);

// Counts are doubles here, so that they cannot overflow for sizes that are yet to be validated.
double element_count(const std::vector<reference::ArraySpec>& arrays, const Sizes& sizes);
reference::Volume volume(const Contract& op, const Sizes& sizes);
double largest_array(const Contract& op, const Sizes& sizes);
// Some input or output has no elements.
bool is_empty(const Contract& op, const Sizes& sizes);
// Some input or output is placed otherwise than densely, aligned and apart.
bool has_layout(const Case& c);
// Some choice of a spec is not the nominal one.
bool has_other_choices(const Case& c);

const reference::Law* find_law(const Contract& op, const std::string& name);

// Why the case cannot be run, if it cannot.
std::optional<std::string> find_defect(const Case& c);

}  // namespace warpcheck::properties
