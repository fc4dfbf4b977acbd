#include "reference/testing/samples.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "reference/law_tools.h"

namespace warpcheck::reference::testing {
namespace {

enum class Family : std::uint8_t {
  uniform,
  both_signs,
  small_integers,
  equal,
  nearly_equal,
  near_eps,
  mixed,
  any_exponent,
  subnormal,
  root_of_smallest,
  root_of_largest,
  largest,
  some_nonfinite,
  edges,
  count,
};

class Sampler : public SizeChooser {
 public:
  explicit Sampler(std::uint64_t seed) : choices_(seed) {}

  Index below(Index count) override { return choices_.below(count); }
  Index size(Index limit) override { return 1 + below(std::min(limit, Index{1} << below(33))); }

  Sizes sizes(const Operator& op) {
    constexpr double kWork = 1500;
    if (op.draw_sizes) return op.draw_sizes(*this, kWork);
    Sizes sizes(op.sizes.size());
    do {
      for (Index& size : sizes) size = below(40) == 0 ? 0 : 1 + below(Index{1} << below(9));
    } while (op.work(sizes) > kWork);
    return sizes;
  }

  Inputs call(const Operator& op, const Sizes& sizes, Precision precision, Family family) {
    common_ = std::ldexp(1 + unit(), static_cast<int>(below(30)) - 10);
    const auto draw = [&] { return round_to(precision, value(family, format_of(precision))); };
    Inputs in{.precision = precision, .sizes = sizes};
    for (const ScalarSpec& scalar : op.scalars) {
      const double drawn = scalar.positive ? std::abs(draw()) : draw();
      const bool valid = !scalar.positive || (drawn > 0 && std::isfinite(drawn));
      in.scalars.push_back(valid && below(3) != 0 ? drawn : round_to(precision, scalar.nominal));
    }
    for (const ArraySpec& array : op.inputs) {
      in.arrays.push_back(tabulate(element_count(array, sizes), [&](Index k) {
        return array.upper_triangular && k % sizes[0] < k / sizes[0] ? 0 : draw();
      }));
    }
    return in;
  }

 private:
  double unit() { return std::ldexp(static_cast<double>(below(Index{1} << 53)), -53); }
  double sign() { return below(2) == 0 ? 1 : -1; }
  double with_exponent(int least, int most) {
    return sign() * std::ldexp(1 + unit(), least + static_cast<int>(below(most - least + 1)));
  }
  double one_of(const std::vector<double>& values) { return values[below(std::ssize(values))]; }

  double value(Family family, const Format& format) {
    const int least = std::ilogb(format.min_normal);
    const int most = std::ilogb(format.max);
    switch (family) {
      case Family::uniform:
      case Family::count:
        return unit();
      case Family::both_signs:
        return sign() * unit();
      case Family::small_integers:
        return static_cast<double>(below(513) - 256);
      case Family::equal:
        return common_;
      case Family::nearly_equal:
        return common_ * (1 + format.roundoff * static_cast<double>(below(16)));
      case Family::near_eps:
        return one_of({0, 1e-6, -1e-6, 2e-6 * unit()});
      case Family::mixed:
        return with_exponent(-30, 30);
      case Family::any_exponent:
        return with_exponent(least - format.digits, most - 1);
      case Family::subnormal:
        return below(2) == 0 ? with_exponent(least - format.digits, least + 12) : with_exponent(0, 40);
      case Family::root_of_smallest:
        return with_exponent(least / 2 - 14, least / 2 + 2);
      case Family::root_of_largest:
        return with_exponent(most / 2 - 5, most / 2);
      case Family::largest:
        return below(20) == 0 ? with_exponent(most - 2, most - 1) : sign() * unit();
      case Family::some_nonfinite:
        return below(60) == 0 ? one_of({kInfinity, -kInfinity, kNan}) : sign() * unit();
      case Family::edges:
        break;
    }
    return sign() *
           one_of({0, 0, 1, 1, 1, 0.5, format.min_normal, format.min_normal / 4, format.max, kInfinity});
  }

  Choices choices_;
  double common_ = 1;
};

}  // namespace

std::vector<Inputs> samples(const Operator& op, int count, std::uint64_t seed) {
  constexpr int kFamilies = static_cast<int>(Family::count);
  Sampler sampler(seed);
  std::vector<Inputs> all;
  for (int i = 0; i < count; ++i) {
    const Precision precision = op.precisions[i / kFamilies % op.precisions.size()];
    all.push_back(sampler.call(op, sampler.sizes(op), precision, static_cast<Family>(i % kFamilies)));
  }
  return all;
}

Inputs uniform_call(const Operator& op, const Sizes& sizes, std::uint64_t seed) {
  Inputs in = Sampler(seed).call(op, sizes, Precision::float32, Family::uniform);
  for (std::size_t i = 0; i < in.scalars.size(); ++i)
    in.scalars[i] = round_to(in.precision, op.scalars[i].nominal);
  return in;
}

Inputs call_of(Sizes sizes, std::vector<double> scalars, std::vector<std::vector<double>> arrays,
               Precision precision) {
  Inputs in{precision, std::move(sizes), std::move(scalars)};
  for (double& scalar : in.scalars) scalar = round_to(precision, scalar);
  for (std::vector<double>& values : arrays) {
    for (double& value : values) value = round_to(precision, value);
    in.arrays.emplace_back(std::move(values));
  }
  return in;
}

Index element_count(const ArraySpec& array, const Sizes& sizes) {
  const Shape shape = array.shape(sizes);
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

std::string first_rejected(const Operator& op, const Inputs& in, const Outputs& out, Tier tier) {
  const Oracle oracle = op.oracle(in, tier);
  for (std::size_t output = 0; output < op.outputs.size(); ++output) {
    for (Index k = 0; k < element_count(op.outputs[output], in.sizes); ++k) {
      const Expected expected = oracle(output, k);
      const double actual = out.at(output).at(k);
      if (expected.accepts(actual)) continue;
      return op.outputs[output].name + "[" + std::to_string(k) + "] is " + show(actual, in.precision) +
             ", not " + expected.describe();
    }
  }
  return "";
}

}  // namespace warpcheck::reference::testing
