#include "properties/cases/sizes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

namespace warpcheck::properties {
namespace {

int floor_log2(Index value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value))) - 1;
}

// Each octave of [least, most] is about as likely as any other.
Index log_uniform(Choices& choices, Index least, Index most) {
  const Index octave = Index{1} << choices.between(floor_log2(least), floor_log2(most));
  return choices.between(std::max(octave, least), std::min(octave + (octave - 1), most));
}

Index prime_at_most(Index value) {
  const auto is_prime = [](Index n) {
    for (Index divisor = 2; divisor * divisor <= n; ++divisor) {
      if (n % divisor == 0) return false;
    }
    return true;
  };
  while (!is_prime(value)) --value;
  return value;
}

Index round_size(Choices& choices, Index limit) {
  const int most = floor_log2(limit);
  const Index unit = Index{1} << choices.between(std::min(2, most), most);
  return unit * choices.between(1, std::min<Index>(limit / unit, 5));
}

Index block_edge(const CaseSpace& space, Choices& choices, Index limit) {
  const Index block =
      space.block_sizes.empty() ? 32 : space.block_sizes[choices.below(space.block_sizes.size())];
  // Threads often take 2, 4, 8 or 16 elements each.
  Index edge = block * choices.pick({1, 1, 2, 3, 4, 4, 8, 16});
  if (edge > limit) edge = block;
  return edge > limit ? log_uniform(choices, 1, limit) : edge + choices.pick({1, -1, 0});
}

Index interesting_size(const CaseSpace& space, Choices& choices, Index limit) {
  const auto draw = [&]() -> Index {
    switch (choices.below(8)) {
      case 0:
      case 1:
        return std::max<Index>(1, choices.between(0, std::min<Index>(limit, 1 << 14)));
      case 2:
        return choices.between(1, 9);
      case 3:
        return log_uniform(choices, 1, limit);
      case 4:
        return prime_at_most(log_uniform(choices, 1, limit));
      case 5:
        return round_size(choices, limit);
      case 6: {
        const Index power = Index{1} << choices.between(0, floor_log2(limit));
        return power + choices.pick({1, -1, 0});
      }
      default:
        return block_edge(space, choices, limit);
    }
  };
  return std::clamp<Index>(draw(), 1, limit);
}

// The largest value in [1, most] that fits, or 1. What fits must be a prefix of that range.
Index largest_that(Index most, const std::function<bool(Index)>& fits) {
  Index low = 1;
  while (low * 2 <= most && fits(low * 2)) low *= 2;
  for (Index step = low / 2; step > 0; step /= 2) {
    if (low + step <= most && fits(low + step)) low += step;
  }
  return low;
}

Index limit_along(const Contract& op, Sizes sizes, std::size_t axis, double max_effort) {
  return largest_that(std::min(static_cast<Index>(max_effort), op.sizes[axis].most), [&](Index size) {
    sizes[axis] = size;
    return effort(op, fitted(op, sizes)) <= max_effort;
  });
}

// The size along the `turn`th axis to be drawn, counting from Aim::axis, with `left` still to come.
Index aimed_size(const CaseSpace& space, const Aim& aim, Choices& choices, std::size_t turn, std::size_t left,
                 Index limit) {
  const auto just_under = [&](Index size) { return size - choices.between(0, size / 32); };
  switch (aim.kind) {
    case Aim::Kind::any:
    case Aim::Kind::scaled:
    case Aim::Kind::branching:
      return interesting_size(space, choices, limit);
    case Aim::Kind::round:
      return round_size(choices, limit);
    case Aim::Kind::exactly:
      return turn == 0 ? aim.size : choices.between(1, std::min<Index>(aim.size, 4));
    case Aim::Kind::block_edge:
      return turn == 0 ? std::max<Index>(1, block_edge(space, choices, limit))
                       : interesting_size(space, choices, std::min<Index>(limit, 40));
    case Aim::Kind::longest:
      return turn == 0 ? just_under(limit) : 1;
    case Aim::Kind::broadest:
      return just_under(static_cast<Index>(std::pow(limit, 1.0 / static_cast<double>(left + 1))));
  }
  return 1;
}

// Answers an operator that draws its own sizes. `size` gets the number of the request and its limit.
class Chooser final : public reference::SizeChooser {
 public:
  Chooser(Choices& choices, std::function<Index(std::size_t, Index)> size)
      : choices_(choices), size_(std::move(size)) {}

