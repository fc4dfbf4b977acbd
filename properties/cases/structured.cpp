#include "properties/cases/structured.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "properties/cases/contents.h"

namespace warpcheck::properties {
namespace {

using reference::ArraySpec;
using reference::Shape;
using runner::ElementType;
using runner::Run;
using Structure = Aim::Structure;

constexpr std::size_t scale_count = 10;
constexpr std::size_t pattern_count = 4;

// Binary exponents at which one value breaks something else in each case: its square overflows, or its
// exponential, or its cube; its neighbours vanish in a sum; it no longer fits float16; its inverse overflows.
std::array<int, scale_count> scales_of(ElementType type) {
  const double most = runner::largest_value(type);
  const int largest = std::ilogb(most);
  const int digits = runner::digits_of(type);
  return {largest / 2 + 1,       std::ilogb(std::log(most)) + 1,
          largest / 3 + 1,       digits + 1,
          std::min(largest, 16), -largest - 2,
          largest / 2 - 1,       largest - 2,
          3 * largest / 4,       -largest / 2 - 2};
}

Index longest_extent(const Shape& shape) { return shape.empty() ? 1 : std::ranges::max(shape); }

// Runs at the start, in the middle and at the end of each row along `dimension`. The few values between them
// leave whole shares to the runs, however a kernel deals the row out to its threads, warps and blocks.
std::vector<Run> three_runs(const Shape& shape, std::size_t dimension, double value, Choices& choices) {
  const Index length = shape[dimension];
  const Index stride = runner::row_major_strides(shape)[dimension];
  const Index kept = choices.between(1, std::clamp<Index>(length / 16, 1, 40));
  const Index second = length / 3;
  const Index third = std::max(2 * length / 3, second);
  std::vector<Run> runs;
  for (const auto& [first, end] :
       {std::pair{Index{0}, second}, std::pair{second + kept, third}, std::pair{third + kept, length}}) {
    if (first < end) runs.push_back({length * stride, first * stride, end * stride, value});
  }
  return runs;
}

// Leaves one run, which takes all of the row but a little at one end or both.
void join(std::vector<Run>& runs, Choices& choices) {
  if (runs.size() < 3) return;
  const Index kept = runs[1].first - runs[0].end;
  const std::uint64_t place = choices.below(3);
  runs[0].first = place == 0 ? 0 : kept;
  runs[0].end = runs[0].period - (place == 2 ? 0 : kept);
  runs.resize(1);
}

void add_runs(Case& c, const Aim& aim, Choices& choices) {
  const bool along_longest = aim.kind == Aim::Kind::longest;
  const auto shape_of = [&](std::size_t k) { return c.op->inputs[k].shape(c.sizes); };
  const auto length_of = [&](std::size_t k) { return longest_extent(shape_of(k)); };
  std::vector<std::size_t> inputs = varied_inputs(*c.op);
  const Index longest = length_of(std::ranges::max(inputs, {}, length_of));
  if (longest < 2) return;
  std::erase_if(inputs, [&](std::size_t k) { return length_of(k) < (along_longest ? longest : 2); });

  const bool zeros = aim.turn % 2 == 1;
  // Zeros in two inputs at once make 0/0 of a quotient, or 0 log 0 of a divergence.
  if (!zeros || choices.one_in(2)) inputs = {inputs[choices.below(inputs.size())]};
  const std::uint64_t from_last = choices.pick({0, 0, 1, 2});
  for (const std::size_t k : inputs) {
    const Shape shape = shape_of(k);
    if (runner::element_count(shape) == 0) continue;
    std::size_t dimension = shape.size() - 1 - from_last % shape.size();
    if (along_longest || shape[dimension] < 2) dimension = std::ranges::max_element(shape) - shape.begin();
    std::vector<Run>& runs = c.inputs[k].values.runs;
    runs = three_runs(shape, dimension, zeros ? 0 : -reference::kInfinity, choices);
    if (!along_longest && choices.one_in(2)) join(runs, choices);
  }
}

void add_outlier(Case& c, const Aim& aim, Choices& choices) {
  const std::vector<std::size_t> inputs = varied_inputs(*c.op);
  // The first input is the one that most operators are about.
  const std::size_t k = choices.one_in(2) ? inputs[choices.below(inputs.size())] : inputs.front();
  const Index count = runner::element_count(c.op->inputs[k].shape(c.sizes));
  if (count == 0) return;
  const int exponent = scales_of(element_type(c.op->inputs[k], c.precision)).at(aim.turn % scale_count);
  const double size = std::ldexp(1 + static_cast<double>(choices.between(1, 7)) / 8, exponent);
  // With both signs, and in other rows if there are any.
  const Index first = choices.between(0, count - 1);
  auto& planted = c.inputs[k].values.planted;
  planted = {{first, size}};
  if (count >= 4 && choices.one_in(2)) planted.emplace_back((first + count / 2) % count, -size);
  std::ranges::sort(planted);
}

// For whole numbers from a fixed range: its ends, one value over and over, or ascending runs.
std::vector<Run> pattern_in(const reference::Range& range, std::uint64_t turn, Choices& choices) {
  const auto at = [&](Index eighth) {
    return std::floor(range.low + (range.high - range.low) * static_cast<double>(eighth) / 7);
  };
  if (turn % 3 == 0) return {{3, 0, 1, range.high}, {3, 1, 2, range.low}};
  if (turn % 3 == 1) return {{300, 0, 290, at(choices.between(0, 7))}};
  const Index length = choices.pick({2, 5, 40});
  std::vector<Run> runs;
  for (Index k = 0; k < 8; ++k) runs.push_back({8 * length, k * length, (k + 1) * length, at(k)});
  return runs;
}

void add_patterns(Case& c, const Aim& aim, Choices& choices) {
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    const ArraySpec& spec = c.op->inputs[k];
    runner::Values& values = c.inputs[k].values;
    if (!spec.patterns.empty()) {
      values.pattern = spec.patterns[aim.turn % spec.patterns.size()];
    } else if (takes_patterns(spec)) {
      values.runs = pattern_in({values.first, values.second}, aim.turn, choices);
    }
  }
}

}  // namespace

