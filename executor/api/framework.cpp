#include "executor/api/framework.h"

#include "executor/api/device.h"

namespace warpcheck::executor {
namespace {

StreamId stream_of(Device& device, void* handle) {
  return device.streams.find(static_cast<cudaStream_t>(handle));
}

}  // namespace

void queue_use(Operand operand, void* stream) {
  run_api([&](Device& device) {
    device.timeline.queue(stream_of(device, stream));
    Work work{.who = std::move(operand.who), .users = false, .line = std::move(operand.line)};
    device.stream_order.touch(operand.allocation, {std::make_shared<const Work>(std::move(work)),
                                                   std::move(operand.bytes), operand.use == Use::write});
  });
}

void use_on_host(const Operand& operand) {
  run_api([&](Device& device) {
    device.in_flight.check({.who = operand.who, .line = operand.line}, operand.allocation, operand.bytes,
                           operand.use == Use::write);
  });
}

void allocate_cached(const Allocation& allocation, void* stream) {
  run_api([&](Device& device) { device.cached_blocks.allocate(allocation, stream_of(device, stream)); });
}

void record_stream(const Allocation& allocation, void* stream) {
  run_api([&](Device& device) { device.cached_blocks.record_stream(allocation, stream_of(device, stream)); });
}

// A tensor may be freed between calls, when no listener must hear of it.
void release_cached(Allocation& allocation) {
  Device& device = Device::instance();
  const std::lock_guard lock(device.mutex);
  device.cached_blocks.release(allocation);
  device.stream_order.forget(allocation);
  device.machine.memory.release(allocation);
}

bool spend(double cost) {
  Device& device = Device::instance();
  return (device.work_limit.spent += cost) <= device.machine.options.work;
}

CallStatistics statistics_so_far() { return Device::instance().statistics; }

std::optional<Site> poisoned_store(const Allocation& allocation) {
  return Device::instance().poisoned_stores.store_into(allocation);
}

const Allocation& pin(std::span<std::byte> memory, const std::string& name) {
  Device& device = Device::instance();
  const std::lock_guard lock(device.mutex);
  return device.allocations.borrow({name}, memory);
}

void unpin(const Allocation& allocation) {
  Device& device = Device::instance();
  const HostPause pause(device);
  device.allocations.release(reinterpret_cast<void*>(allocation.address));
}

void pause_host_checks(bool paused) {
  Device& device = Device::instance();
  const HostPause pause(device);
  paused ? device.in_flight.pause() : device.in_flight.resume();
}

}  // namespace warpcheck::executor
