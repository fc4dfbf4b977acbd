// The kernels of executor_benchmark.

constexpr int tile = 16;

__global__ void tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float left[tile][tile];
  __shared__ float right[tile][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * tile + y;
  const int column = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void streaming(const float4* x, float4* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float4 v = x[i];
  y[i] = {3 * v.x, 3 * v.y, 3 * v.z, 3 * v.w};
}

// A thread for each element of the upper triangle, by columns, so that the lanes' loops differ.
__global__ void divergent(const float* a, const float* b, float* c, int n) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= n * (n + 1) / 2) return;
  const int column = (sqrt(8.0 * index + 1) - 1) / 2;
  const int row = index - column * (column + 1) / 2;
  float sum = 0;
  for (int k = row; k <= column; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

extern "C" void tiled_product(const float* a, const float* b, float* c, int n) {
  tiled<<<dim3(n / tile, n / tile), dim3(tile, tile)>>>(a, b, c, n);
}

extern "C" void stream_float4(const float* x, float* y, int count) {
  streaming<<<count / 1024, 256>>>(reinterpret_cast<const float4*>(x), reinterpret_cast<float4*>(y),
                                   count / 4);
}

extern "C" void packed_triangle(const float* a, const float* b, float* c, int n) {
  divergent<<<(n * (n + 1) / 2 + 255) / 256, 256>>>(a, b, c, n);
}
