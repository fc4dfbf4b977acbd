#include "properties/plan/pairwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "properties/cases/generate.h"
#include "properties/cases/large_values.h"
#include "properties/cases/sizes.h"
#include "properties/plan/large_only.h"
#include "properties/plan/near_nominal.h"

namespace warpcheck::properties {
namespace {

using executor::Extent;
using runner::Rule;

// About twice through the styles of `values`.
constexpr double cases_for_a_path = 30;
constexpr double budget_of_a_path = 6e6;
constexpr double most_cost_in_full = 1e8;
constexpr double share_for_large_only_code = 0.08;
// The tail is so short that, if its indices wrap, it meets the first blocks, which every sample has.
constexpr double huge_elements = 0x1p32 + 515;
constexpr Index narrow_size = 35;
// One turn of a loop that is unrolled four times, and one more.
constexpr Index thin_size = 5;
constexpr double most_thin_cases = 10;
constexpr double elements_of_a_card = 0x1p34;  // In float32, 64 GiB.
constexpr double most_oblongs = 6;

Sizes all_of_size(const CaseSpace& space, Index size) {
  Sizes sizes(space.op->sizes.size(), 1);
  for (const std::size_t axis : space.axes) sizes[axis] = size;
  return sizes;
}

// The size along the axis becomes odd, and just long enough for measure(op, sizes) to reach `aim`.
template <class Measure>
Sizes stretched(const CaseSpace& space, Sizes sizes, std::size_t axis, Measure measure, double aim) {
  Index& size = sizes[axis] = 0;
  for (Index step = Index{1} << 32; step > 0; step /= 2) {
    size += step;
    if (measure(*space.op, sizes) >= aim) size -= step;
  }
  size = (size + 1) | 1;
  return fitted(*space.op, sizes);
}

// Longer along the axis, until each array that has over half of `elements` has them all: a pooled result,
// say.
Sizes with_whole_arrays(const Contract& op, Sizes sizes, std::size_t axis, double elements) {
  if (op.reject && op.reject(sizes)) return sizes;
  double least = elements;
  for (const auto* arrays : {&op.inputs, &op.outputs}) {
    for (const reference::ArraySpec& array : *arrays) {
      const double count = reference::count_of(array.shape(sizes));
      if (2 * count > elements) least = std::min(least, count);
    }
  }
  sizes[axis] = std::llround(std::ceil(static_cast<double>(sizes[axis]) * (elements / least))) | 1;
  return fitted(op, sizes);
}

Sizes with_huge_arrays(const CaseSpace& space, const Sizes& others, std::size_t axis, double elements) {
  const Sizes sizes = stretched(space, fitted(*space.op, others), axis, largest_array, elements);
  return with_whole_arrays(*space.op, sizes, axis, elements);
}

struct Oblong {
  Index few;  // Along every axis but one.
  double effort;
  Extent extent;
};

// Gives a signature that draws its own sizes the largest that it offers.
class Greedy final : public reference::SizeChooser {
 public:
  explicit Greedy(Choices choices) : choices_(std::move(choices)) {}

  Index size(Index limit) override { return limit; }
  Index below(Index count) override { return static_cast<Index>(choices_.below(count)); }

