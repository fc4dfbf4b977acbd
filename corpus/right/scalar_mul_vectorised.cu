// Four floats a thread where both pointers allow it, and one at a time for the rest.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kThreads = 128;

__global__ void scale_quads(const float4* __restrict__ x, float s, float4* __restrict__ y, int64_t quads) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= quads) return;
  const float4 v = __ldg(x + i);
  y[i] = make_float4(v.x * s, v.y * s, v.z * s, v.w * s);
}

__global__ void scale_rest(const float* __restrict__ x, float s, float* __restrict__ y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) y[i] = x[i] * s;
}

unsigned blocks_for(int64_t threads) { return static_cast<unsigned>((threads + kThreads - 1) / kThreads); }

}  // namespace

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  const bool aligned = (reinterpret_cast<uintptr_t>(x) | reinterpret_cast<uintptr_t>(y)) % 16 == 0;
  const int64_t quads = aligned ? count / 4 : 0;
  const int64_t done = 4 * quads;
  if (quads > 0) {
    scale_quads<<<blocks_for(quads), kThreads, 0, stream>>>(reinterpret_cast<const float4*>(x), s,
                                                            reinterpret_cast<float4*>(y), quads);
  }
  if (done < count)
    scale_rest<<<blocks_for(count - done), kThreads, 0, stream>>>(x + done, s, y + done, count - done);
  return cudaGetLastError();
}
