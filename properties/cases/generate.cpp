#include "properties/cases/generate.h"

#include <algorithm>
#include <cmath>

#include "properties/cases/contents.h"
#include "properties/cases/large_values.h"
#include "properties/cases/memory_formats.h"
#include "properties/cases/sizes.h"
#include "properties/cases/structured.h"

namespace warpcheck::properties {
namespace {

using reference::ArraySpec;

bool is_parameter(const reference::ArraySpec& spec) {
  return spec.role == reference::ArraySpec::Role::parameter;
}

bool is_upstream(const ArraySpec& spec) { return spec.kind == ArraySpec::Kind::gradient; }

bool has_parameters(const Contract& op) { return std::ranges::any_of(op.inputs, is_parameter); }

bool changes_an_input(const Contract& op) {
  return std::ranges::count(op.inputs, ArraySpec::Kind::in_out, &ArraySpec::kind) != 0;
}

Case start(Domain domain, const CaseSpace& space, Sizes sizes, Choices& choices) {
  Case c = plain_case(*space.op, space.precision, std::move(sizes));
  c.domain = domain;
  c.seed = choices.seed();
  if (choices.one_in(2)) c.schedule = choices.seed();
  return c;
}

Case benign(Domain domain, const CaseSpace& space, Sizes sizes, Choices& choices) {
  Case c = start(domain, space, std::move(sizes), choices);
  fill_benign(c, space, choices);
  return c;
}

// The first is the benchmark's own case. The second has values that say more, for when the first compared
// none.
Case nominal(const CaseSpace& space, Choices& choices) {
  Case c = start(Domain::nominal, space, nominal_sizes(*space.op), choices);
  c.extent = executor::Extent::sampled;
  c.initial_parameters = has_parameters(*c.op);
  choices.in_turn(2) == 0 ? fill_nominal(c, choices) : fill_benign(c, space, choices);
  return c;
}

Case shapes(const CaseSpace& space, const Aim& aim, Choices& choices) {
  Case c = benign(Domain::shapes, space, draw_sizes(space, aim, choices), choices);
  if (effort(*c.op, c.sizes) <= medium_effort && choices.one_in(3)) c.other_schedule = 1 + choices.seed();
  c.initial_parameters = has_parameters(*c.op) && choices.one_in(4);
  return c;
}

Case values(const CaseSpace& space, const Aim& aim, Choices& choices) {
  Case c = start(Domain::values, space, draw_sound_sizes(space, aim, choices), choices);
  if (aim.structure != Aim::Structure::none) {
    fill_structured(c, aim, choices);
    return c;
  }
  aim.kind == Aim::Kind::longest ? fill_equal_terms(c, space, choices) : fill_awkward(c, space, choices);
  // The bound of so long a sum would hide its lost tail.
  if (aim.kind == Aim::Kind::longest &&
      static_cast<double>(std::ranges::max(c.sizes)) > c.op->reference->reach().terms)
    plant_giants(c);
  // A fuzzer has no aim. Its choice comes last, so that a tape which ends before it keeps its meaning.
  if (space.given_sizes && choices.one_in(6)) {
    const std::vector<Step> steps = structured_steps(space);
    if (!steps.empty()) fill_structured(c, steps[choices.below(steps.size())].aim, choices);
  }
  return c;
}

std::optional<Case> empty(const CaseSpace& space, Choices& choices) {
  std::optional<Sizes> sizes = draw_empty_sizes(space, choices);
  if (!sizes) return std::nullopt;
  return benign(Domain::empty, space, std::move(*sizes), choices);
}

enum class Twist : std::uint8_t {
  offset,
  output_offset,
  alias,
  transposed,
  step,
  padding,
  expanded,
  broadcast
};

// One thing that can be done to one array. `other` is the input aliased, or the dimension expanded.
struct Change {
  Twist twist;
  std::size_t array;
  std::size_t other = 0;
};

std::vector<Change> possible_changes(const CaseSpace& space, const Case& c) {
  const Contract& op = *space.op;
  const bool tensors = space.interface == runner::Interface::pytorch;
  std::vector<Change> changes;
  for (std::size_t k = 0; k < op.inputs.size() && !is_parameter(op.inputs[k]); ++k) {
    changes.push_back({Twist::offset, k});
    for (std::size_t other = 0; other < k; ++other) {
      Case aliased = c;
      aliased.inputs[k].same_as = other;
      if (!changes_an_input(op) && !find_defect(aliased)) changes.push_back({Twist::alias, k, other});
    }
    const std::size_t rank = op.inputs[k].shape(c.sizes).size();
    if (!tensors || rank == 0) continue;
    changes.push_back({Twist::step, k});
    if (rank > 1) changes.insert(changes.end(), {{Twist::transposed, k}, {Twist::padding, k}});
    if (is_upstream(op.inputs[k])) {
      changes.push_back({Twist::broadcast, k});
    } else if (op.inputs[k].upper_triangular || op.inputs[k].structure || changes_an_input(op)) {
      continue;
    }
    for (std::size_t d = 0; d < rank; ++d) changes.push_back({Twist::expanded, k, d});
  }
  for (std::size_t k = 0; k < op.outputs.size() && !tensors; ++k)
    changes.push_back({Twist::output_offset, k});
  // A short series has no time for all, and only a backward pass meets these.
  std::ranges::stable_partition(
      changes, [&](const Change& change) { return tensors && is_upstream(op.inputs[change.array]); });
  return changes;
}

// Never a multiple of 16 bytes.
Index draw_offset(const reference::ArraySpec& spec, Precision precision, Choices& choices) {
  return size_of(element_type(spec, precision)) == 4 ? choices.pick({1, 2, 3}) : choices.pick({1, 3});
}

void apply(const Change& change, Case& c, Choices& choices) {
  const std::size_t k = change.array;
  switch (change.twist) {
    case Twist::offset:
      c.inputs[k].layout.offset = draw_offset(c.op->inputs[k], c.precision, choices);
      break;
    case Twist::output_offset:
      c.output_offsets[k] = draw_offset(c.op->outputs[k], c.precision, choices);
      break;
    case Twist::alias:
      c.inputs[k].same_as = change.other;
      break;
    case Twist::transposed:
      c.inputs[k].layout.transposed = true;
      break;
    case Twist::step:
      c.inputs[k].layout.step = choices.pick({2, 3});
      break;
    case Twist::padding:
      c.inputs[k].layout.padding = choices.pick({1, 3, 4});
      break;
    case Twist::expanded:
      c.inputs[k].layout.expanded = change.other;
      break;
    case Twist::broadcast:
      c.inputs[k].layout.broadcast = true;
      break;
  }
}

bool is_accepted(const Change& change, const Case& c) {
  if (change.twist == Twist::output_offset || c.op->inputs[change.array].layouts == ArraySpec::Layouts::any)
    return true;
  Case changed = c;
  Choices simplest({});
  apply(change, changed, simplest);
  return !find_defect(changed);
}

std::optional<Case> layout(const CaseSpace& space, const Aim& aim, Choices& choices) {
  Case c = benign(Domain::layout, space, draw_sound_sizes(space, aim, choices), choices);
  std::vector<Change> changes = possible_changes(space, c);
  std::erase_if(changes, [&](const Change& change) { return !is_accepted(change, c); });
  if (changes.empty()) return std::nullopt;
  // Each change alone, since a guard may refuse or mend one and overlook another; then several at once.
  const std::size_t first = choices.in_turn(changes.size());
  apply(changes[first], c, choices);
  const bool several = choices.in_turn(2) != 0;
  for (int more = several ? 2 : 0; more > 0; --more) {
    Case changed = c;
    apply(changes[choices.below(changes.size())], changed, choices);
    if (!find_defect(changed)) c = std::move(changed);
  }
  // A kernel may take pointers that are all off by the same amount for aligned ones.
  if (changes[first].twist == Twist::offset && choices.one_in(4)) {
    for (std::size_t k = 0; k < c.inputs.size(); ++k)
      c.inputs[k].layout.offset =
          is_parameter(c.op->inputs[k]) || c.op->inputs[k].layouts == ArraySpec::Layouts::contiguous ? 0 : 1;
    if (space.interface != runner::Interface::pytorch) std::ranges::fill(c.output_offsets, 1);
  }
  // Drawn last, so that a tape which ends before it keeps its meaning.
  if (several && has_memory_formats(space) && choices.one_in(3)) give_memory_format(c, choices);
  return c;
}

Case memory_format(const CaseSpace& space, const Aim& aim, Choices& choices) {
  // A dimension of one element has no place in memory, and so hides most formats.
  const auto flat = [](const Sizes& sizes) { return std::ranges::count(sizes, 1); };
  Sizes sizes = draw_sound_sizes(space, aim, choices);
  for (int more = choices.one_in(4) ? 0 : 3; more > 0 && flat(sizes) > 0; --more)
    sizes = std::ranges::min(sizes, draw_sound_sizes(space, aim, choices), {}, flat);
  Case c = benign(Domain::layout, space, std::move(sizes), choices);
  give_memory_format(c, choices);
  return c;
}

Case streams(const CaseSpace& space, const Aim& aim, Choices& choices) {
  Case c = benign(Domain::streams, space, draw_sound_sizes(space, aim, choices), choices);
  const std::uint64_t style = space.op->stateful && space.op->forward != nullptr ? 0 : choices.in_turn(3);
  c.side_stream = style != 1;
  c.again = style != 0;
  if (c.again) {
    for (Input& input : c.inputs) input.again = input.values;
    fill_benign(c, space, choices);
  }
  return c;
}

std::optional<Case> huge(const CaseSpace& space, Choices& choices) {
  std::optional<Sizes> sizes = draw_huge_sizes(space, choices);
  if (!sizes) return std::nullopt;
  Case c = start(Domain::huge, space, std::move(*sizes), choices);
  c.extent = executor::Extent::sampled;
  fill_nominal(c, choices);
  // A sample of a right reduction gives an unknown result. One whose count overflows ends early with a known
  // one, and this shows that it never reached the end.
  if (!c.op->allowances.finite_only && c.op->reference->reaches(c.sizes) &&
      is_long_reduction(*c.op, c.sizes)) {
    const Index count = runner::element_count(c.op->inputs[space.loud_input].shape(c.sizes));
    c.inputs[space.loud_input].values.planted = {{count - 1, NAN}};
  }
  return c;
}

// A backward pass has other paths for when it is not asked for every gradient.
void freeze_some(Case& c, Choices& choices) {
  std::vector<std::size_t> inputs;
  for (const ArraySpec& output : c.op->outputs) {
    if (output.kind == ArraySpec::Kind::gradient) inputs.push_back(output.of.value());
  }
  if (inputs.size() < 2 || !choices.one_in(3)) return;
  const std::size_t chosen = choices.below(inputs.size());
  const bool the_others = choices.one_in(2);
  for (std::size_t k = 0; k < inputs.size(); ++k) c.inputs[inputs[k]].frozen = (k == chosen) != the_others;
}

std::optional<Case> draw(Domain domain, const CaseSpace& space, const Aim& aim, Choices& choices) {
  switch (domain) {
    case Domain::nominal:
      return nominal(space, choices);
    case Domain::shapes:
      return shapes(space, aim, choices);
    case Domain::values:
      return values(space, aim, choices);
    case Domain::empty:
      return empty(space, choices);
    case Domain::layout:
      return aim.memory_format ? memory_format(space, aim, choices) : layout(space, aim, choices);
    case Domain::streams:
      return streams(space, aim, choices);
    case Domain::huge:
      return huge(space, choices);
  }
  return std::nullopt;
}

}  // namespace

bool applies(Domain domain, const Contract& op) {
  if (domain == Domain::values)
    return std::ranges::any_of(op.inputs, &reference::ArraySpec::varied) ||
           std::ranges::any_of(op.inputs, takes_patterns) || !op.scalars.empty();
  if (domain == Domain::empty || domain == Domain::huge)
    return !std::ranges::all_of(op.sizes, &reference::SizeSpec::of_parameters);
  return domain != Domain::shapes || !op.sizes.empty();
}

std::optional<Case> generate(Domain domain, const CaseSpace& space, const Aim& aim, Choices& choices) {
  if (!applies(domain, *space.op)) return std::nullopt;
  std::optional<Case> c = draw(domain, space, aim, choices);
  // Given sizes are those at which a case is to run the nominal call's code.
  if (c && space.op->forward != nullptr && domain != Domain::nominal && !space.given_sizes)
    freeze_some(*c, choices);
  const bool may_be_invalid = space.op->reject || space.op->allowances != reference::Allowances{};
  return c && may_be_invalid && find_defect(*c) ? std::nullopt : c;
}

Case generate_for_law(const reference::Law& law, const CaseSpace& space, Choices& choices) {
  Case c =
      start(Domain::values, space, draw_sound_sizes(space, {.effort = small_effort / 4}, choices), choices);
  fill_lawful(c, space, choices);
  c.law = LawChoice{law.name, choices.seed()};
  return c;
}

}  // namespace warpcheck::properties
