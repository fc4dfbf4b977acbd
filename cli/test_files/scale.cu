// A right kernel, until a macro makes it misbehave.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
#ifdef BEYOND_US
  asm volatile("{ .reg .b32 r; vadd.s32.s32.s32 r, 1, 2; }");
#endif
  if (i < count) y[i] = x[i] * s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  printf("noise from the host code\n");
#ifdef MISBEHAVE
  if (count == 2) abort();
  if (count == 3) exit(0);
  for (volatile bool forever = count == 0; forever;) continue;
#endif
#ifdef ANNOUNCE
  fclose(fopen(getenv("ANNOUNCEMENT"), "w"));
#endif
  if (count > 0) scale<<<(count + 255) / 256, 256, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
