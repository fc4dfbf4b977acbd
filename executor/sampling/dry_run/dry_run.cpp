#include "executor/sampling/dry_run/dry_run.h"

#include <algorithm>

#include "executor/decode/linker.h"
#include "executor/machine/grid/block.h"
#include "executor/sampling/dry_run/hooks.h"
#include "executor/sampling/sampler.h"

namespace warpcheck::executor {
namespace {

using ptx::SliceKind;

// Shares of the real launch's budgets.
constexpr std::uint64_t block_share = 10;
constexpr std::uint64_t sample_share = 4;
// In units of CallStatistics::cost.
constexpr std::uint64_t probe_block_budget = 200'000;
constexpr std::uint64_t probe_budget = 1'000'000;
constexpr std::uint64_t all_writes_budget = 2'000'000'000;
constexpr std::uint64_t long_block_budget = 10'000'000;
constexpr double least_cost_of_a_turn = 16;  // With one access to a huge buffer.

// The slice on a machine of its own, which has no memory, no checks and no budgets.
class Runner {
 public:
  Runner(const Launch& real, std::shared_ptr<const Program> slice, std::uint64_t most_a_block)
      : trace(real.memory),
        most_a_block_(most_a_block),
        machine_{.listener = &trace},
        launch_(machine_, std::move(slice), real.config, {}) {}

  // Until the blocks are done, or `cost` is past the budget.
  void run(BlockOrder order, std::uint64_t budget) {
    while (const std::optional<std::uint64_t> id = order.next()) {
      if (cost > budget || launch_.failure != Failure::none) return trace.lose_writes();
      run_block(*id);
    }
  }

  void run_block(std::uint64_t id) {
    block_.start(id, 1);
    const Ending ending = advance(most_a_block_);
    if (ending != Ending::finished) trace.lose_writes();
    if (ending == Ending::out_of_budget && !long_block) long_block = id;
    unfinished += ending != Ending::finished ? 1 : 0;
    cost += block_.cost;
    ++blocks;
  }

  // Gives the last block as long again, and then the place at which it still runs.
  std::optional<Site> prolong() {
    const std::uint64_t before = block_.cost;
    const Ending ending = advance(2 * most_a_block_);
    cost += block_.cost - before;
    if (ending != Ending::out_of_budget) return std::nullopt;
    for (Warp& warp : block_.warps) {
      warp.paths.wake();
      if (const Path path = warp.paths.next(); path.lanes != 0)
        return warp.site(*path.pc, first_lane(path.lanes));
    }
    return std::nullopt;
  }

  [[nodiscard]] Failure failure() const { return launch_.failure; }
  // Whether `count` blocks like those so far fit the budget.
  [[nodiscard]] bool affords(std::uint64_t count, std::uint64_t budget) const {
    return count < budget / (cost / blocks + 1);
  }

  dry_run::Trace trace;
  std::uint64_t cost = 0;
  std::uint64_t blocks = 0;
  std::uint64_t unfinished = 0;
  std::optional<std::uint64_t> long_block;  // The first that outlasted its budget.

 private:
  enum class Ending : std::uint8_t { finished, stopped, out_of_budget };

  Ending advance(std::uint64_t budget) {
    try {
      while (block_.live_threads != 0 && block_.cost < budget) block_.step();
    } catch (const BlockAbandoned&) {
      return Ending::stopped;
    } catch (const LaunchStopped&) {
      return Ending::stopped;
    }
    return block_.live_threads == 0 ? Ending::finished : Ending::out_of_budget;
  }

