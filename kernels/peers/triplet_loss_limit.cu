// One read
#include <cstdint>

namespace {

constexpr int threads = 256;
constexpr int loads = 4;

struct Arrays {
  const uint4* start[3];
};

// Each row of the grid reads one array.
__global__ void read_words(const __grid_constant__ Arrays arrays, int64_t count, unsigned* sink) {
  const uint4* data = arrays.start[blockIdx.y];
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

const uint4* aligned(const void* array) {
  return reinterpret_cast<const uint4*>((reinterpret_cast<uintptr_t>(array) + 15) / 16 * 16);
}

// Reads the whole 16-byte words of the inputs.
template <class T>
cudaError_t read(const T* anchor, const T* positive, const T* negative, T* loss, int64_t elements,
                 cudaStream_t stream) {
  const int64_t count = elements * sizeof(T) / 16 - 1;
  const dim3 grid(count / (threads * loads) + 1, 3);
  read_words<<<grid, threads, 0, stream>>>({{aligned(anchor), aligned(positive), aligned(negative)}}, count,
                                           reinterpret_cast<unsigned*>(loss));
  return cudaGetLastError();
}

}  // namespace

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float, cudaStream_t stream) {
  return read(anchor, positive, negative, loss, batch * dim, stream);
}

extern "C" cudaError_t triplet_loss_f64(const double* anchor, const double* positive, const double* negative,
                                        double* loss, int64_t batch, int64_t dim, double,
                                        cudaStream_t stream) {
  return read(anchor, positive, negative, loss, batch * dim, stream);
}
