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
std::mutex owners_mutex;
// Held while a call queues its work, or two threads could interleave theirs on one stream.
std::mutex slot_mutexes[stream_slots];

// `stream_slots` if others have them all.
int slot_of(unsigned long long stream_id) {
  const std::lock_guard lock(owners_mutex);
  const auto owner = std::find(slot_owners.begin(), slot_owners.end(), stream_id);
  const auto slot = static_cast<int>(owner - slot_owners.begin());
  if (owner == slot_owners.end() && slot < stream_slots) slot_owners.push_back(stream_id);
  return slot;
}

// As with_scratch.
template <class T, class Use>
cudaError_t with_stream_scratch(int64_t count, cudaStream_t stream, const Use& use) {
  // A graph may later run on any stream.
  cudaStreamCaptureStatus capture{};
  WARPCHECK_TRY(cudaStreamIsCapturing(stream, &capture));
  if (count * sizeof(T) <= sizeof(StreamSlot) && capture == cudaStreamCaptureStatusNone) {
    unsigned long long id = 0;
    WARPCHECK_TRY(cudaStreamGetId(stream, &id));
    if (const int slot = slot_of(id); slot < stream_slots) {
      void* slots = nullptr;
      WARPCHECK_TRY(cudaGetSymbolAddress(&slots, stream_scratch));
      // The first stream's elements end the array, so that a checker sees an access past them.
      auto* const end = reinterpret_cast<T*>(static_cast<StreamSlot*>(slots) + (stream_slots - slot));
      const std::lock_guard lock(slot_mutexes[slot]);
      return use(end - count);
    }
  }
  return with_scratch<T>(count, stream, use);
}

}  // namespace
}  // namespace warpcheck::kernels
