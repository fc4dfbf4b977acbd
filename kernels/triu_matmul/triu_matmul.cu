// c = triu(a @ b) for upper-triangular a and b.
//
// A block computes one tile on or above the diagonal, from the terms between its first row and its last
// column, and clears the tile's mirror image. hopper/ does that for float32 on sm_90a. The kernel here serves
// the rest, in one launch and with no workspace. In each step every warp multiplies slabs from shared memory,
// stores one slab for the next step, and starts to load one for the step after that.
#include <type_traits>

#include "../common/arguments.h"
#include "../common/try.h"
#include "../warpcheck_kernels.h"
#include "double_slab.cuh"
#include "float_slab.cuh"
#include "hopper/launch.cuh"
#include "tile_order.h"

namespace warpcheck::kernels {
namespace {

// A tile of `slabs` x `slabs` squares. It has a warp for each slab of a, then one for each slab of b.
template <class T, int slabs>
struct Tile {
  using Slab = std::conditional_t<std::is_same_v<T, float>, FloatSlab, DoubleSlab>;
  static constexpr int side = slabs * slab_side;
  static constexpr int warps = 2 * slabs;
  static constexpr int threads = warps * warp_size;
  static constexpr int squares_per_warp = slabs / 2;
  static constexpr int shared_bytes = 2 * warps * sizeof(Slab);
};

constexpr int small_tile = 2;
constexpr int large_tile = 4;

// The macro lets a check reach the largest tiles at small sizes.
constexpr int from_size([[maybe_unused]] int n) {
#ifdef WARPCHECK_ALWAYS_LARGE_TILES
  return 0;
#else
  return n;
#endif
}

// Below these, large tiles are too few to fill the card.
template <class T>
constexpr int large_tiles_from = from_size(std::is_same_v<T, float> ? 2816 : 3584);
constexpr int large_hopper_tiles_from = from_size(2433);
// Below this, a second launch costs more than it saves.
constexpr int hopper_from = from_size(129);

template <class T, int slabs, bool aligned>
__global__ void __launch_bounds__(Tile<T, slabs>::threads, slabs == small_tile ? 2 : 1)
    multiply(const Matrices<T, aligned> matrices, int tiles, int band) {
  using Shape = Tile<T, slabs>;
  using Slab = typename Shape::Slab;
  constexpr int depth = slab_depth<T>;
  extern __shared__ uint4 shared[];
  Slab* current = reinterpret_cast<Slab*>(shared);
  Slab* next = current + Shape::warps;

  const Cell tile = tile_of_block(tiles, band, blockIdx.x);
  const int tile_row = static_cast<int>(tile.row) * Shape::side;
  const int tile_col = static_cast<int>(tile.col) * Shape::side;
  const int end = min(tile_col + Shape::side, matrices.n);

  // Warps w and w + 4 of a large tile share a tensor core. They take opposite corners, so that near the
  // diagonal, where squares run out of terms, each core loses as much work as the others.
  const int warp = warp_id();
  const bool loads_a = warp < slabs;
  const int a_slab = loads_a ? 0 : Shape::squares_per_warp;
  const int b_slab = loads_a ? warp : Shape::warps - 1 - warp;
  const int row = tile_row + a_slab * slab_side;
  const int col = tile_col + b_slab * slab_side;

  Strip<T> strip;
  const auto load_a = [&](int term) {
    strip = matrices.template load_strip<depth>(matrices.a, tile_row + warp * slab_side, term);
  };
  const auto load_b = [&](int term) {
    strip = matrices.template load_strip<slab_side>(matrices.b, term, col);
  };
  if (loads_a) {
    load_a(tile_row);
  } else {
    load_b(tile_row);
  }
  if (tile_row != tile_col)
    matrices.template clear_tile<Shape::side, Shape::threads>(tile_col, tile_row, threadIdx.x);

  // Of two warps that share a tensor core, one stores its slab first and the other multiplies first.
  Sums<T> sums[Shape::squares_per_warp] = {};
  for (int term = tile_row - depth; term < end; term += depth) {
    const bool more = term + depth < end;
    if (more && loads_a) {
      next[warp].store_a(strip);
      load_a(term + 2 * depth);
    }
    if (term >= row && term < col + slab_side && col < matrices.n) {
      Slab::multiply(sums, current + a_slab, current[slabs + b_slab], matrices, row, col, term);
    }
    if (more && !loads_a) {
      next[slabs + b_slab].store_b(strip);
      load_b(term + 2 * depth);
    }
    __syncthreads();
    Slab* const used = current;
    current = next;
    next = used;
  }

#pragma unroll
  for (int s = 0; s < Shape::squares_per_warp; ++s) {
    sums[s].clear_below_diagonal(row + s * slab_side, col);
    matrices.store_sums(sums[s], row + s * slab_side, col);
  }
}

template <class T, int slabs, bool aligned>
cudaError_t launch(const Matrices<T, aligned>& matrices, cudaStream_t stream) {
  using Shape = Tile<T, slabs>;
  const auto tiles = static_cast<int>(ceil_div(matrices.n, Shape::side));
  multiply<T, slabs, aligned><<<triangle_size(tiles), Shape::threads, Shape::shared_bytes, stream>>>(
      matrices, tiles, band_for(tiles));
  return cudaGetLastError();
}

template <class T, bool aligned>
cudaError_t choose_tile(const Matrices<T, aligned>& matrices, cudaStream_t stream) {
  if constexpr (std::is_same_v<T, float>) {
    bool on_hopper = false;
    if (matrices.n >= hopper_from) WARPCHECK_TRY(hopper::is_compiled(on_hopper));
    if (on_hopper) {
      return matrices.n < large_hopper_tiles_from ? hopper::launch<hopper::small_side>(matrices, stream)
                                                  : hopper::launch<hopper::large_side>(matrices, stream);
    }
  }
  if (matrices.n < large_tiles_from<T>) return launch<T, small_tile>(matrices, stream);
  constexpr int needed = Tile<T, large_tile>::shared_bytes;
  int device = 0;
  int available = 0;
  WARPCHECK_TRY(cudaGetDevice(&device));
  WARPCHECK_TRY(cudaDeviceGetAttribute(&available, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  if (available < needed) return launch<T, small_tile>(matrices, stream);
  WARPCHECK_TRY(cudaFuncSetAttribute(multiply<T, large_tile, aligned>,
                                     cudaFuncAttributeMaxDynamicSharedMemorySize, needed));
  return launch<T, large_tile>(matrices, stream);
}

template <class T>
cudaError_t run(const T* a, const T* b, T* c, int64_t n, cudaStream_t stream) {
  // A grid has no room for more tiles, and no card for three matrices of 70 TB.
  constexpr int64_t max_n = int64_t{65535} * Tile<T, small_tile>::side;
  if (n > max_n || !is_array(a, n, n) || !is_array(b, n, n) || !is_array(c, n, n) ||
      overlap<T>(a, c, n * n) || overlap<T>(b, c, n * n)) {
    return cudaErrorInvalidValue;
  }
  if (n == 0) return cudaSuccess;
  if (n % Pack<T>::size == 0 && starts_a_pack(a) && starts_a_pack(b) && starts_a_pack(c)) {
    return choose_tile(Matrices<T, true>{a, b, c, static_cast<int>(n)}, stream);
  }
  return choose_tile(Matrices<T, false>{a, b, c, static_cast<int>(n)}, stream);
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  return warpcheck::kernels::run(a, b, c, n, stream);
}

cudaError_t triu_matmul_f64(const double* a, const double* b, double* c, int64_t n, cudaStream_t stream) {
  return warpcheck::kernels::run(a, b, c, n, stream);
}
