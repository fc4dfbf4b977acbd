// The launch of triu_matmul pairs its blocks one to one with the tiles on or above the diagonal.
#include "kernels/triu_matmul/tile_order.h"

#include "target.h"

namespace warpcheck::kernels {
namespace {

constexpr int most_tiles = 65535;

// The inverse, by counting the tiles that come earlier.
int64_t block_of_tile(int64_t tiles, int64_t band, Cell tile) {
  const int64_t diagonal = tiles - 1 - (tile.col - tile.row);
  const int64_t first = diagonal / band * band;
  const int64_t end = lesser(first + band, tiles);
  int64_t earlier = first * (first + 1) / 2;
  for (int64_t d = first; d < end; ++d) {
    earlier += lesser(d < diagonal ? tile.row + 1 : tile.row, d + 1);
  }
  return earlier;
}

void check(int tiles, fuzz::Numbers& numbers) {
  const int band = band_for(tiles);
  const int64_t blocks = triangle_size(tiles);
  REQUIRE(blocks <= max_grid_blocks);

  // As many blocks as tiles, and no two with the same one.
  const int64_t block = numbers.size_between(0, blocks - 1);
  for (const int64_t each : {block, blocks - 1 - block}) {
    const Cell tile = tile_of_block(tiles, band, each);
    REQUIRE(0 <= tile.row && tile.row <= tile.col && tile.col < tiles);
    REQUIRE(block_of_tile(tiles, band, tile) == each);
  }

  const int64_t row = numbers.size_between(0, tiles - 1);
  for (const int64_t col : {row, numbers.between(row, tiles - 1), int64_t{tiles} - 1}) {
    const int64_t owner = block_of_tile(tiles, band, {row, col});
    REQUIRE(owner < blocks);
    const Cell tile = tile_of_block(tiles, band, owner);
    REQUIRE(tile.row == row && tile.col == col);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Numbers numbers(data, size);
  check(static_cast<int>(numbers.size_between(1, most_tiles)), numbers);
  return 0;
}

}  // namespace warpcheck::kernels
