// The sizes of generated cases.
#pragma once

#include <optional>

#include "properties/cases/choices.h"
#include "properties/cases/space.h"

namespace warpcheck::properties {

Sizes nominal_sizes(const Contract& op);

// Each size that is not zero, moved to one that its SizeSpec allows.
Sizes fitted(const Contract& op, Sizes sizes);
// The sizes, or valid ones near them if the operator rejects these and knows any.
Sizes repaired(const Contract& op, const Sizes& sizes, std::size_t kept = 0);
// The same, but shorter along `axis` where the repair would make the arrays far larger, as that of a == b
// does.
Sizes repaired_to_scale(const Contract& op, Sizes sizes, std::size_t axis);
Sizes least_sizes(const Contract& op);

// Those of CaseSpace::axes that may be zero or huge.
std::vector<std::size_t> data_axes(const CaseSpace& space);

// At most `count` of the items, evenly spaced, the first among them.
template <class T>
std::vector<T> thinned(const std::vector<T>& items, std::size_t count) {
  if (items.size() <= count) return items;
  std::vector<T> kept;
  for (std::size_t k = 0; k < count; ++k) kept.push_back(items[k * items.size() / count]);
  return kept;
}

// At most `count` sizes in the proportions of the nominal ones, ascending, from those that `shapes` often
// runs to the nominal ones or to arrays of 2^24 elements. Short axes, such as a filter's, stay as they are.
std::vector<Sizes> ladder_of_sizes(const CaseSpace& space, std::size_t count);
// Each long size, longer by that fraction of an eighth of it or of 4,096, and then up to the next that the
// operator allows.
Sizes ragged_above(const Contract& op, const Sizes& round, double fraction);

// Not empty, and valid unless the operator rejects nearly all sizes.
Sizes draw_sizes(const CaseSpace& space, const Aim& aim, Choices& choices);
// The same, but out of CaseSpace::sound_sizes if there are any.
Sizes draw_sound_sizes(const CaseSpace& space, const Aim& aim, Choices& choices);
// None if the operator has no empty call.
std::optional<Sizes> draw_empty_sizes(const CaseSpace& space, Choices& choices);
// An array just past 2^31 or 2^32 bytes or elements. An operator that draws its own sizes gets a first size
// from 2^16 to its limit instead, with little work.
// None if the operator's limits allow no such array.
std::optional<Sizes> draw_huge_sizes(const CaseSpace& space, Choices& choices);

}  // namespace warpcheck::properties
