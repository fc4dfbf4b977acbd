// What the machine tells the checks, which it otherwise knows nothing of.
#pragma once

#include <memory>
#include <span>

#include "executor/machine/program.h"

namespace warpcheck::executor {

class Block;
class Launch;

using ptx::Operation;

// Where the lanes of an access lie.
struct Reach {
  Mask lanes = 0;
  Allocation* allocation = nullptr;  // Null for shared memory.
  Block* remote = nullptr;           // Whose shared memory, unless it is the warp's own block's.
  std::uint64_t base = 0;
  const std::uint32_t* offsets = nullptr;  // From `base`, for all 32 lanes. Other lanes repeat one of these.
  std::uint32_t low = 0;                   // The least offset, and the end of the last lane's bytes.
  std::uint32_t high = 0;
  std::uint64_t shape = 0;  // Unless it is zero, a hash of the lanes, their offsets and their size.
  bool solid = false;       // It is known that each byte from `low` to `high` belongs to just one lane.

  [[nodiscard]] std::uint64_t offset(int lane) const { return base + offsets[lane]; }
  [[nodiscard]] std::uint64_t begin() const { return base + low; }
  [[nodiscard]] std::uint64_t end() const { return base + high; }
};

// Lanes of one warp are about to touch one allocation, or their block's shared memory. All are in bounds.
struct Access : Reach {
  Access(Warp& warp, const Instruction& instruction, Operation operation, std::uint32_t size)
      : warp(warp), instruction(instruction), operation(operation), size(size) {}

  Warp& warp;
  const Instruction& instruction;
  Operation operation;
  std::uint32_t size;  // For each lane.
  // For a write: `size` bytes for each of the 32 lanes, and their states unless all are defined.
  const std::byte* values = nullptr;
  const ByteState* states = nullptr;
  const Instruction* poison_origin = nullptr;

  // visit(first lane, lane count) for each run of neighbouring lanes whose bytes follow each other.
  template <class Visit>
  void for_each_run(Visit visit) const {
    PerLane<std::uint32_t> next;
    std::memcpy(next.data(), offsets + 1, sizeof next - sizeof next[0]);
    next.back() = 0;
    const Mask leads = lanes & lanes_where([&](int lane) { return next[lane] - offsets[lane] == size; });
    const Mask follows = lanes & leads << 1;
    for (const int lane : LanesOf{lanes & ~follows}) visit(lane, 1 + std::countr_one(follows >> lane >> 1));
  }
  // visit(first byte, end) for the same runs, or for fewer that hold the same bytes.
  template <class Visit>
  void for_each_range(Visit visit) const {
    if (solid) return visit(begin(), end());
    for_each_run([&](int lane, int count) { visit(offset(lane), offset(lane) + count * size); });
  }
  // Whether the lane writes the bytes that are there already, or either is unknown.
  [[nodiscard]] bool keeps_value(int lane) const;
};

struct SharedRange {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct GlobalRange {
  const Allocation* allocation = nullptr;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// Asynchronous operations complete in the order of their numbers within a queue: a barrier object, whose
// phases are numbered, a thread's bulk groups, or a warpgroup's products.
struct Ticket {
  enum class Kind : std::uint8_t { phase, bulk_group, product };

  Kind kind;
  const void* queue = nullptr;
  std::uint32_t number = 0;
};

// A lane starts an operation that touches shared memory at some time before it completes. All is in bounds.
struct AsyncAccess {
  Warp& warp;
  const Instruction& instruction;
  int lane;
  Block& owner;
  Operation operation;
  std::span<const SharedRange> ranges;
  Ticket ticket;
  std::span<const GlobalRange> targets;  // What a bulk store writes meanwhile.
};

struct Sync {
  enum class Kind : std::uint8_t {
    block,    // A barrier of every live thread.
    named,    // A barrier of some warps.
    arrival,  // Lanes pass such a barrier without waiting.
    warp,
    rendezvous,  // Lanes have waited for each other, as at a shuffle. Only blocks of a Cluster tell of it.
    fence,
    wait_for_leader,  // For the launch before, where this one may start early.
    trigger,          // Lets the next launch start.
    // These are about a barrier object of `block`, or the cluster's barrier. `warp` may be another block's.
    object_init,
    object_end,   // It is invalidated.
    object_use,   // Precedes any other operation on it.
    signal,       // Lanes arrive.
    expectation,  // With no arrival, a lane makes it await bytes, where it awaited none.
    phase,        // It has completed `count` phases.
    phase_wait,   // Lanes have seen the last of those complete.
    group_wait,   // Lanes have seen `count` tickets of the queue `barrier` complete.
    proxy_fence,  // For the instruction's space, or for all if that is generic.
  };

  Kind kind;
  Block& block;
  const Instruction& instruction;
  const Warp* warp = nullptr;  // With `lanes`: unless a barrier opens.
  Mask lanes = 0;
  std::span<const Mask> waited;   // For a barrier that opens, by warp.
  const void* barrier = nullptr;  // Tells a block's barriers apart.
  std::uint32_t count = 0;
};

// Kinds of access, as bits.
namespace traffic {
inline constexpr std::uint32_t shared = 1;
inline constexpr std::uint32_t scratch_reads = 2;
inline constexpr std::uint32_t global_writes = 4;  // And updates.
inline constexpr std::uint32_t input_reads = 8;    // And those of constants.
inline constexpr std::uint32_t global = scratch_reads | global_writes | input_reads;
}  // namespace traffic

class Observer {
 public:
  virtual ~Observer() = default;

  // Which accesses of the launch on_access hears of.
  [[nodiscard]] virtual std::uint32_t watches(const Launch&) const { return 0; }
  // One that watches shared memory gives another that watches nothing else, for blocks on another core.
  [[nodiscard]] virtual std::unique_ptr<Observer> for_shared_memory() const { return nullptr; }
  // False if the lowest and the highest weak read of a scratch buffer will do for all, for as long as the
  // launch's blocks can run ahead.
  [[nodiscard]] virtual bool needs_each_read(const Launch& launch, const Allocation&) const {
    return (watches(launch) & traffic::scratch_reads) != 0;
  }

  virtual void on_call() {}
  // The host has waited for all work.
  virtual void on_idle() {}
  virtual void on_launch(Launch&) {}
  virtual void on_block_start(Block&) {}
  virtual void on_access(const Access&) {}
  virtual void on_async(const AsyncAccess&) {}
  virtual void on_sync(const Sync&) {}
  virtual void on_block_end(Block&, bool /*finished*/) {}
  virtual void on_launch_end(Launch&) {}
};

}  // namespace warpcheck::executor