bool takes_patterns(const ArraySpec& spec) {
  return !spec.patterns.empty() || (spec.integer && !spec.structure);
}

std::vector<Step> structured_steps(const CaseSpace& space) {
  const bool reals = !varied_inputs(*space.op).empty();
  const bool integers = std::ranges::any_of(space.op->inputs, takes_patterns);
  std::vector<Step> steps;
  const auto add = [&](Structure structure, std::uint64_t turn, Step step = {}) {
    step.aim.structure = structure;
    step.aim.turn = turn;
    if (structure == Structure::pattern ? integers : reals) steps.push_back(step);
  };
  // Any axis may be that of the rows, and the last mostly is.
  const auto along_each_axis = [&](std::uint64_t turn, double effort) {
    for (std::size_t axis = space.op->draw_sizes ? 1 : space.axes.size(); axis-- > 0;)
      add(Structure::runs, turn, {{.kind = Aim::Kind::longest, .effort = effort, .axis = axis}, 4 * effort});
  };
  add(Structure::outlier, 0);
  add(Structure::pattern, 0);
  along_each_axis(0, medium_effort);
  for (std::uint64_t turn = 1; turn < std::max(scale_count, 2 * pattern_count); ++turn) {
    if (turn == 2) along_each_axis(1, medium_effort / 4);
    add(Structure::outlier, turn);
    if (turn < 2 * pattern_count) add(Structure::pattern, turn);
    if (turn <= 6) add(Structure::runs, turn + 1, {{.kind = turn > 4 ? Aim::Kind::round : Aim::Kind::any}});
  }
  return steps;
}

void fill_structured(Case& c, const Aim& aim, Choices& choices) {
  fill_nominal(c, choices);
  if (aim.structure == Structure::pattern || varied_inputs(*c.op).empty())
    return add_patterns(c, aim, choices);
  aim.structure == Structure::runs ? add_runs(c, aim, choices) : add_outlier(c, aim, choices);
}

}  // namespace warpcheck::properties
