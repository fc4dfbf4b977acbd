// Asynchronous copies of a few bytes for each thread (§9.7.9.25.3).
#include <fmt/core.h>

#include <algorithm>

#include "executor/instructions/common.h"
#include "executor/instructions/control/mbarrier.h"
#include "executor/instructions/data/bulk.h"
#include "executor/instructions/data/transfer.h"
#include "executor/machine/access/region.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;
using ptx::Type;
using std::uint32_t;
using std::uint64_t;

// Loads the first counts[lane] bytes of each lane, in pieces, and leaves zeros after them.
void load_part(Warp& warp, const Instruction& instruction, Mask lanes, Addresses from, uint32_t size,
               const uint32_t* counts, Parcel& parcel) {
  parcel.prepare_states();
  for (const int lane : LanesOf{lanes}) std::fill_n(&parcel.bytes[lane * size], size, std::byte{0});
  PerLane<uint32_t> done{};
  for (uint32_t piece = size / 2; piece != 0; piece /= 2) {
    from.lanes = lanes & lanes_where([&](int lane) { return (counts[lane] & piece) != 0; });
    Parcel part;
    load(warp, instruction, from.lanes, from, piece, part);
    part.prepare_states();
    for (const int lane : LanesOf{from.lanes}) {
      std::copy_n(&part.bytes[lane * piece], piece, &parcel.bytes[lane * size + done[lane]]);
      std::copy_n(&part.states[lane * piece], piece, &parcel.states[lane * size + done[lane]]);
      done[lane] += piece;
      from.of[lane] += piece;
    }
  }
}

// The target of a pending copy holds poison, unless something else has written there. The copy may then land
// before that write or after it, whatever barriers lie between the two.
void check_target(Warp& warp, const Instruction& instruction, const Addresses& to, const Parcel& parcel) {
  const uint32_t size = instruction.mode;
  Region region;
  for (const int lane : LanesOf{to.lanes}) {
    if (to.of[lane] - region.start >= region.size)
      region = find_region(warp, to.of[lane], Space::shared, lane);
    const uint64_t start = to.of[lane] - region.start;
    if (region.space != Space::shared || start >= region.size || size > region.size - start) continue;
    const ByteState* states = region.states + region.offset + start;
    if (std::memchr(states, static_cast<int>(ByteState::defined), size) == nullptr) continue;
    for (uint32_t n = 0; n < size; ++n) {
      const uint32_t own = lane * size + n;
      const bool differs = states[n] == ByteState::defined &&
                           (!parcel.tainted || parcel.states[own] == ByteState::defined) &&
                           region.bytes[region.offset + start + n] != parcel.bytes[own];
      if (!differs || !warp.launch.first_report(Kind::race, instruction)) continue;
      const Place place{region.variable->name, static_cast<std::int64_t>(start + n), 1};
      warp.launch.report({.kind = Kind::race,
                          .message = fmt::format(
                              "this copy races with a later write at byte {} of {} (shared memory): "
                              "cp.async.wait_group must cover the copy before its target is written again",
                              place.offset, place.buffer),
                          .variant = place.buffer,
                          .site = warp.site(instruction, lane, 0),
                          .place = place});
    }
  }
}

