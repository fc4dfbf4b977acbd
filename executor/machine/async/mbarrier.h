// A barrier object in shared memory (§9.7.13.15), and the operations that change one.
#pragma once

#include "executor/machine/observer.h"

namespace warpcheck::executor {

// An instruction, as one thread ran it.
struct Origin {
  const Warp* warp = nullptr;
  const Instruction* instruction = nullptr;
  int lane = 0;

  [[nodiscard]] Site site() const;
};

class Mbarrier {
 public:
  static constexpr std::uint32_t size = 8;
  static constexpr std::uint32_t most = (1 << 20) - 1;  // Of any of its counts.
  // What its bytes hold while it is valid, so that a stray write shows.
  static constexpr std::uint64_t signature = 0x7FF7'B0A7'7FF7'B0A7;

  Mbarrier(Block& owner, std::uint32_t offset) : owner(owner), offset(offset) {}

  // The valid object at a generic address, or at an offset. Any other is a finding, and ends the launch.
  static Mbarrier& at(Warp& warp, const Instruction& instruction, int lane, Address address);
  static Mbarrier& in(Block& owner, std::uint32_t offset, Warp& warp, const Instruction& instruction,
                      int lane);

  void init(const Origin& origin, std::uint32_t count);
  void invalidate() { valid_ = false; }
  // `drops` takes the arrivals out of later phases too.
  void arrive(const Origin& origin, std::uint32_t count, bool drops);
  void expect_bytes(const Origin& origin, std::uint32_t count);
  void complete_bytes(const Origin& origin, std::uint32_t count);

  // Of the phase that is under way. Its number goes on rising when the object is initialised again.
  [[nodiscard]] Ticket ticket() const { return {Ticket::Kind::phase, this, completed_}; }
  [[nodiscard]] std::uint32_t phase() const { return completed_ - first_phase_; }
  [[nodiscard]] std::uint32_t pending() const { return pending_; }
  [[nodiscard]] bool awaits_bytes() const { return bytes_expected_ > bytes_come_; }

  // "the mbarrier at byte 8 of full".
  [[nodiscard]] std::string name() const;
  // "phase 3 of the mbarrier ..., which expects 2 arrivals and has had 1".
  [[nodiscard]] std::string progress() const;
  [[nodiscard]] bool has_wrong_bytes() const { return pending_ == 0; }
  // What last touched the phase that is under way, if anything has.
  [[nodiscard]] const std::optional<Origin>& last_change() const { return last_change_; }

  Block& owner;
  const std::uint32_t offset;

 private:
  void changed(const Origin& origin);

  bool valid_ = false;
  std::uint32_t completed_ = 0;
  std::uint32_t first_phase_ = 0;
  std::uint32_t expected_ = 0;  // By the next phase.
  std::uint32_t arrived_ = 0;
  std::uint32_t pending_ = 0;
  std::uint64_t bytes_expected_ = 0;
  std::uint64_t bytes_come_ = 0;
  std::optional<Origin> last_change_;
};

}  // namespace warpcheck::executor
