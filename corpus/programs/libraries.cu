// CUB and Thrust, whose scans and sorts wait on other blocks, and read what they never wrote.
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_histogram.cuh>
#include <numeric>

#include "expect.h"

constexpr int threads = 96;

__global__ void in_one_block(const int* in, int* sorted, int* sums) {
  using Sort = cub::BlockRadixSort<int, threads, 2>;
  using Scan = cub::BlockScan<int, threads>;
  using Reduce = cub::BlockReduce<int, threads>;
  __shared__ union {
    Sort::TempStorage sort;
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
  } storage;
  int keys[2] = {in[2 * threadIdx.x], in[2 * threadIdx.x + 1]};
  Sort(storage.sort).Sort(keys);
  sorted[2 * threadIdx.x] = keys[0];
  sorted[2 * threadIdx.x + 1] = keys[1];
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(in[threadIdx.x], sums[threadIdx.x]);
  __syncthreads();
  const int total = Reduce(storage.reduce).Sum(in[threadIdx.x], 70);
  if (threadIdx.x == 0) sums[threads] = total;
}

std::vector<int> to_host(const thrust::device_vector<int>& values) {
  std::vector<int> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

struct IsOdd {
  __host__ __device__ bool operator()(int n) const { return n % 2 != 0; }
};

struct ByLastDigit {
  __host__ __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

void check_block(std::vector<int> values) {
  values.resize(2 * threads);
  const DeviceArray<int> sorted(2 * threads);
  const DeviceArray<int> sums(threads + 1);
  in_one_block<<<1, threads>>>(DeviceArray(values), sorted, sums);
  EXPECT(sums.read() == tabulate<int>(threads + 1, [&](int n) {
           return std::accumulate(values.begin(), values.begin() + (n == threads ? 70 : n), 0);
         }));
  std::sort(values.begin(), values.end());
  EXPECT(sorted.read() == values);
}

void check_histogram(const std::vector<int>& values) {
  const DeviceArray<int> in(values);
  const DeviceArray<int> bins(10);
  std::size_t bytes = 0;
  const auto run = [&](void* scratch) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.data(), bins.data(), 11, 0, 1000,
                                               int(values.size()));
  };
  OK(run(nullptr));
  OK(run(DeviceArray<char>(bytes).data()));
  EXPECT(bins.read() == tabulate<int>(10, [&](int bin) {
           return std::count_if(values.begin(), values.end(), [&](int n) { return n / 100 == bin; });
         }));
}

void check_thrust(std::vector<int> values) {
  thrust::device_vector<int> in(values.begin(), values.end());
  thrust::device_vector<int> out(values.size());
  std::vector<int> expected(values.size());
  EXPECT(thrust::reduce(in.begin(), in.end()) == std::accumulate(values.begin(), values.end(), 0));
  thrust::inclusive_scan(in.begin(), in.end(), out.begin());
  std::partial_sum(values.begin(), values.end(), expected.begin());
  EXPECT(to_host(out) == expected);
  out.erase(thrust::copy_if(in.begin(), in.end(), out.begin(), IsOdd()), out.end());
  expected.erase(std::copy_if(values.begin(), values.end(), expected.begin(), IsOdd()), expected.end());
  EXPECT(to_host(out) == expected);
  thrust::stable_sort(in.begin(), in.end(), ByLastDigit());
  std::stable_sort(values.begin(), values.end(), ByLastDigit());
  EXPECT(to_host(in) == values);
  thrust::sort(in.begin(), in.end());
  std::sort(values.begin(), values.end());
  EXPECT(to_host(in) == values);
}

int main() {
  for (const int count : {333, 40'001}) {
    const auto values = tabulate<int>(count, [](int n) { return n * 7919 % 997; });
    check_block(values);
    check_histogram(values);
    check_thrust(values);
  }
}
