// The launches of triplet_loss give each element to one team, inside the launch limits.
#include <bit>

#include "kernels/triplet_loss/plan.h"
#include "target.h"

namespace warpcheck::kernels {
namespace {

void check_block(const Teams& teams, int thread_limit) {
  REQUIRE(teams.threads >= warp_size && teams.threads <= thread_limit);
  REQUIRE(std::has_single_bit<unsigned>(teams.threads) && std::has_single_bit<unsigned>(teams.team_size));
  REQUIRE(teams.team_size <= teams.threads && teams.passes >= 1);
}

// Rows are numbered on from team to team, pass to pass and block to block, so that none has two teams.
void check_rows(const Teams& teams, int64_t blocks, int64_t rows, fuzz::Numbers& numbers) {
  const int last_thread = teams.threads - 1;
  REQUIRE(teams.row(0, 0, 0) == 0);
  REQUIRE(teams.row(blocks - 1, 0, 0) < rows);
  REQUIRE(teams.row(blocks - 1, teams.passes - 1, last_thread) >= rows - 1);
  const int64_t block = numbers.between(0, blocks - 1);
  const int64_t pass = numbers.between(0, teams.passes - 1);
  const auto thread = static_cast<int>(numbers.between(1, last_thread));
  const int step = thread % teams.team_size == 0 ? 1 : 0;
  REQUIRE(teams.row(block, pass, thread) == teams.row(block, pass, thread - 1) + step);
  const int64_t next = pass + 1 < teams.passes ? teams.row(block, pass + 1, 0) : teams.row(block + 1, 0, 0);
  REQUIRE(next == teams.row(block, pass, last_thread) + 1);
}

void check_segments(int64_t segments, int length, int64_t elements, int pack_size) {
  REQUIRE(length % pack_size == 0);
  REQUIRE((segments - 1) * length < elements && elements <= segments * length);
}

void check(int64_t batch, int64_t dim, int pack_size, fuzz::Numbers& numbers) {
  const LossPlan plan = plan_loss(batch, dim, pack_size);
  REQUIRE(plan.blocks >= 1);
  if (plan.blocks > max_grid_blocks) {
    // The entry point refuses these, which no card has the memory for.
    REQUIRE(batch * greater<int64_t>(dim, 1) > int64_t{1} << 39);
    return;
  }
  check_block(plan.teams, loss_plan::max_threads);
  switch (plan.rows) {
    case Rows::single:
      REQUIRE(dim == 1 && plan.teams.team_size == plan.teams.threads);
      check_segments(plan.blocks, plan.segment_length, batch * dim, pack_size);
      break;
    case Rows::ragged:
      REQUIRE(plan.segment_length % dim == 0 && plan.teams.team_size <= warp_size);
      REQUIRE(plan.segment_length <= plan.teams.threads * loss_plan::ragged_packs * pack_size);
      check_segments(plan.blocks, plan.segment_length, batch * dim, pack_size);
      check_rows(plan.teams, 1, plan.segment_length / dim, numbers);
      break;
    case Rows::whole:
      REQUIRE(plan.segment_length == dim);
      check_rows(plan.teams, plan.blocks, batch, numbers);
      break;
    case Rows::split:
      REQUIRE(plan.blocks == batch * plan.segments_per_row);
      check_segments(plan.segments_per_row, plan.segment_length, dim, pack_size);
      check_block(plan_final(batch, plan.segments_per_row), loss_plan::max_final_threads);
      check_rows(plan_final(batch, plan.segments_per_row), 1, batch, numbers);
      return;
  }
  const int threads = final_threads(plan.blocks);
  check_block({threads, threads, 1}, loss_plan::max_final_threads);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Numbers numbers(data, size);
  const int pack_size = 4 >> numbers.below(2);
  const int64_t most_elements = INT64_MAX / (16 / pack_size);
  const int64_t batch = numbers.size_between(1, most_elements);
  check(batch, numbers.size_between(0, most_elements / batch), pack_size, numbers);
  return 0;
}

}  // namespace warpcheck::kernels