 private:
  Choices choices_;
};

// The path's cheapest sizes in turn, as many as that share of its budget buys.
std::vector<Sizes> sizes_on(const Evidence::Path& path, double share) {
  std::vector<Sizes> sizes;
  if (path.by_cost.empty()) return sizes;
  double spent = 0;
  auto next = path.by_cost.begin();
  for (int k = 0; k < share * cases_for_a_path && (spent += next->first) <= share * budget_of_a_path; ++k) {
    sizes.push_back(next->second);
    if (++next == path.by_cost.end() || next->first > 2 * path.by_cost.begin()->first)
      next = path.by_cost.begin();
  }
  return sizes;
}

void add_values_on_rare_paths(const Situation& now, Cases& cases) {
  for (const auto& [kernels, path] : now.evidence.paths()) {
    if (static_cast<double>(path.awkward_cases) >= now.share * cases_for_a_path) continue;
    for (const Sizes& sizes : sizes_on(path, now.share)) add(now, cases, Domain::values, sizes);
  }
}

// The code for odd sizes serves unaligned pointers too, and only then does its last vector end with the row.
void add_unaligned_on_each_path(const Situation& now, Cases& cases) {
  constexpr Index unit = 4;
  const std::size_t first = cases.size();
  for (const auto& [kernels, path] : now.evidence.paths()) {
    for (Sizes& sizes : sizes_on(path, now.share / 2)) {
      for (const std::size_t axis : now.space.axes) {
        if (sizes[axis] > unit) sizes[axis] = (sizes[axis] + unit - 1) / unit * unit;
      }
      add(now, cases, Domain::values, fitted(*now.space.op, sizes));
    }
  }
  misalign(cases, first, Domain::layout);
}

// Each kernel has its own code for the end of a row and for the last block, which a few sizes do not exhaust.
// So the longest axis grows by up to a half, as the host's choice is least likely to rest on its remainder.
// In case it does, every other size stays as well aligned.
void add_beside_path(const Situation& now, Cases& cases, const Evidence::Path& path) {
  if (now.space.axes.empty()) return;
  for (Sizes& sizes : sizes_on(path, now.share)) {
    Choices tape = choices(now, cases.size());
    Index& size = sizes[std::ranges::max(now.space.axes, {}, [&](std::size_t axis) { return sizes[axis]; })];
    const Index unit = tape.in_turn(2) == 0 ? 1 : std::gcd(size, 8);
    size += unit * tape.between(1, 1 + size / (2 * unit));
    add(now, cases, Domain::shapes, fitted(*now.space.op, sizes));
  }
}

void add_sizes_on_rare_paths(const Situation& now, Cases& cases) {
  for (const auto& [kernels, path] : now.evidence.paths()) {
    if (static_cast<double>(path.plain_cases) < now.share * cases_for_a_path)
      add_beside_path(now, cases, path);
  }
}

void add_unaligned_beside_each_path(const Situation& now, Cases& cases) {
  const std::size_t first = cases.size();
  for (const auto& [kernels, path] : now.evidence.paths()) add_beside_path(now, cases, path);
  misalign(cases, first, Domain::layout);
}

// Host code that picks kernels by the shape tends to split a few long rows among blocks, and then to join the
// parts in groups of rows. `shapes` has one long row and many short ones, but neither fills such groups.
void add_oblongs(const Situation& now, Cases& cases) {
  const Contract& op = *now.space.op;
  if (now.space.axes.size() < 2) return;
  const Sizes nominal = nominal_sizes(op);
  const double most_cases =
      now.share * std::min(2 * static_cast<double>(now.space.axes.size()), most_oblongs);
  // What goes wrong only in longer arrays belongs to `huge`.
  const double most_elements = std::min(std::max(largest_array(op, nominal) / 2, large_effort), 0x1p27);
  double cost_in_full = 0;
  for (const Oblong& oblong :
       {Oblong{17, 2 * large_effort, Extent::full}, Oblong{5, effort(op, nominal) / 2, Extent::sampled}}) {
    const auto fullness = [&](const Contract&, const Sizes& sizes) {
      const Sizes valid = fitted(op, sizes);
      return std::max(effort(op, valid) / oblong.effort, largest_array(op, valid) / most_elements);
    };
    for (const std::size_t axis : now.space.axes) {
      if (static_cast<double>(cases.size()) + 0.5 > most_cases) return;
      const Sizes sizes = stretched(now.space, all_of_size(now.space, oblong.few), axis, fullness, 1);
      // The few alone may be too much, and an axis such as a stride adds no work.
      if (const double reached = fullness(op, sizes); reached < 1 || reached > 1.5) continue;
      Case* c = add(now, cases, Domain::shapes, sizes);
      if (c == nullptr) continue;
      if (oblong.extent == Extent::full) cost_in_full += now.costs.estimate(c->sizes);
      c->extent = cost_in_full < most_cost_in_full ? oblong.extent : Extent::sampled;
    }
  }
}

// A kernel that scales each tile by its largest value has code for every place in a tile. These cases have
// enough tiles, and so enough outliers, to meet most places, with rows that suit vectors and rows that do
// not.
void add_many_tiles(const Situation& now, Cases& cases) {
  const Contract& op = *now.space.op;
  constexpr Index side = 256;
  constexpr double count = 6;
  for (int k = 0; k < std::lround(now.share * count); ++k) {
    const Sizes sizes = fitted(op, all_of_size(now.space, side - k % 2));
    const bool has_tiles = op.reference->work(sizes) > 2 * largest_array(op, sizes);
    if (!has_tiles || effort(op, sizes) > large_effort) continue;
    Case* c = add(now, cases, Domain::shapes, sizes);
    if (c == nullptr) continue;
    c->domain = Domain::values;
    fill_by_rule(*c, Rule::outliers, 1, outlier_spread);
  }
}

// With no terms a result may still depend on the scalars, and compilers give that case code of its own.
void add_scalars_when_empty(const Situation& now, Cases& cases) {
  const Contract& op = *now.space.op;
  if (op.scalars.empty()) return;
  for (const std::size_t axis : data_axes(now.space)) {
    for (int k = 0; k < now.share * cases_for_a_path; ++k) {
      Sizes sizes = all_of_size(now.space, k % 2 == 0 ? 67 : 2053);
      sizes[axis] = 0;
      sizes = fitted(op, sizes);
      if (effort(op, sizes) > medium_effort || element_count(op.outputs, sizes) == 0) continue;
      if (Case* c = add(now, cases, Domain::values, sizes)) c->domain = Domain::empty;
    }
  }
}

// Adds none where the signature's limits keep the arrays shorter.
void add_huge(const Situation& now, Cases& cases, const Sizes& sizes) {
  if (largest_array(*now.space.op, sizes) > 0x1p32) add(now, cases, Domain::huge, sizes);
}

Sizes narrow(const CaseSpace& space, std::size_t axis) {
  return with_huge_arrays(space, all_of_size(space, narrow_size), axis, huge_elements);
}

// With few rows, even the first step of a loop over them is far into the array. With many, each is ragged.
void add_narrow_huge(const Situation& now, Cases& cases) {
  for (const std::size_t axis : data_axes(now.space)) {
    const Sizes sizes = narrow(now.space, axis);
    // Where the one size is a side, the domain's own cases are much the same.
    if (now.space.axes.size() > 1 || sizes[axis] > Index{1} << 32) add_huge(now, cases, sizes);
  }
}

// The last of the few rows begins past 2^32. A size of 1 hides a wrong factor, so the other sizes are 2 where
// a card has room for that.
Sizes thin(const CaseSpace& space, std::size_t long_axis, std::size_t short_axis) {
  constexpr Index long_size = (Index{1} << 32) / (thin_size - 1) + 129;
  constexpr double elements = thin_size * long_size;
  const Contract& op = *space.op;
  Sizes doubled = all_of_size(space, 2);
  Sizes others = all_of_size(space, 1);
  doubled[short_axis] = others[short_axis] = thin_size;
  doubled[long_axis] = long_size;
  doubled = with_whole_arrays(op, fitted(op, doubled), long_axis, elements);
  const reference::Volume all = volume(op, doubled);
  const bool fits = space.axes.size() > 2 && all.inputs + all.outputs <= elements_of_a_card;
  return fits ? doubled : with_huge_arrays(space, others, long_axis, elements);
}

// The domain's own cases take only the largest array past 32 bits. With one long size and one short one, each
// array in turn is the largest. Every size fits an int, as kernels may assume where there are several.
void add_thin_huge(const Situation& now, Cases& cases) {
  const std::vector<std::size_t>& axes = now.space.axes;
  const std::size_t end = cases.size() + std::lround(now.share * most_thin_cases);
  for (std::size_t distance = 1; distance < axes.size(); ++distance) {
    for (const std::size_t axis : data_axes(now.space)) {
      if (cases.size() == end) return;
      const std::size_t place = std::ranges::find(axes, axis) - axes.begin();
      const Sizes sizes = thin(now.space, axis, axes[(place + distance) % axes.size()]);
      if (sizes[axis] <= INT32_MAX) add_huge(now, cases, sizes);
    }
  }
}

// The operator's own huge cases have large indices, but short arrays. These have an even length and an odd
// one.
void add_long_windows(const Situation& now, Cases& cases) {
  for (const int more : {0, 1}) {
    Greedy chooser(choices(now, more));
    add(now, cases, Domain::huge, now.space.op->draw_sizes(chooser, huge_elements + more));
  }
}

void add_unaligned_huge(const Situation& now, Cases& cases) {
  const std::size_t first = cases.size();
  if (now.space.op->draw_sizes) {
    add_long_windows(now, cases);
    for (int k = 0; k < now.share * cases_for_a_path; ++k) {
      Choices tape = choices(now, k);
      add(now, cases, Domain::huge, draw_huge_sizes(now.space, tape).value());
    }
  } else if (const std::vector<std::size_t> axes = data_axes(now.space); !axes.empty()) {
    add_huge(now, cases, narrow(now.space, axes.front()));
  }
  misalign(cases, first, Domain::huge);
}

// Compilers peel the first turns off a grid-stride loop. Under a capped grid the small cases take one turn,
// and the huge ones a round number. These take three and four, if a thread's turn has one element, four or
// eight.
void add_few_turns(const Situation& now, Cases& cases) {
  const std::optional<Evidence::CappedGrid> grid = now.evidence.capped_grid();
  const std::vector<std::size_t> axes = data_axes(now.space);
  if (!grid || axes.empty()) return;
  const std::size_t axis = std::ranges::max(axes, {}, [&](std::size_t k) { return grid->sizes[k]; });
  const Contract& op = *now.space.op;
  // A reference whose reach ends computes all of a call within it, for the sake of a few elements.
  const auto is_dear = [&](const Sizes& sizes) {
    return std::isfinite(op.reference->reach().elements) && op.reference->reaches(sizes) &&
           effort(op, sizes) > large_effort;
  };
  for (const double width : {1, 4, 8}) {
    // Four more turns leave the same ones to be peeled off.
    for (const double turns : {3.5, 7.5, 11.5}) {
      const double elements = turns * width * grid->threads;
      // The domains have those that are shorter, and what goes wrong in longer ones belongs to `huge`.
      if (elements < medium_effort || elements > 0x1p29) break;
      const Sizes sizes =
          stretched(now.space, all_of_size(now.space, thin_size), axis, largest_array, elements);
      if (largest_array(op, sizes) < elements) break;  // The size has a limit.
      if (is_dear(sizes)) continue;
      if (Case* c = add(now, cases, Domain::shapes, sizes)) c->extent = Extent::sampled;
      break;
    }
  }
}

template <Domain domain>
void add_for_large_only_branches(const Situation& now, Cases& cases) {
  std::ranges::move(cases_for_large_only_code(domain, now.space, now.branches, now.seed,
                                              share_for_large_only_code * now.spent),
                    std::back_inserter(cases));
}

// What must hold for a recipe to be worth its cases.
enum Need : std::uint16_t {
  shapes_passed = 1 << 0,
  values_passed = 1 << 1,
  layout_passed = 1 << 2,
  several_paths = 1 << 3,  // Different sizes launch different kernels.
  large_only_kernel = 1 << 4,
  free_sizes = 1 << 5,  // Each size is drawn by itself.
  tied_sizes = 1 << 6,
  float32 = 1 << 7,
  compiled_once = 1 << 8,
};

unsigned needs_met(const Situation& now) {
  const auto when = [](bool holds, Need need) { return holds ? unsigned{need} : 0U; };
  return when(now.evidence.passed(Domain::shapes), shapes_passed) |
         when(now.evidence.passed(Domain::values), values_passed) |
         when(now.evidence.passed(Domain::layout), layout_passed) |
         when(now.evidence.paths().size() > 1, several_paths) |
         when(now.evidence.has_large_only_kernel(), large_only_kernel) |
         when(!now.compiles_for_calls, compiled_once) | (now.space.op->draw_sizes ? tied_sizes : free_sizes) |
         when(now.space.precision == Precision::float32, float32);
}

struct Recipe {
  Domain after;  // It must have passed.
  void (*add)(const Situation&, Cases&);
  unsigned needs = 0;
};

// clang-format off
constexpr std::array recipes{
    Recipe{Domain::shapes,  add_oblongs,                 several_paths | free_sizes},
    Recipe{Domain::shapes,  add_sizes_on_rare_paths,     several_paths | free_sizes | compiled_once},
    Recipe{Domain::nominal, add_ragged_near_nominal,     shapes_passed | large_only_kernel},
    Recipe{Domain::nominal, add_for_large_only_branches<Domain::nominal>, shapes_passed | free_sizes},
    Recipe{Domain::values,  add_values_on_rare_paths},
    Recipe{Domain::values,  add_many_tiles,              shapes_passed | free_sizes | float32},
    Recipe{Domain::values,  add_values_near_nominal,     large_only_kernel},
    Recipe{Domain::values,  add_for_large_only_branches<Domain::values>, free_sizes},
    Recipe{Domain::empty,   add_scalars_when_empty,      shapes_passed | values_passed},
    Recipe{Domain::layout,  add_unaligned_near_nominal,  shapes_passed | large_only_kernel},
    Recipe{Domain::layout,  add_unaligned_on_each_path,  shapes_passed | values_passed | several_paths | free_sizes},
    Recipe{Domain::layout,  add_unaligned_beside_each_path, shapes_passed | several_paths | free_sizes | compiled_once},
    Recipe{Domain::huge,    add_narrow_huge,             shapes_passed | free_sizes},
    Recipe{Domain::huge,    add_thin_huge,               shapes_passed | free_sizes},
    Recipe{Domain::huge,    add_long_windows,            shapes_passed | tied_sizes},
    Recipe{Domain::huge,    add_unaligned_huge,          shapes_passed | layout_passed},
    Recipe{Domain::huge,    add_few_turns,               shapes_passed | free_sizes},
};
// clang-format on

}  // namespace

std::vector<Case> pairwise_cases(Domain domain, const Situation& situation) {
  Cases cases;
  if (!situation.evidence.passed(domain)) return cases;
  const unsigned met = needs_met(situation);
  for (const Recipe& recipe : recipes) {
    if (recipe.after == domain && (recipe.needs & ~met) == 0) recipe.add(situation, cases);
  }
  std::erase_if(cases, [](const Case& c) { return find_defect(c).has_value(); });
  return cases;
}

}  // namespace warpcheck::properties
