// What a warp has started and not yet waited for, and what it is suspended at.
#pragma once

#include <deque>
#include <functional>

#include "executor/machine/async/mbarrier.h"

namespace warpcheck::executor {

struct Suspension {
  // A deadlock is blamed on the first of these.
  enum class On : std::uint8_t { registers, phase, warpgroup, cluster };

  On on = On::phase;
  Origin origin;
  const Mbarrier* object = nullptr;
};

// A bulk store takes its bytes from shared memory at once. Global memory gets them only when they are waited
// for.
struct PendingStore {
  int lane = 0;
  std::uint32_t group = 0;
  std::function<void()> complete;
};

// What is known of one of Program::fragment_registers. A product's number here counts from 1.
struct FragmentRegister {
  std::uint32_t written_by = 0;
  std::uint32_t read_by = 0;
  const Instruction* product = nullptr;
  const Instruction* touched_by = nullptr;  // Another instruction, since that product.
  std::uint32_t fences_before_touch = 0;
};

struct WarpQueues {
  // Writes the lane's stores that belong to its first `groups` groups.
  void complete_stores(int lane, std::uint32_t groups) {
    std::erase_if(stores, [&](const PendingStore& store) {
      return store.lane == lane && store.group < groups && (store.complete(), true);
    });
  }

  Suspension suspension;  // The latest.
  Mask timed_out = 0;
  std::uint64_t strong_reads_at_timeout = 0;

  std::optional<std::uint32_t> register_limit;  // For each thread, since a setmaxnreg.

  Mask at_cluster_barrier = 0;
  Mask past_cluster_barrier = 0;  // They need not wait any more.

  PerLane<std::uint32_t> bulk_groups{};  // Committed.
  std::vector<PendingStore> stores;

  std::uint32_t products = 0;
  std::uint32_t products_complete = 0;
  std::deque<std::uint32_t> product_groups;  // The count of products at each commit that no wait has covered.
  std::uint32_t product_fences = 0;
  bool fenced_since_wait = false;
  std::vector<FragmentRegister> fragments;
};

}  // namespace warpcheck::executor
