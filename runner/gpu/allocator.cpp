#include "runner/gpu/allocator.h"

namespace warpcheck::runner::gpu {
namespace {

// Freeing waits for the device, which would hide a wrong stream, so it is put off until this much is at
// stake.
constexpr std::uint64_t most_released_bytes = 256 << 20;
constexpr std::size_t most_released_blocks = 1024;

}  // namespace

void* Allocator::allocate(std::uint64_t size, Stream stream) {
  if (size == 0) return nullptr;
  const std::lock_guard lock(mutex_);
  if (released_bytes_ > most_released_bytes || released_.size() > most_released_blocks) {
    device_.wait();
    free_released();
  }
  try {
    auto buffer = std::make_unique<Buffer>(device_, "a tensor", size, 0, stream);
    const Range contents = buffer->contents();
    device_.fill(contents, unwritten_pattern, stream);
    live_.emplace(contents.start, std::move(buffer));
    return contents.start;
  } catch (const NoRoom&) {
    ran_out_ = true;
    throw;
  }
}

void Allocator::release(void* start) {
  const std::lock_guard lock(mutex_);
  auto node = live_.extract(start);
  if (node.empty()) return;
  released_bytes_ += node.mapped()->contents().size;
  released_.push_back(std::move(node.mapped()));
}

void Allocator::free_released() {
  std::vector<const Buffer*> buffers;
  buffers.reserve(released_.size());
  for (const std::unique_ptr<Buffer>& buffer : released_) buffers.push_back(buffer.get());
  for (executor::Finding& finding : check_guards(device_, buffers)) findings_.push_back(std::move(finding));
  released_.clear();
  released_bytes_ = 0;
}

std::vector<executor::Finding> Allocator::check() {
  const std::lock_guard lock(mutex_);
  free_released();
  std::vector<const Buffer*> buffers;
  buffers.reserve(live_.size());
  for (const auto& block : live_) buffers.push_back(block.second.get());
  for (executor::Finding& finding : check_guards(device_, buffers)) findings_.push_back(std::move(finding));
  return std::exchange(findings_, {});
}

}  // namespace warpcheck::runner::gpu
