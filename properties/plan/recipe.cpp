#include "properties/plan/recipe.h"

#include <algorithm>
#include <span>

#include "properties/cases/generate.h"
#include "properties/cases/sizes.h"

namespace warpcheck::properties {

Choices choices(const Situation& now, std::uint64_t ordinal) {
  constexpr std::uint64_t series = 100;  // Apart from those of the domains.
  return Choices::random(now.seed, series + static_cast<std::uint64_t>(now.space.precision), ordinal);
}

Case* add(const Situation& now, Cases& cases, Domain domain, const Sizes& wanted) {
  const Sizes sizes =
      repaired_to_scale(*now.space.op, wanted, std::ranges::max_element(wanted) - wanted.begin());
  if (now.space.op->reject && now.space.op->reject(sizes)) return nullptr;
  CaseSpace space = now.space;
  space.given_sizes = sizes;
  Choices tape = choices(now, cases.size());
  std::optional<Case> c = generate(domain, space, {}, tape);
  return c ? &cases.emplace_back(std::move(*c)) : nullptr;
}

void misalign(Cases& cases, std::size_t first, Domain domain) {
  for (Case& c : std::span(cases).subspan(first)) {
    c.domain = domain;
    (c.inputs.empty() ? c.output_offsets[0] : c.inputs[0].layout.offset) = 1;
  }
}

}  // namespace warpcheck::properties
