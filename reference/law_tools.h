// What laws share: related inputs, choices from a salt, and the tally of comparisons.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reference/expected.h"
#include "reference/format.h"
#include "reference/law.h"

namespace warpcheck::reference {

// A law's choices. Saved cases hold only the salt, so the sequence (SplitMix64) never changes.
class Choices {
 public:
  explicit Choices(std::uint64_t salt) : state_(salt) {}

  Index below(Index count);
  // 2^k for a small k other than 0.
  double power_of_two();
  // Of 0 to count - 1; the identity only where there is no other.
  std::vector<Index> permutation(Index count);

 private:
  std::uint64_t state_;
};

Array tabulate(Index size, const std::function<double(Index)>& value);
Inputs with_array(Inputs inputs, std::size_t index, Array array);
Inputs with_scalar(Inputs inputs, std::size_t index, double value);

// Whether multiplying by the power of two `factor` leaves a finite number that `precision` holds.
bool scales_exactly(double value, double factor, Precision precision);

// One side of a law: a number, and how far from its exact value an honest implementation may have left it.
struct Side {
  Wide value = 0;
  Wide error = 0;
};

// Nothing where the result need not be finite, so that no law applies to it.
std::optional<Side> side(double actual, const Expected& expected, double factor = 1);

inline LawResult not_applicable() { return {LawResult::Status::not_applicable}; }

// A law is not applicable until something has been compared, and broken from its first counterexample on.
class Tally {
 public:
  // `counterexample` gives the message, and is called only if that is needed.
  template <typename Describe>
  void require(bool holds, const Describe& counterexample) {
    if (result_.status == LawResult::Status::broken) return;
    result_.status = holds ? LawResult::Status::held : LawResult::Status::broken;
    if (!holds) result_.message = counterexample();
  }

  // The sides may differ by the sum of their errors. A missing side compares nothing.
  template <typename Describe>
  void require_equal(const std::optional<Side>& x, const std::optional<Side>& y,
                     const Describe& counterexample) {
    if (!x || !y) return;
    const Wide tolerance = x->error + y->error;
    require(std::abs(x->value - y->value) <= tolerance,
            [&] { return counterexample() + allowing(tolerance); });
  }

  [[nodiscard]] LawResult result() const { return result_; }

 private:
  static std::string allowing(Wide tolerance);

  LawResult result_ = not_applicable();
};

}  // namespace warpcheck::reference
