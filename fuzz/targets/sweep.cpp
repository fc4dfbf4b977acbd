// The launch of scalar_mul and triu_indices gives each element to one thread.
#include "kernels/common/sweep.h"

#include "target.h"

namespace warpcheck::kernels {
namespace {

template <int pack_size>
void check(fuzz::Numbers& numbers) {
  constexpr int64_t most_elements = INT64_MAX / (16 / pack_size);
  const int max_threads = 256 << numbers.below(2);
  const int lead = numbers.below(Sweep<pack_size>::line_size);
  const Sweep<pack_size> sweep{numbers.size_between(1, most_elements), lead};
  const Grid grid = sweep.grid(max_threads);
  REQUIRE(grid.blocks >= 1 && grid.threads >= 1 && grid.threads <= max_threads);
  // The kernels number their threads as if every block were full.
  REQUIRE(grid.threads == max_threads || grid.blocks == 1);
  if (grid.blocks > max_grid_blocks) {
    // The entry points refuse these, which no card has the memory for.
    REQUIRE(sweep.count > int64_t{1} << 39);
    return;
  }

  // Runs follow each other from 0 to the end, so a gap or an overlap shows between two neighbours.
  const int64_t threads = grid.blocks * grid.threads;
  const auto end_of = [&](int64_t thread) {
    const Run run = sweep.run(thread);
    return lesser(run.first + run.count, sweep.count);
  };
  REQUIRE(end_of(threads - 1) == sweep.count);
  for (const int64_t from :
       {int64_t{0}, numbers.between(0, threads - 1), greater<int64_t>(threads - 16, 0)}) {
    for (int64_t thread = from; thread < lesser(from + 16, threads); ++thread) {
      const Run run = sweep.run(thread);
      REQUIRE(run.count >= 0 && run.count <= pack_size);
      REQUIRE(lesser(run.first, sweep.count) == (thread == 0 ? 0 : end_of(thread - 1)));
      REQUIRE(run.count == 0 || run.first + run.count <= sweep.count);
      REQUIRE(run.count < pack_size || (lead + run.first) % pack_size == 0);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Numbers numbers(data, size);
  numbers.below(2) == 0 ? check<4>(numbers) : check<2>(numbers);
  return 0;
}

}  // namespace warpcheck::kernels
