// How a warp's registers hold a matrix (§9.7.14.5), and the product of such matrices.
#pragma once

#include <cstdint>

#include "executor/machine/program.h"

namespace warpcheck::executor {

struct Shape {
  std::uint8_t m = 0;
  std::uint8_t n = 0;
  std::uint8_t k = 0;
};

struct Cell {
  int row;
  int column;
};

// mma fixes these layouts. wmma leaves its own open, so it uses the same, repeated where it has more
// registers.
struct Fragment {
  enum class Role : std::uint8_t { a, b, accumulator };

  Shape shape;
  Role role;
  ptx::Type type;

  [[nodiscard]] int rows() const { return role == Role::b ? shape.k : shape.m; }
  [[nodiscard]] int columns() const { return role == Role::a ? shape.k : shape.n; }
  [[nodiscard]] int per_register() const {
    return size_of(type) < 4 ? 4 / static_cast<int>(size_of(type)) : 1;
  }
  [[nodiscard]] int registers() const { return rows() * columns() / warp_size / per_register(); }
  [[nodiscard]] Cell cell(int reg, int part, int lane) const;
};

// The terms of D = A B + C. It fits in Instruction::immediate.
struct Product {
  Shape shape;
  ptx::Type d;
  ptx::Type a;
  ptx::Type b;
  ptx::Type c;
  bool saturates : 1 = false;
  std::uint8_t step : 7 = 32;  // The most terms that a tensor core adds at once.
};

// Results: D. Sources: A, B and C, without repeats, and a mask. For a sparse product, the shape is that of
// what A holds and the mode is one more than the selector; the metadata and B's second half precede the mask.
void multiply_matrices(Warp& warp, const Instruction& instruction, Mask lanes);

}  // namespace warpcheck::executor
