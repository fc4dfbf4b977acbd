// The last accesses to each part of a buffer.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace warpcheck::executor {

// Who made an access, and when.
struct Stamp {
  enum Flag : std::uint16_t {
    is_volatile = 1,
    block_scope = 2,
    is_update = 4,
    saw_latest = 8,             // A strong read, since which no strong write has come.
    repeated = 16,              // A write of the value that another thread of its warp wrote in no order,
    repeated_wide = 32,         // or of its block.
    is_constant = 64,           // A store of a value that is the same for the whole launch.
    on_flag = 128,              // A strong access to a word that threads poll.
    is_data = 256,              // A strong read of data, which no store may race with,
    is_final = 512,             // nor any atomic update.
    locked = 1024,              // The thread holds a lock,
    unfenced_in_block = 2048,   // and has met no fence since it took it,
    unfenced_in_device = 4096,  // or none of the device's scope.
    only_reads = 8192,          // An atomic that is there for the value that it finds.
    cluster_scope = 16384,
  };

  std::uint32_t block = 0;  // Block::serial; zero if there was no access.
  std::uint32_t time = 0;   // Counts the block's synchronisations.
  std::uint32_t instruction = 0;
  std::uint16_t thread = 0;
  std::uint16_t flags = 0;

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
};

// Where only whole blocks synchronise, two reads are enough to find a race with a write, if they are the two
// that lie furthest apart.
struct ReadStamps {
  Stamp first;
  Stamp second;
};

struct StrongStamps {
  Stamp write;
  Stamp earlier_write;  // Of those before it, the one that lies furthest from it.
  ReadStamps reads;
};

// A page is divided into cells the size of the smallest access to it. A plane is empty until it is needed.
struct ShadowPage {
  static constexpr int bits = 9;
  static constexpr std::uint32_t size = 1 << bits;

  int cell_bits = bits;
  std::uint32_t forgotten_block = 0;  // The latest for whose read there was no room.
  std::vector<Stamp> writes;
  std::vector<ReadStamps> reads;
  std::vector<StrongStamps> strong;

  void divide(int finer_bits);

  template <class Cell>
  Cell* plane(std::vector<Cell>& cells) {
    if (cells.empty()) cells.resize(size >> cell_bits);
    return cells.data();
  }
};

// The reads that lanes of one warp made at one time.
struct Readers {
  Stamp stamp;
  std::uint32_t lanes = 0;
};

class Shadow {
 public:
  // The page that holds `offset`, with cells of at most 2^cell_bits bytes.
  ShadowPage& page(std::uint64_t offset, int cell_bits) {
    const std::uint64_t number = offset >> ShadowPage::bits;
    Recent& recent = recent_[number % recent_.size()];
    if (recent.number != number) recent = {number, &pages_[number]};
    if (recent.page->cell_bits > cell_bits) recent.page->divide(cell_bits);
    return *recent.page;
  }

  // Elsewhere some readers may be ordered before a write and others not. These are the reads of a cell that
  // ReadStamps has no room for. False if there is none here either.
  bool add_reader(std::uint64_t offset, const Stamp& stamp);
  [[nodiscard]] std::vector<Readers> take_readers(std::uint64_t offset);
  [[nodiscard]] bool has_readers() const { return reader_count_ != 0; }
  void clear_readers();

 private:
  struct Recent {
    std::uint64_t number = UINT64_MAX;
    ShadowPage* page = nullptr;
  };

  std::unordered_map<std::uint64_t, ShadowPage> pages_;
  std::array<Recent, 61> recent_;
  std::unordered_map<std::uint64_t, std::vector<Readers>> readers_;
  std::size_t reader_count_ = 0;
};

}  // namespace warpcheck::executor
