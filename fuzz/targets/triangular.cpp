// The triangular decode and encode agree with each packing's definition, worked out in 128 bits.
#include "kernels/triangular.h"

#include "target.h"

namespace warpcheck::kernels {
namespace {

// A line is a row or a column, whichever the packing keeps together.
void check(Packing packing, int64_t n, fuzz::Numbers& numbers) {
  const bool by_rows = packing == Packing::upper_by_rows || packing == Packing::lower_by_rows;
  const bool from_diagonal = packing == Packing::upper_by_rows || packing == Packing::lower_by_columns;
  const auto length = [&](int64_t line) { return from_diagonal ? n - line : line + 1; };
  const auto start = [&](int64_t line) { return __int128{line} * (length(0) + length(line - 1)) / 2; };
  REQUIRE(triangle_size(n) == start(n));

  const int64_t from_end = numbers.size_between(0, n - 1);
  const int64_t line = numbers.below(2) == 0 ? from_end : n - 1 - from_end;
  for (const int64_t offset : {int64_t{0}, length(line) - 1, numbers.between(0, length(line) - 1)}) {
    const int64_t along = from_diagonal ? line + offset : offset;
    const Cell cell = by_rows ? Cell{line, along} : Cell{along, line};
    const auto index = static_cast<int64_t>(start(line) + offset);
    const Cell decoded = decode(packing, n, index);
    REQUIRE(decoded.row == cell.row && decoded.col == cell.col);
    REQUIRE(encode(packing, n, cell) == index);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Numbers numbers(data, size);
  const auto packing = static_cast<Packing>(numbers.below(4));
  check(packing, numbers.size_between(1, max_triangle_side), numbers);
  return 0;
}

}  // namespace warpcheck::kernels
