// An operator, written in C++: its arguments and shapes, its exact value with the error allowed, and its
// laws.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/expected.h"
#include "reference/law.h"
#include "reference/signature.h"

namespace warpcheck::reference {

enum class Tier : std::uint8_t {
  precise,  // Boost.Multiprecision.
  fast,     // Compensated double, whose own error is added to the bound.
};

// What element `index` (row-major) of output `output` may be. It keeps caches: give each thread its own.
// An operator that reduces whole inputs must answer at once if one ends in NaN: its huge cases rely on that.
using Oracle = std::function<Expected(std::size_t output, Index index)>;

// The fields up to `draw_sizes` are those of Signature. They are repeated because a designated initialiser
// cannot name a member of a base. Raise the tag with any change of layout, here or in what it holds: a
// library that was built against older headers then fails to load.
struct [[gnu::abi_tag("v3")]] Operator {
  std::string name;
  std::string summary;
  std::vector<Precision> precisions;
  std::vector<SizeSpec> sizes;
  std::vector<ScalarSpec> scalars;
  std::vector<ArraySpec> inputs;
  std::vector<ArraySpec> outputs;
  std::vector<Parameter> c_parameters;
  std::optional<PythonSignature> python;
  decltype(Signature::reject) reject;
  decltype(Signature::draw_sizes) draw_sizes;

  // The multiply-adds or element visits of a call. It does not fall as a size grows.
  std::function<double(const Sizes&)> work;
  // Cheap to make at any size: the work is done when an element is asked for. `inputs` must outlive it.
  std::function<Oracle(const Inputs& inputs, Tier tier)> oracle;
  std::vector<Law> laws;
};

// Sorted by name.
std::span<const Operator> operators();
const Operator* find_operator(std::string_view name);

// What a definition lacks or gets wrong, as far as that shows without a call.
std::optional<std::string> find_flaw(const Operator& op);

// A namespace-scope `const Registration registration{make()};` adds an operator.
struct Registration {
  explicit Registration(Operator op);
};

}  // namespace warpcheck::reference
