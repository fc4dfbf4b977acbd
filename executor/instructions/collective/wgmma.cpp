// wgmma (§9.7.15). Each warp of a warpgroup computes its own 16 rows, at once.
#include <algorithm>
#include <cstdio>
#include <optional>

#include "executor/instructions/collective/register_pool.h"
#include "executor/instructions/collective/sparsity.h"
#include "executor/instructions/collective/wgmma_order.h"
#include "executor/instructions/table.h"
#include "executor/machine/async/ranges.h"
#include "executor/machine/async/tensor_map.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint32_t;
using std::uint64_t;

constexpr int band = TileProduct::band;
constexpr int rows = TileProduct::rows;
constexpr uint32_t chunk = 16;      // Bytes that lie together in every layout.
constexpr uint32_t row_bytes = 32;  // Along the depth. The B of a sparse product has twice as many.

// The immediate. Results: D. Sources: B's descriptor, whether D counts, the metadata, A's descriptor or its
// four registers, and D.
struct Terms {
  Type a;
  Type b;
  Type d;
  std::uint8_t bands;
  bool a_in_registers;
  bool a_transposed : 1;
  bool b_transposed : 1;
  bool sparse : 1;
  std::uint8_t selector : 5;
  bool negates;
  bool saturates;
};

// A register holds every other column of a band, so TileProduct gets the even ones first.
constexpr int place_in_band(uint32_t column) {
  return static_cast<int>(column % 2 * (band / 2) + column % band / 2);
}

// Whether any byte of a row of A, or of a column of B, is unsound.
template <std::size_t Count>
struct LineStates {
  void add(uint32_t line, ByteState state) {
    of[line] = of[line] | state;
    any |= state != ByteState::defined;
  }

  std::array<ByteState, Count> of{};
  bool any = false;
};

// An operand in shared memory (§9.7.15.5.1.2). Its lines are the rows of A or the columns of B.
class SharedMatrix {
 public:
  SharedMatrix(Warp& warp, const Instruction& instruction, Reg descriptor, bool transposed)
      : warp_(warp), instruction_(instruction), transposed_(transposed) {
    const uint64_t bits = sound_value(warp, instruction, 0, descriptor, "a matrix descriptor depends on");
    const auto field = [&](int shift) { return static_cast<uint32_t>(bits >> shift & 0x3FFF) * chunk; };
    start_ = field(0);
    leading_ = field(16);
    stride_ = field(32);
    phase_ = bits >> 49 & 7;
    span_ = bits >> 62 == 0 ? 0 : 256U >> (bits >> 62);
  }

  // put(line, k, bits) for each element of `count` lines of `Bytes` each. The checks hear of the read.
  template <class T, uint32_t Bytes, class Put, class States>
  void read(uint32_t first_line, uint32_t count, Put put, States& states) {
    constexpr uint32_t per_chunk = chunk / sizeof(T);
    const uint32_t chunks = count * Bytes / chunk;
    // Chunk n holds elements from this line and this depth on.
    const auto line_of = [&](uint32_t n) {
      return transposed_ ? n / (Bytes / sizeof(T)) * per_chunk : n / (Bytes / chunk);
    };
    const auto depth_of = [&](uint32_t n) {
      return transposed_ ? n % (Bytes / sizeof(T)) : n % (Bytes / chunk) * per_chunk;
    };
    std::array<SharedRange, TileProduct::most_columns * Bytes / chunk> ranges;
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    for (uint32_t n = 0; n < chunks; ++n) {
      const uint32_t line = first_line + line_of(n);
      const uint32_t offset =
          transposed_ ? across(line * sizeof(T), depth_of(n)) : along(line, n % (Bytes / chunk));
      ranges[n] = {swizzled(start_ + offset, span_, phase_), chunk};
      low = std::min(low, ranges[n].offset);
      high = std::max(high, ranges[n].offset);
    }
    const SharedPlace place = locate_shared(warp_, instruction_, 0, shared_window + low,
                                            {high - low + chunk, chunk, Operation::read, "wgmma's read"});
    for (uint32_t n = 0; n < chunks; ++n) ranges[n].offset += place.offset - low;
    warp_.launch.notify(AsyncAccess{warp_, instruction_, 0, warp_.block, Operation::read,
                                    std::span(ranges).first(chunks), product_ticket(warp_)});

    for (uint32_t n = 0; n < chunks; ++n) {
      std::array<T, per_chunk> elements;
      std::array<uint64_t, 2> own_states;
      std::memcpy(elements.data(), &warp_.block.shared_bytes[ranges[n].offset], chunk);
      std::memcpy(own_states.data(), &warp_.block.shared_states[ranges[n].offset], chunk);
      const uint32_t line = line_of(n);
      const uint32_t depth = depth_of(n);
      if (transposed_) {
#pragma GCC unroll 16
        for (uint32_t at = 0; at < per_chunk; ++at) put(line + at, depth, elements[at]);
      } else {
#pragma GCC unroll 16
        for (uint32_t at = 0; at < per_chunk; ++at) put(line, depth + at, elements[at]);
      }
      if ((own_states[0] | own_states[1]) == 0) continue;
      for (uint32_t at = 0; at < chunk; ++at)
        states.add(line + (transposed_ ? at / sizeof(T) : 0),
                   warp_.block.shared_states[ranges[n].offset + at]);
    }
  }

