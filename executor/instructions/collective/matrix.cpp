// The warp-level matrix instructions: mma, wmma, and the loads and stores of their fragments (§9.7.14).
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "executor/instructions/collective/fragment.h"
#include "executor/instructions/collective/sparsity.h"
#include "executor/instructions/common.h"
#include "executor/instructions/data/transfer.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/warp/gathering.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint32_t;
using Role = Fragment::Role;

// Copies one value of `size` bytes, with its states.
void move_bytes(const Parcel& from, uint32_t source, Parcel& to, uint32_t target, uint32_t size) {
  std::copy_n(&from.bytes[source], size, &to.bytes[target]);
  if (from.tainted) {
    to.prepare_states();
    std::copy_n(&from.states[source], size, &to.states[target]);
  }
}

// The mode of ldmatrix, stmatrix and movmatrix.
constexpr uint32_t transposed = 8;

// visit(offset among the rows, offset among the fragments) for each 16-bit element of `count` 8×8 matrices.
template <class Visit>
void for_each_half(uint32_t mode, Visit visit) {
  const uint32_t count = mode % transposed;
  for (uint32_t lane = 0; lane < warp_size; ++lane) {
    for (uint32_t at = 0; at < 2 * count; ++at) {
      uint32_t row = lane / 4;
      uint32_t column = 2 * (lane % 4) + at % 2;
      if ((mode & transposed) != 0) std::swap(row, column);
      visit(16 * (8 * (at / 2) + row) + 2 * column, 4 * count * lane + 2 * at);
    }
  }
}

// Eight lanes give the addresses of each matrix's rows.
Mask row_lanes(uint32_t mode) { return all_lanes >> (warp_size - 8 * (mode % transposed)); }

// The lanes do these accesses for each other, so they are ordered with all that the warp does around them.
void load_rows(Warp& warp, const Instruction& instruction, Mask lanes) {
  Addresses addresses;
  Parcel rows;
  Parcel fragments;
  order_lanes(warp, instruction, lanes);
  resolve(warp, instruction, row_lanes(instruction.mode), addresses);
  load(warp, instruction, row_lanes(instruction.mode), addresses, 16, rows);
  order_lanes(warp, instruction, lanes);
  for_each_half(instruction.mode,
                [&](uint32_t row, uint32_t fragment) { move_bytes(rows, row, fragments, fragment, 2); });
  unpack<uint32_t>(warp.registers, instruction, lanes, fragments,
                   {instruction.operands, instruction.results});
}

void store_rows(Warp& warp, const Instruction& instruction, Mask lanes) {
  Addresses addresses;
  Parcel rows;
  Parcel fragments;
  pack<uint32_t>(warp.registers, lanes, {instruction.operands + 1, instruction.mode % transposed}, fragments);
  for_each_half(instruction.mode,
                [&](uint32_t row, uint32_t fragment) { move_bytes(fragments, fragment, rows, row, 2); });
  order_lanes(warp, instruction, lanes);
  resolve(warp, instruction, row_lanes(instruction.mode), addresses);
  store(warp, instruction, addresses, 16, rows);
  order_lanes(warp, instruction, lanes);
}

void transpose(Warp& warp, const Instruction& instruction, Mask lanes) {
  Parcel before;
  Parcel after;
  pack<uint32_t>(warp.registers, lanes, {instruction.operands + 1, 1}, before);
  for_each_half(1 | transposed,
                [&](uint32_t row, uint32_t fragment) { move_bytes(before, row, after, fragment, 2); });
  unpack<uint32_t>(warp.registers, instruction, lanes, after, {instruction.operands, 1});
}

// The mode of wmma.load and wmma.store.
struct Tile {
  Shape shape;
  std::uint8_t type : 5;
  std::uint8_t role : 2;
  std::uint8_t by_rows : 1;

  [[nodiscard]] Fragment fragment() const {
    return {shape, static_cast<Role>(role), static_cast<Type>(type)};
  }
};

