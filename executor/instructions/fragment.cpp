#include "executor/instructions/fragment.h"

#include <algorithm>

#include "executor/instructions/rounding.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using Role = Fragment::Role;

constexpr int longest_side = 32;

struct Matrix {
  template <class T>
  using Grid = std::array<std::array<T, longest_side>, longest_side>;

  Grid<double> values;
  // The power of two that each value's exponent field stands for; zero for a zero.
  Grid<double> scales;
  // By row, a bit for each column.
  std::array<Taint, longest_side> taints{};
  const Instruction* poison_origin = nullptr;
};

double value_of(std::uint64_t bits, Type type) {
  switch (type) {
    case Type::f64:
      return std::bit_cast<double>(bits);
    case Type::f32:
      return from_word<float>(bits);
    case Type::s32:
      return static_cast<std::int32_t>(bits);
    case Type::s8:
      return static_cast<std::int8_t>(bits);
    case Type::u8:
      return static_cast<std::uint8_t>(bits);
    default:
      return widen(bits, type);
  }
}

void read(const Registers& registers, const Reg*& regs, const Fragment& fragment, Matrix& matrix) {
  const bool short_range = fragment.type == Type::f16 || size_of(fragment.type) == 1;
  const double least_scale = short_range ? 0x1p-14 : 0x1p-126;
  const int bits = 8 * static_cast<int>(size_of(fragment.type));
  for (int n = 0; n < fragment.registers(); ++n, ++regs) {
    const Stain stain = registers.stain(*regs);
    if (stain.taint.poison != 0) matrix.poison_origin = stain.lineage.origin;
    for (int lane = 0; lane < warp_size; ++lane) {
      const std::uint64_t word = registers.get(*regs, lane);
      const Cell first = fragment.cell(n, 0, lane);
      for (int part = 0; part < fragment.per_register(); ++part) {
        const int row = first.row + (fragment.role == Role::b ? part : 0);
        const int column = first.column + (fragment.role == Role::b ? 0 : part);
        const double value = matrix.values[row][column] = value_of(word >> (part * bits), fragment.type);
        const auto scale = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7FF0000000000000);
        matrix.scales[row][column] = value == 0 ? 0 : std::max(scale, least_scale);
        matrix.taints[row] = matrix.taints[row] | Taint{(stain.taint.poison >> lane & 1) << column,
                                                        (stain.taint.unknown >> lane & 1) << column};
      }
    }
  }
}

double toward_zero(double value) {
  const auto nearest = static_cast<float>(value);
  if (std::abs(nearest) <= std::abs(value) || std::abs(value) >= 0x1p128) return nearest;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(nearest) - 1);
}

// A tensor core of an H100 takes up to 16 exact products and the accumulator, aligns them to the greatest
// exponent, cuts each off 25 bits below it, and adds them. It truncates a float32 result.
double accumulate(const Matrix& a, const Matrix& b, Cell cell, Mask terms, double sum, Type type) {
  const auto own = std::bit_cast<double>(std::bit_cast<std::uint64_t>(sum) & 0x7FF0000000000000);
  double scale = sum == 0 ? 0x1p-133 : std::max(own, type == Type::f16 ? 0x1p-14 : 0x1p-126);
  double plain = sum;
  for (const int k : LanesOf{terms}) {
    scale = std::max(scale, a.scales[cell.row][k] * b.scales[k][cell.column]);
    plain += a.values[cell.row][k] * b.values[k][cell.column];
  }
  if (!std::isfinite(plain)) return plain;
  const double to_units = 0x1p25 / scale;
  auto units = static_cast<std::int64_t>(sum * to_units);
  for (const int k : LanesOf{terms}) {
    units += static_cast<std::int64_t>(a.values[cell.row][k] * b.values[k][cell.column] * to_units);
  }
  sum = static_cast<double>(units) / to_units;
  return (type == Type::f16 ? widen(narrow(sum, type), type) : toward_zero(sum)) + 0.0;
}

