#include "executor/api/device_properties.h"

#include <driver_types.h>

#include <array>
#include <cstring>
#include <string>

#include "executor/machine/hardware.h"

namespace warpcheck::executor {
namespace {

using namespace hardware;

struct Fact {
  cudaDeviceAttr attribute;
  std::uint32_t value;
  std::array<std::uint16_t, 2> offsets{};  // In cudaDeviceProp, by Layout; zero for none.
};

auto facts_of(const Card& card) {
  const auto architecture = static_cast<std::uint32_t>(card.architecture);
  return std::array{
      Fact{cudaDevAttrMaxThreadsPerBlock, max_threads_per_block, {320, 320}},
      Fact{cudaDevAttrMaxBlockDimX, max_block.x, {324, 324}},
      Fact{cudaDevAttrMaxBlockDimY, max_block.y, {328, 328}},
      Fact{cudaDevAttrMaxBlockDimZ, max_block.z, {332, 332}},
      Fact{cudaDevAttrMaxGridDimX, max_grid.x, {336, 336}},
      Fact{cudaDevAttrMaxGridDimY, max_grid.y, {340, 340}},
      Fact{cudaDevAttrMaxGridDimZ, max_grid.z, {344, 344}},
      Fact{cudaDevAttrMaxSharedMemoryPerBlock, default_shared, {296, 296}},
      Fact{cudaDevAttrMaxSharedMemoryPerBlockOptin, card.opt_in_shared(), {696, 672}},
      Fact{cudaDevAttrMaxSharedMemoryPerMultiprocessor, card.shared_per_multiprocessor, {640, 624}},
      Fact{cudaDevAttrReservedSharedMemoryPerBlock, card.reserved_shared_per_block(), {720, 696}},
      Fact{cudaDevAttrTotalConstantMemory, 65536, {352, 352}},
      Fact{cudaDevAttrWarpSize, 32, {308, 308}},
      Fact{cudaDevAttrMaxPitch, INT32_MAX, {312, 312}},
      Fact{cudaDevAttrMaxRegistersPerBlock, registers_per_multiprocessor, {304, 304}},
      Fact{cudaDevAttrMaxRegistersPerMultiprocessor, registers_per_multiprocessor, {648, 632}},
      Fact{cudaDevAttrMaxThreadsPerMultiProcessor, card.max_threads_per_multiprocessor, {624, 604}},
      Fact{cudaDevAttrMaxBlocksPerMultiprocessor, card.max_blocks_per_multiprocessor, {712, 688}},
      Fact{cudaDevAttrMultiProcessorCount, card.multiprocessors, {388, 384}},
      Fact{cudaDevAttrComputeCapabilityMajor, architecture / 10, {360, 360}},
      Fact{cudaDevAttrComputeCapabilityMinor, architecture % 10, {364, 364}},
      Fact{cudaDevAttrClockRate, card.clock_mhz * 1000, {348, 0}},
      Fact{cudaDevAttrMemoryClockRate, card.memory_clock_mhz * 1000, {608, 0}},
      Fact{cudaDevAttrGlobalMemoryBusWidth, card.bus_width, {612, 592}},
      Fact{cudaDevAttrL2CacheSize, card.l2_size, {616, 596}},
      Fact{cudaDevAttrTextureAlignment, 512, {368, 368}},
      Fact{cudaDevAttrTexturePitchAlignment, 32, {376, 376}},
      Fact{cudaDevAttrAsyncEngineCount, 3, {600, 584}},
      Fact{cudaDevAttrGpuOverlap, 1, {384, 0}},
      Fact{cudaDevAttrSingleToDoublePrecisionPerfRatio, card.double_precision_ratio, {668, 0}},
      Fact{cudaDevAttrCanMapHostMemory, 1, {400, 392}},
      Fact{cudaDevAttrConcurrentKernels, 1, {576, 560}},
      Fact{cudaDevAttrUnifiedAddressing, 1, {604, 588}},
      Fact{cudaDevAttrManagedMemory, 1, {652, 636}},
      Fact{cudaDevAttrEccEnabled, 1, {580, 564}},
      Fact{cudaDevAttrConcurrentManagedAccess, 1, {676, 656}},
      Fact{cudaDevAttrCooperativeLaunch, 1, {688, 668}},
      Fact{cudaDevAttrStreamPrioritiesSupported, 1, {628, 608}},
      Fact{cudaDevAttrGlobalL1CacheSupported, 1, {632, 612}},
      Fact{cudaDevAttrLocalL1CacheSupported, 1, {636, 616}},
      Fact{cudaDevAttrComputePreemptionSupported, 1, {680, 660}},
      Fact{cudaDevAttrCanUseHostPointerForRegisteredMem, 1, {684, 664}},
      Fact{cudaDevAttrHostRegisterSupported, 1, {728, 704}},
      Fact{cudaDevAttrMemoryPoolsSupported, 1, {744, 720}},
      Fact{cudaDevAttrClusterLaunch, architecture >= 90 ? 1U : 0U, {772, 748}},
      Fact{cudaDevAttrPageableMemoryAccess, 0},
      Fact{cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0},
      Fact{cudaDevAttrDirectManagedMemAccessFromHost, 0},
      Fact{cudaDevAttrHostNativeAtomicSupported, 0},
      Fact{cudaDevAttrIntegrated, 0},
      Fact{cudaDevAttrIsMultiGpuBoard, 0},
      Fact{cudaDevAttrPciBusId, 0},
      Fact{cudaDevAttrPciDeviceId, 0},
      Fact{cudaDevAttrPciDomainId, 0},
      Fact{cudaDevAttrComputeMode, 0},
      Fact{cudaDevAttrKernelExecTimeout, 0},
      Fact{cudaDevAttrTccDriver, 0},
  };
}

}  // namespace

// A field that is a size_t takes the value in its lower half.
void write_properties(std::byte* properties, Layout layout) {
  constexpr std::array sizes{1032, 1008};
  const std::string name = std::string(card().name) + " (warpcheck)";
  const auto index = static_cast<std::size_t>(layout);
  std::memset(properties, 0, sizes.at(index));
  std::memcpy(properties, name.data(), name.size());
  std::memcpy(properties + offsetof(cudaDeviceProp, totalGlobalMem), &card().memory_size,
              sizeof(Card::memory_size));
  for (const Fact& fact : facts_of(card())) {
    if (fact.offsets.at(index) != 0)
      std::memcpy(properties + fact.offsets.at(index), &fact.value, sizeof fact.value);
  }
}

std::optional<int> device_attribute(int attribute) {
  for (const Fact& fact : facts_of(card())) {
    if (fact.attribute == attribute) return fact.value;
  }
  return std::nullopt;
}

}  // namespace warpcheck::executor
