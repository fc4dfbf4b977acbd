#include "properties/plan/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "properties/cases/memory_formats.h"
#include "properties/cases/sizes.h"
#include "properties/cases/structured.h"

namespace warpcheck::properties {
namespace {

using Kind = Aim::Kind;
using Steps = std::vector<Step>;

constexpr double medium_allowance = 1.5e6;
constexpr double large_allowance = 3e7;

std::size_t free_axes(const CaseSpace& space) { return space.op->draw_sizes ? 1 : space.axes.size(); }

// Where cases are dear, the longest along each of many axes would take seconds.
double longest_effort(const CaseSpace& space) {
  return default_share(*space.op) < 1 && free_axes(space) > 2 ? large_effort / 4 : large_effort;
}

void repeat(Steps& steps, std::uint64_t count, const Step& step) { steps.insert(steps.end(), count, step); }

// Adds the size along that axis, if the other sizes can stay small.
void along_axis(Steps& steps, const CaseSpace& space, std::size_t axis, Index size, double allowance,
                Step::Excess excess) {
  Sizes sizes(space.op->sizes.size(), 1);
  sizes[space.axes[axis]] = size;
  if (size > space.op->sizes[space.axes[axis]].most ||
      effort(*space.op, fitted(*space.op, sizes)) > large_effort)
    return;
  steps.push_back({{.kind = Kind::exactly, .axis = axis, .size = size}, allowance, excess});
}

void along_axes(Steps& steps, const CaseSpace& space, Index size, double allowance, Step::Excess excess) {
  for (std::size_t axis = 0; axis < free_axes(space); ++axis)
    along_axis(steps, space, axis, size, allowance, excess);
}

Steps every_small_size(const CaseSpace& space) {
  Steps steps;
  for (Index size = 1; size <= (free_axes(space) == 1 ? 66 : 34); ++size) {
    for (std::size_t axis = 0; axis < free_axes(space); ++axis) {
      const Index multiple = space.op->sizes[space.axes[axis]].multiple;
      along_axis(steps, space, axis, size * multiple, multiple == 1 ? INFINITY : medium_allowance,
                 Step::Excess::skip);
    }
  }
  return steps;
}

Steps landmarks(const CaseSpace& space) {
  Steps steps;
  repeat(steps, 30, {{.kind = Kind::block_edge, .effort = medium_effort}, medium_allowance});
  repeat(steps, 12, {{.kind = Kind::round, .effort = medium_effort}, medium_allowance});
  for (Index power = 64; power <= 16384; power *= 2) {
    for (const Index size : {power - 1, power, power + 1}) {
      // The size just past an edge finds the most.
      along_axes(steps, space, size, size > power ? large_allowance : large_allowance / 10,
                 Step::Excess::skip);
    }
  }
  // Past the limit of a grid's y and z: ragged, then round for a kernel that refuses ragged sizes.
  along_axes(steps, space, 65537, 3 * large_allowance, Step::Excess::sample);
  along_axes(steps, space, 65536 + 4096, large_allowance / 3, Step::Excess::skip);
  // Past a grid that is capped near the size of the device, and past 65,535 tiles of 16.
  for (std::size_t axis = 0; axis < free_axes(space); ++axis) {
    const Aim longest{.kind = Kind::longest, .effort = longest_effort(space), .axis = axis};
    steps.push_back({longest, large_allowance, Step::Excess::sample});
  }
  if (free_axes(space) > 1)
    steps.push_back({{.kind = Kind::broadest, .effort = large_effort / 2}, large_allowance});
  repeat(steps, 2, {{.kind = Kind::round, .effort = large_effort / 2}, large_allowance / 3});
  return steps;
}

// What a series that is too short for all landmarks must still have. A size just past a power of two is also
// just past every smaller one, so a few of them meet the last, short chunk of any kernel. Then each declared
// limit.
Steps edges(const CaseSpace& space) {
  Steps steps;
  for (const Index power : {1024, 4096, 128})
    along_axes(steps, space, power + 1, large_allowance, Step::Excess::skip);
  for (std::size_t axis = 0; axis < free_axes(space); ++axis) {
    const Index most = space.op->sizes[space.axes[axis]].most;
    if (most < Index{1} << 32) along_axis(steps, space, axis, most, large_allowance, Step::Excess::sample);
  }
  return steps;
}

Steps large_sizes(const CaseSpace& space, std::uint64_t cases) {
  Steps steps = thinned(landmarks(space), cases / 3);
  std::uint64_t room = cases / 4;
  for (const Step& edge : edges(space)) {
    const auto same = [&](const Step& step) {
      return step.aim.size == edge.aim.size && step.aim.axis == edge.aim.axis;
    };
    if (room == 0 || std::ranges::any_of(steps, same)) continue;
    // Ahead of the dearer ones, which may use up the budget.
    const auto dearer = [&](const Step& step) {
      return step.aim.size > edge.aim.size || step.aim.effort > medium_effort;
    };
    steps.insert(std::ranges::find_if(steps, dearer), edge);
    --room;
  }
  return steps;
}

Steps shapes(const CaseSpace& space, std::uint64_t cases) {
  Steps steps = thinned(every_small_size(space), (cases + 3) / 4);
  Steps large = large_sizes(space, cases);
  // Where the nominal values are out of reach, these come as near to them as fits.
  if (!space.op->reference->reaches(nominal_sizes(*space.op)) && cases >= 8) {
    large.insert(large.begin(), {{.kind = Kind::scaled, .effort = large_effort}, large_allowance});
    large.insert(large.begin(), cases / 40,
                 {{.kind = Kind::scaled, .effort = medium_effort}, medium_allowance});
  }
  const std::uint64_t drawn = cases - std::min<std::uint64_t>(cases, steps.size() + large.size());
  repeat(steps, drawn - drawn / 5, {});
  repeat(steps, drawn / 5, {{.effort = medium_effort}, medium_allowance});
  steps.insert(steps.end(), large.begin(), large.end());
  return steps;
}

Steps values(const CaseSpace& space, std::uint64_t cases) {
  Steps last;
  for (const reference::Law& law : space.op->laws) {
    // Related calls have other sizes, at which a fault of `shapes` would be blamed on `values`.
    if (law.calls_again && (law.same_sizes || space.sound_sizes.empty())) repeat(last, 8, {.law = &law});
  }
  for (std::size_t axis = 0; axis < free_axes(space); ++axis) {
    for (const double effort : {medium_effort, longest_effort(space)}) {
      last.push_back({{.kind = Kind::longest, .effort = effort, .axis = axis}, 4 * effort});
    }
  }
  last = thinned(last, cases / 4);
  Steps structured = structured_steps(space);
  structured.resize(std::min<std::size_t>(structured.size(), cases / 4));
  if (space.op->scalars.empty() && std::ranges::none_of(space.op->inputs, &reference::ArraySpec::varied))
    return structured;
  Steps steps;
  // Tiny cases have the tightest bounds, and larger ones reach the other paths of a kernel.
  for (std::uint64_t k = 0; k < cases - structured.size() - last.size(); ++k) {
    steps.push_back(k % 32 == 31 ? Step{{.effort = medium_effort}, medium_allowance}
                    : k % 4 == 3 ? Step{{.kind = Kind::round}}
                    : k % 8 == 5 ? Step{}
                    : k % 8 == 1 ? Step{{.kind = Kind::branching}}
                                 : Step{{.effort = small_effort / 20}});
  }
  steps.insert(steps.end(), structured.begin(), structured.end());
  steps.insert(steps.end(), last.begin(), last.end());
  return steps;
}

// Round sizes take vectorised paths, and larger ones take the paths of several launches.
Steps mixed_sizes(std::uint64_t cases) {
  Steps steps;
  for (std::uint64_t k = 0; k < cases; ++k) {
    const Kind kind = runner::hash_at(0, k) % 2 == 0 ? Kind::any : Kind::round;
    steps.push_back(k % 7 == 6 ? Step{{kind, medium_effort}, medium_allowance} : Step{{kind}});
  }
  return steps;
}

Steps layouts(const CaseSpace& space, std::uint64_t cases) {
  // A backward pass has more arrays than the call itself, and a smaller share of cases.
  if (space.op->forward != nullptr) cases *= 2;
  Steps steps = mixed_sizes(cases);
  for (Step step : mixed_sizes(has_memory_formats(space) ? (cases + 4) / 5 : 0)) {
    step.aim.memory_format = true;
    steps.push_back(step);
  }
  return steps;
}

Steps nominal(const CaseSpace& /*space*/, std::uint64_t /*cases*/) { return Steps(1); }

Steps empty(const CaseSpace& space, std::uint64_t cases) {
  return Steps(std::min<std::uint64_t>(cases, space.op->sizes.size() == 1 ? 1 : 64));
}

Steps streams(const CaseSpace& /*space*/, std::uint64_t cases) { return mixed_sizes(cases); }

// Four thresholds along each axis. What overflows in bytes also does past 2^32 and 2^31 elements, which come
// first; the rest are for code that refuses those, and a refusal costs nothing. The huge cases of a signature
// that draws its own sizes are cheap.
Steps huge(const CaseSpace& space, std::uint64_t cases) {
  if (space.op->draw_sizes) return Steps(cases);
  const std::size_t axes = data_axes(space).size();
  Steps steps(std::min<std::uint64_t>(cases, 4 * axes));
  for (std::size_t k = 0; k < steps.size(); ++k) steps[k].essential = k <= axes;
  return steps;
}

struct Row {
  Domain domain;
  std::uint64_t cases;  // By default.
  double budget;        // For so many.
  Steps (*steps)(const CaseSpace&, std::uint64_t cases);
  double budget_for_tied_sizes = budget;  // Where the signature draws its own.
};

// clang-format off
constexpr std::array table{
    Row{Domain::nominal,   1, 3e7, nominal},
    Row{Domain::shapes,  400, 2e8, shapes},
    Row{Domain::values,  320, 1e8, values},
    Row{Domain::empty,    12, 3e7, empty},
    Row{Domain::layout,   90, 3e7, layouts},
    Row{Domain::streams,  30, 3e7, streams},
    Row{Domain::huge,    100, 3e7, huge, 1e8},
};
// clang-format on

const Row& row_of(Domain domain) { return *std::ranges::find(table, domain, &Row::domain); }

}  // namespace

std::uint64_t default_cases(Domain domain) { return row_of(domain).cases; }

double default_share(const Contract& op) {
  if (op.forward != nullptr) return backward_share * default_share(*op.forward);
  const double least_cost = std::max(effort(op, least_sizes(op)), op.reference->overhead());
  return std::clamp(medium_effort / least_cost, 0.04, 1.0);
}

Plan make_plan(Domain domain, const CaseSpace& space, std::uint64_t cases) {
  const Row& row = row_of(domain);
  const double scale = std::max(1.0, static_cast<double>(cases) / static_cast<double>(row.cases));
  return {row.steps(space, cases), (space.op->draw_sizes ? row.budget_for_tied_sizes : row.budget) * scale};
}

void CostModel::observe(const Sizes& sizes, double cost) {
  Sample added{sizes, cost, cost / std::max(op_.reference->work(sizes), 1.0)};
  // A kernel in which each thread sums its whole row costs more for each element as the row grows. Once that
  // shows, the smaller cases must no longer promise less.
  constexpr double most_surprise = 4;
  for (Sample& sample : samples_) {
    const double work = std::max(work_of_both(sizes, sample.sizes), 1.0);
    if (cost > most_surprise * sample.cost_per_work * work) sample.cost_per_work = cost / work;
    if (sample.cost > most_surprise * added.cost_per_work * work) added.cost_per_work = sample.cost / work;
  }
  // The first cases are the planned ones, which cover every axis; the limit keeps long runs linear.
  if (samples_.size() < 512) samples_.push_back(std::move(added));
}

double CostModel::estimate(const Sizes& sizes) const {
  double least = samples_.empty() ? 0 : INFINITY;
  for (const Sample& sample : samples_)
    least = std::min(least, sample.cost_per_work * work_of_both(sizes, sample.sizes));
  return least;
}

double CostModel::work_of_both(Sizes sizes, const Sizes& other) const {
  std::ranges::transform(sizes, other, sizes.begin(), [](Index a, Index b) { return std::max(a, b); });
  return op_.reference->work(sizes);
}

}  // namespace warpcheck::properties
