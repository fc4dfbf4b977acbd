// The bytes behind an allocation and what is known of each: dense for small buffers, sparse for large ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace warpcheck::executor {

// Bit 0 marks an uninitialised byte and bit 1 an unknown one, so the states of several bytes combine by OR.
enum class ByteState : std::uint8_t {
  defined = 0,
  unwritten = 1,
  unknown = 2,    // A block that sampling skipped may have written it, or it derives from such a byte.
  poisoned = 5,   // Written, with a copy of uninitialised data, which may be the padding of a struct.
  computed = 13,  // Poisoned, and by a value that was computed from uninitialised data.
};

constexpr ByteState operator|(ByteState a, ByteState b) {
  return static_cast<ByteState>(static_cast<std::uint8_t>(a) | static_cast<std::uint8_t>(b));
}

// Whether `state` has every bit of `part`: a computed byte is also poisoned, and a poisoned one also
// unwritten.
constexpr bool has(ByteState state, ByteState part) { return (state | part) == state; }

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Computes any range of a buffer's bytes and their states. The two spans have one size. It is called for
// every load from a large input, and must stay valid and give the same answers for as long as a copy of it
// exists.
using Source = std::function<void(std::uint64_t offset, std::span<std::byte>, std::span<ByteState>)>;

// Every byte has this value and state.
Source uniform_source(std::byte value, ByteState state);

// Ranges passed to a Storage must lie inside it.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual void read(std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) const = 0;
  virtual void write(std::uint64_t offset, std::span<const std::byte> data,
                     std::span<const ByteState> states) = 0;
  // Byte `range.offset + k` becomes byte k of `source`. A sparse storage does this without visiting the
  // bytes.
  virtual void assign(ByteRange range, Source source) = 0;
  // Changes states and keeps values.
  virtual void mark(ByteRange range, ByteState state) = 0;
  // The present contents, which later writes do not change.
  [[nodiscard]] virtual Source snapshot() const = 0;
  // The ranges that are held in memory rather than computed, in ascending order.
  [[nodiscard]] virtual std::vector<ByteRange> stored() const = 0;
  // The bytes in stored().
  [[nodiscard]] virtual std::uint64_t resident() const = 0;

  // Direct access to a dense storage; null for a sparse one.
  [[nodiscard]] std::byte* bytes() const { return bytes_; }
  // Call may_taint() before storing any state but `defined` through it.
  [[nodiscard]] ByteState* states() const { return states_; }

  // So many bytes at the start of a dense storage are known to be defined, and a load need not see their
  // states.
  [[nodiscard]] std::uint64_t defined_prefix() const { return defined_prefix_; }
  void may_taint(std::uint64_t offset) {
    defined_prefix_ = offset < defined_prefix_ ? offset : defined_prefix_;
  }
  // Catches up with what was stored through states().
  virtual void extend_defined() {}

 protected:
  std::uint64_t defined_prefix_ = 0;
  std::byte* bytes_ = nullptr;
  ByteState* states_ = nullptr;
};

// Unwritten bytes hold this value, which is a NaN in every floating-point type.
inline constexpr std::byte unwritten_byte{0xFF};

// Buffers up to this size are best held densely.
inline constexpr std::uint64_t dense_limit = std::uint64_t{16} << 20;

// Starts unwritten.
std::unique_ptr<Storage> dense_storage(std::uint64_t size);
// Over memory that the caller owns, and keeps valid until the allocation is released. Values are left alone.
std::unique_ptr<Storage> borrowed_storage(std::span<std::byte> memory, ByteState state);
// Holds only what is written to it; the rest comes from `background`.
std::unique_ptr<Storage> sparse_storage(std::uint64_t size, Source background);
// Starts unwritten, and is dense or sparse as suits its size.
std::unique_ptr<Storage> fresh_storage(std::uint64_t size);

}  // namespace warpcheck::executor
