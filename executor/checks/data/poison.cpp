#include "executor/checks/data/poison.h"

#include <algorithm>
#include <utility>

#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {
namespace {

ByteState state_at(const Allocation& allocation, std::uint64_t offset) {
  std::byte value{};
  ByteState state{};
  allocation.storage->read(offset, {&value, 1}, {&state, 1});
  return state;
}

std::optional<Site> origin_of(const Access& access, int lane) {
  if (access.poison_origin == nullptr) return std::nullopt;
  return access.warp.site(*access.poison_origin, lane, 0);
}

}  // namespace

void PoisonedStores::on_access(const Access& access) {
  const bool updates = access.operation == Operation::update;
  if (access.states == nullptr && !updates && stores_.empty()) return;
  const Allocation& allocation = *access.allocation;
  if (access.states != nullptr && machine_.options.whole_program) note_copy(access);
  const auto known = stores_.find(allocation.serial);
  if (known != stores_.end() && has(state_at(allocation, known->second.offset), ByteState::computed)) {
    known->second.read_since |= access.operation == Operation::read &&
                                known->second.offset - access.begin() < access.high - access.low;
    return;
  }
  if (access.states == nullptr && !updates) return;
  for (const int lane : LanesOf{access.lanes}) {
    for (std::uint32_t byte = 0; byte < (updates ? 1 : access.size); ++byte) {
      const std::uint64_t offset = access.offset(lane) + byte;
      if (updates ? !has(state_at(allocation, offset), ByteState::unwritten)
                  : access.states[lane * access.size + byte] != ByteState::computed)
        continue;
      stores_[allocation.serial] = {offset, access.warp.site(access.instruction, lane),
                                    origin_of(access, lane)};
      return;
    }
  }
}

// Padding is copied too. But it is at the same place for every lane, and no two lanes' are neighbours.
void PoisonedStores::note_copy(const Access& access) {
  const Mask poisoned =
      access.lanes & lanes_where([&](int lane) {
        return std::ranges::count(std::span(access.states + lane * access.size, access.size),
                                  ByteState::poisoned) == access.size;
      });
  const bool packed =
      !std::has_single_bit(poisoned) && access.high - access.low == std::popcount(poisoned) * access.size;
  if (poisoned == 0 || (poisoned == access.lanes && !packed)) return;
  const auto [entry, added] = copies_.try_emplace(access.allocation->serial);
  Store& store = entry->second;
  if (!added && state_at(*access.allocation, store.offset) == ByteState::poisoned) return;
  const int lane = first_lane(poisoned);
  store = {access.offset(lane), access.warp.site(access.instruction, lane), origin_of(access, lane)};
}

// Only a warning: the host may know which elements to leave alone.
void PoisonedStores::on_copies_reached_host(const Allocation& allocation, ByteRange range) {
  const auto found = copies_.find(allocation.serial);
  if (found == copies_.end() || found->second.offset - range.offset >= range.size) return;
  const Store store = std::move(copies_.extract(found).mapped());
  if (state_at(allocation, store.offset) != ByteState::poisoned) return;
  machine_.listener->on_finding(
      {.kind = Kind::uninitialised,
       .severity = Severity::warning,
       .message = "uninitialised data is copied into " + describe(allocation) + ", and reaches the host",
       .variant = "copy " + allocation.label.name,
       .site = store.site,
       .place = Place{allocation.label.name, static_cast<std::int64_t>(store.offset), 1},
       .related = store.origin});
}

// What a kernel leaves in pinned or managed memory has reached the host.
void PoisonedStores::on_launch_end(Launch&) {
  if (!machine_.options.whole_program || (stores_.empty() && copies_.empty())) return;
  for (const Allocation* allocation : machine_.memory.live()) {
    if (!allocation->on_host()) continue;
    on_abandoned(*allocation);
    on_copies_reached_host(*allocation, {0, allocation->size});
  }
}

void PoisonedStores::on_reached_host(const Allocation& allocation, const Site& site) {
  report(allocation, stores_.try_emplace(allocation.serial, Store{.site = site}).first->second);
}

void PoisonedStores::on_abandoned(const Allocation& allocation) {
  auto entry = stores_.extract(allocation.serial);
  if (entry && machine_.options.whole_program && !entry.mapped().read_since &&
      state_at(allocation, entry.mapped().offset) == ByteState::computed) {
    report(allocation, entry.mapped());
  }
}

std::optional<Site> PoisonedStores::store_into(const Allocation& allocation) const {
  const auto found = stores_.find(allocation.serial);
  return found != stores_.end() ? std::optional(found->second.site) : std::nullopt;
}

void PoisonedStores::report(const Allocation& allocation, Store& store) {
  if (std::exchange(store.reported, true)) return;
  machine_.listener->on_finding(
      {.kind = Kind::uninitialised,
       .message = "a value computed from uninitialised data is stored in " + describe(allocation),
       .variant = "store " + allocation.label.name,
       .site = store.site,
       .place = Place{allocation.label.name, static_cast<std::int64_t>(store.offset), 1},
       .related = store.origin});
}

}  // namespace warpcheck::executor