 private:
  // K-major. `part` counts the line's chunks.
  [[nodiscard]] uint32_t along(uint32_t line, uint32_t part) const {
    if (span_ == 0) return line / 8 * stride_ + line % 8 * chunk + part * leading_;
    const uint32_t byte = part * chunk;
    return line / 8 * stride_ + line % 8 * span_ + (byte & (span_ - 1)) +
           (byte >> std::countr_zero(span_)) * leading_;
  }
  // MN-major. `byte` counts across the lines.
  [[nodiscard]] uint32_t across(uint32_t byte, uint32_t depth) const {
    if (span_ == 0) return byte / chunk * stride_ + depth % 8 * chunk + depth / 8 * leading_;
    return (byte >> std::countr_zero(span_)) * leading_ + (byte & (span_ - 1)) + depth % 8 * span_ +
           depth / 8 * stride_;
  }

  Warp& warp_;
  const Instruction& instruction_;
  const bool transposed_;
  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t phase_;
  uint32_t span_;
};

class WarpProduct {
 public:
  WarpProduct(Warp& warp, const Instruction& instruction)
      : warp_(warp),
        registers_(warp.registers),
        instruction_(instruction),
        terms_(std::bit_cast<Terms>(instruction.immediate)) {
    tile_.a_type = terms_.a;
    tile_.b_type = terms_.b;
    tile_.c_type = tile_.d_type = terms_.d;
    tile_.bands = terms_.bands;
    tile_.negates = terms_.negates;
    tile_.saturates = terms_.saturates;
  }

  void run() {
    if (terms_.sparse) read_metadata();
    const uint32_t size = size_of(terms_.a);
    size == 1   ? read_factors<std::uint8_t>()
    : size == 2 ? read_factors<std::uint16_t>()
                : read_factors<uint32_t>();
    const bool accumulates =
        sound_value(warp_, instruction_, 0, instruction_.source(1), "a wgmma depends on") != 0;
    if (accumulates) {
      for_each_four([](const uint32_t* held, uint32_t* tile, int shift) {
        for (int n = 0; n < 4; ++n) tile[n] = held[n] >> shift;
      });
    } else {
      std::fill_n(tile_.d.begin(), terms_.bands * rows * band, 0);
    }
    warp_.executed += multiply(tile_);
    for_each_four([](uint32_t* held, const uint32_t* tile, int shift) {
      for (int n = 0; n < 4; ++n) held[n] = shift == 0 ? tile[n] : held[n] | tile[n] << shift;
    });
    spread_taints(accumulates);
  }

 private:
  void read_metadata() {
    const Reg metadata = instruction_.source(2);
    sparsity_.emplace(registers_, metadata, terms_.a, tile_.depth(), +terms_.selector);
    tile_.picks = &sparsity_->picks;
    tile_.sparse_depth = 2 * tile_.depth();
    for (const int row : LanesOf{sparsity_->unsound_rows.unknown}) rows_.add(row, ByteState::unknown);
    for (const int row : LanesOf{sparsity_->unsound_rows.poison}) {
      rows_.add(row, ByteState::unwritten);
      poison_origin_ = registers_.taint(metadata).provenance.origin;
    }
  }

