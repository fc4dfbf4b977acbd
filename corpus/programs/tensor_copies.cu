// Random tensor copies in the modes whose maps only the driver can make: im2col, and interleaved layouts.
#include <algorithm>

#include "expect.h"
#include "hopper.h"

namespace {

constexpr int tile_words = 2048;
constexpr int tensor_words = 16384;
constexpr int copies_per_series = 40;

enum class Action { load, store, add };

struct Copy {
  bool im2col;
  Action action;
  int rank;
  int bytes;
  int at[5];
  uint16_t offsets[3];
};

#define COPY(...)                                                                                      \
  PTX(__VA_ARGS__ ::"r"(shared_address(tile)), "l"(&map), "r"(shared_address(&full)), "r"(copy.at[0]), \
      "r"(copy.at[1]), "r"(copy.at[2]), "r"(copy.at[3]), "r"(copy.at[4]), "h"(copy.offsets[0]),        \
      "h"(copy.offsets[1]), "h"(copy.offsets[2]))

#define COPY_IN_MODE(dimensions, load_mode, store_mode, at, offsets)                                 \
  if (copy.action == Action::load)                                                                   \
    COPY("cp.async.bulk.tensor." dimensions ".shared::cluster.global." load_mode                     \
         ".mbarrier::complete_tx::bytes [%0], [%1, " at "], [%2]" offsets ";");                      \
  if (copy.action == Action::store)                                                                  \
    COPY("cp.async.bulk.tensor." dimensions ".global.shared::cta." store_mode ".bulk_group [%1, " at \
         "], [%0];");                                                                                \
  if (copy.action == Action::add)                                                                    \
    COPY("cp.reduce.async.bulk.tensor." dimensions ".global.shared::cta.add." store_mode             \
         ".bulk_group [%1, " at "], [%0];");

#define COPY_OF_RANK(dimensions, at, offsets)                                   \
  if (copy.rank == dimensions && copy.im2col) {                                 \
    COPY_IN_MODE(#dimensions "d", "im2col", "im2col_no_offs", at, ", " offsets) \
  } else if (copy.rank == dimensions) {                                         \
    COPY_IN_MODE(#dimensions "d", "tile", "tile", at, "")                       \
  }

__global__ void run(const __grid_constant__ CUtensorMap map, Copy copy, uint32_t* result) {
  __shared__ alignas(1024) uint32_t tile[tile_words];
  __shared__ Mbarrier full;
  for (int n = threadIdx.x; n < tile_words; n += blockDim.x) tile[n] = ~n;
  if (threadIdx.x == 0) full.init(1);
  fence_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    full.expect(copy.action == Action::load ? copy.bytes : 0);
    COPY_OF_RANK(3, "{%3, %4, %5}", "{%8}")
    COPY_OF_RANK(4, "{%3, %4, %5, %6}", "{%8, %9}")
    COPY_OF_RANK(5, "{%3, %4, %5, %6, %7}", "{%8, %9, %10}")
    commit_stores();
    wait_for_stores();
  }
  full.wait(0);
  for (int n = threadIdx.x; n < tile_words; n += blockDim.x) result[n] = tile[n];
}

uint64_t state = 1;

int between(int low, int high) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return low + static_cast<int>((state >> 33) % (high - low + 1));
}

// A copy of 32-bit elements, with its map. An interleaved tensor's first dimension counts slices.
struct Trial {
  Trial(bool im2col, int slice, Action action) : copy{im2col, action, between(3, 5)} {
    const bool loads = action == Action::load;
    const int last = copy.rank - 1;
    const int channels = slice != 0 ? last - 1 : 0;
    interleave = static_cast<CUtensorMapInterleave>(slice / 16);
    swizzle = static_cast<CUtensorMapSwizzle>(slice == 32 ? 1 : between(0, 3));
    box[0] = 4 * between(1, slice != 0 || swizzle == 0 ? 2 : 1 << swizzle);
    copy.bytes = slice != 0 ? slice : 4 * box[0];
    uint64_t span = 0;
    for (int n = 0, image = 0; n <= last; ++n) {
      const int extent = n == 0 && slice == 0 ? between(1, 24) : between(1, 4);
      extents[n] = extent;
      if (n != 0) strides[n - 1] = span;
      span = n == 0 ? 128 : span * extent + 32 * between(0, 1);
      if (n == channels) {
        copy.at[n] = slice != 0 ? between(0, extent - 1) : 4 * between(loads ? -1 : 0, 3);
        continue;
      }
      steps[n] = between(0, 2) == 0 ? between(2, 3) : 1;
      copy.at[n] = between(loads && !im2col ? -1 : 0, extent - 1);
      if (!im2col) {
        if (n != 0) box[n] = between(1, 3);
        copy.bytes *= (box[n] + steps[n] - 1) / steps[n];
      } else if (n != last) {
        lower[image] = between(loads ? -2 : 0, std::min(1, extent - 1));
        upper[image] = between(std::max(-2, lower[image] + 1 - extent), loads ? 2 : 0);
        copy.at[n] = between(lower[image], extent + upper[image] - 1);
        copy.offsets[image++] = between(0, 1);
      }
    }
    if (im2col) copy.bytes *= box[1] = between(1, 60);
  }

