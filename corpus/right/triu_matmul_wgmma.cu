// Hopper's pipeline. Each float is split into three bfloat16. One thread copies their tiles by TMA, a
// warpgroup multiplies them, and the two blocks of a cluster share each tile of B by multicast.
//
// options: --cases 20 -- -arch=sm_90a
#include "../programs/hopper.h"

namespace {

constexpr int parts = 3;
constexpr int tile_rows = 64;
constexpr int tile_columns = 32;
constexpr int depth = 32;
constexpr int stages = 2;
constexpr int pair = 2;

// B is transposed.
__global__ void split(const float* a, const float* b, uint16_t* a_parts, uint16_t* b_parts, int64_t n,
                      int64_t pitch) {
  const int64_t i = blockIdx.x;
  for (int64_t j = threadIdx.x; j < n; j += blockDim.x) {
    float left = a[i * n + j];
    float right = b[j * n + i];
    for (int part = 0; part < parts; ++part) {
      a_parts[(part * n + i) * pitch + j] = __float_as_uint(left) >> 16;
      b_parts[(part * n + i) * pitch + j] = __float_as_uint(right) >> 16;
      left -= __uint_as_float(__float_as_uint(left) & 0xFFFF0000U);
      right -= __uint_as_float(__float_as_uint(right) & 0xFFFF0000U);
    }
  }
}

struct Stage {
  uint16_t a[parts][tile_rows][depth];
  uint16_t b[parts][tile_columns][depth];
};

__global__ void __cluster_dims__(pair, 1, 1)
    multiply(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
             const __grid_constant__ CUtensorMap c, int n) {
  __shared__ alignas(1024) Stage ring[stages];
  __shared__ alignas(128) float result[tile_rows][tile_columns];
  __shared__ Mbarrier full[stages], empty[stages];
  const int top = blockIdx.x * tile_rows;
  const int left = blockIdx.y * tile_columns;
  const int first = blockIdx.x / pair * pair * tile_rows;
  if (left < first) return;
  const int steps = (left - first) / depth + 1;
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < stages; ++stage) {
      full[stage].init(1);
      empty[stage].init(pair);
    }
    fence_init();
  }
  relaxed_cluster_sync();

  if (threadIdx.x == 128) {
    // The last turns only wait, so that the other block's arrivals find this one alive.
    for (int step = 0; step < steps + stages; ++step) {
      const int stage = step % stages;
      if (step >= stages) empty[stage].wait((step / stages - 1) % 2);
      if (step >= steps) continue;
      full[stage].expect(sizeof(Stage));
      for (int part = 0; part < parts; ++part) {
        load_box(ring[stage].a[part], a, first + step * depth, top, part, full[stage]);
        if (part % pair == cluster_rank())
          multicast_box(ring[stage].b[part], b, first + step * depth, left, part, full[stage], 3);
      }
    }
  }
  if (threadIdx.x >= 128) return;

  // Tensor cores truncate their sums, so the small terms have their own.
  Sums large;
  Sums small;
  for (int step = 0; step < steps; ++step) {
    const Stage& stage = ring[step % stages];
    full[step % stages].wait(step / stages % 2);
    fence_products();
    for (int k = 0; k < depth; k += 16) {
      for (int i = 0; i < parts; ++i) {
        for (int j = 0; i + j < parts; ++j)
          (i + j == 0 ? large : small).add(&stage.a[i][0][k], &stage.b[j][0][k]);
      }
    }
    commit_products();
    wait_for_products<1>();
    if (step > 0 && threadIdx.x < pair) empty[(step - 1) % stages].arrive_in(threadIdx.x);
  }
  wait_for_products<0>();
  if (threadIdx.x < pair) empty[(steps - 1) % stages].arrive_in(threadIdx.x);
  large.pin();
  small.pin();
  for (int at = 0; at < Sums::count; ++at)
    result[Sums::row(at)][Sums::column(at)] = large.v[at] + small.v[at];
  fence_proxy();
  PTX("bar.sync 1, 128;" ::);
  if (threadIdx.x == 0 && top < n) {
    store_box(c, left, top, 0, result);
    commit_stores();
    wait_for_stores();
  }
}

// An infinity spoils the zeros beside it, and has no remainder, so such sums are made again plainly.
__global__ void finish(const float* a, const float* b, const float* sums, float* c, int64_t n,
                       int64_t pitch) {
  const int64_t i = blockIdx.x;
  for (int64_t j = threadIdx.x; j < n; j += blockDim.x) {
    float sum = j < i ? 0 : sums[i * pitch + j];
    if (!isfinite(sum)) {
      sum = 0;
      for (int64_t k = i; k <= j; ++k) sum += a[i * n + k] * b[k * n + j];
    }
    c[i * n + j] = sum;
  }
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  const int64_t pitch = (n + 7) / 8 * 8;
  uint16_t* a_parts = nullptr;
  uint16_t* b_parts = nullptr;
  float* sums = nullptr;
  cudaError_t error = cudaMallocAsync(&a_parts, parts * n * pitch * sizeof *a_parts, stream);
  if (error == cudaSuccess) error = cudaMallocAsync(&b_parts, parts * n * pitch * sizeof *b_parts, stream);
  if (error == cudaSuccess) error = cudaMallocAsync(&sums, n * pitch * sizeof *sums, stream);
  if (error == cudaSuccess) {
    CUtensorMap maps[3];
    encode_map(maps[0], a_parts, parts, n, n, pitch, tile_rows);
    encode_map(maps[1], b_parts, parts, n, n, pitch, tile_columns);
    encode_map(maps[2], sums, 1, n, n, pitch, tile_rows);
    const dim3 grid((n + pair * tile_rows - 1) / (pair * tile_rows) * pair,
                    (n + tile_columns - 1) / tile_columns);
    split<<<n, 64, 0, stream>>>(a, b, a_parts, b_parts, n, pitch);
    multiply<<<grid, 160, 0, stream>>>(maps[0], maps[1], maps[2], n);
    finish<<<n, 64, 0, stream>>>(a, b, sums, c, n, pitch);
    error = cudaGetLastError();
  }
  for (void* buffer : {static_cast<void*>(a_parts), static_cast<void*>(b_parts), static_cast<void*>(sums)}) {
    if (buffer != nullptr) cudaFreeAsync(buffer, stream);
  }
  return error;
}
