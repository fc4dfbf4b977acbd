// C++ on the device: indirect calls, recursion, variables of every space, the heap, printf and assert.
// also: -G
#include <cassert>

#include "expect.h"

__constant__ int weights[4] = {1, 2, 3, 4};
__constant__ float scale;
__device__ int counter = 100;
__device__ int* counter_address = &counter;
__managed__ int shared_with_host = 7;

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};

struct Strip : Shape {
  __device__ explicit Strip(int length) : length(length) {}
  __device__ int area() const override { return length; }
  int length;
};

__global__ void build(Shape** shapes) {
  const int n = threadIdx.x;
  shapes[n] = n % 3 == 0 ? static_cast<Shape*>(new Square(n)) : new Strip(n);
}

__global__ void measure(Shape** shapes, int* areas) {
  areas[threadIdx.x] = shapes[threadIdx.x]->area();
  delete shapes[threadIdx.x];
}

__device__ int twice(int n) { return 2 * n; }
__device__ int negated(int n) { return -n; }
__device__ int (*operations[])(int) = {twice, negated};

__host__ __device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

// It has padding, which copies carry along.
struct Record {
  char tag;
  double value;
  short parts[3];
};

__device__ __noinline__ Record doubled(Record record, int part) {
  record.value *= 2;
  record.parts[part] *= 2;
  return record;
}

__host__ __device__ int choose(int n) {
  // clang-format off
  switch (n % 9) {
    case 0: return n + 11;
    case 1: return n * n;
    case 2: n += 5; [[fallthrough]];
    case 3: return n / 3;
    case 4: return n ^ 21;
    case 5: return n << 4;
    case 6: return 100 % n;
    default: return -1;
  }
  // clang-format on
}

__global__ void compute(const __grid_constant__ Record first, int* results, Record* records) {
  const int n = threadIdx.x;
  int local[16];
  for (int k = 0; k <= n % 16; ++k) local[k] = k * weights[k % 4];
  int* stack = static_cast<int*>(alloca((n % 4 + 1) * sizeof(int)));
  for (int k = 0; k <= n % 4; ++k) stack[k] = k;
  results[n] =
      operations[n % 2](n) + fibonacci(n % 10) + choose(n) + local[n % 16] * int(scale) + stack[n % 4];
  records[n] = doubled(first, n % 3);
  unsigned short_address = __cvta_generic_to_grid_constant(&first);  // As Triton keeps a tensor map's.
  asm volatile("" : "+r"(short_address));
  assert(static_cast<const Record*>(__cvta_grid_constant_to_generic(short_address))->tag == first.tag);
  atomicAdd(counter_address, shared_with_host);
  assert(n < blockDim.x);
  if (n == 1) printf("%s %d %5.2f %lld %c\n", "printed:", n, first.value, 1LL << 40, first.tag);
}

int main() {
  constexpr int count = 48;
  const DeviceArray<int> results(count);
  const DeviceArray<Shape*> shapes(count);
  build<<<1, count>>>(shapes);
  measure<<<1, count>>>(shapes, results);
  EXPECT(results.read() == tabulate<int>(count, [](int n) { return n % 3 == 0 ? n * n : n; }));

  const float three = 3;
  OK(cudaMemcpyToSymbol(scale, &three, sizeof three));
  shared_with_host += 1;
  const DeviceArray<Record> records(count);
  compute<<<1, count>>>({'r', 1.25, {1, 2, 3}}, results, records);
  EXPECT(results.read() == tabulate<int>(count, [](int n) {
           return (n % 2 == 0 ? 2 * n : -n) + fibonacci(n % 10) + choose(n) + n % 16 * (n % 4 + 1) * 3 +
                  n % 4;
         }));
  const Record record = records.read()[4];
  EXPECT(record.tag == 'r' && record.value == 2.5 && record.parts[0] == 1 && record.parts[1] == 4);
  int total = 0;
  OK(cudaMemcpyFromSymbol(&total, counter, sizeof total));
  EXPECT(total == 100 + 8 * count);
}
