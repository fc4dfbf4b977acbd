// A kernel's changes to a tensor map, and their fences (§9.7.9.28, §9.7.13.16).
#include <algorithm>

#include "executor/instructions/common.h"
#include "executor/instructions/data/bulk.h"
#include "executor/instructions/data/transfer.h"
#include "executor/machine/async/ranges.h"
#include "executor/machine/async/tensor_map.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/warp/gathering.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;
using ptx::Type;

struct Field {
  std::string_view name;
  std::uint32_t offset;
  std::uint32_t size;
  std::uint32_t count = 0;  // If it has an entry for each dimension.
};

constexpr std::array fields{Field{"global_address", offsetof(TensorMap, address), 8},
                            Field{"rank", offsetof(TensorMap, last_dimension), 1},
                            Field{"elemtype", offsetof(TensorMap, element), 1},
                            Field{"interleave_layout", offsetof(TensorMap, interleave), 1},
                            Field{"swizzle_mode", offsetof(TensorMap, swizzle), 1},
                            Field{"fill_mode", offsetof(TensorMap, fill), 1},
                            Field{"global_dim", offsetof(TensorMap, extents), 8, 5},
                            Field{"global_stride", offsetof(TensorMap, strides), 8, 4},
                            Field{"box_dim", offsetof(TensorMap, box), 2, 5},
                            Field{"element_stride", offsetof(TensorMap, steps), 1, 5}};

void note_written(Warp& warp, const Instruction& instruction, int lane, Address map) {
  if (!in_window(map, shared_window)) warp.block.cluster->unacquired_maps[map] = {&warp, &instruction, lane};
}

// The mode is the field's size, and the immediate its offset.
void replace_field(Warp& warp, const Instruction& instruction, Mask lanes) {
  Addresses addresses;
  Parcel parcel;
  resolve(warp, instruction, lanes, addresses);
  for (const int lane : LanesOf{addresses.lanes}) {
    const std::uint64_t value =
        sound_value(warp, instruction, lane, instruction.source(1), "a tensor map depends on");
    std::memcpy(&parcel.bytes[lane * instruction.mode], &value, instruction.mode);
    note_written(warp, instruction, lane, addresses.of[lane] - instruction.immediate);
  }
  store(warp, instruction, addresses, instruction.mode, parcel);
}

// Sources: the target and the source. Each lane moves a word.
void copy_map(Warp& warp, const Instruction& instruction, Mask lanes) {
  constexpr std::uint32_t word = sizeof(TensorMap) / warp_size;
  Addresses from;
  Addresses to;
  Parcel parcel;
  resolve(warp, instruction, lanes, instruction.source(0), 0, Space::global, to);
  resolve(warp, instruction, lanes, instruction.source(1), 0, Space::shared, from);
  note_written(warp, instruction, 0, to.of[0]);
  for (int lane = 0; lane < warp_size; ++lane) {
    from.of[lane] += lane * word;
    to.of[lane] += lane * word;
  }
  order_lanes(warp, instruction, lanes);
  load(warp, instruction, lanes, from, word, parcel);
  store(warp, instruction, to, word, parcel);
  order_lanes(warp, instruction, lanes);
}

// To the race check, a copy reads its map as it does its data. So this fence also stands for
// fence.proxy.async.
void acquire_map(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.launch.notify({.kind = Sync::Kind::proxy_fence,
                      .block = warp.block,
                      .instruction = instruction,
                      .warp = &warp,
                      .lanes = lanes});
  for (const int lane : LanesOf{lanes})
    warp.block.cluster->unacquired_maps.erase(
        address_in(warp, instruction, lane, instruction.source(0), Space::generic));
}

void decode_replace(Form& form) {
  form.require({"tile"});
  form.require({"b1024"});
  const auto* field = std::ranges::find_if(fields, [&](const Field& one) { return form.take(one.name); });
  if (field == fields.end()) throw Unsupported();
  const std::int64_t entry = field->count != 0 ? form.literal(1) : 0;
  if (entry < 0 || entry >= std::max(field->count, 1U)) throw Unsupported();
  Space space = form.space();
  const Reg map = whole_address(form, 0, space);
  const Reg value = form.source(form.operand_count() - 1, form.type());
  emit_access(form, replace_field, {map, field->offset + entry * field->size, space},
              {.crosses_proxies = true}, {}, {value})
      .mode = field->size;
}

}  // namespace

void decode_tensormap(Form& form) {
  form.draft.program.asynchronous = true;
  if (form.require({"replace", "cp_fenceproxy"}) == 0) return decode_replace(form);
  form.modifiers().clear();
  Space global = Space::global;
  Space shared = Space::shared;
  Instruction& step = form.emit(
      gather_whole_warp, {},
      {whole_address(form, 0, global), whole_address(form, 1, shared), form.constant(Type::b32, all_lanes)});
  step.inner = copy_map;
  step.semantics.crosses_proxies = true;
  step.flow = Flow::pause;
  step.impure = true;
}

void decode_tensormap_fence(Form& form) {
  form.draft.program.asynchronous = true;
  Space space = Space::generic;
  if (form.take("acquire"))
    form.emit(acquire_map, {}, {whole_address(form, 0, space)}).semantics.space = Space::global;
  form.modifiers().clear();
}

}  // namespace warpcheck::executor
