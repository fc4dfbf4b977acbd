// Storage that holds every byte.
#include <algorithm>
#include <array>
#include <cstring>

#include "executor/memory/storage.h"

namespace warpcheck::executor {
namespace {

std::size_t leading_defined(std::span<const ByteState> states) {
  static constexpr std::array<ByteState, 256> defined{};
  std::size_t count = 0;
  while (count + defined.size() <= states.size() &&
         std::memcmp(&states[count], defined.data(), defined.size()) == 0)
    count += defined.size();
  while (count < states.size() && states[count] == ByteState::defined) ++count;
  return count;
}

class DenseStorage final : public Storage {
 public:
  explicit DenseStorage(std::uint64_t size)
      : owned_(size + 1, unwritten_byte), shadow_(size + 1, ByteState::unwritten), size_(size) {
    bytes_ = owned_.data();
    states_ = shadow_.data();
  }

  DenseStorage(std::span<std::byte> memory, ByteState state)
      : owned_(1), shadow_(memory.size() + 1, state), size_(memory.size()) {
    bytes_ = memory.empty() ? owned_.data() : memory.data();
    states_ = shadow_.data();
    if (state == ByteState::defined) defined_prefix_ = size_;
  }

  void read(std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) const override {
    std::copy_n(bytes_ + offset, data.size(), data.data());
    std::copy_n(states_ + offset, states.size(), states.data());
  }

  void write(std::uint64_t offset, std::span<const std::byte> data,
             std::span<const ByteState> states) override {
    std::ranges::copy(data, bytes_ + offset);
    std::ranges::copy(states, states_ + offset);
    changed({offset, states.size()});
  }

  void assign(ByteRange range, Source source) override {
    source(0, {bytes_ + range.offset, range.size}, {states_ + range.offset, range.size});
    changed(range);
  }

  void mark(ByteRange range, ByteState state) override {
    std::memset(states_ + range.offset, static_cast<int>(state), range.size);
    changed(range);
  }

  void extend_defined() override { changed({defined_prefix_, size_ - defined_prefix_}); }

  [[nodiscard]] Source snapshot() const override {
    auto copy = std::make_shared<DenseStorage>(size_);
    copy->write(0, {bytes_, size_}, {states_, size_});
    return [copy](std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) {
      copy->read(offset, data, states);
    };
  }

  [[nodiscard]] std::vector<ByteRange> stored() const override {
    return size_ == 0 ? std::vector<ByteRange>{} : std::vector<ByteRange>{{0, size_}};
  }

  [[nodiscard]] std::uint64_t resident() const override { return size_; }

 private:
  void changed(ByteRange range) {
    if (range.offset > defined_prefix_) return;
    const std::uint64_t defined = leading_defined({states_ + range.offset, range.size});
    if (defined < range.size || range.offset + defined > defined_prefix_)
      defined_prefix_ = range.offset + defined;
  }

  // Never empty, because a null bytes() means a sparse storage.
  std::vector<std::byte> owned_;
  std::vector<ByteState> shadow_;
  std::uint64_t size_;
};

}  // namespace

Source uniform_source(std::byte value, ByteState state) {
  return [value, state](std::uint64_t, std::span<std::byte> data, std::span<ByteState> states) {
    if (data.empty()) return;
    std::memset(data.data(), static_cast<int>(value), data.size());
    std::memset(states.data(), static_cast<int>(state), states.size());
  };
}

std::unique_ptr<Storage> dense_storage(std::uint64_t size) { return std::make_unique<DenseStorage>(size); }

std::unique_ptr<Storage> borrowed_storage(std::span<std::byte> memory, ByteState state) {
  return std::make_unique<DenseStorage>(memory, state);
}

std::unique_ptr<Storage> fresh_storage(std::uint64_t size) {
  if (size <= dense_limit) return dense_storage(size);
  return sparse_storage(size, uniform_source(unwritten_byte, ByteState::unwritten));
}

}  // namespace warpcheck::executor
