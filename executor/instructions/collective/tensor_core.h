// A step of an mma, or one warp's share of a wgmma: 16 rows of D = A B + D, with the bits that an H100's
// tensor cores give.
#pragma once

#include <array>
#include <cstdint>

#include "ptx/ir/types.h"

namespace warpcheck::executor {

struct TileProduct {
  static constexpr int rows = 16;
  static constexpr int band = 8;  // Columns that are worked on at once.
  static constexpr int most_columns = 256;
  static constexpr int most_depth = 32;

  using Picks = std::array<std::array<std::uint8_t, most_depth>, rows>;

  ptx::Type a_type;  // b8 stands for eight single bits.
  ptx::Type b_type;
  ptx::Type c_type;  // Of D beforehand.
  ptx::Type d_type;
  int bands;
  bool negates;
  bool saturates;
  // In a sparse product B is deeper than A, and each element of A picks the row of B that it meets.
  const Picks* picks = nullptr;
  int sparse_depth = 0;

  [[nodiscard]] int depth() const { return most_depth / static_cast<int>(size_of(a_type)); }
  [[nodiscard]] int b_depth() const { return picks != nullptr ? sparse_depth : depth(); }
  [[nodiscard]] int pick(int row, int k) const { return picks != nullptr ? (*picks)[row][k] : k; }

  // Each element is in the low bits of a word.
  alignas(32) std::array<std::uint32_t, rows * most_depth> a;              // By row and depth.
  alignas(32) std::array<std::uint32_t, most_columns * 2 * most_depth> b;  // By band, depth and column.
  alignas(32) std::array<std::uint32_t, rows * most_columns> d;            // By band, row and column.
};

// Gives its time, in units of CallStatistics::cost.
std::uint64_t multiply(TileProduct& product);

}  // namespace warpcheck::executor
