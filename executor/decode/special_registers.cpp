// The special registers (§10).
#include "executor/decode/symbols.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/hardware.h"

namespace warpcheck::executor {
namespace {

using Bits = std::uint64_t;

Bits component(Dim3 extent, Bits axis) { return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z; }

enum class Varies : std::uint8_t { by_launch, by_block, by_lane };

struct Row {
  std::string_view name;  // One that ends in a dot takes x, y or z, which `read` receives as 0, 1 or 2.
  Varies varies;
  FixedRegister::Reader read;
};

constexpr auto block_index = [](const Warp& warp, int, Bits axis) { return component(warp.block.id, axis); };
constexpr auto grid_size = [](const Warp& warp, int, Bits axis) {
  return component(warp.launch.config.grid, axis);
};
constexpr auto cluster_size = [](const Warp& warp, int, Bits axis) {
  return component(warp.launch.config.cluster_extent(), axis);
};

const std::array rows{
    Row{"%tid.", Varies::by_lane,
        [](const Warp& warp, int lane, Bits axis) {
          return component(unflatten(warp.thread(lane), warp.launch.config.block), axis);
        }},
    Row{"%ntid.", Varies::by_launch,
        [](const Warp& warp, int, Bits axis) { return component(warp.launch.config.block, axis); }},
    Row{"%ctaid.", Varies::by_block, block_index},
    Row{"%nctaid.", Varies::by_launch, grid_size},
    Row{"%laneid", Varies::by_lane, [](const Warp&, int lane, Bits) -> Bits { return lane; }},
    Row{"%warpid", Varies::by_launch, [](const Warp& warp, int, Bits) -> Bits { return warp.index; }},
    Row{"%nwarpid", Varies::by_launch,
        [](const Warp&, int, Bits) -> Bits { return hardware::warps_that_fit(0); }},
    Row{"%smid", Varies::by_block,
        [](const Warp& warp, int, Bits) { return warp.block.linear % hardware::card().multiprocessors; }},
    Row{"%nsmid", Varies::by_launch,
        [](const Warp&, int, Bits) -> Bits { return hardware::card().multiprocessors; }},
    Row{"%lanemask_eq", Varies::by_lane, [](const Warp&, int lane, Bits) { return Bits{1} << lane; }},
    Row{"%lanemask_lt", Varies::by_lane, [](const Warp&, int lane, Bits) { return (Bits{1} << lane) - 1; }},
    Row{"%lanemask_le", Varies::by_lane, [](const Warp&, int lane, Bits) { return (Bits{2} << lane) - 1; }},
    Row{"%lanemask_ge", Varies::by_lane, [](const Warp&, int lane, Bits) { return ~Bits{0} << lane; }},
    Row{"%lanemask_gt", Varies::by_lane, [](const Warp&, int lane, Bits) { return ~Bits{1} << lane; }},
    Row{"%dynamic_smem_size", Varies::by_launch,
        [](const Warp& warp, int, Bits) -> Bits { return warp.launch.config.dynamic_shared; }},
    Row{"%total_smem_size", Varies::by_launch,
        [](const Warp& warp, int, Bits) -> Bits { return warp.block.shared_bytes.size(); }},
    // Cooperative groups find the grid's barrier here.
    Row{"%envreg1", Varies::by_launch,
        [](const Warp& warp, int, Bits) { return warp.launch.config.grid_workspace >> 32; }},
    Row{"%envreg2", Varies::by_launch,
        [](const Warp& warp, int, Bits) { return warp.launch.config.grid_workspace & UINT32_MAX; }},
    Row{"%clusterid.", Varies::by_block,
        [](const Warp& warp, int lane, Bits axis) {
          return block_index(warp, lane, axis) / cluster_size(warp, lane, axis);
        }},
    Row{"%nclusterid.", Varies::by_launch,
        [](const Warp& warp, int lane, Bits axis) {
          return grid_size(warp, lane, axis) / cluster_size(warp, lane, axis);
        }},
    Row{"%cluster_ctaid.", Varies::by_block,
        [](const Warp& warp, int lane, Bits axis) {
          return block_index(warp, lane, axis) % cluster_size(warp, lane, axis);
        }},
    Row{"%cluster_nctaid.", Varies::by_launch, cluster_size},
    Row{"%cluster_ctarank", Varies::by_block,
        [](const Warp& warp, int, Bits) -> Bits {
          return rank_in(warp.launch.config.cluster_extent(), warp.block.id);
        }},
    Row{"%cluster_nctarank", Varies::by_launch,
        [](const Warp& warp, int, Bits) { return warp.launch.config.cluster_extent().volume(); }},
    Row{"%is_explicit_cluster", Varies::by_launch,
        [](const Warp& warp, int, Bits) -> Bits { return warp.launch.config.cluster ? 1 : 0; }},
};

// Cooperative groups keep the barriers of tiles wider than a warp here.
Bits reserved_shared(Program& program) {
  constexpr std::uint32_t size = 288;
  if (program.reserved_slot == 0) {
    program.reserved_slot = add_shared(program, {"the shared memory of cooperative groups",
                                                 program.shared[dynamic_shared_slot].offset, size});
  }
  return program.shared[program.reserved_slot].address;
}

}  // namespace

std::optional<Reg> special_register(Draft& draft, std::string_view name, Width width) {
  if (name == "%reserved_smem_offset_1") return draft.constant(width, reserved_shared(draft.program));
  Bits axis = 0;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis = name.back() - 'x';
    name.remove_suffix(1);
  }
  for (const Row& row : rows) {
    if (row.name != name) continue;
    return draft.fixed(width, {.read = row.read,
                               .argument = axis,
                               .per_block = row.varies == Varies::by_block,
                               .per_lane = row.varies == Varies::by_lane});
  }
  return std::nullopt;
}

}  // namespace warpcheck::executor
