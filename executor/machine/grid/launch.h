// One launch of a kernel: runs its blocks, and passes on what they do and what is found in them.
#pragma once

#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "executor/call.h"
#include "executor/machine/grid/block_order.h"
#include "executor/machine/hardware.h"
#include "executor/machine/observer.h"
#include "executor/machine/program.h"

namespace warpcheck::executor {

class Block;
class Tally;

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared = 0;
  std::vector<std::byte> parameters;
  Address parameter_address = 0;  // Of a copy of them, if Program::addresses_parameters.
  Address grid_workspace = 0;     // For the barrier of a cooperative launch.
  bool may_overlap = false;       // With work that is queued after it.
  bool starts_early = false;      // A programmatic dependent launch.
  std::optional<Dim3> cluster;    // In blocks, if the launch or the kernel names it.

  [[nodiscard]] Dim3 cluster_extent() const { return cluster.value_or(Dim3{1, 1, 1}); }
};

// Why a GPU would have failed the launch, or why we could not finish it.
enum class Failure : std::uint8_t {
  none,
  illegal_address,
  misaligned_address,
  illegal_instruction,
  assertion,
  trap,
  timeout,
  unsupported
};

// What the launches of one device share.
struct Machine {
  GlobalMemory memory;
  std::vector<Observer*> observers;
  Listener* listener = nullptr;
  CallOptions options;
  std::uint32_t block_serial = 0;  // The last that was given out.
  std::uint64_t clock = 0;
  std::set<Address> heap;  // What kernels have allocated.
  std::uint64_t heap_size = hardware::default_heap;
  std::uint64_t heap_used = 0;
  std::uint64_t stack_size = hardware::default_stack;  // For each thread.
  // What this call has reported, so that a million threads make one finding.
  std::set<std::tuple<Kind, const Instruction*, Severity>> reported;
};

// How far blocks run, in units of CallStatistics::cost. The Sampler sets it.
struct Budget {
  std::uint64_t warp = UINT64_MAX;
  std::uint64_t block = UINT64_MAX;
  std::uint64_t launch = UINT64_MAX;  // No block starts past it.
  bool means_hang = false;            // Else a block that exceeds it is abandoned.
  bool sampled = false;               // Only chosen blocks run.
};

// Ends a launch that has failed.
struct LaunchStopped {};
// Ends a block that runs ahead.
struct TurnNeeded {};

class Launch {
 public:
  Launch(Machine& machine, std::shared_ptr<const Program> code, LaunchConfig config, Budget budget);
  // For blocks of `leader` that run ahead of their turn, on a machine of their own but for its memory.
  Launch(Machine& machine, const Launch& leader);
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  // The observers hear of the launch's beginning and of its end. Between them, blocks may run several times.
  void begin();
  void run(BlockOrder order);
  void end();

  // Only the observers hear of such a write: it is carried out in the block's turn.
  [[nodiscard]] bool withholds(const Access& write) const { return ahead_ && write.allocation != nullptr; }
  // For what no replay log holds, such as printing.
  void require_turn() const;

  // Whether this is the call's first finding of the kind at the instruction.
  bool first_report(Kind kind, const Instruction& instruction, Severity severity = Severity::fault) {
    return machine.reported.emplace(kind, &instruction, severity).second;
  }
  [[nodiscard]] bool has_reported(Kind kind, const Instruction& instruction) const {
    return machine.reported.contains({kind, &instruction, Severity::fault});
  }
  void report(const Finding& finding) const { machine.listener->on_finding(finding); }
  // The launch has failed, yet goes on for a while to find what else is wrong.
  void fail(Failure cause);
  [[noreturn]] void stop(Failure cause, const Finding& finding);
  [[noreturn]] void stop(const Limitation& limitation);

  [[nodiscard]] Site site(const Instruction& instruction, Dim3 block, std::uint32_t thread) const;

  void notify(const Access& access) const {
    const int kind = access.allocation == nullptr               ? 0
                     : access.operation != Operation::read      ? 2
                     : access.allocation->role == Role::scratch ? 1
                                                                : 3;
    for (Observer* observer : watchers_[kind]) observer->on_access(access);
  }
  void notify(const AsyncAccess& access) const {
    for (Observer* observer : machine.observers) observer->on_async(access);
  }
  void notify(const Sync& sync) const {
    for (Observer* observer : machine.observers) observer->on_sync(sync);
  }

  Machine& machine;
  const GlobalMemory& memory;
  const CallOptions& options;
  const std::shared_ptr<const Program> shared_program;
  const Program& program;
  const LaunchConfig config;
  Budget budget;
  Footprint* footprints;  // By the mode of a plain load or store.

  Failure failure = Failure::none;
  std::uint64_t blocks_finished = 0;
  std::uint64_t blocks_ahead = 0;  // Those of them that ran ahead of their turn.
  std::uint64_t cost = 0;
  std::uint64_t changes = 0;  // Counts whatever could end another thread's wait.
  std::uint64_t stalls = 0;   // Times that lanes waited in a loop, since a block last started.
  bool order_matters = false;
  bool polls_host = false;  // It has read pinned or managed memory with a strong access.
  Tally* tally = nullptr;   // Counts what runs, if an observer has set it.

  // Its blocks then run as members of a Cluster, if only of one block.
  [[nodiscard]] bool has_clusters() const {
    return program.asynchronous || config.cluster_extent().volume() > 1;
  }
  [[nodiscard]] bool skipped_blocks() const {
    return failure == Failure::none && blocks_finished < config.grid.volume();
  }
  // Blocks that will not run could write anything that is read with a strong access.
  [[nodiscard]] bool strong_reads_unknown() const { return blocks_missing_; }

 private:
  friend class Lookahead;

  void run_blocks();
  Block& next_resident();
  bool admit(std::size_t count);
  void start_cluster(std::uint64_t member);
  bool step(Block& block);
  void retire(Block& block, bool finished);
  void break_stall();

  std::array<std::vector<Observer*>, 4> watchers_;  // By the bit of `traffic`.
  BlockOrder order_;
  bool blocks_missing_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> resident_;
  std::vector<Block*> idle_;
  std::set<std::uint64_t> started_clusters_;  // By their first blocks, if they have several.
  std::uint32_t failures_ = 0;
  bool ahead_ = false;
  std::vector<Footprint> own_footprints_;  // If it runs ahead.
};

}  // namespace warpcheck::executor
