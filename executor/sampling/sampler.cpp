#include "executor/sampling/sampler.h"

#include <bit>
#include <utility>

#include "executor/machine/default_arithmetic.h"
#include "ptx/analysis/idle_blocks.h"

namespace warpcheck::executor {
namespace {

// Extent::automatic samples a grid with more warps than this.
constexpr double most_warps = 1 << 22;
// Under sampling, in units of CallStatistics::cost. One block of a tiled product with n = 4096 takes 4
// million.
constexpr std::uint64_t sampled_block_budget = 10'000'000;
constexpr std::uint64_t sampled_launch_budget = 20'000'000;
constexpr std::uint64_t huge_buffer = std::uint64_t{1}
                                      << 33;  // Past 2^31 floats, which few nominal calls have.
// The last block still starts after the first has spent all of its own.
constexpr std::uint64_t huge_launch_budget = sampled_block_budget + sampled_block_budget / 10;
// With CallOptions::finish_short_launches. What a whole grid writes is held in memory, hence the limit on
// buffers.
constexpr std::uint64_t patient_call_budget = 40 * sampled_launch_budget;
constexpr std::uint64_t largest_written_whole = std::uint64_t{1} << 28;
// Host code may launch once for each row. Once a kernel has spent this much in one call, its launches
// get only the brief budget.
constexpr std::uint64_t sampled_kernel_budget = 4 * sampled_launch_budget;
constexpr Budget brief_budget{.block = 50'000, .launch = 200'000, .sampled = true};
constexpr std::uint64_t probe_block_budget = 4'000;
// One thread may do all of a case's work, in a debug build.
constexpr double hang_floor = 10'000'000;
constexpr double hang_per_work = 200;
constexpr int random_blocks = 8;
constexpr std::uint64_t small_grid = 128;

Budget budget_for(const CallOptions& options, const LaunchConfig& config, std::uint64_t spent) {
  const std::uint64_t warps = (config.block.volume() + warp_size - 1) / warp_size;
  const bool sampled = options.extent == Extent::sampled ||
                       (options.extent == Extent::automatic &&
                        static_cast<double>(config.grid.volume()) * static_cast<double>(warps) > most_warps);
  if (options.coverage_probe) return {.block = probe_block_budget, .sampled = sampled};
  if (sampled && spent > sampled_kernel_budget) return brief_budget;
  if (sampled) return {.block = sampled_block_budget, .launch = sampled_launch_budget, .sampled = true};
  if (options.whole_program) return {.block = static_cast<std::uint64_t>(std::min(options.work, 1e18))};
  const auto warp = static_cast<std::uint64_t>(std::min(hang_floor + hang_per_work * options.work, 1e18));
  return {.warp = warp, .block = 4 * warp, .means_hang = true};
}

// A sampled grid without the blocks at its end that surely do nothing, if they are over a quarter of it.
Dim3 busy_part(const Launch& launch) {
  const auto& [grid, block] = std::tie(launch.config.grid, launch.config.block);
  if (grid.volume() != grid.x || grid.x < 4) return grid;
  const ptx::Function& kernel = launch.program.kernel();
  ptx::LinearLaunch linear{grid.x, {block.x, block.y, block.z}};
  for (std::size_t n = 0; n < kernel.parameters.size(); ++n) {
    const ByteRange range = launch.program.routines[0].parameters[n];
    linear.arguments[kernel.parameters[n]] =
        std::span(launch.config.parameters).subspan(range.offset, range.size);
  }
  std::uint32_t busy = 0;
  std::uint32_t idle = grid.x - grid.x / 4;
  if (!ptx::are_idle(kernel, linear, idle)) return grid;
  while (idle - busy > 1) {
    const std::uint32_t middle = busy + (idle - busy) / 2;
    (ptx::are_idle(kernel, linear, middle) ? idle : busy) = middle;
  }
  return {idle, 1, 1};
}

// Over huge buffers it is the dry run that finds most, and a check has many such calls.
Budget budget_of_real_blocks(Launch& launch, Dim3 grid, DryRun& dry_run) {
  Budget budget = launch.budget;
  if (budget.launch <= huge_launch_budget || !has_buffer_over(launch.memory, huge_buffer)) return budget;
  // Blocks that cannot end give no value, so their first turns are enough.
  if (dry_run.foresees_no_end(launch, 0) && dry_run.foresees_no_end(launch, grid.volume() - 1))
    return brief_budget;
  budget.launch = huge_launch_budget;
  return budget;
}

// A grid that is cheap at a large size may have lost part of that size. Only all of it can show what is
// never written.
std::uint64_t budget_of_whole_grid(const Launch& launch, std::uint64_t call_spent) {
  const bool patient = launch.options.finish_short_launches &&
                       call_spent + launch.budget.launch < patient_call_budget &&
                       !has_buffer_over(launch.memory, largest_written_whole);
  return patient ? patient_call_budget - call_spent : launch.budget.launch;
}

void run_sample(Launch& launch, DryRun& dry_run, std::uint64_t call_spent) {
  const Dim3 grid = busy_part(launch);
  const std::vector<std::uint64_t> chosen = chosen_blocks(grid, launch.options.seed);
  const std::uint32_t serial = launch.machine.block_serial;
  const Budget whole = std::exchange(launch.budget, budget_of_real_blocks(launch, grid, dry_run));
  launch.budget.launch += launch.cost;
  launch.run(BlockOrder(chosen));
  launch.budget = whole;
  const std::uint64_t affordable = budget_of_whole_grid(launch, call_spent);
  const std::uint64_t finished = launch.blocks_finished;
  if (finished == launch.machine.block_serial - serial && finished > 0 && launch.failure == Failure::none &&
      finished < grid.volume() && grid.volume() < affordable / 2 / (launch.cost / finished + 1)) {
    std::vector<std::uint64_t> rest;
    for (std::uint64_t id = 0; id < grid.volume(); ++id) {
      if (std::ranges::count(chosen, id) == 0) rest.push_back(id);
    }
    launch.budget.launch = affordable;
    launch.run(BlockOrder(std::move(rest)));
    launch.budget = whole;
  }
  if (launch.blocks_finished == grid.volume()) launch.blocks_finished = launch.config.grid.volume();
}

}  // namespace

std::vector<std::uint64_t> chosen_blocks(Dim3 grid, std::uint64_t seed) {
  const std::uint64_t count = grid.volume();
  std::vector<std::uint64_t> ids;
  const auto choose = [&](std::uint64_t id) {
    if (id < count && std::ranges::count(ids, id) == 0) ids.push_back(id);
  };
  const auto at = [&](std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return x + grid.x * (y + grid.y * z);
  };
  choose(0);
  choose(count - 1);
  choose(count - 2);
  for (int corner = 1; corner < 8; ++corner) {
    choose(at((corner & 1) * (grid.x - 1ULL), (corner >> 1 & 1) * (grid.y - 1ULL),
              (corner >> 2) * (grid.z - 1ULL)));
  }
  int drawn = 0;
  for (std::uint64_t power = std::bit_floor(count); power != 0; power /= 2) {
    if (drawn < random_blocks) choose(mix(seed, drawn++) % count);
    choose(power);
    choose(power - 1);
    if (power < grid.y) {
      choose(at(0, power, 0));
      choose(at(grid.x - 1, power - 1, 0));
    }
    if (power < grid.z) choose(at(0, 0, power));
  }
  // A grid this small is likely to fit the budget, and then nothing is unknown.
  if (count <= small_grid) {
    for (std::uint64_t id = 0; id < count; ++id) choose(id);
  }
  return ids;
}

std::unique_ptr<Launch> Sampler::run(Machine& machine, std::shared_ptr<const Program> program,
                                     LaunchConfig config) {
  const DefaultArithmetic arithmetic;
  std::uint64_t& kernel_spent = spent[program.get()];
  const Budget budget = budget_for(machine.options, config, kernel_spent);
  auto launch = std::make_unique<Launch>(machine, std::move(program), std::move(config), budget);
  launch->begin();
  if (const std::uint64_t last = launch->config.grid.volume() - 1; machine.options.coverage_probe) {
    launch->run(BlockOrder(last == 0 ? std::vector{last} : std::vector<std::uint64_t>{0, last}));
  } else if (budget.sampled) {
    std::uint64_t call_spent = 0;
    for (const auto& [kernel, cost] : spent) call_spent += cost;
    run_sample(*launch, dry_run, call_spent);
  } else {
    launch->run(BlockOrder(launch->config.grid, machine.options.schedule));
  }
  if (budget.sampled) kernel_spent += launch->cost;
  launch->end();
  return launch;
}

}  // namespace warpcheck::executor
