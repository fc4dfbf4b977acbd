// The logical arguments of a call, apart from any layout in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "reference/allowances.h"

namespace warpcheck::reference {

using Index = std::int64_t;
using Shape = std::vector<Index>;
using Sizes = std::vector<Index>;  // In the order of Signature::sizes.

enum class Precision : std::uint8_t { float32, float64 };

// Row-major values, each exactly representable in the call's precision. Large arrays are computed on demand.
class Array {
 public:
  // Fills `out` with the values at `first`, `first + step` and so on.
  using Rule = std::function<void(Index first, Index step, std::span<double> out)>;

  explicit Array(std::vector<double> listed) : size_(std::ssize(listed)), listed_(std::move(listed)) {}
  Array(Index size, Rule rule) : size_(size), rule_(std::move(rule)) {}
  Array(Index size, std::function<double(Index)> element)
      : Array(size, [element = std::move(element)](Index first, Index step, std::span<double> out) {
          for (double& value : out) value = element(std::exchange(first, first + step));
        }) {}

  [[nodiscard]] Index size() const { return size_; }
  double operator[](Index index) const {
    if (!rule_) return listed_[index];
    double value = 0;
    rule_(index, 1, {&value, 1});
    return value;
  }
  // As a Rule. It is much faster than one value at a time.
  void gather(Index first, Index step, std::span<double> out) const {
    if (rule_) return rule_(first, step, out);
    for (double& value : out) value = listed_[std::exchange(first, first + step)];
  }
  // Consecutive values. They lie in `spare` if they have to be computed.
  [[nodiscard]] std::span<const double> slice(Index first, Index count, std::vector<double>& spare) const {
    if (!rule_) return std::span(listed_).subspan(first, count);
    spare.resize(count);
    rule_(first, 1, spare);
    return spare;
  }

 private:
  Index size_;
  std::vector<double> listed_;
  Rule rule_;
};

struct Inputs {
  Precision precision = Precision::float32;
  Sizes sizes;
  std::vector<double> scalars;  // Already rounded to the precision.
  std::vector<Array> arrays;

  // The rest is for references that run a model.
  bool initial_parameters = false;  // The model keeps those that it was built with.
  bool ordinary = false;            // The case is about something other than its values.
  bool exhaustive = false;          // Every element is wanted, whatever it costs.
  // The arrays of each call that the same model has had before this one.
  std::vector<std::vector<Array>> earlier;

  Allowances allowances;
};

// Row-major values of each output. Integer outputs are held as doubles too.
using Outputs = std::vector<std::vector<double>>;

}  // namespace warpcheck::reference
