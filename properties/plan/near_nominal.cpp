#include "properties/plan/near_nominal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "properties/cases/large_values.h"
#include "properties/cases/sizes.h"

namespace warpcheck::properties {
namespace {

using runner::Rule;

constexpr Index tile = 128;
// For the cases of one recipe that finish their short launches.
constexpr double budget_for_finishing = 4e8;

// How far sizes fall short of round ones.
//
// Each remainder of 8, since an edge has code for every count of elements or rows that may be left. The first
// two give an odd size, and one that suits vectors but no tile. They leave ever less of a tile. The last
// sizes end with a whole step of a tile's loop, but inside the tile.
std::vector<Index> ragged_amounts(const Situation& now) {
  constexpr std::array remainders{1, 4, 2, 7, 6, 3, 5};
  std::vector<Index> amounts;
  Choices tape = choices(now, 0);
  for (const Index remainder : remainders)
    amounts.push_back(remainder + 8 * (2 * std::ssize(amounts) + tape.between(1, 2)));
  amounts.insert(amounts.end(), {16, 8, 32, 64});
  amounts.resize(std::max<std::size_t>(2, std::lround(now.share * static_cast<double>(amounts.size()))));
  return amounts;
}

// Short of `round` by that amount. Where there is room below the nominal sizes it is short of the next tile
// or multiple of 8 instead, since `round` may be the least size that launches the kernel.
Sizes short_of(const Situation& now, Sizes round, Index amount) {
  const Sizes nominal = nominal_sizes(*now.space.op);
  for (std::size_t axis = 0; axis < round.size(); ++axis) {
    Index& size = round[axis];
    const Index unit = size > tile ? tile : 8;
    if (size + unit <= nominal[axis]) {
      size += (unit - amount % unit) % unit;
    } else if (size > 2 * amount) {
      size -= amount;
    }
  }
  return fitted(*now.space.op, round);
}

// The cases of one recipe. Where a launch prepares the operands of the next, a sample of it leaves few values
// to compare, or none. So the first cases finish it, as the witness did, and at sizes as small as its.
class Series {
 public:
  Series(const Situation& now, Cases& cases, double budget = budget_for_finishing)
      : now_(now), cases_(cases), budget_(now.share * budget) {}

  [[nodiscard]] bool finishes_launches() const {
    const std::optional<Evidence::Witness>& witness = now_.evidence.finishing_witness();
    return witness && (added_ + 1) * witness->cost <= budget_;
  }

  [[nodiscard]] Sizes sizes(Index amount) const {
    return short_of(
        now_,
        finishes_launches() ? now_.evidence.finishing_witness().value().sizes : nominal_sizes(*now_.space.op),
        amount);
  }

  Case* add(Index amount) {
    Case* c = properties::add(now_, cases_, Domain::shapes, sizes(amount));
    if (c == nullptr) return c;
    c->extent = executor::Extent::sampled;
    c->finish_short_launches = finishes_launches();
    ++added_;
    return c;
  }

  // Their sums are exact, so that one lost term of thousands shows.
  void add_with_integers(Index amount) {
    Case* c = add(amount);
    if (c != nullptr && !is_long_reduction(*c->op, c->sizes)) fill_by_rule(*c, Rule::integers, 1, 3);
  }

 private:
  const Situation& now_;
  Cases& cases_;
  const double budget_;
  double added_ = 0;
};

}  // namespace

void add_ragged_near_nominal(const Situation& now, Cases& cases) {
  Series series(now, cases);
  for (const Index amount : ragged_amounts(now)) series.add_with_integers(amount);
}

void add_unaligned_near_nominal(const Situation& now, Cases& cases) {
  const std::size_t first = cases.size();
  Series series(now, cases);
  for (const Index amount : ragged_amounts(now)) {
    if (now.space.axes.empty() || series.sizes(amount)[now.space.axes.front()] % 2 == 0)
      series.add_with_integers(amount);
  }
  misalign(cases, first, Domain::layout);
}

// Bounds are loose at this size. Small integers have none, and among mixed magnitudes or outliers a few terms
// make the sum.
void add_values_near_nominal(const Situation& now, Cases& cases) {
  // Round sizes and odd ones tend to have a kernel each.
  Series series(now, cases, 2 * budget_for_finishing);
  // The others would compare nothing.
  const bool only_finishing = series.finishes_launches() && !now.evidence.samples_give_values();
  const auto add_filled = [&](Index amount, Rule rule, double least, double most) {
    if ((only_finishing && !series.finishes_launches()) ||
        is_long_reduction(*now.space.op, series.sizes(amount)))
      return;
    Case* c = series.add(amount);
    if (c == nullptr) return;
    c->domain = Domain::values;
    fill_by_rule(*c, rule, least, most);
  };
  std::vector<Index> amounts{0};
  // Code that stands in for awkward values has edges of its own.
  if (now.evidence.passed(Domain::shapes))
    std::ranges::copy_if(ragged_amounts(now), std::back_inserter(amounts),
                         [](Index amount) { return amount % 8 != 0; });
  for (const Index amount : amounts) add_filled(amount, Rule::magnitudes, -25, 25);
  for (const Index amount : amounts | std::views::take(3))
    add_filled(amount, Rule::outliers, 1, outlier_spread);
  add_filled(0, Rule::integers, -3, 3);
}

}  // namespace warpcheck::properties
