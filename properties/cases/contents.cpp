#include "properties/cases/contents.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace warpcheck::properties {
namespace {

using runner::Rule;
using runner::Values;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// The binary exponents of a precision.
struct Exponents {
  int subnormal;
  int normal;
  int largest;
};

Exponents exponents_of(Precision precision) {
  return precision == Precision::float32 ? Exponents{-149, -126, 127} : Exponents{-1074, -1022, 1023};
}

Values usual_values(const reference::ArraySpec& spec, Choices& choices) {
  const reference::Range range = spec.usual.value_or(reference::Range{});
  return {spec.integer ? Rule::integers : Rule::uniform, choices.seed(), range.low, range.high};
}

class Filler {
 public:
  Filler(Case& c, const CaseSpace& space, Choices& choices)
      : case_(c),
        choices_(choices),
        exponents_(exponents_of(c.precision)),
        varied_(varied_inputs(*c.op)),
        loud_(space.loud_input) {
    for (std::size_t k = 0; k < c.inputs.size(); ++k) {
      if (!c.op->inputs[k].varied()) input(k) = usual_values(c.op->inputs[k], choices);
    }
  }

  void benign() {
    // A large case is run once, so it must be the telling one.
    const bool large = effort(*case_.op, case_.sizes) > medium_effort / 2;
    if (!varied_.empty() && case_.op->inputs[loud_].usual) return usual(large);
    // At 8, distances differ by more than a margin of 1, so that rows fall on both sides of a hinge.
    const double scale = choices_.pick({1.0, 8.0});
    all([&] { return rule(Rule::uniform, 0, scale); });
    if (varied_.empty()) return;
    const std::uint64_t style = large ? 0 : choices_.below(8);
    if (style < 5) {
      input(style < 4 ? loud_ : any_input()) = rule(Rule::uniform, 2 * scale, 4 * scale);
    }
    // A bound grows with the length of a sum, and soon hides a dropped term, unless that term is large. The
    // square root keeps it from hiding the others in a sum of squares.
    if (large || choices_.one_in(2)) {
      const std::size_t k = loud_;
      const double spike = std::round(8 * scale * std::sqrt(static_cast<double>(count(k))));
      plant(k, count(k) - 1, spike);
      plant(k, position(k), spike - scale);
    } else if (!is_reduction()) {
      for (const std::size_t k : varied_)
        plant(k, choices_.between(0, std::max<Index>(count(k) - 1, 0)), outlier * scale);
    }
    if (!is_reduction()) scatter_outliers(outlier * scale);
  }

  void lawful() {
    if (choices_.one_in(2)) return benign();
    choices_.one_in(2) ? small_integers() : signed_values();
  }

  void awkward() {
    // Their number is prime, so that each meets every kind of size that a plan cycles through.
    static constexpr std::array styles{
        &Filler::signed_values,  &Filler::one_not_finite, &Filler::odd_scalars,    &Filler::tiny,
        &Filler::large,          &Filler::mixed,          &Filler::cancellation,   &Filler::ties,
        &Filler::zeros,          &Filler::subnormals,     &Filler::one_not_finite, &Filler::edges,
        &Filler::small_integers, &Filler::near_epsilon,   &Filler::least_products, &Filler::negative,
        &Filler::near_epsilon};
    if (varied_.empty()) return odd_scalars();
    (this->*styles.at(choices_.in_turn(styles.size())))();
  }

  void equal_terms() {
    const double term = choices_.pick({0.1, 0.3, 0.7});
    all([&] { return constant(term); });
    if (!varied_.empty()) input(loud_) = constant(round_to(case_.precision, 4.3 * term));
  }

 private:
  // Values far above their neighbours, about one to a tile, for kernels that scale a tile by its largest.
  static constexpr double outlier = 100;

  void scatter_outliers(double value) {
    constexpr Index tile = 1024;
    constexpr Index most = 64;
    for (const std::size_t k : varied_) {
      // An element that is used once is in no tile.
      if (case_.op->reference->work(case_.sizes) <= 2 * static_cast<double>(count(k))) continue;
      // Of two that share a tile, one is mostly far above the other.
      for (Index n = 0; n < std::min((count(k) + tile / 2) / tile, most); ++n)
        plant(k, static_cast<Index>(runner::hash_at(input(k).seed, ~n) % count(k)),
              std::ldexp(value, static_cast<int>(n % 3) * 3));
    }
  }

  // The spike shows a dropped term, and is too small to overflow an exponential.
  void usual(bool large) {
    for (const std::size_t k : varied_) input(k) = usual_values(case_.op->inputs[k], choices_);
    if (!large && choices_.one_in(2)) return;
    const std::size_t k = any_input();
    const double high = input(k).second;
    plant(k, count(k) - 1, 6 * high);
    plant(k, position(k), 5 * high);
  }

  void signed_values() {
    const double scale = choices_.pick({1.0, 8.0, 1000.0});
    all([&] { return rule(Rule::uniform, -scale, scale); });
    scalars_near(std::ilogb(scale));
  }

