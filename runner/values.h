// The values of an input: listed, or computed from their index by a named rule.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace warpcheck::runner {

using Index = std::int64_t;

enum class ElementType : std::uint8_t { float32, float64, int64 };

constexpr std::uint32_t size_of(ElementType type) { return type == ElementType::float32 ? 4 : 8; }

// Saved cases name these rules, so what a rule computes never changes. New behaviour is a new rule.
enum class Rule : std::uint8_t {
  listed,
  constant,  // `first` everywhere.
  uniform,   // In [first, second).
};

struct Values {
  Rule rule = Rule::constant;
  std::uint64_t seed = 0;
  double first = 0;
  double second = 0;
  std::vector<double> listed;
  // Single elements that differ from the rule, by ascending index.
  std::vector<std::pair<Index, double>> planted;
};

// Exactly representable in `type`.
double value_at(const Values& values, ElementType type, Index index);

}  // namespace warpcheck::runner
