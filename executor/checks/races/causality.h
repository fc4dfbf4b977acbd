// Follows a block's barriers, fences and strong accesses, and so what each of its threads comes after.
#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "executor/checks/async/product_starts.h"
#include "executor/checks/races/vector_clock.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor {

// By allocation (zero for shared memory), offset, the first block of their scope (zero for the device's), and
// that scope.
// The address of a barrier object stands for its offset, and summaries count down from the last offset.
using ReleaseLogs = std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint32_t, Scope>, ReleaseLog>;

class Causality {
 public:
  void start(const Block& block);
  void synchronise(const Sync& sync, ReleaseLogs& logs);
  // Lanes of this block arrive at a barrier object of `owner`, which may be this block too.
  void signal(const Sync& sync, Causality& owner, ReleaseLogs& logs);
  // A copy of this block will signal such an object. Its phase follows what the copy reads, and no write.
  void start_copy(const Sync& sync, Causality& owner, ReleaseLogs& logs);
  void start_product(const AsyncAccess& product) { products_.add(product, now); }
  // Call this after a strong access is checked.
  void communicate(const Access& access, ReleaseLogs& logs);

  // What program order and the block's barriers alone decide.
  [[nodiscard]] bool plainly_precedes(const Stamp& stamp, std::uint32_t thread) const {
    return stamp.block == serial && (stamp.time < last_barrier || stamp.thread == thread);
  }
  [[nodiscard]] Order order(const Stamp& stamp, std::uint32_t thread) const;
  // Whether a read precedes a wgmma or a bulk load of its warp that the thread knows to be complete.
  [[nodiscard]] bool precedes_completion(Reader reader, const Stamp& read, std::uint32_t thread) const;
  // For a write to global memory that precedes the thread.
  [[nodiscard]] bool has_proxy_fence(const Stamp& write, std::uint32_t thread) const;
  [[nodiscard]] bool in_cluster(const Stamp& stamp) const {
    return stamp.block - cluster_serial_ < cluster_size_;
  }

  std::uint32_t serial = 0;
  std::uint32_t now = 0;
  std::uint32_t last_barrier = 0;

 private:
  // Lanes of one warp that have met the same synchronisations.
  struct LaneClocks {
    Mask lanes = all_lanes;
    VectorClock clock;
    // What a strong write would release, by Scope. It passes through barriers: often all threads fence, and
    // then one of them sets the flag.
    std::array<Snapshot, scope_count> fenced;

    void join(const LaneClocks& other);
  };

  // visit(group) for each that holds some of `lanes`, once it holds no others.
  template <class Visit>
  void for_lanes(std::uint32_t warp, Mask lanes, Visit visit);
  // What the lanes bring to a barrier is added to `common`.
  void bring(std::uint32_t warp, Mask lanes, bool whole_block, LaneClocks& common) const;
  void meet(std::uint32_t first_warp, std::span<const Mask> waited, bool whole_block, LaneClocks common);
  void fence(std::uint32_t warp, Mask lanes, Semantics semantics, ReleaseLogs& logs);
  void pass_on(const Snapshot& released, const Sync& sync, Causality& owner, ReleaseLogs& logs);
  void fence_proxy(std::uint32_t warp, Mask lanes);
  // All that precedes a fence of the group.
  [[nodiscard]] std::shared_ptr<VectorClock> snapshot_of(std::uint32_t warp, const LaneClocks& group) const;
  [[nodiscard]] const VectorClock& clock_of(std::uint32_t thread) const;

  std::vector<std::vector<LaneClocks>> warps_;
  std::map<const void*, LaneClocks>
      arrivals_;  // Of the lanes that have passed each barrier since it last opened.
  std::map<const void*, LaneClocks> phases_;  // What the complete phases of each barrier object pass on.
  ProductStarts products_;
  std::uint32_t last_logged_ = 0;  // No log covers this block's accesses from that time on.
  std::uint64_t summaries_ = 0;
  std::uint32_t cluster_serial_ = 0;  // Of its first block.
  std::uint32_t cluster_size_ = 1;
  bool only_barriers_ = true;  // No group holds anything.
};

}  // namespace warpcheck::executor