  // A running maximum that starts too high outlasts a whole row of these, whose exponentials then underflow.
  void negative() {
    const double scale = std::array{200.0, 4.0, 1000.0}.at(choices_.in_turn(3));
    all([&] { return rule(Rule::uniform, -2, 2); });
    input(loud_) = rule(Rule::uniform, -scale - 4, -scale);
    scalars_near(0);
  }

  // Sums are exact in any order. The wider ranges pass the digits of half precision and TF32.
  void small_integers() {
    const double most = choices_.pick({1.0, 3.0, 9.0, 4099.0});
    all([&] { return rule(Rule::integers, -most, most); });
    if (choices_.one_in(2)) scalars([&] { return static_cast<double>(choices_.between(-4, 9)); });
  }

  // Where the epsilons of definitions, such as 1e-6, are a large part of the result.
  void near_epsilon() {
    const int exponent = choices_.pick({-20, -17, -14});
    all([&] { return rule(Rule::magnitudes, exponent - 2, exponent + 1); });
    // With differences of one sign, the effects of a misplaced epsilon add up along a row.
    if (choices_.one_in(2)) {
      int scale = 0;
      all([&] { return rule(Rule::uniform, 0, std::ldexp(++scale, exponent - 2)); });
      input(loud_) = rule(Rule::uniform, 0, std::ldexp(2, exponent));
    }
    scalars_near(exponent + 3);
  }

  // Below any such epsilon; where squares underflow; at the end of the normal range.
  void tiny() { around(choices_.pick({-30, exponents_.normal / 2 - 4, exponents_.normal + 4})); }

  // Products just above the least normal number, so that the low parts of split operands underflow.
  void least_products() {
    const int exponent = exponents_.normal / 2 + choices_.pick({1, 4, 8, 0});
    const Rule name = choices_.pick({Rule::magnitudes, Rule::uniform});
    all([&] {
      return name == Rule::uniform ? rule(name, std::ldexp(1, exponent), std::ldexp(2, exponent))
                                   : rule(name, exponent - 1, exponent + 1);
    });
    scalars_near(exponent);
  }

  // Past half precision; past an int; either side of where squares overflow; at the end of the range.
  void large() {
    const int root = exponents_.largest / 2;
    around(choices_.pick({17, 33, root - 12, root + 4, exponents_.largest - 2}));
  }

  void mixed() {
    const int reach = choices_.pick({10, 25, exponents_.largest / 2 - 8, exponents_.largest});
    const bool by_input = choices_.one_in(2);
    all([&] {
      const auto exponent = static_cast<double>(choices_.between(-reach, reach));
      return by_input ? rule(Rule::magnitudes, exponent, exponent) : rule(Rule::magnitudes, -reach, reach);
    });
    scalars_near(static_cast<int>(choices_.between(-reach, reach)));
  }

  void cancellation() {
    const double centre = choices_.pick({1000.0, 1e5, 1.0});
    const std::uint64_t seed = choices_.seed();
    switch (choices_.below(3)) {
      case 0:  // In differences, and in a square that is expanded.
        all([&] { return rule(Rule::uniform, centre, centre * 1.001); });
        break;
      case 1:  // Between inputs that nearly agree.
        all([&] { return Values{Rule::uniform, seed, 0, centre * (1 + 0x1p-16 * choices_.between(0, 9))}; });
        break;
      default:  // In sums.
        all([&] { return rule(Rule::uniform, 1, 1.001); });
        input(any_input()) = rule(Rule::alternating, centre, centre * 1.001);
    }
    scalars_near(std::ilogb(centre) - 12);
  }

  void ties() {
    const bool few_values = choices_.one_in(2);
    all([&] { return few_values ? rule(Rule::integers, 0, 1) : rule(Rule::uniform, -1, 1); });
    const Values shared = input(any_input());
    const std::size_t apart = choices_.below(varied_.size() + 1);
    for (std::size_t k = 0; k < varied_.size(); ++k) {
      if (k != apart) input(varied_[k]) = shared;
    }
    scalars_near(choices_.pick({0, -20}));
  }

  void zeros() {
    all([&] {
      const std::uint64_t style = choices_.below(4);
      return style < 2 ? constant(style == 0 ? 0.0 : -0.0) : rule(Rule::sparse, -2, 2);
    });
    const std::size_t k = any_input();
    plant(k, position(k), -0.0);
    scalars_near(choices_.pick({0, -20}));
  }

  // Beside ordinary or large factors, a flushed subnormal changes a normal result.
  void subnormals() {
    const int others = choices_.pick({0, exponents_.largest / 2 - 12, exponents_.normal - 3});
    all([&] { return rule(Rule::magnitudes, others - 1, others + 1); });
    input(any_input()) = rule(Rule::magnitudes, exponents_.subnormal, exponents_.normal);
    scalars_near(others);
  }

