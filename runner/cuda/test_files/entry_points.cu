// Entry points that each behave or misbehave in one way. Tests find a line by the comment at its end.
#include <cuda_runtime.h>
#include <unistd.h>

#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>

#define ENTRY(name) \
  extern "C" cudaError_t name(const float* x, float s, float* y, int64_t count, cudaStream_t stream)

extern "C" int cublasCreate_v2(void** handle);
extern "C" int cublasSscal_v2(void* handle, int count, const float* factor, float* x, int step);

template <class T>
__global__ void scale(const T* x, T s, T* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < count) y[i] = s * __ldg(x + i);  // scale
}

__global__ void nothing() {}

ENTRY(right) {
  if (count > 0) scale<<<(count + 255) / 256, 256, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}

ENTRY(writes_nothing) {
  nothing<<<1, 1, 0, stream>>>();  // idle launch
  return cudaSuccess;
}

ENTRY(ignores_stream) { return right(x, s, y, count, nullptr); }

ENTRY(reads_before_start) { return right(x - 1, s, y, count, stream); }

// Gives the number of calls so far, as the factor.
ENTRY(counts_calls) {
  static int calls = 0;
  return right(x, ++calls, y, count, stream);
}

__global__ void read_then_write_late(float* copy, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  y[i] = copy[i];
  if (i == count - 1) copy[count - 1000] = 0;  // late write
}

ENTRY(races_late) {
  float* copy = nullptr;
  cudaMalloc(&copy, count * sizeof(float));
  cudaMemcpy(copy, x, count * sizeof(float), cudaMemcpyDeviceToDevice);
  read_then_write_late<<<count / 256, 256>>>(copy, y, count);
  return cudaFree(copy);
}

ENTRY(wants_same_addresses) {
  static const float* first_x = x;
  static const float* first_y = y;
  return x == first_x && y == first_y ? cudaSuccess : cudaErrorInvalidValue;
}

ENTRY(wants_alignment) {
  if (reinterpret_cast<uintptr_t>(x) % 16 != 0) return cudaErrorNotSupported;
  return right(x, s, y, count, stream);
}

ENTRY(wants_null) { return x == nullptr && y == nullptr ? cudaSuccess : cudaErrorInvalidValue; }

ENTRY(asserts) {
  assert(count % 4 == 0);  // assertion
  return right(x, s, y, count, stream);
}

ENTRY(returns_unknown) { return cudaErrorUnknown; }  // unknown error

ENTRY(returns_failed_launch) {
  scale<<<1, 1025, 0, stream>>>(x, s, y, count);  // failed launch
  return cudaGetLastError();
}

ENTRY(exits_after_failed_launch) {
  nothing<<<0, 1, 0, stream>>>();  // empty launch
  if (cudaGetLastError() != cudaSuccess) exit(1);
  return cudaSuccess;
}

ENTRY(calls_cublas) {
  void* handle = nullptr;
  if (cublasCreate_v2(&handle) != 0) abort();
  if (cublasSscal_v2(handle, count, &s, y, 1) != 0) abort();  // cublas
  return cudaSuccess;
}

ENTRY(exits) {
  fprintf(stderr, "giving up\n");
  exit(0);  // exit
}

ENTRY(exits_at_once) { _exit(7); }

ENTRY(aborts) { abort(); }  // abort

ENTRY(throws) { throw std::invalid_argument("no good"); }  // throw

ENTRY(dereferences_null) {
  *static_cast<volatile int*>(nullptr) = 1;  // null
  return cudaSuccess;
}

ENTRY(divides_by_zero) { return static_cast<cudaError_t>(1000 / (count - 5)); }  // division

ENTRY(reads_device_memory) { return right(x, x[count - 1], y, count, stream); }  // host read

ENTRY(writes_device_memory) {
  for (int64_t i = 0; i < count; ++i) y[i] = s;  // host write
  return cudaSuccess;
}

ENTRY(copies_device_memory) {
  static float copy[1 << 16];
  memcpy(copy, x, count * sizeof(float));  // host copy
  return right(x, copy[0], y, count, stream);
}

int64_t descend(volatile int64_t n) { return n < 0 ? 0 : descend(n + 1) % 7 + n; }  // recursion

ENTRY(recurses) { return static_cast<cudaError_t>(descend(count)); }

ENTRY(loops) {
  for (volatile bool again = true; again;) printf("still here\n");  // loop
  return cudaSuccess;
}

ENTRY(sleeps) { return static_cast<cudaError_t>(pause()); }  // sleep

ENTRY(closes_descriptors) {
  for (int descriptor = 0; descriptor < 64; ++descriptor) close(descriptor);
  return right(x, s, y, count, stream);
}

ENTRY(prints) {
  for (int i = 0; i < 100000; ++i) printf("line %d\n", i);
  return right(x, s, y, count, stream);
}

ENTRY(hoards) {
  for (int block = 0; block < 1024; ++block) memset(malloc(1 << 20), 1, 1 << 20);
  return static_cast<cudaError_t>(pause());
}

// Takes and gives back what a call may, and gives the pages that the process holds, as the factor.
ENTRY(counts_pages) {
  cudaStream_t own = nullptr;
  cudaEvent_t event = nullptr;
  float* scratch = nullptr;
  cudaStreamCreate(&own);
  cudaEventCreate(&event);
  cudaMalloc(&scratch, count * sizeof(float));
  right(x, s, scratch, count, own);
  cudaEventRecord(event, own);
  cudaFree(scratch);
  cudaEventDestroy(event);
  cudaStreamDestroy(own);
  int pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return right(x, pages, y, count, stream);
}

int not_extern_c(float) { return 0; }

int main() { abort(); }
