// The API's questions about the device, answered as an H100 does.
#include <algorithm>
#include <cstring>

#include "executor/runtime/device.h"

using namespace warpcheck::executor;

namespace {

constexpr int clock_khz = 1'980'000;
constexpr int memory_clock_khz = 2'619'000;

cudaDeviceProp make_properties() {
  using namespace hardware;
  cudaDeviceProp all{};
  std::strncpy(all.name, "NVIDIA H100 80GB HBM3 (warpcheck)", sizeof all.name - 1);
  all.major = architecture / 10;
  all.minor = architecture % 10;
  all.totalGlobalMem = memory_size;
  all.totalConstMem = 65536;
  all.sharedMemPerBlock = default_shared;
  all.sharedMemPerBlockOptin = opt_in_shared;
  all.sharedMemPerMultiprocessor = shared_per_multiprocessor;
  all.reservedSharedMemPerBlock = reserved_shared_per_block;
  all.regsPerBlock = all.regsPerMultiprocessor = registers_per_multiprocessor;
  all.warpSize = warp_size;
  all.memPitch = INT32_MAX;
  all.maxThreadsPerBlock = max_threads_per_block;
  all.maxThreadsPerMultiProcessor = max_threads_per_multiprocessor;
  all.maxBlocksPerMultiProcessor = max_blocks_per_multiprocessor;
  std::ranges::copy(std::array{max_block.x, max_block.y, max_block.z}, all.maxThreadsDim);
  std::ranges::copy(std::array{max_grid.x, max_grid.y, max_grid.z}, all.maxGridSize);
  all.multiProcessorCount = multiprocessors;
  all.textureAlignment = 512;
  all.texturePitchAlignment = 32;
  all.memoryBusWidth = 5120;
  all.l2CacheSize = 50 << 20;
  all.asyncEngineCount = 3;
  all.canMapHostMemory = all.concurrentKernels = all.unifiedAddressing = all.managedMemory = all.ECCEnabled =
      1;
  all.concurrentManagedAccess = all.cooperativeLaunch = all.streamPrioritiesSupported = 1;
  all.globalL1CacheSupported = all.localL1CacheSupported = all.computePreemptionSupported = 1;
  all.canUseHostPointerForRegisteredMem = all.hostRegisterSupported = all.memoryPoolsSupported = 1;
#if CUDART_VERSION < 13000
  all.clockRate = clock_khz;
  all.memoryClockRate = memory_clock_khz;
  all.deviceOverlap = 1;
#endif
  return all;
}

const cudaDeviceProp& properties(int ordinal) {
  static const cudaDeviceProp all = make_properties();
  require(ordinal == 0, cudaErrorInvalidDevice);
  return all;
}

int attribute_of(Device& device, const cudaDeviceProp& all, cudaDeviceAttr attribute) {
  const std::pair<cudaDeviceAttr, std::int64_t> table[]{
      {cudaDevAttrMaxThreadsPerBlock, all.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, all.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, all.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, all.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, all.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, all.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, all.maxGridSize[2]},
      {cudaDevAttrMaxSharedMemoryPerBlock, all.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, all.sharedMemPerMultiprocessor},
      {cudaDevAttrReservedSharedMemoryPerBlock, all.reservedSharedMemPerBlock},
      {cudaDevAttrTotalConstantMemory, all.totalConstMem},
      {cudaDevAttrWarpSize, all.warpSize},
      {cudaDevAttrMaxPitch, all.memPitch},
      {cudaDevAttrMaxRegistersPerBlock, all.regsPerBlock},
      {cudaDevAttrMaxRegistersPerMultiprocessor, all.regsPerMultiprocessor},
      {cudaDevAttrMaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, all.maxBlocksPerMultiProcessor},
      {cudaDevAttrMultiProcessorCount, all.multiProcessorCount},
      {cudaDevAttrComputeCapabilityMajor, all.major},
      {cudaDevAttrComputeCapabilityMinor, all.minor},
      {cudaDevAttrClockRate, clock_khz},
      {cudaDevAttrMemoryClockRate, memory_clock_khz},
      {cudaDevAttrGlobalMemoryBusWidth, all.memoryBusWidth},
      {cudaDevAttrL2CacheSize, all.l2CacheSize},
      {cudaDevAttrTextureAlignment, all.textureAlignment},
      {cudaDevAttrTexturePitchAlignment, all.texturePitchAlignment},
      {cudaDevAttrAsyncEngineCount, all.asyncEngineCount},
      {cudaDevAttrGpuOverlap, 1},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2},
      {cudaDevAttrCanMapHostMemory, all.canMapHostMemory},
      {cudaDevAttrConcurrentKernels, all.concurrentKernels},
      {cudaDevAttrUnifiedAddressing, all.unifiedAddressing},
      {cudaDevAttrManagedMemory, all.managedMemory},
      {cudaDevAttrEccEnabled, all.ECCEnabled},
      {cudaDevAttrConcurrentManagedAccess, all.concurrentManagedAccess},
      {cudaDevAttrCooperativeLaunch, all.cooperativeLaunch},
      {cudaDevAttrStreamPrioritiesSupported, all.streamPrioritiesSupported},
      {cudaDevAttrGlobalL1CacheSupported, all.globalL1CacheSupported},
      {cudaDevAttrLocalL1CacheSupported, all.localL1CacheSupported},
      {cudaDevAttrComputePreemptionSupported, all.computePreemptionSupported},
      {cudaDevAttrCanUseHostPointerForRegisteredMem, all.canUseHostPointerForRegisteredMem},
      {cudaDevAttrHostRegisterSupported, all.hostRegisterSupported},
      {cudaDevAttrMemoryPoolsSupported, all.memoryPoolsSupported},
      {cudaDevAttrPageableMemoryAccess, all.pageableMemoryAccess},
      {cudaDevAttrHostNativeAtomicSupported, all.hostNativeAtomicSupported},
      {cudaDevAttrIntegrated, all.integrated},
      {cudaDevAttrIsMultiGpuBoard, all.isMultiGpuBoard},
      {cudaDevAttrPciBusId, all.pciBusID},
      {cudaDevAttrPciDeviceId, all.pciDeviceID},
      {cudaDevAttrPciDomainId, all.pciDomainID},
      {cudaDevAttrComputeMode, cudaComputeModeDefault},
      {cudaDevAttrKernelExecTimeout, 0}};
  for (const auto& [known, value] : table) {
    if (known == attribute) return static_cast<int>(value);
  }
  device.lack("the device attribute number " + std::to_string(attribute));
}

