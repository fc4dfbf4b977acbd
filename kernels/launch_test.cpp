// The maps from a shape to its launch cover everything once, and bad arguments launch nothing. Needs no GPU.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <vector>

#include "kernels/common/sweep.h"
#include "kernels/triplet_loss/plan.h"
#include "kernels/triu_matmul/tile_order.h"
#include "kernels/warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

TEST(TileOrder, EachTileOnOrAboveTheDiagonalHasOneBlock) {
  for (int tiles = 1; tiles <= 90; ++tiles) {
    std::vector<bool> seen(tiles * tiles);
    for (int64_t block = 0; block < triangle_size(tiles); ++block) {
      const auto [row, col] = tile_of_block(tiles, band_for(tiles), block);
      ASSERT_TRUE(0 <= row && row <= col && col < tiles) << tiles << " tiles, block " << block;
      ASSERT_FALSE(seen[row * tiles + col]) << tiles << " tiles, block " << block;
      seen[row * tiles + col] = true;
    }
  }
}

TEST(TileOrder, NoTileStartsAfterOneThatIsAWholeBandShorter) {
  for (const int tiles : {32, 77}) {
    int64_t shortest = tiles;
    for (int64_t block = 0; block < triangle_size(tiles); ++block) {
      const auto [row, col] = tile_of_block(tiles, band_for(tiles), block);
      ASSERT_LT(col - row, shortest + band_for(tiles));
      shortest = std::min(shortest, col - row);
    }
  }
}

TEST(TileOrder, TheLargestGridEndsAtTheLastTile) {
  constexpr int tiles = 65535;
  const auto [row, col] = tile_of_block(tiles, band_for(tiles), triangle_size(tiles) - 1);
  EXPECT_EQ(row, tiles - 1);
  EXPECT_EQ(col, tiles - 1);
}

TEST(Sweep, RunsFollowEachOtherAndWholeOnesAreAligned) {
  for (int lead = 0; lead < Sweep<4>::line_size; ++lead) {
    for (int64_t count = 1; count < 300; ++count) {
      const Sweep<4> sweep{count, lead};
      const Grid grid = sweep.grid(32);
      int64_t next = 0;
      for (int64_t thread = 0; thread < grid.blocks * grid.threads; ++thread) {
        const auto run = sweep.run(thread);
        if (run.count == 0) continue;
        ASSERT_EQ(run.first, next);
        ASSERT_TRUE(run.count < 4 || (lead + run.first) % 4 == 0);
        next += run.count;
      }
      ASSERT_EQ(next, count);
    }
  }
}

void expect_each_row_once(const Teams& teams, int64_t blocks, int64_t batch) {
  ASSERT_TRUE(std::has_single_bit<unsigned>(teams.threads) && std::has_single_bit<unsigned>(teams.team_size));
  ASSERT_TRUE(teams.threads >= warp_size && teams.threads <= 1024 && teams.team_size <= teams.threads);
  EXPECT_LT(teams.row(blocks - 1, 0, 0), batch);
  EXPECT_GE(teams.row(blocks - 1, teams.passes - 1, teams.threads - 1), batch - 1);
}

void expect_cover(int64_t batch, int64_t dim, int pack_size) {
  SCOPED_TRACE(testing::Message() << batch << " x " << dim << " in packs of " << pack_size);
  const LossPlan plan = plan_loss(batch, dim, pack_size);
  ASSERT_LE(plan.blocks, max_grid_blocks);
  ASSERT_LE(plan.teams.threads, loss_plan::max_threads);
  switch (plan.rows) {
    case Rows::single:
      EXPECT_EQ(dim, 1);
      EXPECT_EQ(plan.blocks, ceil_div(batch * dim, plan.segment_length));
      break;
    case Rows::ragged: {
      EXPECT_EQ(plan.segment_length % (dim * pack_size), 0);
      EXPECT_LE(plan.segment_length, plan.teams.threads * loss_plan::ragged_packs * pack_size);
      EXPECT_LE(plan.teams.team_size, warp_size);
      EXPECT_EQ(plan.blocks, ceil_div(batch * dim, plan.segment_length));
      EXPECT_TRUE(std::has_single_bit<unsigned>(plan.teams.team_size));
      break;
    }
    case Rows::whole:
      EXPECT_EQ(plan.segment_length, dim);
      expect_each_row_once(plan.teams, plan.blocks, batch);
      break;
    case Rows::split:
      EXPECT_EQ(plan.blocks, batch * ceil_div(dim, plan.segment_length));
      expect_each_row_once(plan_final(batch, plan.segments_per_row), 1, batch);
      break;
  }
}

TEST(LossPlan, CoversEveryShapeInsideTheLaunchLimits) {
  std::vector<int64_t> sizes;
  for (int bits = 1; bits <= 36; ++bits) {
    for (const int step : {-1, 0, 1}) sizes.push_back((int64_t{1} << bits) + step);
  }
  for (const int64_t batch : sizes) {
    for (const int64_t dim : sizes) {
      if (batch > (int64_t{1} << 40) / dim) break;
      expect_cover(batch, dim, 4);
      expect_cover(batch, dim, 2);
    }
  }
}

TEST(Arguments, BadOnesAreRefusedBeforeTheDeviceIsTouched) {
  alignas(16) float memory[64] = {};
  float* const x = memory;
  float* const y = memory + 32;
  auto* const odd = reinterpret_cast<float*>(reinterpret_cast<char*>(memory) + 2);
  int64_t indices[16];
  const cudaError_t results[] = {
      scalar_mul(x, 1, y, -1, nullptr),
      scalar_mul(nullptr, 1, y, 4, nullptr),
      scalar_mul(odd, 1, y, 4, nullptr),
      scalar_mul(x, 1, x + 1, 4, nullptr),
      scalar_mul(x, 1, x, INT64_MAX, nullptr),
      triu_matmul(x, x, y, -1, nullptr),
      triu_matmul(x, x, nullptr, 2, nullptr),
      triu_matmul(x, y, y + 3, 2, nullptr),
      triu_matmul(x, x, y, int64_t{1} << 32, nullptr),
      triplet_loss(x, x, x, y, -1, 2, 1, nullptr),
      triplet_loss(x, x, x, y, 0, -1, 1, nullptr),
      triplet_loss(x, x, x, nullptr, 0, 0, 1, nullptr),
      triplet_loss(x, x, x, y, 2, 2, 0, nullptr),
      triplet_loss(x, x, x, y, 2, 2, NAN, nullptr),
      triplet_loss(x, x, x, y, int64_t{1} << 32, int64_t{1} << 32, 1, nullptr),
      triu_indices(int64_t{1} << 31, 0, 1, indices, indices + 8, nullptr),
      triu_indices(3, 4, 3, indices, indices + 8, nullptr),
      triu_indices(3, -1, 1, indices, indices + 8, nullptr),
      triu_indices(3, 0, 6, indices, indices + 5, nullptr),
  };
  for (std::size_t i = 0; i < std::size(results); ++i)
    EXPECT_EQ(results[i], cudaErrorInvalidValue) << "call " << i;
}

}  // namespace
}  // namespace warpcheck::kernels