// The width of the accesses into which ptxas turns it.
uint32_t access_width(const Tile& tile, ptx::Space space) {
  const Fragment fragment = tile.fragment();
  const uint32_t size = size_of(fragment.type);
  if (fragment.role == Role::accumulator) {
    // A wide tile is computed transposed.
    const bool in_pairs = (tile.by_rows != 0) != (tile.shape.n == 32);
    return size == 2 || in_pairs ? 2 * size : size;
  }
  const bool along_k = (fragment.role == Role::b) != (tile.by_rows != 0);
  if (size >= 4 || (size == 1 && !along_k)) return size;
  return space == ptx::Space::shared ? 16 : 4;
}

// Off that width a GPU traps, or rounds the length of a row down. False if it does. NVIDIA's guide asks for
// more.
bool check_alignment(Warp& warp, const Instruction& instruction, const Tile& tile, const Addresses& origin,
                     const uint32_t* strides) {
  if (origin.lanes == 0) return true;
  const int lane = first_lane(origin.lanes);
  const Address address = origin.of[lane];
  const uint32_t row = strides[lane] * size_of(tile.fragment().type);
  if ((address | row) % 16 == 0) return true;
  const uint32_t width = access_width(tile, origin.space);
  const bool fails = (address | row) % width != 0;
  const Severity severity = fails ? Severity::fault : Severity::warning;
  if (warp.launch.first_report(Kind::misaligned, instruction, severity)) {
    warp.launch.report(
        {.kind = Kind::misaligned,
         .severity = severity,
         .message =
             address % (fails ? width : 16) != 0
                 ? fmt::format("the address of a wmma tile is a multiple of {}: align it to 32 bytes",
                               address & (0 - address))
                 : fmt::format("the rows of a wmma tile are {} bytes apart: make that a multiple of 16", row),
         .variant = "wmma",
         .site = warp.site(instruction, lane)});
  }
  if (fails) warp.launch.fail(Failure::misaligned_address);
  return !fails;
}

// Sources: the base, the stride, and for a store the fragment.
template <bool Stores>
void transfer_tile(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto tile = std::bit_cast<Tile>(instruction.mode);
  const Fragment fragment = tile.fragment();
  const uint32_t size = size_of(fragment.type);
  const uint32_t width = std::max(size, 4U);
  // A GPU moves neighbours in memory a word at a time, and needs them aligned for it.
  const bool neighbours = (fragment.role == Role::b) != (tile.by_rows != 0);
  const uint32_t step = neighbours ? width : size;
  Addresses origin;
  resolve(warp, instruction, lanes, origin);
  origin.lanes &= ~warp.require_sound(instruction, instruction.source(1), lanes, "an address depends on");
  const uint32_t* strides = warp.registers.words(instruction.source(1));
  if (!check_alignment(warp, instruction, tile, origin, strides)) origin.lanes = 0;
  order_lanes(warp, instruction, lanes);
  for (int n = 0; n < (Stores ? fragment.registers() : instruction.results); ++n) {
    const std::span reg(instruction.operands + (Stores ? 2 : 0) + n, 1);
    Parcel words;
    if (Stores) (size == 8 ? pack<std::uint64_t> : pack<uint32_t>)(warp.registers, lanes, reg, words);
    for (uint32_t at = 0; at < width; at += step) {
      Addresses addresses = origin;
      Parcel parts;
      for (int lane = 0; lane < warp_size; ++lane) {
        Cell cell = fragment.cell(n, static_cast<int>(at / size), lane);
        if (tile.by_rows == 0) std::swap(cell.row, cell.column);
        addresses.of[lane] += (Address{strides[lane]} * cell.row + cell.column) * size;
        if (Stores) move_bytes(words, lane * width + at, parts, lane * step, step);
      }
      if (Stores) {
        store(warp, instruction, addresses, step, parts);
        continue;
      }
      load(warp, instruction, lanes, addresses, step, parts);
      for (int lane = 0; lane < warp_size; ++lane)
        move_bytes(parts, lane * step, words, lane * width + at, step);
    }
    if (!Stores)
      (size == 8 ? unpack<std::uint64_t> : unpack<uint32_t>)(warp.registers, instruction, lanes, words, reg);
  }
  order_lanes(warp, instruction, lanes);
}

