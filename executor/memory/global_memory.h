// The device's address space. Each allocation has a slot of 2^40 addresses to itself and sits in the middle
// of it, so that an overrun in either direction resolves to its own buffer. The host cannot dereference them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "executor/memory/storage.h"

namespace warpcheck::executor {

using Address = std::uint64_t;

enum class Role : std::uint8_t {
  scratch,   // Anything that may be written, outputs included.
  input,     // Changing it is a finding, and sampling assumes that skipped blocks leave it alone.
  constant,  // A __constant__ variable: only the host writes it.
};

// How messages speak of a buffer: "x (3 floats)".
struct Label {
  std::string name;
  std::string element = "byte";
  std::uint32_t element_size = 1;
};

struct Allocation {
  Label label;
  Role role = Role::scratch;
  Address address = 0;
  std::uint64_t size = 0;
  std::unique_ptr<Storage> storage;  // Null once released.
  std::uint64_t serial = 0;          // Never used again, unlike the address.

  // Pinned or managed memory, whose address is the host's own.
  [[nodiscard]] bool on_host() const { return address < Address{1} << 47; }
};

// "x (3 floats)".
std::string describe(const Allocation& allocation);

class GlobalMemory {
 public:
  static constexpr int slot_bits = 40;
  static constexpr std::uint64_t max_size = std::uint64_t{1} << (slot_bits - 2);

  // The address is `misalignment` bytes past a multiple of 512. The reference is valid until release().
  Allocation& allocate(Label label, std::uint64_t size, std::unique_ptr<Storage> storage,
                       Role role = Role::scratch, std::uint32_t misalignment = 0);
  // Host memory that kernels may use at its own address: pinned or managed.
  Allocation& map_host(Label label, std::span<std::byte> memory);
  // Drops the storage. For a while the addresses still resolve, so that a late access can name the buffer.
  void release(Allocation& allocation);

  // The allocation in whose slot the address lies, whether or not it is in bounds or released; else null.
  [[nodiscard]] Allocation* find(Address address) const {
    const std::uint64_t slot = (address >> slot_bits) - first_slot;
    return slot < slots_.size() ? slots_[slot].get() : find_mapped(address);
  }

  [[nodiscard]] std::vector<Allocation*> live() const;
  // Null once released.
  [[nodiscard]] Allocation* with_serial(std::uint64_t serial) const;

 private:
  // Past every address of the host.
  static constexpr std::uint64_t first_slot = 0x200;

  [[nodiscard]] Allocation* find_mapped(Address address) const;

  std::vector<std::unique_ptr<Allocation>> slots_;
  std::deque<std::size_t> released_;
  std::map<std::uint64_t, Allocation*> live_;  // By serial.
  std::uint64_t serials_ = 0;
  std::map<Address, std::unique_ptr<Allocation>> mapped_;
};

}  // namespace warpcheck::executor
