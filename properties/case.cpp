#include "properties/case.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpcheck::properties {
namespace {

// The executor gives an allocation 2^38 bytes at most.
constexpr double max_elements = 0x1p35;
constexpr Index max_gap = 1 << 16;

double count_of(const reference::Shape& shape) {
  double count = 1;
  for (const Index extent : shape) count *= static_cast<double>(extent);
  return count;
}

std::vector<Index> strides_of(const reference::Shape& shape, const Layout& layout) {
  std::vector<Index> strides(shape.size());
  Index stride = layout.step;
  Index padding = layout.padding;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const std::size_t d = layout.transposed ? k : shape.size() - 1 - k;
    if (layout.expanded == d) continue;
    strides[d] = stride;
    stride = stride * std::max<Index>(shape[d], 1) + std::exchange(padding, 0);
  }
  return strides;
}

std::optional<std::string> values_defect(const runner::Values& values, Index count, Precision precision) {
  using runner::Rule;
  if (values.rule == Rule::listed && std::ssize(values.listed) != count) {
    return fmt::format("{} values are listed, and the sizes call for {}", values.listed.size(), count);
  }
  const bool ranged = values.rule != Rule::listed && values.rule != Rule::constant;
  const bool finite = std::isfinite(values.second - values.first) &&
                      std::isfinite(round_to(precision, values.first)) &&
                      std::isfinite(round_to(precision, values.second));
  if (ranged && !(finite && values.first <= values.second)) return "the range must be finite and ascending";
  Index previous = -1;
  for (const auto& [index, value] : values.planted) {
    if (index <= previous || index >= count) {
      return fmt::format("planted indices must ascend and be less than {}; {} is not", count, index);
    }
    previous = index;
  }
  return std::nullopt;
}

std::optional<std::string> layout_defect(const Layout& layout, const reference::ArraySpec& spec,
                                         const reference::Shape& shape) {
  const auto within = [](Index value, Index least) { return value >= least && value <= max_gap; };
  if (!within(layout.offset, 0) || !within(layout.padding, 0) || !within(layout.step, 1)) {
    return fmt::format("offset and padding must be from 0, and step from 1, to {}", max_gap);
  }
  if (layout.expanded && *layout.expanded >= shape.size()) {
    return fmt::format("it has no dimension {} to expand", *layout.expanded);
  }
  if (layout.expanded && spec.upper_triangular) return "a triangular matrix cannot be expanded";
  if (count_of(shape) * static_cast<double>(layout.step + layout.padding) > max_elements) {
    return "its storage would pass 2^35 elements";
  }
  return std::nullopt;
}

std::optional<std::string> input_defect(const Case& c, std::size_t k) {
  const Input& input = c.inputs[k];
  const reference::ArraySpec& spec = c.op->inputs[k];
  const reference::Shape shape = spec.shape(c.sizes);
  if (input.same_as) {
    const std::size_t other = *input.same_as;
    if (other >= k || c.inputs[other].same_as)
      return "same_as must name an earlier input with its own values";
    const reference::ArraySpec& twin = c.op->inputs[other];
    const bool alike = twin.shape(c.sizes) == shape && twin.integer == spec.integer &&
                       twin.upper_triangular == spec.upper_triangular;
    return alike ? std::nullopt
                 : std::optional(fmt::format("it differs from {} in shape or type", twin.name));
  }
  if (auto defect = layout_defect(input.layout, spec, shape)) return defect;
  const Index count = runner::element_count(shape);
  if (auto defect = values_defect(input.values, count, c.precision)) return defect;
  return c.again ? values_defect(input.again, count, c.precision) : std::nullopt;
}

std::optional<std::string> sizes_defect(const Operator& op, const Sizes& sizes) {
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    if (sizes[k] < 0) return fmt::format("the size {} is negative", op.sizes[k].name);
  }
  if (op.reject) {
    if (auto reason = op.reject(sizes)) return reason;
  }
  // An empty array still has strides, which the other sizes must not overflow.
  Sizes filled = sizes;
  std::replace(filled.begin(), filled.end(), Index{0}, Index{1});
  if (largest_array(op, filled) > max_elements) return "an array would have more than 2^35 elements";
  return std::nullopt;
}

}  // namespace

