// Copies of a box of a tensor, in tile mode (§5.5.3, §9.7.9.27.1).
#include <fmt/core.h>

#include <algorithm>

#include "executor/instructions/arithmetic/rounding.h"
#include "executor/instructions/data/bulk_copy.h"
#include "executor/machine/async/tensor_map.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::int64_t;
using std::uint32_t;
using Element = TensorMap::Element;

constexpr uint32_t chunk = 16;  // A swizzle moves so many bytes together.
constexpr uint32_t tile_alignment = 128;
constexpr uint32_t map_alignment = 64;

void check_acquired(const BulkCopy& copy, Address address) {
  const auto& maps = copy.warp.block.cluster->unacquired_maps;
  const auto written = maps.find(address);
  if (written == maps.end() || !copy.warp.launch.first_report(Kind::race, copy.instruction)) return;
  copy.warp.launch.report(
      {.kind = Kind::race,
       .message = "this copy may find an old tensor map in its cache: fence.proxy.tensormap::generic.acquire "
                  "must follow the write of the map",
       .variant = "tensor map",
       .site = copy.warp.site(copy.instruction, copy.lane),
       .related = written->second.site()});
}

TensorMap read_map(const BulkCopy& copy) {
  const auto& [warp, instruction, lane, form] = copy;
  const Address address = copy.value(bulk_source::other);
  if (in_window(address, local_window) || in_window(address, shared_window)) {
    copy.refuse(Kind::out_of_bounds,
                fmt::format("the tensor map is in {} memory, where the copy cannot read it: pass it as a "
                            "const __grid_constant__ parameter, or keep it in global memory",
                            in_window(address, local_window) ? "local" : "shared"));
  }
  TensorMap map;
  std::array<ByteState, sizeof map> states{};
  const GlobalPlace place = locate_global(warp, instruction, lane, address,
                                          {sizeof map, map_alignment, Operation::read, "tensor map"});
  // To the race check, whatever a reduction's instruction touches is atomic.
  if (form.reduces) {
    place.allocation->storage->read(place.offset, std::as_writable_bytes(std::span(&map, 1)), states);
  } else {
    read_global(warp, instruction, lane, place,
                {reinterpret_cast<std::byte*>(&map), states.data(), sizeof map});
  }
  if (has(states[0], ByteState::unknown)) throw BlockAbandoned{};
  if (states[0] != ByteState::defined) copy.refuse(Kind::uninitialised, "the tensor map is uninitialised");
  check_acquired(copy, address);
  if (const std::string flaw = map.flaw(); !flaw.empty())
    copy.refuse(Kind::launch_error, "the tensor map is not valid: " + flaw);
  if (map.interleave != 0)
    warp.launch.stop(Limitation{"tensor maps with an interleaved layout", warp.site(instruction, lane)});
  if (map.last_dimension + 1 != form.dimensions) {
    copy.refuse(Kind::launch_error, fmt::format("the copy has {} dimensions, and its tensor map has {}",
                                                +form.dimensions, map.last_dimension + 1));
  }
  return map;
}

// A box as rows along the first dimension. Its bytes in a buffer are those rows, one after the other.
class Box {
 public:
  Box(const BulkCopy& copy, const TensorMap& map)
      : copy_(copy), map_(map), row_bytes_(map.box[0] * map.element_size()) {
    for (uint32_t n = 0; n <= map.last_dimension; ++n) {
      corner_[n] = static_cast<std::int32_t>(copy.value(bulk_source::coordinates + static_cast<int>(n)));
      if (corner_[n] < 0 && stores())
        copy.refuse(
            Kind::out_of_bounds,
            fmt::format("coordinate {} of a tensor store is {}, and may not be negative", n, corner_[n]));
      if (n != 0) rows_ *= map.taken(n);
    }
    if (const int64_t start = corner_[0] * map.element_size(); start % chunk != 0)
      copy.refuse(
          Kind::misaligned,
          fmt::format("the box starts at byte {} of the tensor's rows, which is no multiple of 16", start));
  }

  [[nodiscard]] uint32_t size() const { return rows_ * row_bytes_; }

