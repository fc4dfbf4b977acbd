// Device memory for PyTorch, in place of its caching allocator: each block is fresh, unwritten and guarded.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runner/gpu/memory.h"

namespace warpcheck::runner::gpu {

class Allocator {
 public:
  explicit Allocator(Device& device) : device_(device) {}

  // Throws NoRoom.
  void* allocate(std::uint64_t size, Stream stream);
  // Queued work may still use the block.
  void release(void* start);

  // For when the device is idle. Frees what has been released.
  std::vector<executor::Finding> check();
  // Whether an allocation has failed since this was last asked.
  bool ran_out() { return std::exchange(ran_out_, false); }

 private:
  void free_released();

  Device& device_;
  std::mutex mutex_;
  std::map<void*, std::unique_ptr<Buffer>> live_;
  std::vector<std::unique_ptr<Buffer>> released_;
  std::uint64_t released_bytes_ = 0;
  std::vector<executor::Finding> findings_;  // In blocks that have been freed.
  bool ran_out_ = false;
};

}  // namespace warpcheck::runner::gpu