  template <class T, uint32_t Bytes>
  void read_b() {
    constexpr uint32_t depth = Bytes / sizeof(T);
    SharedMatrix(warp_, instruction_, instruction_.source(0), terms_.b_transposed)
        .read<T, Bytes>(
            0, terms_.bands * band,
            [this](uint32_t column, uint32_t k, T bits) {
              tile_.b[(column / band * depth + k) * band + place_in_band(column)] = bits;
            },
            columns_);
  }

  template <class T>
  void read_factors() {
    constexpr uint32_t depth = row_bytes / sizeof(T);
    terms_.sparse ? read_b<T, 2 * row_bytes>() : read_b<T, row_bytes>();
    if (!terms_.a_in_registers) {
      return SharedMatrix(warp_, instruction_, instruction_.source(3), terms_.a_transposed)
          .read<T, row_bytes>(
              warp_.index % warpgroup_warps * rows, rows,
              [this](uint32_t row, uint32_t k, T bits) { tile_.a[row * depth + k] = bits; }, rows_);
    }
    constexpr uint32_t per_word = 4 / sizeof(T);
    for (int n = 0; n < 4; ++n) {
      const Reg reg = instruction_.source(3 + n);
      const Taint taint = registers_.taint(reg);
      if (taint.lanes.poison != 0) poison_origin_ = taint.provenance.origin;
      for (int lane = 0; lane < warp_size; ++lane) {
        const uint32_t row = lane / 4 + n % 2 * 8;
        for (uint32_t part = 0; part < per_word; ++part)
          tile_.a[row * depth + (n / 2 * 4 + lane % 4) * per_word + part] =
              static_cast<T>(registers_.words(reg)[lane] >> (8 * sizeof(T) * part));
        if ((taint.lanes.poison & lane_bit[lane]) != 0) rows_.add(row, ByteState::unwritten);
        if ((taint.lanes.unknown & lane_bit[lane]) != 0) rows_.add(row, ByteState::unknown);
      }
    }
  }

  // The accumulators, as quarters of a band: its upper and lower rows, each with even and then odd columns. A
  // float32 has a register for each quarter, and a float16 half of one.
  [[nodiscard]] int quarters_per_register() const { return terms_.d == Type::f16 ? 2 : 1; }

  // visit(words of four lanes, the same row's in the tile, the shift of those in the words)
  template <class Visit>
  void for_each_four(Visit visit) {
    const int packed = quarters_per_register() - 1;
    for (int quarter = 0; quarter < 4 * terms_.bands; ++quarter) {
      uint32_t* words = registers_.words(instruction_.result(quarter >> packed));
      uint32_t* first = &tile_.d[quarter / 2 * 8 * band + quarter % 2 * 4];
      const int shift = 16 * (quarter & packed);
#pragma GCC unroll 8
      for (int row = 0; row < 8; ++row) {
        std::array<uint32_t, 4> held;
        std::array<uint32_t, 4> tile;
        std::memcpy(&held, words + 4 * row, sizeof held);
        std::memcpy(&tile, first + row * band, sizeof tile);
        visit(held.data(), tile.data(), shift);
        std::memcpy(words + 4 * row, &held, sizeof held);
        std::memcpy(first + row * band, &tile, sizeof tile);
      }
    }
  }

  [[nodiscard]] TaintedLanes taint_of_quarter(int quarter) const {
    TaintedLanes taint;
    for (int lane = 0; lane < warp_size; ++lane) {
      const ByteState state = rows_.of[quarter / 2 % 2 * 8 + lane / 4] |
                              columns_.of[quarter / 4 * band + lane % 4 * 2 + quarter % 2];
      if (has(state, ByteState::unwritten)) taint.poison |= lane_bit[lane];
      if (has(state, ByteState::unknown)) taint.unknown |= lane_bit[lane];
    }
    return taint;
  }

  void spread_taints(bool accumulates) {
    const int each = quarters_per_register();
    for (int n = 0; n < instruction_.results; ++n) {
      const Reg reg = instruction_.result(n);
      if (!accumulates) registers_.clean(reg, all_lanes);
      if (!rows_.any && !columns_.any && !registers_.tainted_lanes(reg)) continue;
      // A register is poison only where all its parts are.
      const TaintedLanes first = taint_of_quarter(n * each);
      const TaintedLanes last = taint_of_quarter(n * each + each - 1);
      Taint taint = registers_.taint(reg);
      taint |= {{first.poison & last.poison, first.unknown | last.unknown}, {all_lanes, poison_origin_}};
      registers_.set_taint(reg, all_lanes, taint.computed());
    }
  }

