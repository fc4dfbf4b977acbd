#include "executor/machine/block_order.h"

#include <bit>
#include <numeric>

namespace warpcheck::executor {
namespace {

constexpr std::uint64_t batch_size = 128;  // Fewer than an H100 has multiprocessors.
constexpr int random_blocks = 8;

}  // namespace

Dim3 unflatten(std::uint64_t linear, Dim3 extent) {
  return {static_cast<std::uint32_t>(linear % extent.x),
          static_cast<std::uint32_t>(linear / extent.x % extent.y),
          static_cast<std::uint32_t>(linear / extent.x / extent.y)};
}

// SplitMix64's finaliser.
std::uint64_t mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

BlockOrder BlockOrder::all(Dim3 grid, std::uint64_t schedule) {
  BlockOrder order;
  order.end_ = grid.volume();
  order.schedule_ = schedule;
  return order;
}

BlockOrder BlockOrder::sample(Dim3 grid, std::uint64_t seed) {
  const std::uint64_t count = grid.volume();
  BlockOrder order;
  const auto choose = [&](std::uint64_t id) {
    if (id < count && std::ranges::count(order.batch_, id) == 0) order.batch_.push_back(id);
  };
  const auto at = [&](std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return x + grid.x * (y + grid.y * z);
  };
  choose(0);
  choose(count - 1);
  choose(count - 2);
  for (int corner = 1; corner < 8; ++corner) {
    choose(at((corner & 1) * (grid.x - 1ULL), (corner >> 1 & 1) * (grid.y - 1ULL),
              (corner >> 2) * (grid.z - 1ULL)));
  }
  int drawn = 0;
  for (std::uint64_t power = std::bit_floor(count); power != 0; power /= 2) {
    if (drawn < random_blocks) choose(mix(seed, drawn++) % count);
    choose(power);
    choose(power - 1);
    if (power < grid.y) {
      choose(at(0, power, 0));
      choose(at(grid.x - 1, power - 1, 0));
    }
    if (power < grid.z) choose(at(0, 0, power));
  }
  // A grid this small is likely to fit the budget, and then nothing is unknown.
  if (count <= batch_size) {
    for (std::uint64_t id = 0; id < count; ++id) choose(id);
  }
  return order;
}

BlockOrder BlockOrder::ends(Dim3 grid) {
  BlockOrder order;
  order.batch_ = {0};
  if (grid.volume() > 1) order.batch_.push_back(grid.volume() - 1);
  return order;
}

BlockOrder BlockOrder::rest(Dim3 grid, std::uint64_t seed) {
  const std::vector<std::uint64_t> chosen = sample(grid, seed).batch_;
  BlockOrder order;
  for (std::uint64_t id = 0; id < grid.volume(); ++id) {
    if (std::ranges::count(chosen, id) == 0) order.batch_.push_back(id);
  }
  return order;
}

std::optional<std::uint64_t> BlockOrder::next() {
  if (taken_ == batch_.size()) {
    if (unbatched_ == end_) return std::nullopt;
    batch_.resize(std::min(batch_size, end_ - unbatched_));
    std::iota(batch_.begin(), batch_.end(), unbatched_);
    if (schedule_ != 0) permute(std::span(batch_), schedule_, unbatched_);
    unbatched_ += batch_.size();
    taken_ = 0;
  }
  return batch_[taken_++];
}

}  // namespace warpcheck::executor
