#include "properties/cases/case.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "properties/cases/excluded_values.h"
#include "properties/cases/sizes.h"

namespace warpcheck::properties {
namespace {

using reference::count_of;

// The executor gives an allocation 2^38 bytes at most.
constexpr double max_elements = 0x1p35;
constexpr Index max_gap = 1 << 16;

bool is_in_out(const reference::ArraySpec& spec) { return spec.kind == reference::ArraySpec::Kind::in_out; }

bool can_be_structured(const Case& c, const reference::ArraySpec& spec) {
  const double most = c.extent == executor::Extent::full ? 0x1p26 : 0x1p22;
  return std::ranges::all_of(spec.sources,
                             [&](std::size_t k) { return count_of(c.op->inputs[k].shape(c.sizes)) <= most; });
}

std::optional<std::vector<double>> structured(const Case& c, const reference::ArraySpec& spec,
                                              bool second_call) {
  reference::RawValues raw;
  for (const std::size_t k : spec.sources) {
    const runner::Tensor source = raw_tensor(c, k, second_call);
    const std::vector<double> values = runner::logical_values(source);
    raw.values.insert(raw.values.end(), values.begin(), values.end());
    raw.patterns.push_back(source.values.pattern);
  }
  return spec.structure(c.sizes, raw);
}

// Plain integers stand in for those of a structure that is too large to build. Their usual range was seen at
// other sizes, and may hold indices past a short array's end. A smaller call with that array shows its
// bounds.
void keep_to_valid_range(runner::Values& values, Case c, const reference::ArraySpec& spec) {
  constexpr double most_elements = 1 << 12;
  while (!c.sizes.empty() && largest_array(*c.op, c.sizes) > most_elements) {
    const Sizes before = c.sizes;
    Index& longest = *std::ranges::max_element(c.sizes);
    longest = (longest + 1) / 2;
    c.sizes = fitted(*c.op, c.sizes);
    if (c.sizes == before) break;
  }
  if (!can_be_structured(c, spec) || (c.op->reject && c.op->reject(c.sizes))) return;
  const std::optional<std::vector<double>> valid = structured(c, spec, false);
  if (!valid || valid->empty()) return;
  const double most = std::ranges::max(*valid);
  values.first = std::min(values.first, most);
  values.second = std::min(values.second, most);
}

std::optional<std::string> structure_defect(const Case& c, std::size_t k) {
  const reference::ArraySpec& spec = c.op->inputs[k];
  for (const std::string& pattern : {c.inputs[k].values.pattern, c.inputs[k].again.pattern}) {
    if (!pattern.empty() && std::ranges::count(spec.patterns, pattern) == 0)
      return fmt::format("it has no pattern named '{}'", pattern);
  }
  if (!spec.structure || !can_be_structured(c, spec)) return std::nullopt;
  for (const bool second_call : {false, true}) {
    if (second_call && !c.again) break;
    if (!structured(c, spec, second_call)) {
      return "the operator cannot make an input of these values";
    }
  }
  return std::nullopt;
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
  for (const runner::Run& run : values.runs) {
    if (run.first >= run.end || run.end > run.period) return "a run needs first < end <= period";
  }
  Index previous = -1;
  for (const auto& [index, value] : values.planted) {
    if (index <= previous || index >= count) {
      return fmt::format("planted indices must ascend and be less than {}; {} is not", count, index);
    }
    previous = index;
  }
  return std::nullopt;
}

bool is_accepted(const Layout& layout, const reference::ArraySpec& spec, std::size_t rank) {
  using Layouts = reference::ArraySpec::Layouts;
  if (spec.layouts != Layouts::rows) return spec.layouts == Layouts::any || layout == Layout{};
  // Where the definition has strides of its own, the dense dimension may be another.
  if (spec.view) return !layout.strided();
  return rank == 0 || strides_of(reference::Shape(rank, 2), layout).back() == 1;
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
  if (layout.overlaps() && spec.upper_triangular) return "a triangular matrix cannot be expanded";
  if (layout.overlaps() && spec.structure) return "an input with a structure cannot be expanded";
  if (layout.overlaps() && is_in_out(spec)) return "an input that is changed in place cannot be expanded";
  std::vector<std::size_t> dimensions(shape.size());
  std::iota(dimensions.begin(), dimensions.end(), 0);
  if (!layout.order.empty() &&
      (layout.transposed || !std::ranges::is_permutation(layout.order, dimensions))) {
    return fmt::format("order must list each of its {} dimensions once, and excludes transposed",
                       shape.size());
  }
  if (spec.role == reference::ArraySpec::Role::parameter && layout != Layout{}) return "a parameter is dense";
  if (!is_accepted(layout, spec, shape.size())) return "the spec's `layouts` exclude this one";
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
    if (is_in_out(spec) || is_in_out(twin)) return "an input that is changed in place must lie apart";
    const bool alike = twin.shape(c.sizes) == shape && twin.integer == spec.integer &&
                       twin.upper_triangular == spec.upper_triangular && twin.type == spec.type &&
                       twin.role == spec.role && spec.role == reference::ArraySpec::Role::argument &&
                       !twin.structure && !spec.structure && !twin.view && !spec.view;
    return alike ? std::nullopt
                 : std::optional(fmt::format("it differs from {} in shape or type", twin.name));
  }
  if (auto defect = layout_defect(input.layout, spec, shape)) return defect;
  const Index count = runner::element_count(shape);
  if (auto defect = values_defect(input.values, count, c.precision)) return defect;
  return c.again ? values_defect(input.again, count, c.precision) : std::nullopt;
}

std::optional<std::string> sizes_defect(const Contract& op, const Sizes& sizes) {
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

Case plain_case(const Contract& op, Precision precision, Sizes sizes) {
  Case c{.op = &op, .precision = precision, .sizes = std::move(sizes)};
  for (const reference::ScalarSpec& scalar : op.scalars) c.scalars.push_back(scalar.nominal);
  c.inputs.resize(op.inputs.size());
  c.output_offsets.resize(op.outputs.size());
  return c;
}

runner::ElementType element_type(const reference::ArraySpec& spec, Precision precision) {
  if (!spec.type.empty()) return runner::type_named(spec.type).value();
  if (spec.integer) return runner::ElementType::int64;
  return precision == Precision::float32 ? runner::ElementType::float32 : runner::ElementType::float64;
}

std::vector<Index> strides_of(const reference::Shape& shape, const Layout& layout) {
  std::vector<Index> strides(shape.size());
  Index stride = layout.step;
  Index padding = layout.padding;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const std::size_t place = shape.size() - 1 - k;
    const std::size_t d = layout.transposed ? k : layout.order.empty() ? place : layout.order.at(place);
    if (layout.expanded == d || layout.broadcast) continue;
    strides[d] = stride;
    stride = stride * std::max<Index>(shape[d], 1) + std::exchange(padding, 0);
  }
  return strides;
}

runner::Tensor raw_tensor(const Case& c, std::size_t input, bool second_call) {
  const std::optional<std::size_t> same_as = c.inputs[input].same_as;
  const Input& source = c.inputs[same_as.value_or(input)];
  const reference::ArraySpec& spec = c.op->inputs[input];
  const reference::Shape shape = spec.shape(c.sizes);
  reference::View view = spec.view && !source.layout.strided()
                             ? spec.view(c.sizes)
                             : reference::View{strides_of(shape, source.layout)};
  // A model that keeps its state may keep an input itself, which new values would then overwrite.
  const bool changes = second_call && spec.role != reference::ArraySpec::Role::parameter && !c.op->stateful;
  return {.name = spec.name,
          .type = element_type(spec, c.precision),
          .shape = shape,
          .strides = std::move(view.strides),
          .offset = view.offset + source.layout.offset,
          .values = changes ? source.again : source.values,
          .upper_triangular = spec.upper_triangular,
          .same_as = same_as,
          .in_out = is_in_out(spec),
          .unwritten = spec.unwritten};
}

runner::Tensor input_tensor(const Case& c, std::size_t input, bool second_call) {
  runner::Tensor tensor = raw_tensor(c, input, second_call);
  const reference::ArraySpec& spec = c.op->inputs[input];
  if (spec.structure && can_be_structured(c, spec)) {
    tensor.values = {.rule = runner::Rule::listed, .listed = structured(c, spec, second_call).value()};
  } else if (spec.structure && spec.integer) {
    keep_to_valid_range(tensor.values, c, spec);
  }
  return tensor;
}

bool is_passed(const Case& c, std::size_t input) {
  const reference::ArraySpec& spec = c.op->inputs[input];
  return spec.role != reference::ArraySpec::Role::parameter ||
         (!c.initial_parameters && !spec.counterparts.empty());
}

bool has_stand_in(const Case& c) {
  return std::ranges::any_of(c.op->inputs, [&](const reference::ArraySpec& spec) {
    return spec.structure && !can_be_structured(c, spec);
  });
}

const reference::ArraySpec* too_large_to_build(const Case& c) {
  const auto found = std::ranges::find_if(c.op->inputs, [&](const reference::ArraySpec& spec) {
    return spec.exact && !can_be_structured(c, spec);
  });
  return found == c.op->inputs.end() ? nullptr : &*found;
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

reference::Volume volume(const Contract& op, const Sizes& sizes) { return op.reference->volume(sizes); }

double largest_array(const Contract& op, const Sizes& sizes) { return volume(op, sizes).largest; }

bool is_empty(const Contract& op, const Sizes& sizes) {
  const auto empty = [&](const reference::ArraySpec& array) { return count_of(array.shape(sizes)) == 0; };
  return std::ranges::any_of(op.inputs, empty) || std::ranges::any_of(op.outputs, empty);
}

bool has_other_choices(const Case& c) {
  return std::ranges::any_of(c.op->choices,
                             [](const reference::Choice& choice) { return choice.chosen != 0; });
}

bool has_layout(const Case& c) {
  return std::ranges::any_of(c.inputs, [](const Input& in) { return in.same_as || in.layout != Layout{}; }) ||
         std::ranges::any_of(c.output_offsets, [](Index offset) { return offset != 0; });
}

const reference::Law* find_law(const Contract& op, const std::string& name) {
  const auto law = std::ranges::find(op.laws, name, &reference::Law::name);
  return law == op.laws.end() ? nullptr : &*law;
}

std::optional<std::string> find_defect(const Case& c) {
  const Contract& op = *c.op;
  if (std::ranges::count(op.precisions, c.precision) == 0) return op.name + " does not have this precision";
  if (auto defect = sizes_defect(op, c.sizes)) return defect;
  for (std::size_t k = 0; k < c.scalars.size(); ++k) {
    const double value = round_to(c.precision, c.scalars[k]);
    if (op.scalars[k].positive && !(value > 0 && std::isfinite(value))) {
      return fmt::format("the scalar {} must be finite and above zero", op.scalars[k].name);
    }
    if (op.scalars[k].finite && !std::isfinite(value))
      return fmt::format("the scalar {} must be finite", op.scalars[k].name);
  }
  // A structure needs the values of other inputs.
  for (const auto defect_of : {input_defect, structure_defect}) {
    for (std::size_t k = 0; k < c.inputs.size(); ++k) {
      if (auto defect = defect_of(c, k)) return fmt::format("input {}: {}", op.inputs[k].name, *defect);
    }
  }
  // A check must say so if that keeps the nominal call from running.
  if (const reference::ArraySpec* spec = c.domain == Domain::nominal ? nullptr : too_large_to_build(c))
    return fmt::format("input {}: it is too large to be built", spec->name);
  if (auto defect = find_excluded_value(c)) return defect;
  if (c.again && op.stateful && op.forward != nullptr)
    return op.name + " keeps state between calls, so the gradients of a second one cannot be judged";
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
