// Bulk copies and their groups, and stores that signal a barrier object (§9.7.9.25.4, §9.7.9.12, §9.7.13.7).
#include "executor/instructions/data/bulk.h"

#include <fmt/core.h>

#include "executor/instructions/common.h"
#include "executor/instructions/data/bulk_copy.h"
#include "executor/instructions/data/transfer.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;
using ptx::Type;
using std::uint32_t;
using Route = BulkForm::Route;

constexpr uint32_t bulk_alignment = 16;

void run_linear_copy(const BulkCopy& copy) {
  const auto& [warp, instruction, lane, form] = copy;
  const auto size = static_cast<uint32_t>(copy.value(bulk_source::size));
  if (size % bulk_alignment != 0)
    copy.refuse(Kind::misaligned,
                fmt::format("a bulk copy of {} bytes: the size must be a multiple of 16", size));
  if (size == 0) return;
  const RangeTerms reading{size, bulk_alignment, Operation::read, "bulk read"};
  const RangeTerms writing{size, bulk_alignment, Operation::write, "bulk write"};
  // Unlike an atomic, it keeps subnormals.
  const Reduction reduction = form.reduces ? reduction_by(form.change, form.type, false) : Reduction();
  const SharedPlace shared = locate_shared(warp, instruction, lane, copy.shared_address(),
                                           form.route == Route::to_global ? reading : writing);
  const std::array range{SharedRange{shared.offset, size}};
  if (form.route == Route::to_global) {
    const GlobalPlace target =
        locate_global(warp, instruction, lane, copy.value(bulk_source::other), writing);
    return copy.send(range, copy.collect(range), {{target, {0, size}}}, reduction);
  }
  if (form.route == Route::to_shared) {
    const GlobalPlace source =
        locate_global(warp, instruction, lane, copy.value(bulk_source::other), reading);
    ByteBuffer bytes(size);
    read_global(warp, instruction, lane, source, bytes.span());
    copy.deliver(*shared.owner, range, bytes.span());
    return;
  }
  const std::array source{SharedRange{
      locate_shared(warp, instruction, lane, copy.shared_address(bulk_source::other), reading).offset, size}};
  const Ticket ticket = copy.deliver(*shared.owner, range, copy.collect(source).span(), reduction);
  warp.launch.notify(AsyncAccess{warp, instruction, lane, warp.block, Operation::read, source, ticket});
}

void run_copies(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const int lane : LanesOf{lanes}) {
    const BulkCopy copy(warp, instruction, lane);
    copy.form.dimensions != 0 ? run_tensor_copy(copy) : run_linear_copy(copy);
  }
}

// The values take the place of the coordinates.
void store_remotely(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::span values =
      std::span(instruction.operands, instruction.sources).subspan(bulk_source::coordinates);
  const auto form = std::bit_cast<BulkForm>(instruction.mode);
  const auto size = static_cast<uint32_t>(values.size() * size_of(form.type));
  Parcel parcel;
  (size_of(form.type) == 8 ? pack<std::uint64_t> : pack<uint32_t>)(warp.registers, lanes, values, parcel);
  parcel.prepare_states();
  for (const int lane : LanesOf{lanes}) {
    const BulkCopy copy(warp, instruction, lane);
    const SharedPlace place =
        locate_shared(warp, instruction, lane, copy.shared_address(), {size, size, Operation::write});
    copy.deliver(*place.owner, std::array{SharedRange{place.offset, size}},
                 ByteSpan{parcel.bytes.data(), parcel.states.data()}.part(lane * size, size),
                 form.reduces ? reduction_by(form.change, form.type, false) : Reduction());
  }
}

void commit_group(Warp& warp, const Instruction&, Mask lanes) {
  for (const int lane : LanesOf{lanes}) ++warp.block.cluster->queues(warp).bulk_groups[lane];
}

// All but the newest `immediate` groups. With .read, ptxas makes the same wait, so the writes are complete
// too.
void wait_for_groups(Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpQueues& queues = warp.block.cluster->queues(warp);
  for (const int lane : LanesOf{lanes}) {
    const uint32_t& groups = queues.bulk_groups[lane];
    if (groups <= instruction.immediate) continue;
    const auto complete = static_cast<uint32_t>(groups - instruction.immediate);
    queues.complete_stores(lane, complete);
    warp.launch.notify({.kind = Sync::Kind::group_wait,
                        .block = warp.block,
                        .instruction = instruction,
                        .warp = &warp,
                        .lanes = lane_bit[lane],
                        .barrier = &groups,
                        .count = complete});
  }
}

Route take_route(Form& form) {
  const Space to = form.space();
  const Space from = form.space();
  if (to != Space::shared && (to != Space::global || from != Space::shared)) throw Unsupported();
  form.require({to == Space::global ? "bulk_group" : "mbarrier::complete_tx::bytes"});
  return to == Space::global     ? Route::to_global
         : from == Space::shared ? Route::between_blocks
                                 : Route::to_shared;
}

