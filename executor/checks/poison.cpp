#include "executor/checks/poison.h"

#include "executor/machine/warp.h"

namespace warpcheck::executor {
namespace {

ByteState state_at(const Allocation& allocation, std::uint64_t offset) {
  std::byte value{};
  ByteState state{};
  allocation.storage->read(offset, {&value, 1}, {&state, 1});
  return state;
}

}  // namespace

void PoisonedStores::on_access(const Access& access) {
  const bool updates = access.operation == Operation::update;
  if (access.states == nullptr && !updates && stores_.empty()) return;
  const Allocation& allocation = *access.allocation;
  const auto known = stores_.find(allocation.serial);
  if (known != stores_.end() && has(state_at(allocation, known->second.offset), ByteState::computed)) {
    known->second.read_since |= access.operation == Operation::read &&
                                known->second.offset - access.base - access.low < access.high - access.low;
    return;
  }
  if (access.states == nullptr && !updates) return;
  for (const int lane : LanesOf{access.lanes}) {
    for (std::uint32_t byte = 0; byte < (updates ? 1 : access.size); ++byte) {
      const std::uint64_t offset = access.offset(lane) + byte;
      if (updates ? !has(state_at(allocation, offset), ByteState::unwritten)
                  : access.states[lane * access.size + byte] != ByteState::computed)
        continue;
      Store& store = stores_[allocation.serial] = {offset, access.warp.site(access.instruction, lane)};
      if (access.poison_origin != nullptr) store.origin = access.warp.site(*access.poison_origin, lane, 0);
      return;
    }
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
