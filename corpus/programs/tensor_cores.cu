// Products through nvcuda::wmma, staged in shared memory by cp.async.
// also: -G
#include <cuda_bf16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include "expect.h"

namespace wmma = nvcuda::wmma;

constexpr int n = 32;

// A is by rows and B by columns. Each warp makes one tile of 2 A B.
template <class In, class Element, class Out, int M, int N, int K>
__global__ void multiply(const In* a, const In* b, Out* c) {
  __shared__ alignas(32) In staged[n * n];
  constexpr int each = 16 / sizeof(In);
  for (int at = threadIdx.x * each; at < n * n; at += blockDim.x * each) {
    __pipeline_memcpy_async(staged + at, a + at, 16);
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  const int row = threadIdx.x / 32 / (n / N) * M;
  const int column = threadIdx.x / 32 % (n / N) * N;
  wmma::fragment<wmma::matrix_a, M, N, K, Element, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, M, N, K, Element, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, M, N, K, Out> sum;
  wmma::fill_fragment(sum, Out(0));
  for (int k = 0; k < n; k += K) {
    wmma::load_matrix_sync(left, staged + row * n + k, n);
    wmma::load_matrix_sync(right, b + column * n + k, n);
    wmma::mma_sync(sum, left, right, sum);
  }
  for (int k = 0; k < sum.num_elements; ++k) sum.x[k] += sum.x[k];
  wmma::store_matrix_sync(c + row * n + column, sum, n, wmma::mem_row_major);
}

template <class In, class Element, class Out, int M, int N, int K>
void check() {
  const auto left = [](int at) { return at * 7 % 5 - 2; };
  const auto right = [](int at) { return at * 3 % 7 - 3; };
  const DeviceArray<Out> c(n * n);
  multiply<In, Element, Out, M, N, K><<<1, 32 * (n / M) * (n / N)>>>(
      DeviceArray(tabulate<In>(n * n, left)), DeviceArray(tabulate<In>(n * n, right)), c);
  const std::vector<Out> result = c.read();
  for (int at = 0; at < n * n; ++at) {
    int sum = 0;
    for (int k = 0; k < n; ++k) sum += left(at / n * n + k) * right(at % n * n + k);
    EXPECT(float(result[at]) == 2 * sum);
  }
}

int main() {
  check<half, half, float, 16, 16, 16>();
  check<half, half, half, 32, 8, 16>();
  check<nv_bfloat16, nv_bfloat16, float, 8, 32, 16>();
  check<float, wmma::precision::tf32, float, 16, 16, 8>();
  check<signed char, signed char, int, 16, 16, 16>();
  check<double, double, double, 8, 8, 4>();
}