  Index size(Index limit) override { return std::clamp<Index>(size_(requests_++, limit), 1, limit); }
  Index below(Index count) override { return static_cast<Index>(choices_.below(count)); }

 private:
  Choices& choices_;
  std::function<Index(std::size_t, Index)> size_;
  std::size_t requests_ = 0;
};

// An operator that draws its own sizes is told of work, and effort is several times that.
constexpr double effort_per_work = 10;

Sizes draw_dependent_sizes(const CaseSpace& space, const Aim& aim, Choices& choices) {
  const double max_work = std::max(aim.effort / effort_per_work, static_cast<double>(aim.size));
  // Indices must stay far from 2^31 outside `huge`, also where they grow with the square of a size.
  constexpr Index most = 1 << 15;
  Chooser chooser(choices, [&](std::size_t request, Index limit) {
    const bool whole = aim.kind == Aim::Kind::longest || aim.kind == Aim::Kind::broadest;
    if (whole) return request == 0 ? std::min(limit, most) : limit;
    if (aim.kind == Aim::Kind::exactly) return request == 0 ? std::min(aim.size, most) : aim.size;
    return aimed_size(space, aim, choices, 0, 0, std::min(limit, most));
  });
  return space.op->draw_sizes(chooser, max_work);
}

Sizes scaled_sizes(const CaseSpace& space, const Aim& aim, Choices& choices) {
  const Contract& op = *space.op;
  Sizes sizes = nominal_sizes(op);
  // Of two axes the longer is halved, so that few channels tend to keep their number.
  for (int turn = 0; turn < 1000 && effort(op, sizes) > aim.effort; ++turn) {
    const std::size_t a = space.axes[(turn + choices.below(space.axes.size())) % space.axes.size()];
    const std::size_t b = space.axes[(turn + choices.below(space.axes.size())) % space.axes.size()];
    Index& size = sizes[a] > sizes[b] ? sizes[a] : sizes[b];
    size = (size + 1) / 2;
    sizes = fitted(op, sizes);
  }
  return sizes;
}

Sizes draw_independent_sizes(const CaseSpace& space, const Aim& aim, Choices& choices) {
  if (aim.kind == Aim::Kind::scaled) return scaled_sizes(space, aim, choices);
  const Contract& op = *space.op;
  const std::size_t count = space.axes.size();
  const bool along_axis = aim.kind == Aim::Kind::exactly || aim.kind == Aim::Kind::longest;
  const std::size_t first = along_axis ? aim.axis : choices.below(count);
  // The first of many axes would leave the others 1, which hides a mix-up of their indices.
  const bool shared =
      count > 2 && (aim.kind == Aim::Kind::any || aim.kind == Aim::Kind::round) && !choices.one_in(4);
  const double max_effort = count > 3 && aim.effort <= medium_effort ? 4 * aim.effort : aim.effort;
  Sizes sizes(op.sizes.size(), 1);
  // Room for the others to be round too.
  if (aim.kind == Aim::Kind::round) {
    for (const std::size_t axis : space.axes) sizes[axis] = count > 3 ? 2 : 4;
  }
  for (std::size_t turn = 0; turn < count; ++turn) {
    const std::size_t axis = space.axes[(first + turn) % count];
    const std::size_t left = count - 1 - turn;
    Index limit = limit_along(op, sizes, axis, max_effort);
    if (shared) limit = std::llround(std::pow(limit, 2.0 / static_cast<double>(left + 2)));
    const Index size = aimed_size(space, aim, choices, turn, left, limit);
    const Index least = op.sizes[axis].least;
    sizes[axis] = size < least ? least + size - 1 : size;
  }
  return fitted(op, sizes);
}

}  // namespace

std::vector<std::size_t> data_axes(const CaseSpace& space) {
  std::vector<std::size_t> axes = space.axes;
  std::erase_if(axes, [&](std::size_t axis) { return space.op->sizes[axis].of_parameters; });
  return axes;
}

Sizes fitted(const Contract& op, Sizes sizes) {
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    const reference::SizeSpec& spec = op.sizes[k];
    if (sizes[k] == 0) continue;
    const Index raised = (std::max(sizes[k], spec.least) + spec.multiple - 1) / spec.multiple * spec.multiple;
    sizes[k] = std::min(raised, spec.most);
  }
  return sizes;
}

