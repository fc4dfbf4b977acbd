// Entry points whose faults a GPU can show. Tests find a line by the comment at its end.
#include <cuda_runtime.h>

#include <cassert>
#include <cstdint>

#define ENTRY(name) \
  extern "C" cudaError_t name(const float* x, float s, float* y, int64_t count, cudaStream_t stream)

namespace {

template <class T, class Count = int64_t>
__global__ void scale(const T* x, T s, T* y, Count count) {
  const Count i = blockIdx.x * Count{blockDim.x} + threadIdx.x;
  if (i < count) y[i] = s * x[i];
}

__global__ void store(float* y, float value) { *y = value; }

__global__ void store_wide(float* y) { asm volatile("st.v2.f32 [%0], {%1, %1};" ::"l"(y), "f"(1.0F)); }

__global__ void require(bool condition) { assert(condition); }

__global__ void idle(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) __nanosleep(1000);
}

template <class T>
cudaError_t launch(const T* x, T s, T* y, int64_t count, cudaStream_t stream) {
  if (count > 0) scale<<<(count + 255) / 256, 256, 0, stream>>>(x, s, y, count);  // scale
  return cudaGetLastError();
}

cudaStream_t own_stream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event);
  cudaEventDestroy(event);
}

}  // namespace

ENTRY(right) { return launch(x, s, y, count, stream); }

ENTRY(copies_bytes) { return cudaMemcpyAsync(y, x, count, cudaMemcpyDeviceToDevice, stream); }

ENTRY(declines) { return cudaErrorNotSupported; }

ENTRY(leaves_the_last) { return right(x, s, y, count - 1, stream); }

ENTRY(leaves_one_in_the_middle) {
  right(x, s, y, count / 3, stream);
  return right(x, s, y + count / 3 + 1, count - count / 3 - 1, stream);
}

ENTRY(writes_past_the_end) { return right(x, s, y, count + 1, stream); }

ENTRY(writes_before_the_start) {
  store<<<1, 1, 0, stream>>>(y - 2, s);  // before
  return cudaSuccess;
}

ENTRY(reads_past_the_end) { return right(x + 1, s, y, count, stream); }

ENTRY(changes_its_input) {
  right(x, s, y, count, stream);
  store<<<1, 1, 0, stream>>>(const_cast<float*>(x) + 3, s);  // change
  return cudaSuccess;
}

ENTRY(reads_fresh_memory) {
  float* scratch = nullptr;
  cudaMalloc(&scratch, count * sizeof(float));
  right(scratch, s, y, count, stream);
  return cudaFree(scratch);
}

ENTRY(writes_far_away) {
  store<<<1, 1, 0, stream>>>(nullptr, s);  // far
  return cudaSuccess;
}

ENTRY(writes_misaligned) {
  store_wide<<<1, 1, 0, stream>>>(y + 1);  // misaligned
  return cudaDeviceSynchronize();
}

ENTRY(asserts_on_device) {
  require<<<1, 1, 0, stream>>>(false);  // assert
  return cudaSuccess;
}

ENTRY(ignores_a_failed_launch) {
  store<<<1, 1025, 0, stream>>>(y, s);  // failed launch
  return cudaSuccess;
}

// A minute or two, so that the card is not left busy should the test die.
ENTRY(never_ends) {
  idle<<<1, 1, 0, stream>>>(100'000'000'000);  // endless
  return cudaSuccess;
}

ENTRY(counts_in_32_bits) {
  scale<float, uint32_t><<<(count + 255) / 256, 256, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}

ENTRY(ignores_stream) { return right(x, s, y, count, nullptr); }

ENTRY(forks_and_joins) {
  order(stream, own_stream());
  right(x, s, y, count, own_stream());
  order(own_stream(), stream);
  return cudaGetLastError();
}

ENTRY(forks_without_joining) {
  order(stream, own_stream());
  idle<<<1, 1, 0, own_stream()>>>(10'000'000);
  return right(x, s, y, count, own_stream());
}
