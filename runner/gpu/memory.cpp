#include "runner/gpu/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runner/worker/outputs.h"

namespace warpcheck::runner::gpu {
namespace {

using executor::ByteRange;
using executor::ByteState;

constexpr std::uint64_t guard_size = 64 << 10;
constexpr std::uint64_t chunk_size = 16 << 20;
// The host is quicker up to here.
constexpr Index most_made_on_host = 4096;
constexpr std::uint64_t window_size = 1024;
constexpr std::uint64_t windows = 1024;

Range part_of(Range range, std::uint64_t offset, std::uint64_t size) {
  return {range.start + offset, std::min(size, range.size - offset)};
}

std::vector<std::byte> wanted_bytes(const Tensor& tensor, Range range, Range part) {
  const std::uint64_t skipped = storage_elements(tensor) * size_of(tensor.type) - range.size;
  std::vector<std::byte> bytes(part.size);
  read_storage(tensor, skipped + (part.start - range.start), bytes);
  return bytes;
}

void upload(Device& device, const Tensor& tensor, Range range, std::uint64_t offset, std::uint64_t end) {
  for (; offset < end; offset += chunk_size) {
    const Range part = part_of(range, offset, std::min(chunk_size, end - offset));
    device.upload(part, wanted_bytes(tensor, range, part).data());
  }
}

std::optional<Real> real_of(ElementType type) {
  if (type == ElementType::float64) return Real::float64;
  if (type == ElementType::float32) return Real::float32;
  if (type == ElementType::float16) return Real::float16;
  if (type == ElementType::bfloat16) return Real::bfloat16;
  return std::nullopt;
}

bool is_worth_making_on_device(const Tensor& tensor) {
  return element_count(tensor.shape) > most_made_on_host && tensor.values.rule != Rule::listed &&
         tensor.values.runs.empty() &&
         (tensor.strides.empty() || tensor.strides == row_major_strides(tensor.shape));
}

class ResultBytes final : public OutputBytes {
 public:
  ResultBytes(Device& device, const Result& result, const Summary& found, std::uint64_t seed)
      : device_(device),
        storage_(result.storage),
        element_size_(size_of(result.tensor.type)),
        first_unwritten_(found.first_match),
        seed_(seed) {}

  void read(std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) const override {
    // A strided output is read an element at a time.
    if (offset < cached_from_ || offset + data.size() > cached_from_ + cached_.size()) {
      const Range part = part_of(
          storage_, offset, storage_.size <= chunk_size ? chunk_size : std::max(data.size(), window_size));
      cached_from_ = offset;
      cached_.resize(part.size);
      device_.download(cached_.data(), part);
    }
    std::memcpy(data.data(), cached_.data() + (offset - cached_from_), data.size());
    std::ranges::fill(states, ByteState::defined);
    // One byte of the pattern may be a value.
    if (first_unwritten_ == Summary::none || element_size_ < 2) return;
    constexpr std::uint64_t unwritten = std::uint64_t{unwritten_pattern} << 32 | unwritten_pattern;
    for (std::size_t at = 0; at < data.size(); at += element_size_) {
      if (std::memcmp(&data[at], &unwritten, element_size_) == 0) {
        std::ranges::fill(states.subspan(at, element_size_), ByteState::unwritten);
      }
    }
  }

  // One window in each of many equal parts.
  [[nodiscard]] std::vector<ByteRange> worth_reading() const override {
    std::vector<ByteRange> ranges;
    const auto add = [&](std::uint64_t offset) {
      ranges.push_back({offset, part_of(storage_, offset, window_size).size});
    };
    const std::uint64_t stretch = storage_.size / windows;
    for (std::uint64_t k = 0; k < windows && stretch > 0; ++k) add(k * stretch + hash_at(seed_, k) % stretch);
    if (first_unwritten_ != Summary::none) add(first_unwritten_);
    return ranges;
  }

