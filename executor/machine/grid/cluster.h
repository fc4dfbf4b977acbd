// Blocks that run together (§2.2.2), with their barrier, their barrier objects and their asynchronous work. A
// kernel that has such work and no clusters runs in clusters of one block.
//
// Lanes that wait for any of these are suspended, and try again in each turn. When a whole turn has achieved
// nothing, their waits for barrier objects time out, as they may on a GPU. Many such turns in a row are a
// deadlock.
#pragma once

#include <map>

#include "executor/machine/async/warp_queues.h"
#include "executor/machine/grid/block.h"

namespace warpcheck::executor {

struct LaunchConfig;

// The linear ids of the blocks in the cluster of that one, by rank.
std::vector<std::uint64_t> cluster_around(std::uint64_t block, const LaunchConfig& config);
std::uint32_t rank_in(Dim3 cluster, Dim3 block);

class Cluster {
 public:
  // Makes the blocks, which have started, members of a new cluster.
  static void form(const std::vector<Block*>& blocks);

  // Gives each block a turn. False if all that could run only waited in loops.
  bool step();
  [[nodiscard]] bool has_ended() const;

  [[nodiscard]] std::uint32_t size() const { return members_.size(); }
  [[nodiscard]] Block& block(std::uint32_t rank) const { return *members_[rank].block; }
  WarpQueues& queues(const Warp& warp) { return members_[warp.block.rank].warps[warp.index]; }
  // Valid or not.
  Mbarrier& mbarrier(Block& owner, std::uint32_t offset);

  void suspend(Warp& warp, const Instruction& instruction, Mask lanes, Suspension::On on,
               const Mbarrier* object = nullptr);
  // Something has happened that may end a wait.
  void note_progress();

  // barrier.cluster (§9.7.13.3).
  void arrive(Warp& warp, const Instruction& instruction, Mask lanes);
  void wait(Warp& warp, const Instruction& instruction, Mask lanes);
  void exited(Warp& warp, const Instruction& instruction, Mask lanes);

  // Tensor maps that a kernel has written, until a fence acquires them.
  std::map<Address, Origin> unacquired_maps;

 private:
  struct Member {
    Block* block;
    std::vector<WarpQueues> warps;
    std::map<std::uint32_t, Mbarrier> mbarriers;  // By offset.
  };

  void signal(Warp& warp, const Instruction& instruction, Mask lanes);
  void try_open(const Instruction& instruction);
  [[noreturn]] void report_deadlock() const;

  std::vector<Member> members_;
  std::uint32_t arrived_ = 0;  // Threads that have not exited since.
  std::uint32_t phases_ = 0;
  std::uint32_t timeouts_ = 0;  // Since the last progress.
};

}  // namespace warpcheck::executor