unsigned device_flags = cudaDeviceMapHost;
std::map<cudaLimit, std::size_t> limits{{cudaLimitStackSize, 1024},
                                        {cudaLimitPrintfFifoSize, 1 << 20},
                                        {cudaLimitMallocHeapSize, hardware::default_heap}};

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) { return answer_with(count, 1); }

cudaError_t cudaGetDevice(int* ordinal) { return answer_with(ordinal, 0); }

cudaError_t cudaSetDevice(int ordinal) {
  return run_api([&](Device&) { properties(ordinal); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* result, int ordinal) {
  return answer(result, [&](Device&) { return properties(ordinal); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return answer(value, [&](Device& device) { return attribute_of(device, properties(ordinal), attribute); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) { return answer_with(can, 0); }

cudaError_t cudaDriverGetVersion(int* version) { return answer_with(version, CUDART_VERSION); }

cudaError_t cudaRuntimeGetVersion(int* version) { return answer_with(version, CUDART_VERSION); }

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return run_api([&](Device&) { device_flags = flags | cudaDeviceMapHost; });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return answer(flags, [](Device&) { return device_flags; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, std::size_t value) {
  return run_api([&](Device& device) {
    limits[limit] = value;
    if (limit == cudaLimitMallocHeapSize)
      device.machine.heap_size = std::max(value, device.machine.heap_used);
  });
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit limit) {
  return answer(value, [&](Device&) { return limits[limit]; });
}

// Caches and profilers change no result.
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaDeviceReset() {
  return run_api([](Device& device) {
    device.synchronise();
    device.allocations.release_all();
    device.sticky_error = cudaSuccess;
  });
}