// Of a sparse product, the depth is that of what A holds.
Shape take_shape(Form& form, bool sparse = false) {
  form.require({"sync"});
  form.take("aligned");
  for (const std::string_view modifier : form.modifiers()) {
    unsigned m = 0;
    unsigned n = 0;
    unsigned k = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): two digits cannot overflow.
    if (std::sscanf(std::string(modifier).c_str(), "m%2un%2uk%2u", &m, &n, &k) < 2) continue;
    if (sparse) k /= 2;
    if (m % 8 != 0 || n % 8 != 0 || std::max({m, n, k}) > 32 || m * n == 0) break;
    form.take(modifier);
    return {static_cast<std::uint8_t>(m), static_cast<std::uint8_t>(n), static_cast<std::uint8_t>(k)};
  }
  throw Unsupported();
}

Type register_type(Type element) { return element == Type::f64 ? Type::f64 : Type::b32; }

// The registers of a fragment, without its repeats.
std::span<const ptx::Operand> members(Form& form, std::size_t n, const Fragment& fragment) {
  const auto all = form.elements(n);
  const bool fits = size_of(fragment.type) != 0 && fragment.registers() != 0 &&
                    fragment.shape.k % (4 * fragment.per_register()) == 0 &&
                    std::ssize(all) >= fragment.registers();
  if (!fits && fragment.role != Role::accumulator) throw Unsupported();
  if (size_of(fragment.type) == 0 || std::ssize(all) < fragment.registers()) throw Unsupported();
  return all.first(fragment.registers());
}

void add_sources(Form& form, std::span<const ptx::Operand> operands, Type element,
                 std::vector<Reg>& sources) {
  for (const ptx::Operand& operand : operands)
    sources.push_back(form.source(operand, register_type(element)));
}

// emit(results, mask) adds the step. Its results go to `targets`.
template <class Emit>
void emit_for_warp(Form& form, std::span<const ptx::Operand> targets, Type element, Emit emit) {
  std::vector<Reg> results(targets.size());
  for (Reg& result : results) result = form.temporary(register_type(element));
  Instruction& step = emit(results, form.constant(Type::b32, all_lanes));
  step.inner = std::exchange(step.run, gather_whole_warp);
  step.flow = Flow::pause;
  for (std::size_t n = 0; n < targets.size(); ++n)
    form.assign(targets[n], results[n], register_type(element));
}

// Adds the metadata and the second half of B. Gives the selector.
uint32_t add_sparse_sources(Form& form, const Product& product, std::vector<Reg>& sources) {
  const int half = Fragment{product.shape, Role::b, product.b}.registers();
  const std::int64_t selector = form.literal(5);
  if (product.shape.m != 16 || product.shape.n != 8 || product.a == Type::f64 || selector < 0 ||
      selector >= Sparsity::selectors(product.a, product.shape.k))
    throw Unsupported();
  sources.push_back(form.source(4, Type::b32));
  add_sources(form, form.elements(2, 2 * half).last(half), product.b, sources);
  return selector;
}

