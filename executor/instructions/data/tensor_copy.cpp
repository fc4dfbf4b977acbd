// Copies of a box of a tensor (§9.7.9.27.1).
#include <fmt/core.h>

#include "executor/instructions/arithmetic/rounding.h"
#include "executor/instructions/data/tensor_box.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint32_t;
using Element = TensorMap::Element;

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
  if (form.im2col != (map.im2col != 0)) {
    copy.refuse(
        Kind::launch_error,
        fmt::format("the copy is in {} mode, and needs a tensor map from {}", form.im2col ? "im2col" : "tile",
                    form.im2col ? "cuTensorMapEncodeIm2col" : "cuTensorMapEncodeTiled"));
  }
  if (map.last_dimension + 1 != form.dimensions) {
    copy.refuse(Kind::launch_error, fmt::format("the copy has {} dimensions, and its tensor map has {}",
                                                +form.dimensions, map.last_dimension + 1));
  }
  return map;
}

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
  const TensorBox box(copy, map);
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
