// The benchmark's limit for a reduction: a kernel that reads its input and does nothing else.
#include <cstdint>

namespace {

constexpr int threads = 256;
constexpr int loads = 4;

__global__ void read_words(const uint4* data, int64_t count, unsigned* sink) {
  const int64_t first = int64_t{blockIdx.x} * threads * loads + threadIdx.x;
  uint4 words[loads] = {};
#pragma unroll
  for (int i = 0; i < loads; ++i) {
    if (first + i * threads < count) words[i] = data[first + i * threads];
  }
  unsigned mixed = 0;
#pragma unroll
  for (const uint4& word : words) mixed ^= word.x ^ word.y ^ word.z ^ word.w;
  // Almost never true, but the compiler cannot drop the loads.
  if (mixed == 0x9e3779b9) atomicAdd(sink, 1);
}

}  // namespace

// Reads the whole 16-byte words of an aligned array.
extern "C" cudaError_t read_bytes(const uint4* data, int64_t bytes, unsigned* sink, cudaStream_t stream) {
  const int64_t count = bytes / 16;
  read_words<<<count / (threads * loads) + 1, threads, 0, stream>>>(data, count, sink);
  return cudaGetLastError();
}
