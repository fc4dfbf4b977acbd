// Holds the triangular decode to Boost's big integers. `--exhaustive` adds the sweeps that take minutes.
#include "kernels/triangular.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <random>
#include <string_view>

namespace warpcheck::kernels {
namespace {

using Big = boost::multiprecision::checked_int128_t;

constexpr Packing kPackings[] = {Packing::upper_by_rows, Packing::upper_by_columns, Packing::lower_by_rows,
                                 Packing::lower_by_columns};

// A packing as its definition has it: rows or columns, called lines, one after the other.
class Lines {
 public:
  Lines(Packing packing, int64_t n)
      : packing_(packing),
        n_(n),
        by_rows_(packing == Packing::upper_by_rows || packing == Packing::lower_by_rows),
        from_diagonal_(packing == Packing::upper_by_rows || packing == Packing::lower_by_columns) {}

  [[nodiscard]] int64_t length(int64_t line) const { return from_diagonal_ ? n_ - line : line + 1; }

  [[nodiscard]] int64_t start(int64_t line) const {
    return static_cast<int64_t>(Big(line) * (Big(length(0)) + length(line - 1)) / 2);
  }

  [[nodiscard]] int64_t line_of(int64_t index) const {
    int64_t low = 0;
    for (int64_t high = n_; high - low > 1;) {
      const int64_t middle = (low + high) / 2;
      (start(middle) <= index ? low : high) = middle;
    }
    return low;
  }

  // Whether both directions pair `index` with the cell `offset` into `line`. Fails the test if not.
  [[nodiscard]] bool agree(int64_t index, int64_t line, int64_t offset) const {
    const int64_t along = from_diagonal_ ? line + offset : offset;
    const Cell want = by_rows_ ? Cell{line, along} : Cell{along, line};
    const Cell got = decode(packing_, n_, index);
    if (got.row == want.row && got.col == want.col && encode(packing_, n_, want) == index) return true;
    report(index, want, got);
    return false;
  }

  [[nodiscard]] bool agree_at_ends(int64_t first_line, int64_t end_line) const {
    int64_t index = start(first_line);
    for (int64_t line = first_line; line < end_line; index += length(line++)) {
      const int64_t last = length(line) - 1;
      if (!agree(index, line, 0) || !agree(index + last, line, last)) return false;
    }
    return index == start(end_line);
  }

  [[nodiscard]] bool agree_between(int64_t index, int64_t end) const {
    int64_t line = line_of(index);
    for (int64_t offset = index - start(line); index < end; ++index, ++offset) {
      if (offset == length(line)) {
        offset = index - start(++line);
      }
      if (!agree(index, line, offset)) return false;
    }
    return true;
  }

 private:
  void report(int64_t index, Cell want, Cell got) const {
    ADD_FAILURE() << "packing " << static_cast<int>(packing_) << ", n = " << n_ << ": index " << index
                  << " is (" << want.row << ", " << want.col << "), but it decodes to (" << got.row << ", "
                  << got.col << ") and that cell encodes to " << encode(packing_, n_, want);
  }

  Packing packing_;
  int64_t n_;
  bool by_rows_;
  bool from_diagonal_;
};

TEST(Triangular, SmallTrianglesAreRightInEveryCell) {
  for (const Packing packing : kPackings) {
    for (int64_t n = 1; n <= 70; ++n) {
      const Lines lines(packing, n);
      ASSERT_EQ(triangle_size(n), lines.start(n));
      ASSERT_TRUE(lines.agree_between(0, lines.start(n)));
    }
  }
}

TEST(Triangular, SampledIndicesAndTheEndsOfTheirLinesAreRightAtEverySize) {
  std::mt19937_64 random(20240229);
  for (int trial = 0; trial < 40000; ++trial) {
    const int64_t n = 1 + static_cast<int64_t>(random() % (max_triangle_side >> trial % 31));
    const Lines lines(kPackings[trial % 4], n);
    ASSERT_EQ(triangle_size(n), lines.start(n));
    const auto index = static_cast<int64_t>(random() % lines.start(n));
    const int64_t line = lines.line_of(index);
    ASSERT_TRUE(lines.agree(index, line, index - lines.start(line)));
    ASSERT_TRUE(lines.agree_at_ends(line, line + 1));
  }
}

TEST(Triangular, LinesNearPowersOfTwoAreRightInTheLargestTriangle) {
  constexpr int64_t n = max_triangle_side;
  for (const Packing packing : kPackings) {
    const Lines lines(packing, n);
    for (int bits = 0; bits <= 31; ++bits) {
      const int64_t first = std::max<int64_t>((int64_t{1} << bits) - 500, 0);
      const int64_t end = std::min(first + 1000, n);
      ASSERT_TRUE(lines.agree_at_ends(first, end));
      ASSERT_TRUE(lines.agree_at_ends(n - end, n - first));
    }
  }
}

// In slices, which GoogleTest's sharding can spread over cores and machines.
constexpr int kSlices = 16;
using Exhaustive = testing::TestWithParam<int>;

TEST_P(Exhaustive, EveryIndexBelowTwoToThe32IsRight) {
  constexpr int64_t slice = (int64_t{1} << 32) / kSlices;
  // The smallest triangle that has them all, and the largest.
  for (const int64_t n : {int64_t{92682}, max_triangle_side}) {
    for (const Packing packing : kPackings) {
      ASSERT_TRUE(Lines(packing, n).agree_between(GetParam() * slice, (GetParam() + 1) * slice));
    }
  }
}

TEST_P(Exhaustive, BothEndsOfEveryLineAreRight) {
  constexpr int64_t n = max_triangle_side;
  for (const Packing packing : kPackings) {
    ASSERT_TRUE(Lines(packing, n).agree_at_ends(n * GetParam() / kSlices, n * (GetParam() + 1) / kSlices));
  }
}

INSTANTIATE_TEST_SUITE_P(Triangular, Exhaustive, testing::Range(0, kSlices));

}  // namespace
}  // namespace warpcheck::kernels

int main(int argc, char** argv) {
  if (std::find(argv, argv + argc, std::string_view("--exhaustive")) == argv + argc) {
    GTEST_FLAG_SET(filter, "-*Exhaustive*");
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