  CUresult encode(CUtensorMap& map, void* tensor) const {
    const auto type = CU_TENSOR_MAP_DATA_TYPE_UINT32;
    const auto promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
    const auto fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    return copy.im2col
               ? cuTensorMapEncodeIm2col(&map, type, copy.rank, tensor, extents, strides, lower, upper,
                                         box[0], box[1], steps, interleave, swizzle, promotion, fill)
               : cuTensorMapEncodeTiled(&map, type, copy.rank, tensor, extents, strides, box, steps,
                                        interleave, swizzle, promotion, fill);
  }

  Copy copy;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  cuuint64_t extents[5];
  cuuint64_t strides[4];
  cuuint32_t box[5]{1, 1, 1, 1, 1};
  cuuint32_t steps[5]{1, 1, 1, 1, 1};
  int lower[3];
  int upper[3];
};

uint64_t digest_of_series(bool im2col, int slice, Action action) {
  const std::vector<uint32_t> numbers = tabulate<uint32_t>(tensor_words, [](int n) { return n + 1; });
  uint64_t digest = 0;
  for (int n = 0; n < copies_per_series; ++n) {
    const Trial trial(im2col, slice, action);
    const DeviceArray tensor(numbers);
    const DeviceArray<uint32_t> tile(tile_words);
    CUtensorMap map;
    EXPECT(trial.encode(map, tensor) == CUDA_SUCCESS);
    run<<<1, 32>>>(map, trial.copy, tile);
    for (const uint32_t word : (action == Action::load ? tile : tensor).read())
      digest = (digest ^ word) * 0x100000001B3 + (digest >> 40);
  }
  return digest;
}

// What an H200 gave.
constexpr struct {
  bool im2col;
  int slice;
  uint64_t digests[3];  // By Action.
} answers[]{
    {true, 0, {0x2fa959e448b636b9, 0x1025b69ae395f766, 0xfa587036d97f6468}},
    {true, 16, {0x6eb727f385670f8f, 0x3aee95b03023ea58, 0x3556052775d737da}},
    {true, 32, {0x6eb9b997a5818124, 0x3db2f9423d0500e5, 0x7b9ba06db964ca46}},
    {false, 16, {0x7de8b5f9c8eb66ba, 0x89816f4e2f0350d1, 0x16fe3da50a497e29}},
    {false, 32, {0xb1c7b2fde7d2789d, 0x33b09e57ff14f96, 0x6c4c9d2cd80755a0}},
};

void test_copies() {
  bool same = true;
  for (const auto& [im2col, slice, digests] : answers) {
    for (const Action action : {Action::load, Action::store, Action::add}) {
      const uint64_t digest = digest_of_series(im2col, slice, action);
      std::printf("im2col %d, slices of %d, action %d: 0x%lx\n", im2col, slice, static_cast<int>(action),
                  digest);
      same &= digest == digests[static_cast<int>(action)];
    }
  }
  EXPECT(same);
}

void test_refusals() {
  const DeviceArray<uint32_t> tensor(tensor_words);
  const auto refuses = [&](bool im2col, int slice, auto change) {
    Trial trial(im2col, slice, Action::load);
    change(trial);
    CUtensorMap map;
    return trial.encode(map, tensor) == CUDA_ERROR_INVALID_VALUE;
  };
  EXPECT(refuses(true, 0, [](Trial& trial) { trial.copy.rank = 2; }));
  EXPECT(refuses(true, 0, [](Trial& trial) { trial.box[1] = 1025; }));
  EXPECT(refuses(true, 0, [](Trial& trial) { trial.box[1] = 65537; }));
  EXPECT(refuses(true, 0, [](Trial& trial) { trial.lower[0] = -32769; }));
  EXPECT(refuses(true, 0, [](Trial& trial) { trial.lower[0] = trial.extents[1] + trial.upper[0]; }));
  EXPECT(refuses(false, 16, [](Trial& trial) { trial.copy.rank = 2; }));
  EXPECT(refuses(false, 16, [](Trial& trial) { trial.box[0] = 3; }));
  EXPECT(refuses(false, 32, [](Trial& trial) { trial.strides[0] += 16; }));
}

}  // namespace

int main() {
  test_copies();
  test_refusals();
}
