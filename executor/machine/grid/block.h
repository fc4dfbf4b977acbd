// A resident block: its warps, shared memory and barriers. It runs one block of the grid after another.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "executor/machine/grid/barrier.h"
#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {

class Cluster;
class Launch;

// Thrown when a block meets an unknown value or spends its budget. It then counts as skipped.
struct BlockAbandoned {};

class Block {
 public:
  static constexpr std::uint32_t barrier_count = 16;

  Block(Launch& launch, std::uint32_t slot);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void identify(std::uint64_t linear_id, std::uint32_t serial_number);
  // Also sets its threads and its memory up to run.
  void start(std::uint64_t linear_id, std::uint32_t serial_number);
  // Gives each warp a turn. False if all that could run only waited in loops.
  bool step();
  // Whether no warp can ever go on, unless another block changes memory.
  [[nodiscard]] bool stuck() const;

  Barrier& barrier(std::uint32_t id);
  // Tells each barrier that the warp has passed a wait.
  void note_wait(const Warp& warp);
  void exited(Warp& warp, const Instruction& instruction, Mask lanes);
  [[nodiscard]] Site last_exit() const;

  // With the launch's size for dynamic shared memory. Null if the slot is empty.
  [[nodiscard]] const SharedVariable* shared_slot(std::uint32_t slot_number) const {
    return slot_number != 0 && slot_number < variables_.size() ? &variables_[slot_number] : nullptr;
  }
  // The same for any address in the block's shared space, even one in slot 0.
  [[nodiscard]] const SharedVariable* shared_variable_near(std::uint32_t address) const;
  [[nodiscard]] const SharedVariable& shared_variable_at(std::uint64_t offset) const;

  Launch& launch;
  const std::uint32_t slot;  // Among the resident blocks.
  Dim3 id;
  std::uint64_t linear = 0;
  std::uint32_t serial = 0;          // Rises with each block that the device runs.
  std::shared_ptr<Cluster> cluster;  // Null unless Launch::has_clusters().
  std::uint32_t rank = 0;            // There. The serials of a cluster follow each other.
  std::uint32_t live_threads = 0;
  std::uint64_t cost = 0;
  std::deque<Warp> warps;
  std::vector<std::byte> shared_bytes;
  std::vector<ByteState> shared_states;

 private:
  void check_budget(const Warp& warp);
  [[noreturn]] void report_deadlock() const;

  std::vector<SharedVariable> variables_;
  std::vector<std::uint32_t> order_;
  std::vector<Barrier> barriers_;  // Up to the highest that has been used.
  const Instruction* exit_instruction_ = nullptr;
  std::uint32_t exit_thread_ = 0;
};

}  // namespace warpcheck::executor
