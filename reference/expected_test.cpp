// What each operator expects of particular calls: the special values, and the flaws that must fall outside.
#include "reference/expected.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "reference/format.h"
#include "reference/testing/implementations.h"
#include "reference/testing/samples.h"

namespace warpcheck::reference::testing {
namespace {

// The same in both tiers.
Expected element(const std::string& op, const Inputs& in, Index index = 0, std::size_t output = 0) {
  const Expected fast = find_operator(op)->oracle(in, Tier::fast)(output, index);
  EXPECT_EQ(fast.describe(), find_operator(op)->oracle(in, Tier::precise)(output, index).describe());
  return fast;
}

bool passes(const std::string& name, const Sizes& sizes, const Style& style) {
  const Operator& op = *find_operator(name);
  const Inputs in = uniform_call(op, sizes);
  return first_rejected(op, in, compute(op, in, style)).empty();
}

TEST(Expected, AcceptsUpToItsBoundAndNoFurther) {
  const Expected expected = Expected::within({1.5, 0, 0.25});
  EXPECT_TRUE(expected.accepts(1.25));
  EXPECT_TRUE(expected.accepts(1.75));
  for (const double outside : {std::nextafter(1.25, 0), std::nextafter(1.75, 2), kNan, kInfinity}) {
    EXPECT_FALSE(expected.accepts(outside)) << outside;
  }
}

TEST(Expected, CountsTheLowPartOfItsValue) {
  EXPECT_FALSE(Expected::within({1, 0x1p-54, 0x1p-55}).accepts(1));
}

TEST(Expected, DescribesItsSet) {
  EXPECT_EQ(Expected::within({1.5, 0, 2.4e-7}).describe(), "1.5 ± 2.4e-07");
  EXPECT_EQ(Expected::within({1.5, 0, 2.4e-7}).or_else(kNan).describe(), "1.5 ± 2.4e-07 or NaN");
  EXPECT_EQ(Expected::exactly(-0.0).describe(), "exactly -0");
  EXPECT_EQ(Expected::exactly(3.14F, Precision::float32).describe(), "exactly 3.14");
  EXPECT_EQ(Expected::exactly(kNan).describe(), "NaN");
}

Expected product(double x, double s, Precision precision = Precision::float32) {
  return element("scalar_mul", call_of({1, 1}, {s}, {{x}}, precision));
}

TEST(ScalarMul, RejectsTheNeighboursOfTheRoundedProduct) {
  const float right = 0.7F * 3.14F;
  EXPECT_TRUE(product(0.7, 3.14).accepts(right));
  EXPECT_FALSE(product(0.7, 3.14).accepts(std::nextafter(right, 0.0F)));
  EXPECT_FALSE(product(0.7, 3.14).accepts(std::nextafter(right, 9.0F)));
}

TEST(ScalarMul, KeepsTheSignOfZero) {
  EXPECT_FALSE(product(0, -1).accepts(0.0));
  EXPECT_EQ(product(-1e-30, 1e-30).describe(), "exactly -0");
  EXPECT_FALSE(product(0, -1).informative());
}

TEST(ScalarMul, RoundsSubnormalsToEven) {
  EXPECT_EQ(product(0x3p-149, 0.5).value(), 0x2p-149);
  EXPECT_EQ(product(0x5p-1074, 0.5, Precision::float64).value(), 0x2p-1074);
  EXPECT_FALSE(product(0x3p-149, 0.5).accepts(0));
}

TEST(ScalarMul, OverflowsAndGivesNanAsIeeeDoes) {
  EXPECT_EQ(product(3e38, -2).describe(), "-Inf");
  EXPECT_EQ(product(kInfinity, 0).describe(), "NaN");
  EXPECT_TRUE(product(kNan, 1).accepts(-kNan));
}

Expected of_2x2(std::vector<double> a, std::vector<double> b, Index i, Index j,
                Precision precision = Precision::float32) {
  return element("triu_matmul", call_of({2}, {}, {std::move(a), std::move(b)}, precision), 2 * i + j);
}

TEST(TriuMatmul, RejectsTf32Operands) {
  for (const Index n : {1, 8, 100})
    EXPECT_FALSE(passes("triu_matmul", {n}, {.operands = Operands::tf32})) << n;
  EXPECT_FALSE(of_2x2({1024.5, 0, 0, 0}, {1, 0, 0, 0}, 0, 0).accepts(1024));
}

TEST(TriuMatmul, RejectsFloat32ArithmeticInFloat64) {
  EXPECT_FALSE(of_2x2({0.1, 0, 0, 0}, {0.7, 0, 0, 0}, 0, 0, Precision::float64).accepts(0.1F * 0.7F));
}

TEST(TriuMatmul, RejectsADroppedTermEvenInTheLongestSum) {
  const Operator& op = *find_operator("triu_matmul");
  const Inputs in = uniform_call(op, {100});
  EXPECT_FALSE(element(op.name, in, 99).accepts(compute(op, in, {.drops_last_term = true})[0][99]));
}

TEST(TriuMatmul, RejectsZerosAndTheTypicalValue) {
  const Expected corner = element("triu_matmul", uniform_call(*find_operator("triu_matmul"), {100}), 99);
  EXPECT_TRUE(corner.informative());
  EXPECT_FALSE(corner.accepts(0));
  EXPECT_FALSE(corner.accepts(25));
}

TEST(TriuMatmul, AcceptsHonestSumsOfManyEqualTerms) {
  constexpr Index kN = 96;
  const Operator& op = *find_operator("triu_matmul");
  std::vector<double> tenths(kN * kN);
  for (Index k = 0; k < kN * kN; ++k) tenths[k] = k % kN < k / kN ? 0 : 0.1;
  const Inputs in = call_of({kN}, {}, {tenths, tenths});
  for (const Style& style : honest_styles()) EXPECT_EQ(first_rejected(op, in, compute(op, in, style)), "");
}

TEST(TriuMatmul, IsExactOnlyForIntegersThatEverySplitHolds) {
  EXPECT_EQ(of_2x2({255, -3, 0, 1}, {1, 256, 0, 7}, 0, 1).describe(), "exactly 65259");
  EXPECT_GT(of_2x2({257, -3, 0, 1}, {1, 256, 0, 7}, 0, 1).bounded().value_or(Bounded{}).error, 0);
}

TEST(TriuMatmul, WantsZerosBelowTheDiagonalWhateverTheInputs) {
  const Expected below = of_2x2({kNan, kNan, 0, kNan}, {kNan, kNan, 0, kNan}, 1, 0);
  EXPECT_TRUE(below.accepts(0.0) && below.accepts(-0.0));
  EXPECT_FALSE(below.accepts(kNan) || below.accepts(1e-45) || below.informative());
}

TEST(TriuMatmul, AcceptsTheDenseValueOnlyWhereItDiffers) {
  EXPECT_EQ(of_2x2({2, kInfinity, 0, 1}, {3, 1, 0, 1}, 0, 0).describe(), "exactly 6 or NaN");
  EXPECT_EQ(of_2x2({2, kInfinity, 0, 1}, {3, 1, 0, 1}, 0, 1).describe(), "Inf");
  EXPECT_EQ(of_2x2({2, kInfinity, 0, 1}, {3, 1, 0, 1}, 1, 1).describe(), "exactly 1");
  EXPECT_EQ(of_2x2({2, 1, 0, 4}, {3, kNan, 0, 1}, 1, 1).describe(), "exactly 4 or NaN");
  EXPECT_EQ(of_2x2({2, 1, 0, 4}, {3, kNan, 0, 1}, 0, 0).describe(), "exactly 6");
}

TEST(TriuMatmul, DoesNotCompareWhereTheSumCanOverflow) {
  for (const auto& [big, precision] : {std::pair(3e38, Precision::float32), {1.7e308, Precision::float64}}) {
    const Expected sum = of_2x2({big, big, 0, 1}, {1, 2, 0, -1.5}, 0, 1, precision);
    EXPECT_TRUE(sum.accepts(big / 2) && sum.accepts(kInfinity) && sum.accepts(kNan));
    EXPECT_FALSE(sum.accepts(0) || sum.informative());
    EXPECT_FALSE(of_2x2({big, 0, 0, 0}, {big, 0, 0, 0}, 0, 0, precision).accepts(big));
  }
}

TEST(TriuMatmul, LetsPiecesThatWereRoundedUpOverflow) {
  const Operator& op = *find_operator("triu_matmul");
  const Inputs in = call_of({1}, {}, {{0x1.fffp63}, {0x1.fffp63}});
  const Outputs out = compute(op, in, {.operands = Operands::three_term_tf32});
  EXPECT_EQ(out[0][0], kInfinity);
  EXPECT_EQ(first_rejected(op, in, out), "");
}

Expected of_one_row(double anchor, double positive, double negative,
                    Precision precision = Precision::float32) {
  return element("triplet_loss", call_of({1, 1}, {1}, {{anchor}, {positive}, {negative}}, precision));
}

TEST(TripletLoss, FollowsPyTorchOnInfAndNan) {
  EXPECT_EQ(of_one_row(0, 0, kNan).describe(), "NaN");
  EXPECT_EQ(of_one_row(kInfinity, 0, 0).describe(), "NaN");
  EXPECT_EQ(of_one_row(0, kInfinity, 0).describe(), "Inf");
  EXPECT_EQ(of_one_row(0, 0, -kInfinity).describe(), "exactly 0");
  EXPECT_EQ(of_one_row(0, kInfinity, kInfinity).describe(), "NaN");
}

TEST(TripletLoss, IsNanWithoutRowsAndTheMarginWithoutColumns) {
  EXPECT_EQ(element("triplet_loss", call_of({0, 3}, {1}, {{}, {}, {}})).describe(), "NaN");
  const Expected margin = element("triplet_loss", call_of({3, 0}, {0.25}, {{}, {}, {}}));
  EXPECT_TRUE(margin.accepts(0.25));
  EXPECT_FALSE(margin.accepts(0.250001) || margin.informative());
}

TEST(TripletLoss, RejectsAMissingEps) {
  const Expected loss = of_one_row(0, 0, 1);
  EXPECT_TRUE(loss.accepts(1.96695328e-06) && loss.informative());
  EXPECT_FALSE(loss.accepts(1e-6));
  const Operator& op = *find_operator("triplet_loss");
  const Inputs in = call_of({1, 1}, {1}, {{0}, {0}, {1}});
  EXPECT_FALSE(loss.accepts(compute(op, in, {.eps = Eps::missing})[0][0]));
}

TEST(TripletLoss, RejectsADroppedColumnAndAConstant) {
  for (const Sizes& sizes : {Sizes{1, 1}, {7, 33}, {64, 256}}) {
    EXPECT_FALSE(passes("triplet_loss", sizes, {.drops_last_term = true})) << sizes[1];
    const Expected loss = element("triplet_loss", uniform_call(*find_operator("triplet_loss"), sizes));
    EXPECT_TRUE(loss.informative()) << sizes[1];
    EXPECT_FALSE(loss.accepts(1)) << sizes[1];
  }
}

TEST(TripletLoss, IsNeverNegativeEvenInsideItsBound) {
  const Expected loss = of_one_row(0, 1e6, 1e6 + 1);
  EXPECT_TRUE(loss.accepts(0) && loss.accepts(0.1));
  EXPECT_FALSE(loss.accepts(-1e-30));
}

TEST(TripletLoss, TakesADistanceThatCanOverflowAsTrueOrInfinite) {
  for (const auto& [big, precision] : {std::pair(1e30, Precision::float32), {1e300, Precision::float64}}) {
    const Expected far_positive = of_one_row(0, big, 0, precision);
    EXPECT_TRUE(far_positive.accepts(big) && far_positive.accepts(kInfinity));
    EXPECT_FALSE(far_positive.accepts(0) || far_positive.accepts(kNan) || far_positive.informative());
    EXPECT_EQ(of_one_row(0, 0, big, precision).describe(), "exactly 0");
    EXPECT_EQ(of_one_row(0, kInfinity, big, precision).describe(), "Inf or NaN");
    EXPECT_EQ(of_one_row(0, big, kInfinity, precision).describe(), "exactly 0 or NaN");
  }
}

TEST(TripletLoss, CallsAStalledAccumulatorInaccurate) {
  const Operator& op = *find_operator("triplet_loss");
  for (const Sizes& sizes : {Sizes{1 << 20, 1}, {1, 1 << 20}}) {
    const auto all = [](double value) { return Array(1 << 20, [value](Index) { return value; }); };
    const bool rows = sizes[0] > 1;
    const Inputs in{Precision::float32, sizes, {0.1F}, {all(0), all(rows ? 0 : -0.31622677F), all(0)}};
    const Expected loss = op.oracle(in, Tier::fast)(0, 0);
    EXPECT_TRUE(loss.inaccurate(compute(op, in)[0][0])) << rows;
    for (const Order order : {Order::pairwise, Order::kahan}) {
      const double actual = compute(op, in, {.order = order})[0][0];
      EXPECT_TRUE(loss.accepts(actual) && !loss.inaccurate(actual)) << rows;
    }
  }
}

TEST(TriuIndices, IsExactAtBothEndsOfTheLargestTriangle) {
  constexpr Index kN = (Index{1} << 31) - 1;
  const auto pair = [](Index t) {
    const Inputs in = call_of({kN, t, 1}, {}, {});
    return std::pair<Index, Index>(element("triu_indices", in, 0, 0).value(),
                                   element("triu_indices", in, 0, 1).value());
  };
  EXPECT_EQ(pair(kN - 1), std::pair(Index{0}, kN - 1));
  EXPECT_EQ(pair(kN), std::pair(Index{1}, Index{1}));
  EXPECT_EQ(pair(kN * (kN + 1) / 2 - 2), std::pair(kN - 2, kN - 1));
  EXPECT_EQ(pair(kN * (kN + 1) / 2 - 1), std::pair(kN - 1, kN - 1));
}

TEST(TriuIndices, RejectsWindowsOutsideTheTriangle) {
  const Operator& op = *find_operator("triu_indices");
  for (const Sizes& sizes : {Sizes{0, 0, 0}, {3, 6, 0}, {3, 2, 4}}) EXPECT_FALSE(op.reject(sizes));
  for (const Sizes& sizes :
       {Sizes{0, 0, 1}, {3, 7, 0}, {3, 2, 5}, {Index{1} << 31, 0, 0}, {3, INT64_MAX, 9}}) {
    EXPECT_TRUE(op.reject(sizes));
  }
}

TEST(TriuIndices, DrawsValidWindowsThatOftenCrossTheEndOfALongRow) {
  const Operator& op = *find_operator("triu_indices");
  int large = 0;
  int crossing = 0;
  for (const Inputs& in : samples(op, 2000)) {
    ASSERT_FALSE(op.reject(in.sizes));
    ASSERT_GT(in.sizes[2], 0);
    if (in.sizes[0] < (1 << 27)) continue;
    const std::vector<double> rows = compute(op, in)[0];
    ++large;
    crossing += rows.front() != rows.back() ? 1 : 0;
  }
  EXPECT_GT(crossing, large / 2);
}

}  // namespace
}  // namespace warpcheck::reference::testing
