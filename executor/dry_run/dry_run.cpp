#include "executor/dry_run/dry_run.h"

#include <algorithm>

#include "executor/decode/linker.h"
#include "executor/dry_run/probes.h"
#include "executor/dry_run/skeleton.h"
#include "executor/machine/block.h"

namespace warpcheck::executor {
namespace {

// Shares of the real launch's budgets.
constexpr std::uint64_t block_share = 10;
constexpr std::uint64_t sample_share = 4;

// The skeleton on a machine of its own, which has no memory and no checks.
class Runner {
 public:
  Runner(const Launch& real, std::shared_ptr<const Program> skeleton)
      : trace(real.memory),
        most_a_block_(real.budget.block / block_share),
        machine_{.listener = &trace, .options = {.extent = Extent::sampled}},
        launch_(machine_, std::move(skeleton), real.config) {}

  // Until the blocks are done, or `cost` is past the budget.
  void run(BlockOrder order, std::uint64_t budget) {
    while (const std::optional<std::uint64_t> id = order.next()) {
      if (cost > budget || launch_.failure != Failure::none) return trace.lose_writes();
      if (!finishes(*id)) trace.lose_writes();
      cost += block_.cost;
      ++blocks;
    }
  }

  dry_run::Trace trace;
  std::uint64_t cost = 0;
  std::uint64_t blocks = 0;

  [[nodiscard]] Failure failure() const { return launch_.failure; }

 private:
  bool finishes(std::uint64_t id) {
    block_.start(id, 1);
    try {
      while (block_.live_threads != 0 && block_.cost < most_a_block_) block_.step();
    } catch (const BlockAbandoned&) {
      return false;
    } catch (const LaunchStopped&) {
      return false;
    }
    return block_.live_threads == 0;
  }

  const std::uint64_t most_a_block_;
  Machine machine_;
  Launch launch_;
  Block block_{launch_, 0};
};

// Only in one this large can an index that wraps have been meant to stay inside.
bool has_huge_buffer(const GlobalMemory& memory) {
  return std::ranges::any_of(memory.live(), [](const Allocation* one) { return one->size > INT32_MAX; });
}

}  // namespace

std::shared_ptr<const Program> DryRun::skeleton_for(const Launch& launch, bool exact) {
  std::erase_if(skeletons_, [](const auto& entry) { return entry.second.kernel.expired(); });
  Skeletons& known = skeletons_[&launch.program];
  known.kernel = launch.shared_program;
  std::shared_ptr<const Program>& program = known.programs.at(exact ? 1 : 0);
  if (!program) {
    program = link(dry_run::make_skeleton(*launch.program.module, launch.program.kernel(), exact), 0, {},
                   dry_run::decode_with_probes);
  }
  return program;
}

std::optional<dry_run::Writes> DryRun::run(Launch& launch) {
  std::optional<dry_run::Writes> writes;
  Runner runner(launch, skeleton_for(launch, has_huge_buffer(launch.memory)));
  const Dim3 grid = launch.config.grid;
  runner.run(BlockOrder::sample(grid, launch.options.seed), launch.budget.launch / sample_share);
  const std::uint64_t budget = launch.budget.launch;
  if (runner.trace.saw_all_writes() && grid.volume() < budget / (runner.cost / runner.blocks + 1)) {
    runner.trace.record_writes();
    runner.run(BlockOrder::all(grid, 0), 2 * budget);
    if (runner.trace.saw_all_writes() && runner.failure() == Failure::none) writes = runner.trace.writes();
  }
  launch.cost += runner.cost;
  const std::vector<Finding> findings = runner.trace.findings();
  for (const Finding& finding : findings) launch.report(finding);
  if (runner.failure() != Failure::unsupported && !findings.empty()) launch.failure = runner.failure();
  return writes;
}

}  // namespace warpcheck::executor