Reg address_of(Form& form, std::size_t operand, Space space) { return whole_address(form, operand, space); }

// [map, {x, y}]
void add_tensor(Form& form, const ptx::Operand& tensor, std::size_t dimensions, std::vector<Reg>& sources) {
  if (tensor.kind != ptx::Operand::Kind::address || tensor.parts.size() != 2 ||
      tensor.parts[1].parts.size() != dimensions)
    throw Unsupported();

  sources[bulk_source::other] = form.source(tensor.parts[0], Type::u64);
  if (tensor.value != 0)
    sources[bulk_source::other] = form.compute(
        cold<plus<std::uint64_t>>(), {sources[bulk_source::other], form.constant(Type::u64, tensor.value)});
  for (const ptx::Operand& coordinate : tensor.parts[1].parts)
    sources.push_back(form.source(coordinate, Type::s32));
}

void decode_copy(Form& form) {
  BulkForm bulk{};
  if (form.take("tensor")) bulk.dimensions = 1 + form.require({"1d", "2d", "3d", "4d", "5d"});
  bulk.route = take_route(form);
  bulk.im2col = bulk.dimensions >= 3 && form.choose({"im2col", "im2col_no_offs"}) >= 0;
  bulk.multicast = form.take("multicast::cluster");
  bulk.reduces = form.take("reduce");
  if (bulk.reduces) bulk.change = take_change(form);
  if (bulk.reduces && bulk.dimensions == 0) bulk.type = form.type();
  for (const std::string_view plain : {"tile", "noftz", "L2::cache_hint", "cta_group::1"}) form.take(plain);

  const bool stores = bulk.route == Route::to_global;
  std::vector<Reg> sources(bulk_source::coordinates, form.constant(Type::u32, 0));
  sources[bulk_source::shared] = address_of(form, stores ? 1 : 0, Space::shared);
  std::size_t next = 2;
  if (bulk.dimensions != 0) {
    add_tensor(form, form.operand(stores ? 0 : 1), bulk.dimensions, sources);
    form.draft.program.loads_pointers |= stores;
  } else {
    sources[bulk_source::other] =
        address_of(form, stores ? 0 : 1, bulk.route == Route::between_blocks ? Space::shared : Space::global);
    sources[bulk_source::size] = form.source(next++, Type::u32);
  }
  if (!stores) sources[bulk_source::barrier] = address_of(form, next++, Space::shared);
  if (bulk.im2col && !stores) {
    for (const ptx::Operand& offset : form.elements(next++, bulk.dimensions - 2))
      sources.push_back(form.source(offset, Type::u16));
  }
  if (bulk.multicast) sources[bulk_source::targets] = form.source(next, Type::b16);
  Instruction& step = form.emit(run_copies, {}, sources);
  step.mode = std::bit_cast<uint32_t>(bulk);
  step.semantics = {.space = Space::shared,
                    .strength = bulk.reduces ? Strength::atomic : Strength::weak,
                    .observes = false,
                    .asynchronous = true};
  step.impure = true;
}

}  // namespace

void decode_bulk(Form& form) {
  form.draft.program.asynchronous = true;
  if (form.take("prefetch")) return form.modifiers().clear();
  if (form.take("commit_group")) {
    form.emit(commit_group, {}, {});
  } else if (form.take("wait_group")) {
    form.take("read");
    form.emit(wait_for_groups, {}, {}).immediate = form.literal(0);
  } else {
    decode_copy(form);
  }
}

void decode_remote_store(Form& form) {
  form.draft.program.asynchronous = true;
  form.require({"mbarrier::complete_tx::bytes"});
  for (const std::string_view plain : {"weak", "relaxed", "cluster"}) form.take(plain);
  BulkForm bulk{.route = Route::between_blocks, .reduces = form.name() == "red"};
  if (bulk.reduces) bulk.change = take_change(form);
  const Space space = form.space();
  const auto values = form.elements(1, take_vector(form));
  bulk.type = form.type();
  if (size_of(bulk.type) < 4 || values.size() * size_of(bulk.type) > max_access_size) throw Unsupported();
  std::vector<Reg> sources(bulk_source::coordinates, form.constant(Type::u32, 0));
  sources[bulk_source::shared] = address_of(form, 0, space);
  sources[bulk_source::barrier] = address_of(form, 2, space);
  for (const ptx::Operand& value : values) sources.push_back(form.source(value, bulk.type));
  Instruction& step = form.emit(store_remotely, {}, sources);
  step.mode = std::bit_cast<uint32_t>(bulk);
  step.semantics = {.space = space, .release = true, .asynchronous = true, .crosses_proxies = true};
  step.impure = true;
}

}  // namespace warpcheck::executor
