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

}  // namespace warpcheck::executor
