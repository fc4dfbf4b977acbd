// Each thread finds a row by bisection, and walks through a short run of pairs from there.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kRun = 3;

__device__ int64_t row_start(int64_t n, int64_t row) { return row * (2 * n - row + 1) / 2; }

__global__ void decode(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols) {
  const int64_t begin = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * kRun;
  if (begin >= count) return;
  int64_t i = 0;
  for (int64_t past = n; past - i > 1;) {
    const int64_t middle = (i + past) / 2;
    if (row_start(n, middle) <= first + begin) {
      i = middle;
    } else {
      past = middle;
    }
  }
  int64_t j = i + (first + begin - row_start(n, i));
  for (int64_t k = begin; k < min(begin + kRun, count); ++k) {
    rows[k] = i;
    cols[k] = j;
    if (++j == n) j = ++i;
  }
}

}  // namespace

extern "C" cudaError_t triu_indices(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols,
                                    cudaStream_t stream) {
  if (count > 0)
    decode<<<(count + 64 * kRun - 1) / (64 * kRun), 64, 0, stream>>>(n, first, count, rows, cols);
  return cudaGetLastError();
}
