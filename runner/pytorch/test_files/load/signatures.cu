// One function for each kind of signature that warpcheck.load must call.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <stdexcept>

enum class Mode : char { add, multiply };
struct Parameters {
  float* out;
  int sizes[2];
  double scale;
};
struct Counter {
  int count;
};

__constant__ float offset;
__constant__ float weights[4];
static int calls;
float* workspace;

__global__ void fill(float* out, float value) { out[threadIdx.x] = value; }
__global__ void fill(double* out, double value) { out[threadIdx.x] = -value; }
extern "C" __global__ void copy4(const float4* from, float4* to) { *to = *from; }
__global__ void widen(const __half* a, const __nv_bfloat16* b, const __nv_fp8_e4m3* c, __half d,
                      const float* optional, void* out) {
  *static_cast<float*>(out) = float(*a) + float(*b) + float(*c) + float(d) + (optional ? *optional : 0);
}

namespace outer {
namespace {
__global__ void apply(Parameters p, Mode mode, bool twice) {
  *p.out =
      (mode == Mode::add ? p.sizes[0] + p.sizes[1] : p.sizes[0] * p.sizes[1]) * p.scale * (twice ? 2 : 1);
}
}  // namespace
static unsigned volume(dim3 size, const long& factor) { return size.x * size.y * size.z * factor; }
}  // namespace outer

template <class T, int N = 2>
__global__ void times(T* values, T factor) {
  values[threadIdx.x] = values[threadIdx.x] * factor * T(N) + T(offset);
}

__global__ void through_shared(float* out) {
  extern __shared__ float room[];
  room[15000] = 3;
  *out = room[15000];
}

void set_offset(float value) {
  ++calls;
  cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 62000);
  cudaMemcpyToSymbol(offset, &value, sizeof value);
}

int count_calls(float* out, int more = 100) {
  through_shared<<<1, 1, 62000>>>(out);
  return calls += more;
}

cudaError_t launch(cudaStream_t stream, float* out, int count) {
  if (count > 32) return cudaErrorInvalidValue;
  if (count < 0) throw std::invalid_argument("a negative count");
  fill<<<1, count, 0, stream>>>(out, 7.0f);
  return cudaGetLastError();
}

__global__ void weigh(float* out) { *out = weights[0] * weights[1] + offset; }
void weigh_on_default_stream() { weigh<<<1, 1>>>(workspace); }

Counter* new_counter() { return new Counter{41}; }
int next(Counter* counter) { return ++counter->count; }
float2 swapped(float2 pair, __half2 unused) { return {pair.y, pair.x}; }

int main() { return 1; }
