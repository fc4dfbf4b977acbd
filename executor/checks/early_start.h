// Programmatic dependent launch (§9.7.13.13): a launch may start before the one that it follows on its stream
// has ended, and each of its warps comes after that leader only once it has waited.
#pragma once

#include <map>
#include <vector>

#include "executor/checks/shadow.h"
#include "executor/checks/timeline.h"
#include "executor/machine/launch.h"

namespace warpcheck::executor {

class EarlyStart {
 public:
  void begin(const Launch& launch, Epoch epoch);
  void start(const Block& block);
  // `time` is that of the block's stamps from now on.
  void synchronise(const Sync& sync, std::uint32_t time);
  // The block makes an atomic or volatile access. With fences, that may pass any warp's wait on to it.
  void communicate(const Block& block);
  void clear() { *this = {}; }

  [[nodiscard]] bool has_leader() const { return follows_; }
  [[nodiscard]] bool leader_triggered() const { return !leader_.triggers.empty(); }
  // Nothing orders the warp after the leader yet.
  [[nodiscard]] bool is_early(const Warp& warp) const { return follows_ && !has_waited(warp); }
  // Such a warp may miss any write of the leader's,
  [[nodiscard]] bool by_leader(const Stamp& write) const {
    return leader_.first_serial <= write.block && write.block < own_.first_serial;
  }
  // but overtakes only the reads that follow a trigger. Without one the leader's blocks have all ended.
  [[nodiscard]] bool follows_trigger(const Stamp& read) const;

 private:
  struct Record {
    Epoch epoch;
    std::uint32_t first_serial = 0;  // Zero if there was no launch.
    bool synchronises = false;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> triggers;  // Times, by block and warp.
  };

  [[nodiscard]] bool has_waited(const Warp& warp) const;

  Record leader_;
  Record own_;
  bool follows_ = false;
  bool some_warp_waited_ = false;
  std::vector<std::uint32_t> waited_;  // By Block::slot, a bit for each warp.
};

}  // namespace warpcheck::executor
