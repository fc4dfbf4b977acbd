#include "executor/memory/storage.h"

#include <gtest/gtest.h>

#include <random>

namespace warpcheck::executor {
namespace {

using Contents = std::pair<std::vector<std::byte>, std::vector<ByteState>>;

Contents read(const Source& source, ByteRange range) {
  Contents contents{std::vector<std::byte>(range.size), std::vector<ByteState>(range.size)};
  source(range.offset, contents.first, contents.second);
  return contents;
}

Source counting_from(std::uint64_t start) {
  return [start](std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) {
    for (std::size_t n = 0; n < data.size(); ++n) {
      data[n] = static_cast<std::byte>((start + offset + n) % 251);
      states[n] = ByteState::defined;
    }
  };
}

TEST(Storage, SparseAndDenseAgreeAfterAnyOperations) {
  constexpr std::uint64_t size = 50'001;
  std::mt19937_64 random(1);
  const std::array both{dense_storage(size),
                        sparse_storage(size, uniform_source(unwritten_byte, ByteState::unwritten))};
  for (int step = 0; step < 150; ++step) {
    const std::uint64_t offset = random() % size;
    const ByteRange range{offset, random() % (size - offset + 1) >> random() % 8};
    const Source source = counting_from(random());
    const std::uint64_t operation = random() % 3;
    for (const auto& storage : both) {
      const Source earlier = storage->snapshot();
      const Contents before = read(earlier, {0, size});
      const Contents values = read(source, range);
      if (operation == 0) storage->write(offset, values.first, values.second);
      if (operation == 1) storage->assign(range, source);
      if (operation == 2) storage->mark(range, ByteState::unknown);
      ASSERT_EQ(read(earlier, {0, size}), before) << "a snapshot changed at step " << step;
    }
    ASSERT_EQ(read(both[0]->snapshot(), {0, size}), read(both[1]->snapshot(), {0, size})) << "step " << step;
  }
}

TEST(Storage, ADenseOneNeverOverstatesItsDefinedPrefix) {
  constexpr std::uint64_t size = 2'000;
  std::mt19937_64 random(1);
  const auto storage = dense_storage(size);
  std::uint64_t longest = 0;
  for (int step = 0; step < 2'000; ++step) {
    const std::uint64_t offset = random() % size >> random() % 12;
    const ByteRange range{offset, random() % (size - offset + 1) >> random() % 4};
    Contents values = read(counting_from(0), range);
    if (range.size != 0 && random() % 3 == 0) values.second[random() % range.size] = ByteState::poisoned;
    const std::uint64_t operation = random() % 5;
    if (operation == 0) storage->write(offset, values.first, values.second);
    if (operation == 1) storage->assign(range, counting_from(0));
    if (operation == 2) storage->assign(range, uniform_source(unwritten_byte, ByteState::unwritten));
    if (operation == 3) storage->mark(range, random() % 2 == 0 ? ByteState::unknown : ByteState::defined);
    if (operation == 4) storage->extend_defined();
    std::uint64_t defined = 0;
    while (defined < size && storage->states()[defined] == ByteState::defined) ++defined;
    ASSERT_LE(storage->defined_prefix(), defined) << "step " << step;
    ASSERT_TRUE(operation != 4 || storage->defined_prefix() == defined) << "step " << step;
    longest = std::max(longest, storage->defined_prefix());
  }
  EXPECT_GT(longest, size / 2);
}

TEST(Storage, ASparseOneHoldsOnlyWhatIsWritten) {
  constexpr std::uint64_t size = std::uint64_t{1} << 36;
  const auto storage = sparse_storage(size, counting_from(0));
  const Contents values = read(counting_from(7), {0, 4});
  storage->assign({5, size / 2}, counting_from(1));
  storage->write(size - 4, values.first, values.second);
  EXPECT_LE(storage->resident(), 256U);
  EXPECT_EQ(read(storage->snapshot(), {size - 4, 4}), values);
  EXPECT_EQ(read(storage->snapshot(), {11, 4}), values);
}

}  // namespace
}  // namespace warpcheck::executor