Sizes repaired(const Contract& op, const Sizes& sizes, std::size_t kept) {
  return op.repair && op.reject(sizes) ? op.repair(sizes, kept) : sizes;
}

Sizes repaired_to_scale(const Contract& op, Sizes sizes, std::size_t axis) {
  Sizes near = repaired(op, sizes, axis);
  const double elements = largest_array(op, sizes);
  if (largest_array(op, near) <= 2 * elements) return near;
  const auto at = [&](Index size) {
    sizes[axis] = size;
    return repaired(op, fitted(op, sizes), axis);
  };
  return at(1 +
            largest_that(sizes[axis], [&](Index size) { return largest_array(op, at(size)) <= elements; }));
}

Sizes least_sizes(const Contract& op) { return fitted(op, Sizes(op.sizes.size(), 1)); }

Sizes nominal_sizes(const Contract& op) {
  Sizes sizes;
  for (const reference::SizeSpec& spec : op.sizes) sizes.push_back(spec.nominal);
  return sizes;
}

std::vector<Sizes> ladder_of_sizes(const CaseSpace& space, std::size_t count) {
  constexpr Index short_size = 32;
  constexpr double most_elements_past_nominal = 0x1p24;
  const Contract& op = *space.op;
  const Sizes nominal = nominal_sizes(op);
  // A rung is a power of two times the nominal sizes, or three quarters of that.
  const auto at = [&](int octave, Index quarters) {
    Sizes sizes = nominal;
    for (const std::size_t axis : space.axes) {
      if (sizes[axis] > short_size)
        sizes[axis] =
            std::max<Index>(std::llround(std::ldexp(sizes[axis] * quarters, octave - 2)), short_size);
    }
    return repaired(op, fitted(op, sizes), std::ranges::max_element(sizes) - sizes.begin());
  };
  int top = 0;
  while (top < 24 && at(top + 1, 4) != at(top, 4) &&
         largest_array(op, at(top + 1, 3)) <= most_elements_past_nominal)
    ++top;
  std::vector<Sizes> ladder;
  for (int octave = top; octave > -floor_log2(std::ranges::max(nominal)); --octave) {
    for (const Index quarters : {4, 3}) {
      const Sizes sizes = at(octave, quarters);
      const bool too_large = octave > 0 && largest_array(op, sizes) > most_elements_past_nominal;
      if (too_large || sizes == nominal || effort(op, sizes) <= medium_effort ||
          (op.reject && op.reject(sizes)))
        continue;
      if (std::ranges::count(ladder, sizes) == 0) ladder.push_back(sizes);
    }
  }
  ladder = thinned(ladder, count);
  std::ranges::reverse(ladder);
  return ladder;
}

Sizes ragged_above(const Contract& op, const Sizes& round, double fraction) {
  constexpr Index short_size = 64;
  constexpr Index most_added = 4096;
  const auto longer = [&](Index unit) {
    Sizes sizes = round;
    for (Index& size : sizes) {
      if (size <= short_size) continue;
      size += std::llround(fraction * static_cast<double>(std::min(size / 8, most_added)));
      size = (size / unit + 1) * unit;
    }
    return fitted(op, sizes);
  };
  for (Index unit = 1; unit <= short_size; unit *= 2) {
    if (Sizes sizes = longer(unit); !(op.reject && op.reject(sizes))) return sizes;
  }
  return repaired(op, longer(1), std::ranges::max_element(round) - round.begin());
}

Sizes draw_sizes(const CaseSpace& space, const Aim& aim, Choices& choices) {
  if (space.given_sizes) return *space.given_sizes;
  const Contract& op = *space.op;
  if (op.draw_sizes) return draw_dependent_sizes(space, aim, choices);
  if (space.axes.empty()) return nominal_sizes(op);
  Sizes sizes = draw_independent_sizes(space, aim, choices);
  if (op.repair) {
    const bool along_axis = aim.kind == Aim::Kind::exactly || aim.kind == Aim::Kind::longest;
    return repaired(op, sizes,
                    along_axis ? space.axes[aim.axis] : std::ranges::max_element(sizes) - sizes.begin());
  }
  // Sizes that are each valid may not be so together: a batch norm needs two values.
  for (int turn = 0; turn < 8 && op.reject && op.reject(sizes); ++turn) {
    if (turn < 3) {
      sizes = draw_independent_sizes(space, aim, choices);
      continue;
    }
    for (const std::size_t axis : space.axes) sizes[axis] += op.sizes[axis].multiple;
  }
  return sizes;
}