  Warp& warp_;
  Registers& registers_;
  const Instruction& instruction_;
  const Terms terms_;
  const Instruction* poison_origin_ = &instruction_;
  LineStates<rows> rows_;
  LineStates<TileProduct::most_columns> columns_;
  std::optional<Sparsity> sparsity_;
  TileProduct tile_;
};

void run_product(Warp& warp, const Instruction& instruction, Mask) { WarpProduct(warp, instruction).run(); }

// Gives n of m64nNkK, if K is that of the factors' type.
uint32_t take_columns(Form& form, uint32_t depth) {
  for (const std::string_view modifier : form.modifiers()) {
    unsigned n = 0;
    unsigned k = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): three digits cannot overflow.
    if (std::sscanf(std::string(modifier).c_str(), "m64n%3uk%3u", &n, &k) < 2) continue;
    if (n == 0 || n % band != 0 || n > TileProduct::most_columns || k != depth) break;
    form.take(modifier);
    return n;
  }
  throw Unsupported();
}

// The operand that says whether D counts. A sparse product has its metadata and its selector before that.
std::size_t scale_operand(const Terms& terms) { return terms.sparse ? 5 : 3; }

Terms take_terms(Form& form) {
  Terms terms{.d = form.type(), .sparse = form.take("sp"), .saturates = form.take("satfinite")};
  const bool bits = form.take("b1");
  for (const std::string_view rest : {"b1", "and", "popc"}) {
    if (bits) form.require({rest});
  }
  terms.a = bits ? Type::b8 : form.type();
  terms.b = bits ? Type::b8 : form.type();
  const bool sums_fit = is_float(terms.a) ? terms.d == Type::f32 || terms.d == Type::f16
                                          : terms.d == Type::s32 && size_of(terms.a) == 1;
  if (!sums_fit || size_of(terms.a) > 4 || size_of(terms.a) != size_of(terms.b)) throw Unsupported();
  const auto depth = static_cast<int>(row_bytes / size_of(terms.a));
  terms.bands = take_columns(form, depth * (bits ? 8 : terms.sparse ? 2 : 1)) / band;
  if (terms.sparse) {
    if (bits || form.literal(4) < 0 || form.literal(4) >= Sparsity::selectors(terms.a, depth))
      throw Unsupported();
    terms.selector = form.literal(4);
  }
  const auto option = [&](int n) { return form.literal(scale_operand(terms) + n); };
  terms.a_in_registers = form.operand(1).kind == ptx::Operand::Kind::list;
  if (is_float(terms.a)) terms.negates = (option(1) < 0) != (option(2) < 0);
  if (size_of(terms.a) == 2) {
    terms.a_transposed = !terms.a_in_registers && option(3) != 0;
    terms.b_transposed = option(terms.a_in_registers ? 3 : 4) != 0;
  }
  return terms;
}

void decode_wgmma(Form& form) {
  emit_convergence(form);
  if (decode_product_order(form)) return;
  form.require({"mma_async"});
  const Terms terms = take_terms(form);
  const auto accumulators = form.elements(0, terms.bands * size_of(terms.d));
  const auto left = form.elements(1, terms.a_in_registers ? 4 : 1);
  emit_product_start(form, accumulators, left.first(terms.a_in_registers ? 4 : 0));
  std::vector sources{form.source(2, Type::b64), form.source(scale_operand(terms), Type::pred),
                      terms.sparse ? form.source(3, Type::b32) : form.constant(Type::b32, 0)};
  for (const ptx::Operand& operand : left)
    sources.push_back(form.source(operand, terms.a_in_registers ? Type::b32 : Type::b64));
  std::vector<Reg> results;
  for (const ptx::Operand& operand : accumulators) {
    results.push_back(form.source(operand, Type::b32));
    if (form.draft.values[results.back()].kind != Value::Kind::named) throw Unsupported();
  }
  sources.insert(sources.end(), results.begin(), results.end());
  Instruction& step = form.emit(Tuned<run_product>::pick(), results, sources);
  step.immediate = std::bit_cast<std::int64_t>(terms);
  step.semantics = {.space = ptx::Space::shared, .asynchronous = true};
  step.impure = true;
}

}  // namespace

Family warpgroup_family() {
  return {"Warpgroups", {{"wgmma", decode_wgmma}, {"setmaxnreg", decode_register_limit}}};
}

}  // namespace warpcheck::executor
