#include "executor/instructions/collective/fragment.h"

#include <algorithm>
#include <optional>

#include "executor/instructions/arithmetic/rounding.h"
#include "executor/instructions/collective/sparsity.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using Role = Fragment::Role;

constexpr int longest_side = 32;
constexpr int band = TileProduct::band;

struct Matrix {
  static constexpr int at(int row, int column) { return row * longest_side + column; }

  std::array<std::uint64_t, longest_side * longest_side> bits;  // Each element is in the low ones.
  // By row, a bit for each column.
  std::array<TaintedLanes, longest_side> taints{};
  const Instruction* poison_origin = nullptr;
};

// Where in a Matrix the lanes' parts of each register lie, as Fragment::cell has it.
class Places {
 public:
  explicit Places(const Fragment& fragment)
      : fragment_(fragment),
        part_(fragment.role == Role::b ? longest_side : 1),
        member_(of(0, 1)),
        group_(of(0, 4)) {}

  // visit(lane, place)
  template <class Visit>
  void for_each(int reg, int part, Visit visit) const {
    const int first = of(reg, 0) + part * part_;
    for (int group = 0; group < warp_size / 4; ++group) {
#pragma GCC unroll 4
      for (int member = 0; member < 4; ++member)
        visit(4 * group + member, first + group * group_ + member * member_);
    }
  }

 private:
  [[nodiscard]] int of(int reg, int lane) const {
    const Cell cell = fragment_.cell(reg, 0, lane);
    return Matrix::at(cell.row, cell.column);
  }

  const Fragment& fragment_;
  int part_;
  int member_;
  int group_;
};

void read(const Registers& registers, const Reg*& regs, const Fragment& fragment, Matrix& matrix) {
  const Places places(fragment);
  const int count = fragment.registers();
  const int parts = fragment.per_register();
  for (int n = 0; n < count; ++n, ++regs) {
    const Taint taint = registers.taint(*regs);
    if (taint.lanes.poison != 0) matrix.poison_origin = taint.provenance.origin;
    for (int part = 0; part < parts; ++part) {
      if (fragment.type == Type::f64) {
        places.for_each(n, part, [&, words = registers.view<std::uint64_t>(*regs)](int lane, int at) {
          matrix.bits[at] = words[lane];
        });
      } else {
        places.for_each(n, part, [&, words = registers.words(*regs), width = 32 / parts](int lane, int at) {
          matrix.bits[at] = words[lane] >> width * part & UINT32_MAX >> (32 - width);
        });
      }
      if (!taint.lanes) continue;
      places.for_each(n, part, [&](int lane, int at) {
        TaintedLanes& row = matrix.taints[at / longest_side];
        row = row | TaintedLanes{(taint.lanes.poison >> lane & 1) << at % longest_side,
                                 (taint.lanes.unknown >> lane & 1) << at % longest_side};
      });
    }
  }
}

void multiply_doubles(Shape shape, const Matrix& a, const Matrix& b, Matrix& c) {
  for (int row = 0; row < shape.m; ++row) {
    for (int first = 0; first < shape.n; first += band) {
      std::array<double, band> sums;
      std::memcpy(sums.data(), &c.bits[Matrix::at(row, first)], sizeof sums);
      for (int k = 0; k < shape.k; ++k) {
        const auto left = std::bit_cast<double>(a.bits[Matrix::at(row, k)]);
        for (int n = 0; n < band; ++n)
          sums[n] = std::fma(left, std::bit_cast<double>(b.bits[Matrix::at(k, first) + n]), sums[n]);
      }
      std::memcpy(&c.bits[Matrix::at(row, first)], sums.data(), sizeof sums);
    }
  }
}

struct Factors {
  Matrix a;
  Matrix b;
  // Of a sparse product, whose B is one band wide.
  std::optional<Sparsity> sparsity;
  Matrix lower_b;
};

// Gives the tile all of B, and a row of zeros for the places that those terms leave empty.
void pick_terms(const Factors& factors, int depth, Mask terms, TileProduct::Picks& picks, TileProduct& tile) {
  for (int k = 0; k < 2 * depth; ++k) {
    const Matrix& half = k < depth ? factors.b : factors.lower_b;
    std::copy_n(&half.bits[Matrix::at(k % depth, 0)], band, &tile.b[k * band]);
  }
  std::fill_n(&tile.b[2 * depth * band], band, 0);
  for (int row = 0; row < TileProduct::rows; ++row) {
    picks[row].fill(2 * depth);
    int place = 0;
    for (const int k : LanesOf{terms}) picks[row][place++] = factors.sparsity->picks[row][k];
  }
  tile.picks = &picks;
  tile.sparse_depth = 2 * depth + 1;
}