  // In shared memory, in the buffer's order. A swizzle gives each row its whole span, and follows the
  // address.
  Block& lay_out(std::vector<SharedRange>& ranges) const {
    const uint32_t span = map_.swizzle_span();
    const uint32_t pitch = std::max(span, row_bytes_);
    const Address address = copy_.shared_address();
    const SharedPlace place = locate_shared(copy_.warp, copy_.instruction, copy_.lane, address,
                                            terms(!stores(), rows_ * pitch, tile_alignment));
    if (span == 0) ranges.push_back({place.offset, size()});
    const auto start = static_cast<uint32_t>(address);
    for (uint32_t row = 0; span != 0 && row < rows_; ++row) {
      for (uint32_t at = 0; at < row_bytes_; at += chunk)
        ranges.push_back({swizzled(start + row * pitch + at, span) - start + place.offset, chunk});
    }
    return *place.owner;
  }

  // The parts of its rows that lie within the tensor. A store writes whole chunks, even past a row's end.
  [[nodiscard]] std::vector<BulkCopy::Piece> pieces() const {
    const int64_t size = map_.element_size();
    const int64_t first = std::max<int64_t>(corner_[0], 0);
    const int64_t together = stores() ? chunk / size : 1;
    const int64_t end =
        std::min<int64_t>(corner_[0] + map_.box[0], (map_.extents[0] + together - 1) / together * together);
    std::vector<BulkCopy::Piece> all;
    for (uint32_t row = 0; row < rows_ && first < end; ++row) {
      const std::optional<Address> start = row_address(row);
      if (!start) continue;
      const SharedRange range{static_cast<uint32_t>(row * row_bytes_ + (first - corner_[0]) * size),
                              static_cast<uint32_t>((end - first) * size)};
      all.push_back({locate_global(copy_.warp, copy_.instruction, copy_.lane, *start + first * size,
                                   terms(stores(), range.size, 1)),
                     range});
    }
    return all;
  }

 private:
  [[nodiscard]] bool stores() const { return copy_.form.route == BulkForm::Route::to_global; }

  static RangeTerms terms(bool writes, uint32_t size, uint32_t alignment) {
    return {size, alignment, writes ? Operation::write : Operation::read,
            writes ? "tensor copy's write" : "tensor copy's read"};
  }

  [[nodiscard]] std::optional<Address> row_address(uint32_t row) const {
    Address address = map_.address;
    for (uint32_t n = 1; n <= map_.last_dimension; ++n) {
      const auto index =
          static_cast<std::uint64_t>(corner_[n] + int64_t{row % map_.taken(n)} * map_.steps[n]);
      if (index >= map_.extents[n]) return std::nullopt;
      address += index * map_.strides[n - 1];
      row /= map_.taken(n);
    }
    return address;
  }

  const BulkCopy& copy_;
  const TensorMap& map_;
  const uint32_t row_bytes_;
  uint32_t rows_ = 1;
  std::array<int64_t, TensorMap::most_dimensions> corner_{};
};

void fill_with_nan(ByteBuffer& bytes) {
  constexpr std::uint16_t pattern = 0x7FF7;
  for (std::size_t at = 0; at < bytes.values.size(); at += sizeof pattern)
    std::memcpy(&bytes.values[at], &pattern, sizeof pattern);
}

void round_to_tf32(ByteSpan bytes) {
  for (uint32_t at = 0; at < bytes.size; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, bytes.values + at, sizeof value);
    const uint32_t rounded = narrow(value, Type::tf32);
    std::memcpy(bytes.values + at, &rounded, sizeof rounded);
  }
}

Reduction reduction_of(const BulkForm& form, Element element) {
  constexpr std::array types{Type::u8,  Type::u16, Type::u32, Type::s32,  Type::u64, Type::s64, Type::f16,
                             Type::f32, Type::f32, Type::f64, Type::bf16, Type::f32, Type::f32};
  if (!form.reduces) return {};
  return reduction_by(form.change, types.at(static_cast<std::size_t>(element)),
                      element == Element::f32_ftz || element == Element::tf32_ftz);
}

}  // namespace

void run_tensor_copy(const BulkCopy& copy) {
  const TensorMap map = read_map(copy);
  const Box box(copy, map);
  std::vector<SharedRange> ranges;
  Block& owner = box.lay_out(ranges);
  if (copy.form.route == BulkForm::Route::to_global)
    return copy.send(ranges, copy.collect(ranges), box.pieces(), reduction_of(copy.form, map.element));
  ByteBuffer bytes(box.size());
  if (map.fill == TensorMap::Fill::nan) fill_with_nan(bytes);
  for (const auto& [place, range] : box.pieces()) {
    const ByteSpan row = bytes.span().part(range.offset, range.size);
    read_global(copy.warp, copy.instruction, copy.lane, place, row);
    if (map.element >= Element::tf32) round_to_tf32(row);
  }
  copy.deliver(owner, ranges, bytes.span());
}

}  // namespace warpcheck::executor
