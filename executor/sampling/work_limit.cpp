#include "executor/sampling/work_limit.h"

#include <fmt/core.h>

#include "executor/machine/grid/block.h"

namespace warpcheck::executor {
namespace {

constexpr double cost_of_a_second = 1e8;
// The share of the limit that a launch spends before the rest of it is estimated.
constexpr double trial_share = 1.0 / 64;
// The first blocks may be the dearest, as in a triangle.
constexpr double margin = 2;

[[noreturn]] void give_up(Launch& launch, const std::string& why) {
  launch.stop(Limitation{fmt::format("the time to run {}: {} the budget of {:g} s", launch.program.name, why,
                                     launch.options.work / cost_of_a_second),
                         {.kernel = launch.program.name}});
}

}  // namespace

void WorkLimit::on_block_start(Block& block) {
  Launch& launch = block.launch;
  const double left = launch.options.work - spent;
  const auto cost = static_cast<double>(launch.cost);
  if (cost > left) give_up(launch, "it and the work before it exceed");
  if (cost <= trial_share * launch.options.work) return;
  const double whole = cost / static_cast<double>(launch.blocks_finished + 1) *
                       static_cast<double>(launch.config.grid.volume());
  if (whole > margin * left)
    give_up(launch, fmt::format("it would take about {:.3g} s, which is beyond", whole / cost_of_a_second));
}

void WorkLimit::on_block_end(Block& block, bool finished) {
  if (!finished && block.cost > block.launch.budget.block) give_up(block.launch, "one block outlasts");
}

}  // namespace warpcheck::executor
