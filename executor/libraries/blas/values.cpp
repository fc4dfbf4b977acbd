#include "executor/libraries/blas/values.h"

#include <fmt/core.h>

#include <algorithm>

#include "executor/instructions/arithmetic/rounding.h"
#include "executor/machine/access/region.h"

namespace warpcheck::executor::blas {
namespace {

using ptx::Type;
using std::int64_t;
using std::uint64_t;

uint64_t bits_of(double number, Type type) {
  if (type == Type::s8) return std::llrint(std::clamp<double>(number, INT8_MIN, INT8_MAX));
  if (type == Type::s32) return std::llrint(number);
  if (type == Type::f32) return to_word(static_cast<float>(number));
  return type == Type::f64 ? to_word(number)
                           : narrow(number, type, {size_of(type) == 1 ? flag::satfinite : 0});
}

void keep_triangle(const Matrix& matrix, Values& values) {
  for (int64_t column = 0; column < values.columns; ++column) {
    for (int64_t row = 0; row < values.rows; ++row) {
      const bool stored =
          row == column ? !matrix.unit_diagonal : (row < column) == (matrix.part == Matrix::Part::upper);
      if (stored) continue;
      values.numbers[values.at(row, column)] = row == column ? 1 : 0;
      values.states[values.at(row, column)] = ByteState::defined;
    }
  }
}

}  // namespace

double number_of(uint64_t bits, Type type) {
  if (type == Type::s8) return static_cast<std::int8_t>(bits);
  if (type == Type::s32) return static_cast<std::int32_t>(bits);
  if (type == Type::f32) return from_word<float>(bits);
  return type == Type::f64 ? from_word<double>(bits) : widen(bits, type);
}

// A matrix as runs of neighbouring elements.
struct Accesses::Lines {
  // visit(offset in the allocation, index of the line's first element in Values)
  template <class Visit>
  void for_each(Visit visit) const {
    for (int64_t line = 0; line < count; ++line) visit(offset + line * stride, line * line_step);
  }