  // One alone, since with many nearly every result is NaN, whatever the kernel does.
  void one_not_finite() {
    const double value = std::array{nan, infinity, -infinity}.at(choices_.in_turn(3));
    const std::size_t k = varied_[choices_.in_turn(varied_.size())];
    all([&] { return rule(Rule::uniform, -2, 2); });
    plant(k, position(k), value);
  }

  void edges() {
    const Rule edge = choices_.pick({Rule::edges, Rule::specials});
    const bool every_input = choices_.one_in(2);
    all([&] { return every_input ? rule(edge, 0, 0) : rule(Rule::uniform, -2, 2); });
    input(any_input()) = rule(edge, 0, 0);
    if (choices_.one_in(2)) scalars([&] { return odd_scalar(choices_.below(odd_scalar_count)); });
  }

  void odd_scalars() {
    scalars([&] { return odd_scalar(choices_.in_turn(odd_scalar_count)); });
    all([&] { return rule(Rule::uniform, -2, 2); });
    // Shortcuts for 0 and 1 go wrong on these.
    if (varied_.size() == 1) plant(loud_, position(loud_), choices_.pick({nan, infinity}));
  }

  static constexpr std::size_t odd_scalar_count = 14;

  [[nodiscard]] double odd_scalar(std::size_t k) const {
    const std::array<double, odd_scalar_count> table{0,         1,
                                                     -1,        -0.0,
                                                     infinity,  nan,
                                                     0.1,       std::ldexp(3, exponents_.subnormal),
                                                     1e-6,      1000,
                                                     0.5,       2,
                                                     -infinity, std::ldexp(1.5, exponents_.largest)};
    return table.at(k);
  }

  void around(int exponent) {
    all([&] { return rule(Rule::magnitudes, exponent - 2, exponent + 1); });
    scalars_near(choices_.pick({exponent, exponent, -exponent}));
  }

  // A margin shows small values only if it is about as small.
  void scalars_near(int exponent) {
    if (choices_.one_in(4)) return;
    scalars([&] {
      const Values values = rule(Rule::magnitudes, exponent - 2, exponent + 1);
      return runner::value_at(values, element_type({}, case_.precision), 0);
    });
  }

  template <class Draw>
  void scalars(Draw draw) {
    for (std::size_t k = 0; k < case_.scalars.size(); ++k) {
      const double value = draw();
      const reference::ScalarSpec& spec = case_.op->scalars[k];
      if (!spec.positive) {
        if (!spec.finite || std::isfinite(round_to(case_.precision, value))) case_.scalars[k] = value;
      } else if (std::isfinite(value) && round_to(case_.precision, value) != 0) {
        case_.scalars[k] = std::abs(value);
      }
    }
  }

  template <class Draw>
  void all(Draw draw) {
    for (const std::size_t k : varied_) input(k) = draw();
  }

  Values rule(Rule name, double first, double second) { return {name, choices_.seed(), first, second}; }
  static Values constant(double value) { return {.rule = Rule::constant, .first = value}; }

  Values& input(std::size_t k) { return case_.inputs[k].values; }
  std::size_t any_input() { return varied_[choices_.below(varied_.size())]; }
  [[nodiscard]] Index count(std::size_t k) const {
    return runner::element_count(case_.op->inputs[k].shape(case_.sizes));
  }

  // A large term would hide the others from one of the few results.
  [[nodiscard]] bool is_reduction() const {
    const reference::Volume elements = volume(*case_.op, case_.sizes);
    return elements.inputs > 2 * elements.outputs;
  }

  // The first element, the last, or any.
  Index position(std::size_t k) {
    const Index any = choices_.between(0, std::max<Index>(count(k) - 1, 0));
    return choices_.pick({Index{0}, count(k) - 1, any, any});
  }

  void plant(std::size_t k, Index index, double value) {
    if (count(k) == 0) return;
    const reference::ArraySpec& spec = case_.op->inputs[k];
    if (spec.upper_triangular) {
      const Index side = spec.shape(case_.sizes).back();
      index = std::min(index, index % side * side + index / side);
    }
    auto& planted = input(k).planted;
    const auto place = std::ranges::lower_bound(planted, index, {}, &std::pair<Index, double>::first);
    if (place == planted.end() || place->first != index) planted.emplace(place, index, value);
  }

  Case& case_;
  Choices& choices_;
  Exponents exponents_;
  std::vector<std::size_t> varied_;
  std::size_t loud_;
};

}  // namespace

void fill_nominal(Case& c, Choices& choices) {
  for (std::size_t k = 0; k < c.inputs.size(); ++k)
    c.inputs[k].values = usual_values(c.op->inputs[k], choices);
}

void fill_benign(Case& c, const CaseSpace& space, Choices& choices) { Filler(c, space, choices).benign(); }

void fill_awkward(Case& c, const CaseSpace& space, Choices& choices) { Filler(c, space, choices).awkward(); }

void fill_lawful(Case& c, const CaseSpace& space, Choices& choices) { Filler(c, space, choices).lawful(); }

void fill_equal_terms(Case& c, const CaseSpace& space, Choices& choices) {
  Filler(c, space, choices).equal_terms();
}

}  // namespace warpcheck::properties