Case plain_case(const Operator& op, Precision precision, Sizes sizes) {
  Case c{.op = &op, .precision = precision, .sizes = std::move(sizes)};
  for (const reference::ScalarSpec& scalar : op.scalars) c.scalars.push_back(scalar.nominal);
  c.inputs.resize(op.inputs.size());
  c.output_offsets.resize(op.outputs.size());
  return c;
}

runner::ElementType element_type(const reference::ArraySpec& spec, Precision precision) {
  if (spec.integer) return runner::ElementType::int64;
  return precision == Precision::float32 ? runner::ElementType::float32 : runner::ElementType::float64;
}

runner::Tensor input_tensor(const Case& c, std::size_t input, bool second_call) {
  const std::optional<std::size_t> same_as = c.inputs[input].same_as;
  const Input& source = c.inputs[same_as.value_or(input)];
  const reference::ArraySpec& spec = c.op->inputs[input];
  const reference::Shape shape = spec.shape(c.sizes);
  return {.name = spec.name,
          .type = element_type(spec, c.precision),
          .shape = shape,
          .strides = strides_of(shape, source.layout),
          .offset = source.layout.offset,
          .values = second_call ? source.again : source.values,
          .upper_triangular = spec.upper_triangular,
          .same_as = same_as};
}

runner::Tensor output_tensor(const Case& c, std::size_t output) {
  const reference::ArraySpec& spec = c.op->outputs[output];
  const reference::Shape shape = spec.shape(c.sizes);
  return {.name = spec.name,
          .type = element_type(spec, c.precision),
          .shape = shape,
          .strides = runner::row_major_strides(shape),
          .offset = c.output_offsets[output]};
}

double element_count(const std::vector<reference::ArraySpec>& arrays, const Sizes& sizes) {
  double count = 0;
  for (const reference::ArraySpec& array : arrays) count += count_of(array.shape(sizes));
  return count;
}

double largest_array(const Operator& op, const Sizes& sizes) {
  double count = 0;
  for (const auto* arrays : {&op.inputs, &op.outputs}) {
    for (const reference::ArraySpec& array : *arrays) count = std::max(count, count_of(array.shape(sizes)));
  }
  return count;
}

bool is_empty(const Operator& op, const Sizes& sizes) {
  const auto empty = [&](const reference::ArraySpec& array) { return count_of(array.shape(sizes)) == 0; };
  return std::ranges::any_of(op.inputs, empty) || std::ranges::any_of(op.outputs, empty);
}

bool has_layout(const Case& c) {
  return std::ranges::any_of(c.inputs, [](const Input& in) { return in.same_as || in.layout != Layout{}; }) ||
         std::ranges::any_of(c.output_offsets, [](Index offset) { return offset != 0; });
}

const reference::Law* find_law(const Operator& op, const std::string& name) {
  const auto law = std::ranges::find(op.laws, name, &reference::Law::name);
  return law == op.laws.end() ? nullptr : &*law;
}

std::optional<std::string> find_defect(const Case& c) {
  const Operator& op = *c.op;
  if (std::ranges::count(op.precisions, c.precision) == 0) return op.name + " does not have this precision";
  if (auto defect = sizes_defect(op, c.sizes)) return defect;
  for (std::size_t k = 0; k < c.scalars.size(); ++k) {
    const double value = round_to(c.precision, c.scalars[k]);
    if (op.scalars[k].positive && !(value > 0 && std::isfinite(value))) {
      return fmt::format("the scalar {} must be finite and above zero", op.scalars[k].name);
    }
  }
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (auto defect = input_defect(c, k)) return fmt::format("input {}: {}", op.inputs[k].name, *defect);
  }
  for (std::size_t k = 0; k < c.output_offsets.size(); ++k) {
    if (c.output_offsets[k] < 0 || c.output_offsets[k] > max_gap) {
      return fmt::format("output {}: the offset must be from 0 to {}", op.outputs[k].name, max_gap);
    }
  }
  if (c.law && find_law(op, c.law->name) == nullptr) {
    return fmt::format("{} has no law named '{}'", op.name, c.law->name);
  }
  if (c.law && largest_array(op, c.sizes) > most_elements_for_laws) {
    return fmt::format("a law needs arrays of at most {} elements", most_elements_for_laws);
  }
  return std::nullopt;
}

}  // namespace warpcheck::properties