  Allocation* allocation = nullptr;
  uint64_t offset = 0;
  int64_t count = 0;
  int64_t length = 0;
  int64_t stride = 0;  // In bytes.
  // In Values.
  int64_t line_step = 0;
  int64_t element_step = 0;
};

Accesses::Lines Accesses::locate(const Matrix& matrix, int64_t member, bool writes) {
  if (matrix.rows == 0 || matrix.columns == 0) return {};
  const int64_t size = size_of(matrix.type);
  Address address = reinterpret_cast<Address>(matrix.data) + member * matrix.batch_stride * size;
  // A pointer is read as the float64 that has its bits.
  if (matrix.listed)
    address =
        to_word(read({.name = matrix.name, .data = matrix.data, .type = Type::f64, .batch_stride = 1}, member)
                    .numbers[0]);
  Lines lines = matrix.row_stride == 1 ? Lines{.count = matrix.columns,
                                               .length = matrix.rows,
                                               .stride = matrix.column_stride * size,
                                               .line_step = matrix.rows,
                                               .element_step = 1}
                                       : Lines{.count = matrix.rows,
                                               .length = matrix.columns,
                                               .stride = matrix.row_stride * size,
                                               .line_step = 1,
                                               .element_step = matrix.rows};
  const uint64_t span = (lines.count - 1) * lines.stride + lines.length * size;
  const auto refuse = [&](Kind kind, const std::string& what) {
    device_.fail(device_.sticky_error = cudaErrorIllegalAddress,
                 {.kind = kind,
                  .message = fmt::format("{} {} {} as {} x {} elements over {} bytes{}", work_->who,
                                         writes ? "writes" : "reads", matrix.name, matrix.rows,
                                         matrix.columns, span, what),
                  .variant = fmt::format("{} {}", work_->who, matrix.name)});
  };
  lines.allocation = device_.machine.memory.find(address);
  if (lines.allocation == nullptr)
    refuse(Kind::out_of_bounds, ", through a pointer that is not the device's");
  const Allocation& allocation = *lines.allocation;
  lines.offset = address - allocation.address;
  if (!allocation.storage)
    refuse(Kind::out_of_bounds, " in " + describe(allocation) + ", which has been freed");
  if (lines.offset > allocation.size || span > allocation.size - lines.offset)
    refuse(Kind::out_of_bounds, ", " + describe_overrun(static_cast<int64_t>(lines.offset), span,
                                                        allocation.size, describe(allocation)));
  if (address % size != 0) refuse(Kind::misaligned, ", from an address that is not aligned for its elements");
  device_.stream_order.touch(
      allocation, {work_,
                   TouchedBytes({lines.offset, static_cast<uint64_t>(lines.length * size)},
                                {{static_cast<uint64_t>(lines.count), static_cast<uint64_t>(lines.stride)}}),
                   writes});
  device_.unwritten_host.refresh(allocation, {lines.offset, span});
  if (writes && allocation.role == Role::input)
    device_.machine.listener->on_finding(
        InputCheck::describe(work_->who, allocation, {lines.offset, 1}, work_->trace.site()));
  if (writes && device_.machine.options.trace_writers)
    device_.writers.on_host_write(allocation, {lines.offset, span}, work_->trace);
  return lines;
}

Values Accesses::read(const Matrix& matrix, int64_t member) {
  const Lines lines = locate(matrix, member, false);
  const uint64_t size = size_of(matrix.type);
  Values values(matrix.rows, matrix.columns);
  std::vector<std::byte> bytes(lines.length * size);
  std::vector<ByteState> states(bytes.size());
  lines.for_each([&](uint64_t offset, int64_t at) {
    lines.allocation->storage->read(offset, bytes, states);
    for (uint64_t byte = 0; byte < bytes.size(); byte += size, at += lines.element_step) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[byte], size);
      values.numbers[at] = number_of(bits, matrix.type);
      values.states[at] = states[byte] | states[byte + size - 1];
    }
  });
  if (matrix.part != Matrix::Part::all) keep_triangle(matrix, values);
  return values;
}

void Accesses::write(const Matrix& matrix, int64_t member, const Values& values) {
  const Lines lines = locate(matrix, member, true);
  const uint64_t size = size_of(matrix.type);
  std::vector<std::byte> bytes(lines.length * size);
  std::vector<ByteState> states(bytes.size());
  lines.for_each([&](uint64_t offset, int64_t at) {
    for (uint64_t byte = 0; byte < bytes.size(); byte += size, at += lines.element_step) {
      const uint64_t bits = bits_of(values.numbers[at], matrix.type);
      std::memcpy(&bytes[byte], &bits, size);
      const ByteState state = values.states[at];
      std::fill_n(&states[byte], size,
                  has(state, ByteState::unknown)     ? ByteState::unknown
                  : has(state, ByteState::unwritten) ? ByteState::computed
                                                     : state);
    }
    lines.allocation->storage->write(offset, bytes, states);
    if (!lines.allocation->on_host()) return;
    if (std::ranges::count(states, ByteState::unknown) != 0)
      device_.machine.listener->on_unknown_reached_host();
    if (std::ranges::count(states, ByteState::computed) != 0)
      device_.poisoned_stores.on_reached_host(*lines.allocation, work_->trace.site());
  });
}

void Accesses::skip(const Matrix& matrix, int64_t member, bool writes) {
  const Lines lines = locate(matrix, member, writes);
  if (!writes || lines.allocation == nullptr) return;
  if (lines.allocation->on_host()) return device_.machine.listener->on_unknown_reached_host();
  lines.allocation->storage->mark({lines.offset, static_cast<uint64_t>((lines.count - 1) * lines.stride +
                                                                       lines.length * size_of(matrix.type))},
                                  ByteState::unknown);
}

}  // namespace warpcheck::executor::blas