Sizes draw_sound_sizes(const CaseSpace& space, const Aim& aim, Choices& choices) {
  if (space.given_sizes) return *space.given_sizes;
  if (aim.kind == Aim::Kind::branching && !space.branching_sizes.empty())
    return space.branching_sizes[choices.below(space.branching_sizes.size())];
  if (space.sound_sizes.empty()) return draw_sizes(space, aim, choices);
  const auto effort_of = [&](const Sizes& sizes) { return effort(*space.op, sizes); };
  std::vector<Sizes> fitting;
  std::ranges::copy_if(space.sound_sizes, std::back_inserter(fitting),
                       [&](const Sizes& sizes) { return effort_of(sizes) <= aim.effort; });
  if (fitting.empty()) return std::ranges::min(space.sound_sizes, {}, effort_of);
  if (aim.kind == Aim::Kind::longest) {
    return std::ranges::max(fitting, {}, [&](const Sizes& sizes) { return sizes[space.axes[aim.axis]]; });
  }
  return fitting[choices.below(fitting.size())];
}

std::optional<Sizes> draw_empty_sizes(const CaseSpace& space, Choices& choices) {
  if (space.given_sizes) return space.given_sizes;
  const Contract& op = *space.op;
  const std::vector<std::size_t> axes = data_axes(space);
  if (axes.empty()) return std::nullopt;
  const std::uint64_t every_axis = (std::uint64_t{1} << std::min<std::size_t>(axes.size(), 63)) - 1;
  const std::uint64_t chosen =
      axes.size() > 3 ? std::uint64_t{1} << choices.in_turn(std::min<std::size_t>(axes.size(), 63))
                      : 1 + choices.in_turn(every_axis);
  const Sizes drawn = draw_sound_sizes(space, {}, choices);
  for (const std::uint64_t zeroed : {chosen, every_axis}) {
    Sizes sizes = drawn;
    for (std::size_t k = 0; (zeroed >> k) != 0; ++k) {
      if ((zeroed >> k & 1) != 0) sizes[axes[k]] = 0;
    }
    if (!(op.reject && op.reject(sizes)) && is_empty(op, sizes)) return sizes;
  }
  return std::nullopt;
}

std::optional<Sizes> draw_huge_sizes(const CaseSpace& space, Choices& choices) {
  if (space.given_sizes) return space.given_sizes;
  const Contract& op = *space.op;
  if (op.draw_sizes) {
    Chooser chooser(choices, [&](std::size_t request, Index limit) {
      if (request > 0) return interesting_size(space, choices, limit);
      if (choices.in_turn(2) == 0) return limit - choices.between(0, limit / 4);
      return log_uniform(choices, std::min<Index>(1 << 16, limit), limit);
    });
    return op.draw_sizes(chooser, small_effort / effort_per_work);
  }
  const double bytes = space.precision == Precision::float32 ? 4 : 8;
  const std::array<double, 4> thresholds{0x1p32, 0x1p31, 0x1p32 / bytes, 0x1p31 / bytes};
  const std::vector<std::size_t> axes = data_axes(space);
  const std::size_t axis = axes.at(choices.in_turn(axes.size()));
  const double threshold = thresholds.at(choices.in_turn(thresholds.size()));
  Sizes sizes(op.sizes.size(), 1);
  for (const std::size_t other : space.axes) sizes[other] = op.sizes[other].nominal;
  constexpr Index longest = Index{1} << 33;
  const Index most = std::min(op.sizes[axis].most, longest);
  const auto is_below = [&](Index size) {
    sizes[axis] = size;
    return largest_array(op, sizes) <= threshold;
  };
  // Sizes that have limits may be huge only together.
  if (most < longest && is_below(most)) {
    for (const std::size_t other : axes) {
      if (op.sizes[other].most < longest) sizes[other] = op.sizes[other].most;
    }
    if (is_below(most)) return std::nullopt;
  }
  const Index within = largest_that(most, is_below);
  // Far enough past that whole rows and blocks lie beyond the threshold.
  sizes[axis] = within + 2 + choices.between(within >> 14, within >> 13);
  // A ragged size would repeat what `shapes` has found, or be refused.
  if (!space.sound_sizes.empty()) sizes[axis] = (sizes[axis] + 1023) / 1024 * 1024;
  return repaired_to_scale(op, fitted(op, sizes), axis);
}

}  // namespace warpcheck::properties
