#include "executor/checks/shadow.h"

namespace warpcheck::executor {
namespace {

template <class Cell>
void repeat_each(std::vector<Cell>& cells, int doublings) {
  cells.resize(cells.size() << doublings);
  for (std::size_t n = cells.size(); n-- > 0;) cells[n] = cells[n >> doublings];
}

}  // namespace

void ShadowPage::divide(int finer_bits) {
  repeat_each(writes, cell_bits - finer_bits);
  repeat_each(reads, cell_bits - finer_bits);
  repeat_each(strong, cell_bits - finer_bits);
  cell_bits = finer_bits;
}

void Shadow::add_reader(std::uint64_t offset, const Stamp& stamp) {
  constexpr std::size_t most_in_all = 1 << 18;
  if (reader_count_ == most_in_all) return;
  std::vector<Stamp>& readers = readers_[offset];
  if (!readers.empty() && readers.back().block == stamp.block &&
      readers.back().thread / 32 == stamp.thread / 32) {
    readers.back() = stamp;
    return;
  }
  readers.push_back(stamp);
  ++reader_count_;
}

std::vector<Stamp> Shadow::take_readers(std::uint64_t offset) {
  auto entry = readers_.extract(offset);
  if (!entry) return {};
  reader_count_ -= entry.mapped().size();
  return std::move(entry.mapped());
}

void Shadow::clear_readers() {
  if (reader_count_ != 0) readers_.clear();
  reader_count_ = 0;
}

}  // namespace warpcheck::executor
