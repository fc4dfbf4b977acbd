// Device memory that one call uses, taken and given back in the order of its stream.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <mutex>

#include "try.h"

namespace warpcheck::kernels {
namespace scratch_detail {

inline cudaError_t create_pool(int device, cudaMemPool_t& pool) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  WARPCHECK_TRY(cudaMemPoolCreate(&pool, &properties));
  // Enough for a product of n = 16,000. Larger ones map their memory again after each synchronisation.
  uint64_t keep = uint64_t{1} << 30;
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);
}

// The default pool gives its memory back at each synchronisation, and mapping it again takes longer than most
// calls do. That setting belongs to the application, so each device gets a pool of ours.
inline cudaError_t current_pool(cudaMemPool_t& pool) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  int device = 0;
  WARPCHECK_TRY(cudaGetDevice(&device));
  const std::lock_guard lock(mutex);
  if (const auto found = pools.find(device); found != pools.end()) {
    pool = found->second;
    return cudaSuccess;
  }
  // The first call may come while a graph is being captured, which by default forbids creating a pool.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  WARPCHECK_TRY(cudaThreadExchangeStreamCaptureMode(&mode));
  const cudaError_t created = create_pool(device, pool);
  if (created == cudaSuccess) pools.emplace(device, pool);
  WARPCHECK_TRY(cudaThreadExchangeStreamCaptureMode(&mode));
  return created;
}

}  // namespace scratch_detail

// Calls `use` with `count` uninitialised elements, which last for the work that it queues on `stream`.
template <class T, class Use>
cudaError_t with_scratch(int64_t count, cudaStream_t stream, const Use& use) {
  cudaMemPool_t pool = nullptr;
  WARPCHECK_TRY(scratch_detail::current_pool(pool));
  void* scratch = nullptr;
  // Taking the error clears it, so that a later call is not blamed for it.
  if (cudaMallocFromPoolAsync(&scratch, count * sizeof(T), pool, stream) != cudaSuccess)
    return cudaGetLastError();
  const cudaError_t used = use(static_cast<T*>(scratch));
  const cudaError_t freed = cudaFreeAsync(scratch, stream);
  return used != cudaSuccess ? used : freed;
}

}  // namespace warpcheck::kernels