// One step of the tensor cores, which adds those terms of a * b to c. Zeros fill the rest of their tile.
void accumulate(const Product& product, const Factors& factors, Mask terms, Matrix& c) {
  const Matrix& a = factors.a;
  const Matrix& b = factors.b;
  TileProduct::Picks picks;
  TileProduct tile;
  tile.a_type = product.a;
  tile.b_type = product.b;
  tile.c_type = product.c;
  tile.d_type = product.d;
  tile.bands = product.shape.n / band;
  tile.negates = false;
  tile.saturates = product.saturates;
  const int depth = tile.depth();
  const int rows = std::min<int>(product.shape.m, TileProduct::rows);
  std::fill_n(tile.a.begin(), TileProduct::rows * depth, 0);
  std::fill_n(tile.b.begin(), tile.bands * depth * band, 0);
  std::fill_n(tile.d.begin(), tile.bands * TileProduct::rows * band, 0);
  for (int top = 0; top < product.shape.m; top += rows) {
    int place = 0;
    for (const int k : LanesOf{terms}) {
      for (int row = 0; row < rows; ++row) tile.a[row * depth + place] = a.bits[Matrix::at(top + row, k)];
      for (int n = 0; n < tile.bands; ++n)
        std::copy_n(&b.bits[Matrix::at(k, n * band)], band, &tile.b[(n * depth + place) * band]);
      ++place;
    }
    if (factors.sparsity) pick_terms(factors, product.shape.k, terms, picks, tile);
    const auto for_each_band = [&](auto visit) {
      for (int n = 0; n < tile.bands; ++n) {
        for (int row = 0; row < rows; ++row)
          visit(&c.bits[Matrix::at(top + row, n * band)], &tile.d[(n * TileProduct::rows + row) * band]);
      }
    };
    for_each_band([](const auto* own, auto* tiled) { std::copy_n(own, band, tiled); });
    multiply(tile);
    for_each_band([](auto* own, const auto* tiled) { std::copy_n(tiled, band, own); });
  }
}

// visit(place) for each element.
template <class Visit>
void for_each_element(int rows, int columns, Visit visit) {
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) visit(Matrix::at(row, column));
  }
}

// 8-bit floats are widened to halves, and take two steps from zero. Their sum is then added to c.
void multiply_narrow_floats(const Product& product, Factors& factors, Matrix& c) {
  const auto [m, n, k] = product.shape;
  const auto to_halves = [](Matrix& matrix, int rows, int columns, Type type) {
    for_each_element(rows, columns,
                     [&](int at) { matrix.bits[at] = narrow(widen(matrix.bits[at], type), Type::f16); });
  };
  to_halves(factors.a, m, k, product.a);
  to_halves(factors.b, k, n, product.b);
  if (factors.sparsity) to_halves(factors.lower_b, k, n, product.b);
  constexpr Mask lower_pairs = 0x33333333;
  Matrix sums{};
  for (const Mask terms : {lower_pairs, ~lower_pairs})
    accumulate({product.shape, product.d, Type::f16, Type::f16, product.d}, factors, terms, sums);
  const auto value = [](std::uint32_t bits, Type type) {
    return type == Type::f16 ? widen(bits, type) : from_word<float>(bits);
  };
  for_each_element(m, n, [&](int at) {
    const double sum = value(c.bits[at], product.c) + value(sums.bits[at], product.d);
    c.bits[at] =
        product.d == Type::f16 ? narrow(sum, Type::f16) : to_word(canonical(static_cast<float>(sum)));
  });
}

// Leaves the result in c.
void multiply_values(const Product& product, Factors& factors, Matrix& c) {
  if (product.d == Type::f64) return multiply_doubles(product.shape, factors.a, factors.b, c);
  if (is_float(product.a) && size_of(product.a) == 1) return multiply_narrow_floats(product, factors, c);
  const int step = std::min<int>(product.step, product.shape.k);
  for (int k = 0; k < product.shape.k; k += step)
    accumulate(product, factors, all_lanes >> (32 - step) << k, c);
}