  const std::uint64_t most_a_block_;
  Machine machine_;
  Launch launch_;
  Block block_{launch_, 0};
};

std::uint64_t total_length(const dry_run::Hulls& hulls) {
  std::uint64_t length = 0;
  for (const auto& [key, hull] : hulls) length += hull.end - hull.begin;
  return length;
}

}  // namespace

bool has_buffer_over(const GlobalMemory& memory, std::uint64_t bytes) {
  return std::ranges::any_of(memory.live(), [&](const Allocation* one) { return one->size > bytes; });
}

std::shared_ptr<const Program> DryRun::slice_for(const Launch& launch, SliceKind kind) {
  std::erase_if(slices_, [](const auto& entry) { return entry.second.kernel.expired(); });
  Slices& known = slices_[&launch.program];
  known.kernel = launch.shared_program;
  std::shared_ptr<const Program>& program = known.programs[kind];
  if (!program) {
    program = link(ptx::address_slice(*launch.program.module, launch.program.kernel(), kind), 0, {},
                   dry_run::decode_with_hooks);
  }
  return program;
}

std::optional<dry_run::Writes> DryRun::run(Launch& launch) {
  std::optional<dry_run::Writes> writes;
  // Only in so large a buffer can an index that wraps have been meant to stay inside.
  const SliceKind kind = has_buffer_over(launch.memory, INT32_MAX) ? SliceKind::exact : SliceKind::plain;
  Runner runner(launch, slice_for(launch, kind), launch.budget.block / block_share);
  const Dim3 grid = launch.config.grid;
  runner.run(BlockOrder(chosen_blocks(grid, launch.options.seed)), launch.budget.launch / sample_share);
  const std::uint64_t budget = launch.budget.launch;
  if (runner.trace.saw_all_writes() && runner.affords(grid.volume(), budget)) {
    runner.trace.record_writes();
    runner.run(BlockOrder(grid, 0), 2 * budget);
    if (runner.trace.saw_all_writes() && runner.failure() == Failure::none) writes = runner.trace.writes();
  }
  launch.cost += runner.cost;
  const std::vector<Finding> findings = runner.trace.findings();
  for (const Finding& finding : findings) launch.report(finding);
  if (runner.failure() != Failure::unsupported && !findings.empty()) launch.failure = runner.failure();
  // The later launches of a kernel that has spent its budget get no more time here either.
  if (!findings.empty() || launch.budget.block < long_block_budget) return writes;
  if (runner.long_block) follow_long_block(launch, *runner.long_block);
  return writes || !launch.options.trace_all_writes ? writes : trace_all_writes(launch);
}

bool DryRun::foresees_no_end(Launch& launch, std::uint64_t block) {
  Runner runner(launch, slice_for(launch, SliceKind::exact), probe_block_budget);
  runner.run_block(block);
  launch.cost += runner.cost;
  return runner.trace.skipped_turns * least_cost_of_a_turn > static_cast<double>(launch.budget.block);
}

std::optional<dry_run::Writes> DryRun::trace_all_writes(Launch& launch) {
  constexpr std::uint64_t blocks_for_an_estimate = 16;
  const std::uint64_t count = launch.config.grid.volume();
  Runner runner(
      launch, slice_for(launch, SliceKind::all_writes),
      std::min(all_writes_budget, blocks_for_an_estimate * all_writes_budget / count + probe_budget));
  runner.trace.record_writes();
  for (std::uint64_t id = 0; id < count && runner.trace.saw_all_writes(); ++id) {
    runner.run_block(id);
    const bool hopeless =
        runner.blocks >= blocks_for_an_estimate && !runner.affords(count, all_writes_budget);
    if (hopeless || runner.cost > all_writes_budget || runner.failure() != Failure::none)
      runner.trace.lose_writes();
  }
  launch.cost += runner.cost;
  for (const Finding& finding : runner.trace.findings()) launch.report(finding);
  return runner.trace.saw_all_writes() ? std::optional(runner.trace.writes()) : std::nullopt;
}

// A long block that keeps coming to new memory must end with its arrays. Nothing says that any other ever
// does.
void DryRun::follow_long_block(Launch& launch, std::uint64_t id) {
  Runner runner(launch, slice_for(launch, SliceKind::plain), long_block_budget);
  dry_run::Hulls hulls;
  runner.trace.hulls = &hulls;
  runner.run_block(id);
  const std::uint64_t before = total_length(hulls);
  const std::optional<Site> site = runner.long_block ? runner.prolong() : std::nullopt;
  launch.cost += runner.cost;
  if (site && total_length(hulls) == before)
    launch.machine.listener->on_limitation({"the time to see this loop end, if it ever does", *site});
}

DryRun::Probe DryRun::probe(Launch& launch, dry_run::Hulls& hulls) {
  Runner runner(launch, slice_for(launch, SliceKind::outcomes), probe_block_budget);
  runner.trace.hulls = &hulls;
  runner.run(BlockOrder(chosen_blocks(launch.config.grid, launch.options.seed)), probe_budget);
  launch.cost += runner.cost;
  return {std::move(runner.trace.outcomes), runner.unfinished == 0};
}

}  // namespace warpcheck::executor
