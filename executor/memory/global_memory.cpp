#include "executor/memory/global_memory.h"

#include <fmt/format.h>

namespace warpcheck::executor {
namespace {

// Released slots that stay resolvable before the oldest is used again.
constexpr std::size_t quarantine = 4096;
// An access this near to mapped host memory is an overrun of it, rather than a wild pointer.
constexpr std::uint64_t mapped_margin = 4096;

}  // namespace

std::string describe(const Allocation& allocation) {
  const Label& label = allocation.label;
  const std::uint64_t count = allocation.size / label.element_size;
  return fmt::format("{} ({} {}{})", label.name, count, label.element, count == 1 ? "" : "s");
}

Allocation& GlobalMemory::allocate(Label label, std::uint64_t size, std::unique_ptr<Storage> storage,
                                   Role role, std::uint32_t misalignment) {
  std::size_t slot = slots_.size();
  if (released_.size() > quarantine) {
    slot = released_.front();
    released_.pop_front();
  } else {
    slots_.emplace_back();
  }
  const Address address = ((first_slot + slot) << slot_bits) + (Address{1} << (slot_bits - 1)) + misalignment;
  slots_[slot] = std::make_unique<Allocation>(
      Allocation{std::move(label), role, address, size, std::move(storage), ++serials_});
  return *(live_[serials_] = slots_[slot].get());
}

Allocation& GlobalMemory::map_host(Label label, std::span<std::byte> memory) {
  const auto address = reinterpret_cast<Address>(memory.data());
  mapped_.erase(mapped_.lower_bound(address), mapped_.lower_bound(address + memory.size()));
  auto& entry = mapped_[address];
  entry = std::make_unique<Allocation>(Allocation{std::move(label), Role::scratch, address, memory.size(),
                                                  borrowed_storage(memory, ByteState::defined), ++serials_});
  return *(live_[serials_] = entry.get());
}

void GlobalMemory::release(Allocation& allocation) {
  if (live_.erase(allocation.serial) == 0) return;
  allocation.storage.reset();
  const std::uint64_t slot = (allocation.address >> slot_bits) - first_slot;
  if (slot < slots_.size()) released_.push_back(slot);
}

Allocation* GlobalMemory::find_mapped(Address address) const {
  const auto next = mapped_.upper_bound(address);
  if (next != mapped_.begin()) {
    Allocation& before = *std::prev(next)->second;
    if (address - before.address < before.size + mapped_margin) return &before;
  }
  return next != mapped_.end() && next->first - address <= mapped_margin ? next->second.get() : nullptr;
}

std::vector<Allocation*> GlobalMemory::live() const {
  std::vector<Allocation*> all;
  all.reserve(live_.size());
  for (const auto& entry : live_) all.push_back(entry.second);
  return all;
}

Allocation* GlobalMemory::with_serial(std::uint64_t serial) const {
  const auto found = live_.find(serial);
  return found == live_.end() ? nullptr : found->second;
}

}  // namespace warpcheck::executor