// Gives c the taints of the result. False if there are none.
bool spread_taints(const Matrix& a, const Matrix& b, Matrix& c, int rows) {
  TaintedLanes columns;
  for (const TaintedLanes row : b.taints) columns = columns | row;
  TaintedLanes any;
  for (int row = 0; row < rows; ++row) {
    const TaintedLanes own = a.taints[row];
    c.taints[row] = c.taints[row] | columns |
                    TaintedLanes{own.poison != 0 ? all_lanes : 0, own.unknown != 0 ? all_lanes : 0};
    any = any | c.taints[row];
  }
  return static_cast<bool>(any);
}

// What is unsound in the metadata counts as A's, and in B's lower half as its upper half's.
void read_sparse_operands(const Registers& registers, const Reg* regs, const Product& product, int selector,
                          Factors& factors) {
  const Reg metadata = *regs++;
  const TaintedLanes unsound =
      factors.sparsity.emplace(registers, metadata, product.a, product.shape.k, selector).unsound_rows;
  for (int row = 0; row < product.shape.m; ++row)
    factors.a.taints[row] = factors.a.taints[row] | (unsound & lane_bit[row]);
  if (unsound.poison != 0) factors.a.poison_origin = registers.taint(metadata).provenance.origin;
  read(registers, regs, {product.shape, Role::b, product.b}, factors.lower_b);
  for (const TaintedLanes row : factors.lower_b.taints) factors.b.taints[0] = factors.b.taints[0] | row;
  if (factors.b.poison_origin == nullptr) factors.b.poison_origin = factors.lower_b.poison_origin;
}

void multiply_fragments(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto product = std::bit_cast<Product>(instruction.immediate);
  const Shape shape = product.shape;
  Registers& registers = warp.registers;
  Factors factors;
  Matrix& a = factors.a;
  Matrix& b = factors.b;
  Matrix c;
  const Reg* sources = instruction.operands + instruction.results;
  const std::array<std::pair<Fragment, Matrix*>, 3> operands{{{{shape, Role::a, product.a}, &a},
                                                              {{shape, Role::b, product.b}, &b},
                                                              {{shape, Role::accumulator, product.c}, &c}}};
  for (const auto& [fragment, matrix] : operands) read(registers, sources, fragment, *matrix);
  if (instruction.mode != 0)
    read_sparse_operands(registers, sources, product, static_cast<int>(instruction.mode) - 1, factors);
  multiply_values(product, factors, c);
  const bool tainted = spread_taints(a, b, c, shape.m);
  const Instruction* origin = a.poison_origin != nullptr   ? a.poison_origin
                              : b.poison_origin != nullptr ? b.poison_origin
                                                           : c.poison_origin;

  const Fragment d{shape, Role::accumulator, product.d};
  const Places places(d);
  const int parts = d.per_register();
  for (int n = 0; n < instruction.results; ++n) {
    const Reg result = instruction.result(n);
    // A register is poison only where all its parts are.
    TaintedLanes taint{.poison = tainted ? all_lanes : 0};
    for (int part = 0; part < parts; ++part) {
      if (product.d == Type::f64) {
        places.for_each(n, part, [&, words = registers.words<std::uint64_t>(result)](int lane, int at) {
          words[lane] = c.bits[at];
        });
      } else {
        places.for_each(n, part, [&, words = registers.words(result)](int lane, int at) {
          words[lane] = (part == 0 ? 0 : words[lane]) | c.bits[at] << (16 * part);
        });
      }
      if (!tainted) continue;
      places.for_each(n, part, [&](int lane, int at) {
        const TaintedLanes own = c.taints[at / longest_side] & lane_bit[at % longest_side];
        if (own.poison == 0) taint.poison &= ~lane_bit[lane];
        if (own.unknown != 0) taint.unknown |= lane_bit[lane];
      });
    }
    registers.set_taint(result, lanes, {taint, {all_lanes, origin}});
  }
  warp.executed += shape.m * shape.n * shape.k / 4;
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
  static const Handler tuned = Tuned<multiply_fragments>::pick();
  tuned(warp, instruction, lanes);
}

}  // namespace warpcheck::executor
