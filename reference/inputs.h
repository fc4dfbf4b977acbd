// The logical arguments of a call, apart from any layout in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace warpcheck::reference {

using Index = std::int64_t;
using Shape = std::vector<Index>;
using Sizes = std::vector<Index>;  // In the order of Operator::sizes.

enum class Precision : std::uint8_t { float32, float64 };

// Row-major values, each exactly representable in the call's precision. Large arrays are computed on demand.
class Array {
 public:
  explicit Array(std::vector<double> listed) : size_(std::ssize(listed)), listed_(std::move(listed)) {}
  Array(Index size, std::function<double(Index)> rule) : size_(size), rule_(std::move(rule)) {}

  [[nodiscard]] Index size() const { return size_; }
  double operator[](Index index) const { return rule_ ? rule_(index) : listed_[index]; }
  // Consecutive values. They lie in `spare` if they have to be computed.
  [[nodiscard]] std::span<const double> slice(Index first, Index count, std::vector<double>& spare) const {
    if (!rule_) return std::span(listed_).subspan(first, count);
    spare.resize(count);
    for (Index k = 0; k < count; ++k) spare[k] = rule_(first + k);
    return spare;
  }

 private:
  Index size_;
  std::vector<double> listed_;
  std::function<double(Index)> rule_;
};

struct Inputs {
  Precision precision = Precision::float32;
  Sizes sizes;
  std::vector<double> scalars;  // Already rounded to the precision.
  std::vector<Array> arrays;

  // The rest is for estimated bounds.
  bool initial_parameters = false;  // The model keeps those that it was built with.
  bool ordinary = false;            // The case is about something other than its values.
  bool exhaustive = false;          // Every element is wanted, whatever it costs.
};

// Row-major values of each output. Integer outputs are held as doubles too.
using Outputs = std::vector<std::vector<double>>;

}  // namespace warpcheck::reference
