// The values of an input: listed, or computed from their index by a named rule.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace warpcheck::runner {

using Index = std::int64_t;

enum class ElementType : std::uint8_t { float32, float64, int64 };

constexpr std::uint32_t size_of(ElementType type) { return type == ElementType::float32 ? 4 : 8; }

// Saved cases name these rules, so what a rule computes never changes. New behaviour is a new rule.
enum class Rule : std::uint8_t {
  listed,
  constant,     // `first` everywhere.
  uniform,      // In [first, second).
  integers,     // Whole numbers in [first, second].
  magnitudes,   // Either sign, with a binary exponent in [first, second] and any significand.
  alternating,  // As uniform, and negated at odd indices, so that neighbours cancel in a sum.
  sparse,       // As uniform at one index in four, and zero at the others.
  edges,        // Finite edges of the type: zeros, subnormals, neighbours of 1, the largest; either sign.
  specials,     // As edges, and also the infinities and NaN.
};

// The name in case files.
std::string_view name(Rule rule);
std::optional<Rule> rule_named(std::string_view text);

struct Values {
  Rule rule = Rule::constant;
  std::uint64_t seed = 0;
  double first = 0;
  double second = 0;
  std::vector<double> listed;
  // Single elements that differ from the rule, by ascending index.
  std::vector<std::pair<Index, double>> planted;
};

// The nearest value of the type. Integers saturate at 2^53, and NaN becomes 0.
double round_to(ElementType type, double value);

// Exactly representable in `type`.
double value_at(const Values& values, ElementType type, Index index);
// The same for the consecutive indices from `first`, and much faster for each.
void values_from(const Values& values, ElementType type, Index first, std::span<double> out);

// SplitMix64's output at a position (Steele, Lea and Flood, 2014): no period shorter than 2^64.
constexpr std::uint64_t hash_at(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t z = seed + (position + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

}  // namespace warpcheck::runner
