// How the rows of a batch are dealt out to blocks and threads.
//
// A plan depends on the shape alone, never on the card or the addresses, and fixes the order of every sum.
#pragma once

#include <cstdint>

#include "../common/portable.h"

namespace warpcheck::kernels {

// A team of threads works on one row at a time. A block's teams take consecutive rows, `passes` times over.
struct Teams {
  int threads;
  int team_size;  // A power of two, as is `threads`.
  int64_t passes;

  [[nodiscard]] WARPCHECK_HOST_DEVICE constexpr int per_block() const { return threads / team_size; }
  [[nodiscard]] WARPCHECK_HOST_DEVICE constexpr int64_t row(int64_t block, int64_t pass, int thread) const {
    return (block * passes + pass) * per_block() + thread / team_size;
  }
};

enum class Rows {
  single,  // A row is one element. Each block takes a segment of the batch.
  ragged,  // Short rows that cut packs. Each block reads a segment of the batch, and gives each row a team.
  whole,   // Each row has a team.
  split,   // Each block takes one of the segments of a row.
};

struct LossPlan {
  Rows rows;
  int64_t blocks;
  Teams teams;  // A block with single or split rows is one team. Only whole rows use `passes`.
  int64_t segments_per_row;
  int segment_length;
};

namespace loss_plan {

inline constexpr int max_threads = 512;
// Where rows need no more. Small blocks start and end at different times, and so keep the memory busy.
inline constexpr int usual_threads = 256;
inline constexpr int max_final_threads = 1024;
// The packs of each input that a thread loads before it uses the first.
inline constexpr int packs_in_flight = 2;
// Ragged rows fill a longer segment better.
inline constexpr int ragged_packs = 3;
// The bytes of partial results that a thread of the final block loads at once.
inline constexpr int final_bytes_in_flight = 128;
// How much of each input a block reads. Little, so that the blocks in flight read neighbouring memory, and
// still less when that would leave fewer blocks than a large card runs at once.
inline constexpr int block_elements = 8192;
inline constexpr int short_segment = 4096;
inline constexpr int full_grid = 1024;
// The final block would be slow over many split rows, so those stay whole, up to a length at which a thread's
// running sum is still accurate.
inline constexpr int many_rows = 4096;
inline constexpr int max_whole_row = 65536;
// Up to here, more passes cost less than a second launch.
inline constexpr int max_lone_passes = 4;

constexpr int power_of_two_covering(int64_t count, int limit) {
  int power = 1;
  while (power < count && power < limit) power *= 2;
  return power;
}

// One block for all of `rows` > 0 rows, each of which can occupy `width` threads.
constexpr Teams lone_block(int64_t rows, int64_t width, int thread_limit) {
  const int team_size = power_of_two_covering(width, thread_limit);
  const int threads = greater(warp_size, team_size * power_of_two_covering(rows, thread_limit / team_size));
  return {threads, team_size, ceil_div(rows, threads / team_size)};
}

}  // namespace loss_plan

// For batch > 0 and dim >= 0 whose product fits, and packs of `pack_size` elements.
constexpr LossPlan plan_loss(int64_t batch, int64_t dim, int pack_size) {
  using namespace loss_plan;
  const int segment_length =
      batch * dim < int64_t{full_grid} * short_segment ? short_segment : block_elements;
  const int per_thread = packs_in_flight * pack_size;
  if (dim == 1) {
    const int one_load = usual_threads * per_thread;
    const int length = batch <= 2 * one_load ? 2 * one_load : one_load;
    return {Rows::single, ceil_div(batch, length), {usual_threads, usual_threads, 1}, 1, length};
  }
  if (dim > (batch < many_rows ? segment_length : max_whole_row)) {
    const int64_t segments = ceil_div(dim, segment_length);
    return {Rows::split, batch * segments, {max_threads, max_threads, 1}, segments, segment_length};
  }
  Teams teams = lone_block(batch, ceil_div(dim, per_thread), max_threads);
  if (teams.passes <= max_lone_passes) return {Rows::whole, 1, teams, 1, static_cast<int>(dim)};
  if (dim % pack_size != 0 && dim <= usual_threads * ragged_packs) {
    // A segment is a multiple of `pack_size` rows, and so starts a pack.
    const auto rows = static_cast<int>(int64_t{usual_threads} * ragged_packs / dim * pack_size);
    const int team_size = lesser(warp_size, usual_threads / power_of_two_covering(rows, usual_threads));
    teams = {usual_threads, team_size, 1};
    return {Rows::ragged, ceil_div(batch, rows), teams, 1, static_cast<int>(rows * dim)};
  }
  teams = lone_block(batch, teams.team_size, greater(usual_threads, teams.team_size));
  const int64_t all_passes = teams.passes;
  const int64_t most = block_elements / (teams.per_block() * greater<int64_t>(dim, 1));
  teams.passes = greater<int64_t>(1, lesser(all_passes / (4 * full_grid), most));
  return {Rows::whole, ceil_div(all_passes, teams.passes), teams, 1, static_cast<int>(dim)};
}

// The block that adds up the sums of `blocks` blocks. A small one finds room on the card sooner.
constexpr int final_threads(int64_t blocks) {
  using namespace loss_plan;
  const int64_t needed = ceil_div(blocks, final_bytes_in_flight / sizeof(double));
  return greater(warp_size, power_of_two_covering(needed, max_final_threads));
}

// The block that adds up `parts` results for each of `rows` rows.
constexpr Teams plan_final(int64_t rows, int64_t parts) {
  // Rows come first: a team of more than a warp needs barriers in every pass.
  const int64_t spare =
      greater<int64_t>(loss_plan::max_final_threads / rows, lesser<int64_t>(parts / 8, warp_size));
  return loss_plan::lone_block(rows, lesser(parts, spare), loss_plan::max_final_threads);
}

}  // namespace warpcheck::kernels
