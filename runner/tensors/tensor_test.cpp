#include "runner/tensors/tensor.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace warpcheck::runner {
namespace {

using ::testing::ElementsAre;

std::vector<double> first_values(const Values& values, ElementType type, std::size_t count = 1000) {
  std::vector<double> all(count);
  values_from(values, type, 0, all);
  return all;
}

// Saved cases name these rules, so a change here makes old files replay other inputs.
TEST(Values, RulesAreFrozen) {
  const std::vector<std::pair<std::string, std::uint64_t>> digests{
      {"uniform", 8888715016216111345U},    {"integers", 13258103760637484391U},
      {"magnitudes", 6885397389623694246U}, {"alternating", 13368805994125806394U},
      {"sparse", 7391293528849862832U},     {"edges", 13969319031132500902U},
      {"specials", 15776145931663484672U},  {"outliers", 2393010169403949451U}};
  for (const auto& [rule, expected] : digests) {
    std::uint64_t digest = 0;
    for (const ElementType type : {ElementType::float32, ElementType::float64}) {
      for (const double value : first_values({rule_named(rule).value_or(Rule::constant), 5, -3, 9}, type)) {
        digest = hash_at(digest, std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
      }
    }
    EXPECT_EQ(digest, expected) << rule;
  }
}

TEST(Values, OutliersGiveMostStretchesOneValueFarAboveTheRest) {
  constexpr Index stretch = 1024;
  std::vector<double> values(stretch);
  int giants = 0;
  for (Index k = 0; k < 100; ++k) {
    values_from({Rule::outliers, 1, 1, 1.125}, ElementType::float32, k * stretch, values);
    std::ranges::sort(values, std::greater{});
    giants += values[0] > 3 * values[1] ? 1 : 0;
  }
  EXPECT_GT(giants, 50);
}

TEST(Values, KeepToTheirRange) {
  const auto uniform =
      std::ranges::minmax(first_values({Rule::uniform, 1, 1, 1 + 0x1p-22}, ElementType::float32));
  EXPECT_EQ(uniform.min, 1);
  EXPECT_EQ(uniform.max, 1 + 0x1p-23);
  const auto integers = std::ranges::minmax(first_values({Rule::integers, 1, -2, 3}, ElementType::float32));
  EXPECT_EQ(integers.min, -2);
  EXPECT_EQ(integers.max, 3);
  for (const double value : first_values({Rule::magnitudes, 1, -500, 500}, ElementType::float32)) {
    ASSERT_TRUE(std::isfinite(value) && value != 0) << value;
  }
}

TEST(Values, DifferWhereAnIndexWouldWrap) {
  const Values values{Rule::uniform, 1, 0, 1};
  for (const int bits : {16, 29, 30, 31, 32}) {
    EXPECT_NE(value_at(values, ElementType::float32, 3),
              value_at(values, ElementType::float32, (Index{1} << bits) + 3));
  }
}

TEST(Values, PlantedOnesReplaceTheRulesInAnyWindow) {
  std::vector<double> window(3);
  values_from({.first = 1, .planted = {{0, 5}, {2, 6}, {4, 7}}}, ElementType::float32, 1, window);
  EXPECT_THAT(window, ElementsAre(1, 6, 1));
}

Tensor matrix(std::vector<Index> strides, Index offset) {
  return {.shape = {3, 3},
          .strides = std::move(strides),
          .offset = offset,
          .values = {.rule = Rule::listed, .listed = {1, 2, 3, 4, 5, 6, 7, 8, 9}}};
}

std::vector<float> storage_of(const Tensor& tensor) {
  std::vector<float> storage(storage_elements(tensor));
  read_storage(tensor, 0, std::as_writable_bytes(std::span(storage)));
  return storage;
}

TEST(Tensor, GivesTheSameValuesAtAnyStep) {
  const Tensor tensor{
      .shape = {9, 9},
      .strides = {9, 1},
      .values = {.rule = Rule::uniform, .first = 1, .second = 2, .planted = {{4, 5}, {13, 6}, {80, 7}}},
      .upper_triangular = true};
  for (Index step = 1; step < 21; ++step) {
    for (Index first = 0; first < 12; ++first) {
      std::vector<double> values((80 - first) / step + 1);
      logical_values(tensor, first, step, values);
      for (Index k = 0; k < std::ssize(values); ++k)
        ASSERT_EQ(values[k], logical_value(tensor, first + k * step));
    }
  }
}

TEST(Tensor, StorageHoldsEachValueWhereItsStridesSayAndJunkElsewhere) {
  for (const std::vector<Index>& strides : {std::vector<Index>{3, 1}, {1, 3}, {6, 2}, {4, 1}, {2, 7}}) {
    const std::vector<float> storage = storage_of(matrix(strides, 2));
    for (int k = 0; k < 9; ++k) EXPECT_EQ(storage.at(2 + k / 3 * strides[0] + k % 3 * strides[1]), k + 1);
    EXPECT_EQ(std::ranges::count_if(storage, [](float value) { return value < 1000; }), 9);
  }
}

TEST(Tensor, AnExpandedDimensionRepeatsItsFirstSlice) {
  EXPECT_THAT(logical_values(matrix({0, 1}, 0)), ElementsAre(1, 2, 3, 1, 2, 3, 1, 2, 3));
  EXPECT_THAT(logical_values(matrix({1, 0}, 0)), ElementsAre(1, 1, 1, 4, 4, 4, 7, 7, 7));
  EXPECT_THAT(storage_of(matrix({1, 0}, 0)), ElementsAre(1, 4, 7));
}

TEST(Tensor, ATriangleHasZerosBelowItsDiagonalInAnyLayout) {
  for (Tensor tensor : {matrix({3, 1}, 1), matrix({1, 3}, 0)}) {
    tensor.upper_triangular = true;
    EXPECT_THAT(logical_values(tensor), ElementsAre(1, 2, 3, 0, 5, 6, 0, 0, 9));
  }
}

TEST(Tensor, AnyRangeOfBytesAgreesWithTheWhole) {
  const Tensor tensor{.shape = {300}, .strides = {1}, .offset = 1, .values = {Rule::uniform, 1, 0, 1}};
  const std::vector<float> storage = storage_of(tensor);
  for (const std::size_t first : {1, 2, 7, 511}) {
    std::vector<std::byte> part(601);
    read_storage(tensor, first, part);
    EXPECT_TRUE(std::ranges::equal(part, std::as_bytes(std::span(storage)).subspan(first, part.size())));
  }
}

TEST(ElementTypes, EveryShortFloatSurvivesLoadingAndStoring) {
  for (const ElementType type :
       {ElementType::float16, ElementType::bfloat16, ElementType::float8_e4m3fn, ElementType::float8_e5m2}) {
    for (std::uint32_t bits = 0; bits < 1U << (8 * size_of(type)); ++bits) {
      const double value = load_element(type, reinterpret_cast<const std::byte*>(&bits));
      std::uint32_t stored = 0;
      store_elements(type, {&value, 1}, reinterpret_cast<std::byte*>(&stored));
      if (std::isnan(value)) {
        ASSERT_TRUE(std::isnan(load_element(type, reinterpret_cast<const std::byte*>(&stored))));
      } else {
        ASSERT_EQ(stored, bits);
        ASSERT_EQ(round_to(type, value), value);
      }
    }
  }
  const std::uint16_t bits = 0xC248;
  EXPECT_EQ(load_element(ElementType::float16, reinterpret_cast<const std::byte*>(&bits)), -3.140625);
  EXPECT_EQ(load_element(ElementType::bfloat16, reinterpret_cast<const std::byte*>(&bits)), -50);
  const std::byte eight{0x7E};
  EXPECT_EQ(load_element(ElementType::float8_e4m3fn, &eight), 448);
  EXPECT_TRUE(std::isnan(load_element(ElementType::float8_e5m2, &eight)));
}

TEST(ElementTypes, FloatsRoundToEvenAndIntegersSaturate) {
  EXPECT_EQ(round_to(ElementType::float16, 2049), 2048);
  EXPECT_EQ(round_to(ElementType::float16, 2051), 2052);
  EXPECT_EQ(round_to(ElementType::float16, 65519), 65504);
  EXPECT_EQ(round_to(ElementType::float16, 65520), INFINITY);
  EXPECT_EQ(round_to(ElementType::float16, 0x1.8p-25), 0x1p-24);
  EXPECT_EQ(round_to(ElementType::bfloat16, 259), 260);
  EXPECT_EQ(round_to(ElementType::float8_e4m3fn, 19), 20);
  EXPECT_EQ(round_to(ElementType::float8_e4m3fn, -INFINITY), -448);
  EXPECT_EQ(round_to(ElementType::float8_e5m2, 61440), INFINITY);
  EXPECT_EQ(round_to(ElementType::uint16, -1), 0);
  EXPECT_EQ(round_to(ElementType::int8, -300), -128);
  EXPECT_EQ(round_to(ElementType::boolean, 7), 1);
  EXPECT_EQ(value_at({.first = 1e9}, ElementType::float16, 0), 65504);
  EXPECT_EQ(type_named("bool"), ElementType::boolean);
}

}  // namespace
}  // namespace warpcheck::runner
