#include "runner/values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace warpcheck::runner {
namespace {

constexpr std::array<std::string_view, 9> rule_names{
    "listed", "constant", "uniform", "integers", "magnitudes", "alternating", "sparse", "edges", "specials"};
static_assert(rule_names.size() == static_cast<std::size_t>(Rule::specials) + 1);

// In [0, 1), from the top bits, with as many digits as T has.
template <class T>
double fraction(std::uint64_t bits) {
  constexpr int digits = std::numeric_limits<T>::digits;
  return static_cast<double>(static_cast<std::int64_t>(bits >> (64 - digits))) *
         (1.0 / static_cast<double>(std::uint64_t{1} << digits));
}

template <class T>
double uniform(const Values& values, std::uint64_t bits) {
  const auto value = static_cast<T>(values.first + (values.second - values.first) * fraction<T>(bits));
  // Rounding can reach the end of the range, which is excluded.
  return value < values.second ? value : static_cast<T>(values.first);
}

double whole_number(const Values& values, std::uint64_t bits) {
  return values.first + std::floor((values.second - values.first + 1) * fraction<double>(bits));
}

template <class T>
double magnitude(const Values& values, std::uint64_t bits) {
  using Limits = std::numeric_limits<T>;
  const double exponent = std::clamp<double>(whole_number(values, hash_at(bits, 0)),
                                             Limits::min_exponent - Limits::digits, Limits::max_exponent - 1);
  const auto size = static_cast<T>(std::ldexp(1 + fraction<T>(bits), static_cast<int>(exponent)));
  return std::copysign(std::min(size, Limits::max()), (bits & 1) != 0 ? -1.0 : 1.0);
}

template <class T>
double edge(std::uint64_t bits, bool finite) {
  using Limits = std::numeric_limits<T>;
  static constexpr std::array<T, 12> table{0,
                                           Limits::denorm_min(),
                                           3 * Limits::denorm_min(),
                                           Limits::min() - Limits::denorm_min(),
                                           Limits::min(),
                                           1 - Limits::epsilon() / 2,
                                           1,
                                           1 + Limits::epsilon(),
                                           3,
                                           Limits::max(),
                                           Limits::infinity(),
                                           Limits::quiet_NaN()};
  const T value = table[(bits >> 32) % (finite ? table.size() - 2 : table.size())];
  return (bits & 1) != 0 && !std::isnan(value) ? -value : value;
}

template <class T>
void apply_rule(const Values& values, Index first, std::span<double> out) {
  // Hashed first, so that seeds a constant apart do not give shifted copies of one sequence.
  const std::uint64_t key = hash_at(values.seed, 0);
  const auto fill = [&](auto element) {
    Index index = first;
    for (double& value : out) {
      value = element(index, hash_at(key, index));
      ++index;
    }
  };
  switch (values.rule) {
    case Rule::listed:
      return fill([&](Index index, std::uint64_t) { return static_cast<T>(values.listed.at(index)); });
    case Rule::constant:
      return std::fill(out.begin(), out.end(), static_cast<T>(values.first));
    case Rule::uniform:
      return fill([&](Index, std::uint64_t bits) { return uniform<T>(values, bits); });
    case Rule::integers:
      return fill([&](Index, std::uint64_t bits) { return static_cast<T>(whole_number(values, bits)); });
    case Rule::magnitudes:
      return fill([&](Index, std::uint64_t bits) { return magnitude<T>(values, bits); });
    case Rule::alternating:
      return fill([&](Index index, std::uint64_t bits) {
        return index % 2 == 0 ? uniform<T>(values, bits) : -uniform<T>(values, bits);
      });
    case Rule::sparse:
      return fill([&](Index, std::uint64_t bits) { return bits % 4 == 0 ? uniform<T>(values, bits) : 0.0; });
    case Rule::edges:
    case Rule::specials:
      return fill([&](Index, std::uint64_t bits) { return edge<T>(bits, values.rule == Rule::edges); });
  }
}

}  // namespace

std::string_view name(Rule rule) { return rule_names.at(static_cast<std::size_t>(rule)); }

std::optional<Rule> rule_named(std::string_view text) {
  const auto* found = std::find(rule_names.begin(), rule_names.end(), text);
  if (found == rule_names.end()) return std::nullopt;
  return static_cast<Rule>(found - rule_names.begin());
}

double round_to(ElementType type, double value) {
  if (type == ElementType::float32) return static_cast<float>(value);
  if (type == ElementType::float64) return value;
  return std::isnan(value) ? 0 : std::clamp(std::nearbyint(value), -0x1p53, 0x1p53) + 0.0;
}

void values_from(const Values& values, ElementType type, Index first, std::span<double> out) {
  if (type == ElementType::float32) {
    apply_rule<float>(values, first, out);
  } else {
    apply_rule<double>(values, first, out);
  }
  if (type == ElementType::int64) {
    for (double& value : out) value = round_to(type, value);
  }
  auto planted = std::partition_point(values.planted.begin(), values.planted.end(),
                                      [&](const auto& element) { return element.first < first; });
  for (; planted != values.planted.end() && planted->first - first < std::ssize(out); ++planted) {
    out[planted->first - first] = round_to(type, planted->second);
  }
}

double value_at(const Values& values, ElementType type, Index index) {
  double value = 0;
  values_from(values, type, index, {&value, 1});
  return value;
}

}  // namespace warpcheck::runner
