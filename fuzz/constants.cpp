#include "fuzz/constants.h"

#include <algorithm>
#include <cmath>

#include "properties/scope.h"

namespace warpcheck::fuzz {
namespace {

using properties::Case;
using properties::Domain;

constexpr int most_constants_of_a_site = 4;

}  // namespace

void Constants::observe(const Case& c, std::span<const RealComparison> comparisons) {
  if (c.domain != Domain::shapes || properties::effort(*c.op, c.sizes) > properties::medium_effort) return;
  for (const RealComparison& now : comparisons) {
    Site& site = sites_.try_emplace(now.site, Site{now}).first->second;
    // A constant is an operand that stays while the other moves, or that a scalar is held against.
    const auto consider = [&](double operand, double before, double other, double other_before) {
      const bool of_scalar =
          std::ranges::any_of(c.scalars, [&](double s) { return round_to(c.precision, s) == other; });
      if (!of_scalar && (operand != before || other == other_before)) return;
      if (std::isnan(operand) || site.constants == most_constants_of_a_site) return;
      if (!offered_.emplace(now.site, operand).second) return;
      ++site.constants;
      offer(c, operand);
    };
    consider(now.a, site.last.a, now.b, site.last.b);
    consider(now.b, site.last.b, now.a, site.last.a);
    site.last = now;
  }
}

void Constants::offer(const Case& c, double constant) {
  const auto add = [&](const auto& change) {
    Case changed = c;
    changed.domain = Domain::values;
    change(changed);
    if (!properties::find_defect(changed)) waiting_.push_back(std::move(changed));
  };
  for (std::size_t k = 0; k < c.scalars.size(); ++k)
    add([&](Case& changed) { changed.scalars[k] = constant; });
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (!c.op->inputs[k].varied()) continue;
    add([&](Case& changed) {
      changed.inputs[k].values = {.rule = runner::Rule::constant, .first = constant};
    });
  }
}

std::optional<Case> Constants::next() {
  if (waiting_.empty()) return std::nullopt;
  std::optional first(std::move(waiting_.front()));
  waiting_.pop_front();
  return first;
}

}  // namespace warpcheck::fuzz
