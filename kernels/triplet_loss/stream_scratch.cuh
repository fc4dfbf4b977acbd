// A little scratch memory for each of the first streams that ask. Giving memory back to a pool keeps a stream
// busy for most of a microsecond, which shows in a short call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <vector>

#include "../common/scratch.h"
#include "../common/try.h"

namespace warpcheck::kernels {
namespace {

// A stream keeps its slot for good, as nothing says when the work of a destroyed stream has ended.
constexpr int stream_slots = 16;
using StreamSlot = uint4[4096];
__device__ StreamSlot stream_scratch[stream_slots];

// Slot i belongs to the stream whose id is slot_owners[i].
std::vector<unsigned long long> slot_owners;
std::mutex slot_mutex;

// As with_scratch.
template <class T, class Use>
cudaError_t with_stream_scratch(int64_t count, cudaStream_t stream, const Use& use) {
  // A graph may later run on any stream.
  cudaStreamCaptureStatus capture{};
  WARPCHECK_TRY(cudaStreamIsCapturing(stream, &capture));
  if (count * sizeof(T) <= sizeof(StreamSlot) && capture == cudaStreamCaptureStatusNone) {
    unsigned long long id = 0;
    WARPCHECK_TRY(cudaStreamGetId(stream, &id));
    void* slots = nullptr;
    WARPCHECK_TRY(cudaGetSymbolAddress(&slots, stream_scratch));
    // It is held while `use` queues its work, or two threads could interleave theirs on one stream.
    const std::lock_guard lock(slot_mutex);
    const auto slot = std::find(slot_owners.begin(), slot_owners.end(), id) - slot_owners.begin();
    if (slot < stream_slots) {
      if (slot == static_cast<int>(slot_owners.size())) slot_owners.push_back(id);
      return use(reinterpret_cast<T*>(static_cast<StreamSlot*>(slots)[slot]));
    }
  }
  return with_scratch<T>(count, stream, use);
}

}  // namespace
}  // namespace warpcheck::kernels
