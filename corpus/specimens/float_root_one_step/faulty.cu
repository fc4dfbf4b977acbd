// One step corrects the float square root, which is further off than that for n in the millions.
#include <cuda_runtime.h>

#include <cstdint>

__device__ int64_t triangular(int64_t k) { return k * (k + 1) / 2; }

__global__ void decode(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols) {
  const int64_t k = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k >= count) return;
  const int64_t from_end = triangular(n) - 1 - (first + k);
  int64_t below = (sqrtf(8 * static_cast<float>(from_end) + 1) - 1) / 2;
  if (triangular(below) > from_end) --below;
  if (triangular(below + 1) <= from_end) ++below;
  rows[k] = n - 1 - below;                           // fault: wrong-value in huge
  cols[k] = n - 1 - (from_end - triangular(below));  // fault: wrong-value in huge
}

extern "C" cudaError_t triu_indices(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols,
                                    cudaStream_t stream) {
  if (count > 0) decode<<<(count + 63) / 64, 64, 0, stream>>>(n, first, count, rows, cols);
  return cudaGetLastError();
}