std::uint64_t element(const Product& product, const Matrix& a, const Matrix& b, Cell cell, double sum) {
  const int depth = product.shape.k;
  if (product.d == Type::f64 || product.d == Type::s32) {
    for (int k = 0; k < depth; ++k) sum = std::fma(a.values[cell.row][k], b.values[k][cell.column], sum);
    if (product.d == Type::f64) return to_word(sum);
    if (product.saturates) sum = std::clamp<double>(sum, INT32_MIN, INT32_MAX);
    return static_cast<std::uint32_t>(static_cast<std::int64_t>(sum));
  }
  if (size_of(product.a) == 1) {
    // 8-bit floats are widened to halves, and take two steps from zero.
    constexpr Mask lower_pairs = 0x33333333;
    const double first = accumulate(a, b, cell, lower_pairs, 0, product.d);
    sum += accumulate(a, b, cell, ~lower_pairs, first, product.d);
  } else {
    const int step = std::min<int>(product.step, depth);
    for (int k = 0; k < depth; k += step)
      sum = accumulate(a, b, cell, ((1U << step) - 1) << k, sum, product.d);
  }
  return product.d == Type::f16 ? narrow(sum, Type::f16) : to_word(canonical(static_cast<float>(sum)));
}

void multiply(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto product = std::bit_cast<Product>(instruction.immediate);
  Registers& registers = warp.registers;
  Matrix a;
  Matrix b;
  Matrix c;
  const Reg* sources = instruction.operands + instruction.results;
  read(registers, sources, {product.shape, Role::a, product.a}, a);
  read(registers, sources, {product.shape, Role::b, product.b}, b);
  read(registers, sources, {product.shape, Role::accumulator, product.c}, c);
  Taint columns;
  for (const Taint row : b.taints) columns = columns | row;
  const Instruction* origin = a.poison_origin != nullptr   ? a.poison_origin
                              : b.poison_origin != nullptr ? b.poison_origin
                                                           : c.poison_origin;

  const Fragment d{product.shape, Role::accumulator, product.d};
  for (int n = 0; n < instruction.results; ++n) {
    Taint taint{.poison = all_lanes};
    for (int lane = 0; lane < warp_size; ++lane) {
      std::uint64_t word = 0;
      for (int part = 0; part < d.per_register(); ++part) {
        const Cell cell = d.cell(n, part, lane);
        word |= element(product, a, b, cell, c.values[cell.row][cell.column]) << (16 * part);
        const Taint own = a.taints[cell.row] | ((columns | c.taints[cell.row]) & lane_bit[cell.column]);
        if (own.poison == 0) taint.poison &= ~lane_bit[lane];
        if (own.unknown != 0) taint.unknown |= lane_bit[lane];
      }
      registers.put(instruction.result(n), lane, word);
    }
    registers.set_stain(instruction.result(n), lanes, {taint, {all_lanes, origin}});
  }
  warp.executed += product.shape.m * product.shape.n * product.shape.k / 4;
}

}  // namespace

Cell Fragment::cell(int reg, int part, int lane) const {
  const int group = lane / 4;
  const int each = per_register();
  const int row_tiles = shape.m / 8;
  reg %= registers();
  if (role == Role::accumulator) {
    const int pair = (reg * each + part) / 2;
    return {group + 8 * (pair % row_tiles),
            8 * (pair / row_tiles) + 2 * (lane % 4) + (reg * each + part) % 2};
  }
  const int along = lane % 4 * each + part;
  if (role == Role::a) return {group + 8 * (reg % row_tiles), reg / row_tiles * 4 * each + along};
  const int depth_tiles = shape.k / (4 * each);
  return {reg % depth_tiles * 4 * each + along, reg / depth_tiles * 8 + group};
}

void multiply_matrices(Warp& warp, const Instruction& instruction, Mask lanes) {
  static const Handler tuned = Tuned<multiply>::pick();
  tuned(warp, instruction, lanes);
}

}  // namespace warpcheck::executor