 private:
  Device& device_;
  Range storage_;
  std::size_t element_size_;
  std::uint64_t first_unwritten_;
  std::uint64_t seed_;
  mutable std::uint64_t cached_from_ = 0;
  mutable std::vector<std::byte> cached_;
};

}  // namespace

Buffer::Buffer(Device& device, std::string name, std::uint64_t size, std::uint64_t misalignment,
               Stream stream)
    : device_(device), name_(std::move(name)) {
  whole_.size = (2 * guard_size + misalignment + size + 3) / 4 * 4;
  whole_.start = device.allocate(whole_.size);
  if (whole_.start == nullptr) throw NoRoom();
  contents_ = {whole_.start + guard_size + misalignment, size};
  device.fill(whole_, guard_pattern, stream);
}

Range Buffer::guard_before() const { return part_of(whole_, 0, contents_.start - whole_.start); }

Range Buffer::guard_after() const {
  return part_of(whole_, guard_before().size + contents_.size, whole_.size);
}

std::vector<Summary> summarise(Device& device, const std::vector<Range>& ranges, std::uint32_t pattern,
                               Stream stream) {
  std::vector<Summary> results(ranges.size());
  device.summarise(ranges.data(), ranges.size(), pattern, results.data(), stream);
  return results;
}

std::vector<executor::Finding> check_guards(Device& device, const std::vector<const Buffer*>& buffers) {
  std::vector<Range> guards;
  for (const Buffer* buffer : buffers)
    guards.insert(guards.end(), {buffer->guard_before(), buffer->guard_after()});
  const std::vector<Summary> found = summarise(device, guards, guard_pattern);
  std::vector<executor::Finding> findings;
  for (std::size_t k = 0; k < guards.size(); ++k) {
    if (found[k].first_mismatch == Summary::none) continue;
    const Buffer& buffer = *buffers[k / 2];
    const std::int64_t offset = guards[k].start + found[k].first_mismatch - buffer.contents().start;
    const std::string where = offset < 0 ? fmt::format("{} bytes before the start", -offset)
                              : found[k].first_mismatch == 0
                                  ? "just past the end"
                                  : fmt::format("{} bytes past the end", found[k].first_mismatch);
    findings.push_back(
        {.kind = executor::Kind::out_of_bounds,
         .message = fmt::format("write {} of {} ({} bytes)", where, buffer.name(), buffer.contents().size),
         .variant = "write " + buffer.name(),
         .place = executor::Place{buffer.name(), offset, 4}});
  }
  return findings;
}

void write_input(Device& device, const Tensor& tensor, Range range) {
  if (tensor.unwritten) return device.fill(range, unwritten_pattern, nullptr);
  const std::optional<Real> real = real_of(tensor.type);
  if (!real || !is_worth_making_on_device(tensor)) return upload(device, tensor, range, 0, range.size);
  const Values& values = tensor.values;
  const std::uint64_t element_size = size_of(tensor.type);
  const std::uint64_t lead = range.size - element_count(tensor.shape) * element_size;
  upload(device, tensor, range, 0, lead);
  device.generate(part_of(range, lead, range.size), *real,
                  {values.rule, values.seed, values.first, values.second},
                  tensor.upper_triangular ? tensor.shape.back() : 0);
  for (const auto& planted : values.planted) {
    const std::uint64_t offset = lead + planted.first * element_size;
    upload(device, tensor, range, offset, std::min(offset + element_size, range.size));
  }
}

std::optional<std::uint64_t> first_change(Device& device, const Tensor& tensor, Range range) {
  if (range.size > chunk_size) return std::nullopt;
  std::vector<std::byte> bytes(range.size);
  device.download(bytes.data(), range);
  const auto changed = std::ranges::mismatch(bytes, wanted_bytes(tensor, range, range)).in1;
  return changed == bytes.end() ? std::nullopt : std::optional<std::uint64_t>(changed - bytes.begin());
}

std::vector<Piece> read_output(Device& device, const Result& result, const Summary& found,
                               const executor::CallOptions& options) {
  return collect_pieces(ResultBytes(device, result, found, options.seed), result.tensor, options);
}

}  // namespace warpcheck::runner::gpu
