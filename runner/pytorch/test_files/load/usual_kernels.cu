// Right kernels of the usual shapes, for each of which warpcheck init must guess a right call.
#include <cuda_fp16.h>
#define TILE 32
__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float a[TILE][TILE];
  int row = blockIdx.y * TILE + threadIdx.y, col = blockIdx.x * TILE + threadIdx.x;
  if (row < M && col < N) {
    float s = 0;
    for (int k = 0; k < K; ++k) s += A[row * K + k] * B[k * N + col];
    C[row * N + col] = s;
  }
}
__global__ void rowsum(const half* in, float* out, int rows, int cols) {
  extern __shared__ float s[];
  float t = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) t += (float)in[blockIdx.x * cols + c];
  s[threadIdx.x] = t;
  __syncthreads();
  if (threadIdx.x == 0) {
    t = 0;
    for (int i = 0; i < blockDim.x; ++i) t += s[i];
    out[blockIdx.x] = t;
  }
}
template <typename T, int BLOCK>
__global__ void __launch_bounds__(BLOCK) relu(T* x, size_t n) {
  size_t i = (size_t)blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) x[i] = x[i] < 0 ? 0 : x[i];
}
__global__ void gather(const float4* src, const int* idx, float4* dst, int n) {
  int i = threadIdx.x + blockDim.x * blockIdx.x;
  if (i < n) dst[i] = src[idx[i]];
}
__global__ void twice(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
__global__ void addk(const float* a, float* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) b[i] += a[i];
}
void add(const float* a, float* b, int n, int block_size, cudaStream_t s) {
  if (n) addk<<<(n + block_size - 1) / block_size, block_size, 0, s>>>(a, b, n);
}
void add_cpu(const float* a, float* b, int n) {}
