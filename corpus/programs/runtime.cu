// The runtime API: streams, events, every kind of memory, attributes and errors.
// also: --default-stream per-thread
#include "expect.h"

constexpr int count = 256;
constexpr int bytes = count * sizeof(int);

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

__global__ void __launch_bounds__(64) through_shared(int* value, int last) {
  extern __shared__ int dynamic[];
  dynamic[last] = *value;
  *value = dynamic[last] + 1;
}

void check_streams() {
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t filled = nullptr;
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreate(&second));
  OK(cudaEventCreateWithFlags(&filled, cudaEventDisableTiming));
  int* pinned = nullptr;
  int* values = nullptr;
  OK(cudaMallocHost(&pinned, bytes));
  OK(cudaMallocAsync(&values, bytes, first));
  OK(cudaMemsetAsync(values, 0, bytes, first));
  add<<<1, count, 0, first>>>(values, 2);
  OK(cudaEventRecord(filled, first));
  OK(cudaStreamWaitEvent(second, filled));
  add<<<1, count, 0, second>>>(values, 3);
  OK(cudaMemcpyAsync(pinned, values, bytes, cudaMemcpyDefault, second));
  OK(cudaFreeAsync(values, second));
  OK(cudaLaunchHostFunc(
      second, [](void* data) { static_cast<int*>(data)[0] *= 2; }, pinned));
  add<<<1, count, 0, second>>>(pinned, 1);
  OK(cudaStreamSynchronize(second));
  EXPECT(pinned[0] == 11 && pinned[count - 1] == 6);
  float milliseconds = 0;
  EXPECT(cudaEventElapsedTime(&milliseconds, filled, filled) == cudaErrorInvalidResourceHandle);
  cudaGetLastError();
  OK(cudaFreeHost(pinned));
  OK(cudaEventDestroy(filled));
  OK(cudaStreamDestroy(first));
  OK(cudaStreamDestroy(second));
}

void check_memory() {
  int* managed = nullptr;
  OK(cudaMallocManaged(&managed, bytes));
  for (int n = 0; n < count; ++n) managed[n] = n;
  add<<<1, count>>>(managed, 1);
  OK(cudaDeviceSynchronize());
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, managed));
  EXPECT(managed[9] == 10 && attributes.type == cudaMemoryTypeManaged);

  int* pitched = nullptr;
  std::size_t pitch = 0;
  std::vector<int> back(count);
  OK(cudaMallocPitch(&pitched, &pitch, 64, 16));
  OK(cudaMemcpy2D(pitched, pitch, managed, 64, 64, 16, cudaMemcpyDefault));
  OK(cudaMemset2D(pitched, pitch, 0, 4, 16));
  OK(cudaMemcpy2D(back.data(), 64, pitched, pitch, 64, 16, cudaMemcpyDeviceToHost));
  EXPECT(back == tabulate<int>(count, [](int n) { return n % 16 == 0 ? 0 : n + 1; }));
  OK(cudaFree(pitched));
  OK(cudaFree(managed));

  EXPECT(cudaMalloc(&pitched, std::size_t{1} << 45) == cudaErrorMemoryAllocation);
  EXPECT(cudaPeekAtLastError() == cudaErrorMemoryAllocation &&
         cudaGetLastError() == cudaErrorMemoryAllocation);
  OK(cudaGetLastError());
}

void check_attributes() {
  cudaDeviceProp properties{};
  int processors = 0;
  OK(cudaGetDeviceProperties(&properties, 0));
  OK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  EXPECT(properties.warpSize == 32 && properties.multiProcessorCount == processors);

  constexpr int shared = 60 << 10;
  cudaFuncAttributes attributes{};
  OK(cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
  OK(cudaFuncGetAttributes(&attributes, through_shared));
  EXPECT(attributes.maxThreadsPerBlock == 64 && attributes.maxDynamicSharedSizeBytes == shared);
  int resident = 0;
  int block = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, through_shared, 64, shared));
  EXPECT(resident ==
         int(properties.sharedMemPerMultiprocessor / (shared + properties.reservedSharedMemPerBlock)));
  OK(cudaOccupancyMaxPotentialBlockSize(&resident, &block, add));
  EXPECT(resident * block == processors * properties.maxThreadsPerMultiProcessor);
  const DeviceArray<int> value(std::vector{4});
  through_shared<<<1, 1, shared>>>(value, shared / sizeof(int) - 1);
  EXPECT(value.read()[0] == 5);
}

int main() {
  check_streams();
  check_memory();
  check_attributes();
}