void decode_product(Form& form) {
  const bool sparse = form.choose({"sp", "sp::ordered_metadata"}) >= 0;
  Product product{.shape = take_shape(form, sparse)};
  const int layouts = 2 * form.require({"row", "col"});
  if (layouts + form.require({"row", "col"}) != 1 && form.name() == "mma") throw Unsupported();
  form.take("rn");
  product.saturates = form.take("satfinite");
  product.d = form.type();
  const bool of_halves = form.modifiers().size() == 1;
  product.a = of_halves ? Type::f16 : form.type();
  product.b = of_halves ? Type::f16 : form.type();
  product.c = form.type();
  if (is_float(product.a) && size_of(product.a) == 1 && product.shape.k != 32) throw Unsupported();
  if (product.a == Type::tf32 && form.name() == "wmma") product.step = 4;
  if (product.saturates && product.d != Type::s32) throw Unsupported();
  std::vector<Reg> sources;
  add_sources(form, members(form, 1, {product.shape, Role::a, product.a}), product.a, sources);
  add_sources(form, members(form, 2, {product.shape, Role::b, product.b}), product.b, sources);
  add_sources(form, members(form, 3, {product.shape, Role::accumulator, product.c}), product.c, sources);
  const uint32_t mode = sparse ? 1 + add_sparse_sources(form, product, sources) : 0;
  const auto targets = members(form, 0, {product.shape, Role::accumulator, product.d});
  emit_for_warp(form, targets, product.d, [&](const std::vector<Reg>& results, Reg mask) -> Instruction& {
    sources.push_back(mask);
    form.emit(multiply_matrices, results, sources).immediate = std::bit_cast<std::int64_t>(product);
    form.last().mode = mode;
    return form.last();
  });
}

void decode_wmma(Form& form) {
  const int action = form.require({"mma", "load", "store"});
  if (action == 0) return decode_product(form);
  const bool stores = action == 2;
  Tile tile{.shape = take_shape(form)};
  tile.role = std::min(form.require({"a", "b", "c", "d"}), 2);
  tile.by_rows = form.require({"col", "row"});
  tile.type = static_cast<std::uint8_t>(form.type());
  const Fragment fragment = tile.fragment();
  const auto held = members(form, stores ? 1 : 0, fragment);
  const Pointer pointer = form.pointer(stores ? 0 : 1, form.space());
  const int dense = tile.by_rows != 0 ? fragment.columns() : fragment.rows();
  std::vector sources{form.operand_count() > 2 ? form.source(2, Type::u32) : form.constant(Type::u32, dense)};
  if (stores) add_sources(form, held, fragment.type, sources);
  const auto targets = stores ? held.first(0) : form.elements(0);
  emit_for_warp(form, targets, fragment.type, [&](const std::vector<Reg>& results, Reg mask) -> Instruction& {
    sources.push_back(mask);
    emit_access(form, stores ? transfer_tile<true> : transfer_tile<false>, pointer, {}, results, sources)
        .mode = std::bit_cast<uint32_t>(tile);
    return form.last();
  });
}

void decode_rows(Form& form) {
  const bool stores = form.name() == "stmatrix";
  take_shape(form);
  form.require({"b16"});
  const uint32_t count = 1U << form.require({"x1", "x2", "x4"});
  const auto held = form.elements(stores ? 1 : 0, count);
  const Pointer pointer = form.pointer(stores ? 0 : 1, form.space());
  std::vector<Reg> sources;
  if (stores) add_sources(form, held, Type::b32, sources);
  emit_for_warp(form, held.first(stores ? 0 : count), Type::b32,
                [&](const std::vector<Reg>& results, Reg mask) -> Instruction& {
                  sources.push_back(mask);
                  emit_access(form, stores ? store_rows : load_rows, pointer, {}, results, sources).mode =
                      count | (form.take("trans") ? transposed : 0);
                  return form.last();
                });
}

void decode_transpose(Form& form) {
  take_shape(form);
  form.require({"trans"});
  const Reg source = form.source(1, form.type());
  emit_for_warp(form, form.elements(0, 1), Type::b32,
                [&](const std::vector<Reg>& results, Reg mask) -> Instruction& {
                  return form.emit(transpose, results, {source, mask});
                });
}

}  // namespace

Family matrix_family() {
  return {"Matrices",
          {{"mma", decode_product, "4- and 1-bit, .m8n8k4 of f16"},
           {"wmma", decode_wmma, "4- and 1-bit"},
           {"ldmatrix", decode_rows},
           {"stmatrix", decode_rows},
           {"movmatrix", decode_transpose}}};
}

}  // namespace warpcheck::executor
