// Follows the flags, tickets and locks that a block's threads have passed, and the fences since.
#pragma once

#include <array>

#include "executor/checks/races/shadow.h"
#include "executor/machine/hardware.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor {

class Waits {
 public:
  void start();
  // Call this after a strong access is checked. A wait advances the block's time.
  void pass(const Access& access, std::uint32_t& now);
  void fence(std::uint32_t warp, Mask lanes, Scope scope, std::uint32_t now);

  // The flags of a stamp that tell of locks.
  [[nodiscard]] std::uint16_t lock_flags(const Access& access) const;
  // Whether the multiprocessor's cache may hold what that read loaded before the thread's latest wait.
  [[nodiscard]] bool outlives_wait(const Stamp& read) const;

  [[nodiscard]] bool has_waited() const { return has_waited_; }
  [[nodiscard]] bool has_waited_or_drawn() const { return has_waited_ || has_drawn_; }

 private:
  struct WarpState {
    Mask locked = 0;
    Mask unfenced_in_block = 0;  // Since they took the lock.
    Mask unfenced_in_device = 0;
    std::uint32_t last_wait = 0;
  };

  std::array<WarpState, hardware::max_threads_per_block / warp_size> warps_{};
  std::uint32_t last_wait_ = 0;
  std::uint32_t last_device_fence_ = 0;
  bool has_waited_ = false;
  bool has_drawn_ = false;  // A ticket.
};

}  // namespace warpcheck::executor
