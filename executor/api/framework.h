// What the stand-in for PyTorch uses of the runtime library: its operations on streams, and its two
// allocators.
#pragma once

#include <span>

#include "executor/api/embedding.h"
#include "executor/checks/streams/touched_bytes.h"

namespace warpcheck::executor {

// One operand of an operation that the executor does not run.
struct Operand {
  const Allocation& allocation;
  TouchedBytes bytes;
  Use use = Use::read;
  std::string who;  // Reads as a subject: "PyTorch's add".
  SourceLine line;
};

// As queue_use() of a whole allocation.
void queue_use(Operand operand, void* stream);
// The host uses pinned memory at once.
void use_on_host(const Operand& operand);

// The caching allocator gives out the allocation while `stream` is the current one, and takes it back.
void allocate_cached(const Allocation& allocation, void* stream);
void record_stream(const Allocation& allocation, void* stream);
void release_cached(Allocation& allocation);

// Adds an operation's cost to the call's. False once that is past CallOptions::work.
bool spend(double cost);
// A test suite ends no call: what a test leaves on the device is neither a leak nor an output.
CallStatistics statistics_so_far();
// A store of this call that put into the allocation a value computed from uninitialised data.
std::optional<Site> poisoned_store(const Allocation& allocation);

// No other data may lie in the pages of `memory`.
const Allocation& pin(std::span<std::byte> memory, const std::string& name);
void unpin(const Allocation& allocation);
// While it is paused, pinned memory that work in flight uses is open to the host. Pauses nest.
void pause_host_checks(bool paused);

}  // namespace warpcheck::executor