// Sources: the target's base, the source's address, and the bytes to read. The mode is the size.
void start_copy(Warp& warp, const Instruction& instruction, Mask lanes) {
  const uint32_t size = instruction.mode;
  warp.require_sound(instruction, instruction.source(2), lanes, "the size of a copy depends on");
  const uint32_t* counts = warp.registers.words(instruction.source(2));
  const Mask whole = lanes & lanes_where([&](int lane) { return counts[lane] >= size; });
  Addresses from;
  Addresses to;
  Parcel parcel;
  resolve(warp, instruction, lanes, instruction.source(1), 0, Space::global, from);
  resolve(warp, instruction, lanes, to);
  const Mask sound = std::exchange(from.lanes, from.lanes & whole);
  load(warp, instruction, whole, from, size, parcel);
  if (whole != lanes) load_part(warp, instruction, sound & ~whole, from, size, counts, parcel);

  // Until the copy is waited for, its target holds nothing that may be used. It is no padding, so even a
  // plain copy of it must not reach the host.
  Parcel in_flight;
  in_flight.bytes.fill(unwritten_byte);
  in_flight.set_taint({.lanes = {.poison = lanes}, .provenance = {.computed = lanes, .origin = &instruction}},
                      size, 0, size);
  store(warp, instruction, to, size, in_flight);
  warp.copies.push_back({to.lanes, warp.commits, [&warp, &instruction, to, parcel, size](Mask ready) mutable {
                           check_target(warp, instruction, to, parcel);
                           const Mask rest = std::exchange(to.lanes, ready) & ~ready;
                           if (ready != 0) store(warp, instruction, to, size, parcel);
                           to.lanes = rest;
                         }});
}

void commit_copies(Warp& warp, const Instruction&, Mask lanes) {
  for (const int lane : LanesOf{lanes}) ++warp.commits[lane];
}

// Completes all but the newest `immediate` groups. With −1 that includes the copies that are in no group yet.
void wait_for_copies(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (PendingCopy& copy : warp.copies) {
    const Mask ready = copy.lanes & lanes & lanes_where([&](int lane) {
                         return warp.commits[lane] - copy.group[lane] > instruction.immediate;
                       });
    copy.lanes &= ~ready;
    if (ready != 0) copy.complete(ready);
  }
  std::erase_if(warp.copies, [](const PendingCopy& copy) { return copy.lanes == 0; });
}

uint32_t size_unless(uint32_t size, bool ignored) { return ignored ? 0 : size; }

// The thread's copies are complete at once. Unless .noinc, their arrival is one that it also adds.
void decode_copy_arrival(Form& form) {
  form.require({"arrive"});
  form.emit(wait_for_copies, {}, {}).immediate = -1;
  decode_counted_arrival(form, form.take("noinc") ? 1 : 0);
}

void decode_copy(Form& form) {
  const bool hinted = std::ranges::count(form.modifiers(), "L2::cache_hint") != 0;
  Semantics semantics = take_semantics(form, Strength::weak);
  // The ISA would have a fence here too, but CUTLASS and Triton feed wgmma from these copies without one.
  semantics.crosses_proxies = true;
  form.require({"global"});
  const std::int64_t size = form.literal(2);
  if (semantics.space != Space::shared || (size != 4 && size != 8 && size != 16)) throw Unsupported();
  Reg count = form.constant(Type::u32, size);
  if (form.operand_count() > (hinted ? 4 : 3)) {
    const ptx::Operand& limit = form.operand(3);
    const bool is_predicate =
        limit.kind == ptx::Operand::Kind::reg && form.symbols.function().registers[limit.index] == Type::pred;
    count = is_predicate ? form.compute(cold<size_unless>(), {count, form.source(limit, Type::pred)})
                         : form.source(limit, Type::u32);
  }
  Space global = Space::global;
  const Reg address = whole_address(form, 1, global);
  emit_access(form, start_copy, form.pointer(0, Space::shared), semantics, {}, {address, count}).mode = size;
}

void decode_cp(Form& form) {
  form.require({"async"});
  if (form.take("bulk")) return decode_bulk(form);
  switch (form.choose({"commit_group", "wait_group", "wait_all", "mbarrier"})) {
    case 0:
      form.emit(commit_copies, {}, {});
      return;
    case 1:
      form.emit(wait_for_copies, {}, {}).immediate = form.literal(0);
      return;
    case 2:
      form.emit(wait_for_copies, {}, {}).immediate = -1;
      return;
    case 3:
      return decode_copy_arrival(form);
    default:
      return decode_copy(form);
  }
}

}  // namespace

Family async_family() {
  return {"Asynchronous copies",
          {{"cp", decode_cp, "gathers, scatters, .im2col::w"}, {"tensormap", decode_tensormap}}};
}

}  // namespace warpcheck::executor
