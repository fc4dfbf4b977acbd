// A softmax with a warp for each row. It passes allclose at any shape, and has a fault.
__global__ void softmax(const float* x, float* y, long rows, long cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = 0, sum = 0;
  for (long j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
  for (int lanes = 16; lanes > 0; lanes /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, lanes));
  for (long j = threadIdx.x; j < cols; j += 32) sum += expf(x[j] - top);
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
  for (long j = threadIdx.x; j < cols; j += 32) y[j] = expf(x[j] - top) / sum;
}
