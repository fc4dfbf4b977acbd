// The driver's makers of tensor maps.
#include <algorithm>
#include <cstring>

#include "executor/libraries/driver/driver.h"
#include "executor/machine/async/tensor_map.h"

using namespace warpcheck::executor;

namespace {

TensorMap::Element element_of(CUtensorMapDataType type) {
  using enum TensorMap::Element;
  constexpr std::array elements{u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
  return type < elements.size() ? elements.at(type) : static_cast<TensorMap::Element>(type);
}

// A caller that returns the error refuses these sizes, so only a kernel that uses what is left there is at
// fault.
void store(CUtensorMap* target, const TensorMap& map) {
  std::memcpy(target, &map, sizeof map);
  require(map.flaw().empty());
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* target, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                                CUtensorMapFloatOOBfill fill) {
  return run_driver([&](Device& device) {
    require(hardware::card().architecture >= 90, cudaErrorNotSupported);
    require(target != nullptr && extents != nullptr && strides != nullptr && box != nullptr &&
            steps != nullptr);
    require(rank != 0 && rank <= TensorMap::most_dimensions);
    TensorMap map{.address = reinterpret_cast<Address>(address),
                  .last_dimension = static_cast<std::uint8_t>(rank - 1),
                  .element = element_of(type),
                  .interleave = static_cast<std::uint8_t>(interleave),
                  .swizzle = static_cast<TensorMap::Swizzle>(swizzle),
                  .fill = static_cast<TensorMap::Fill>(fill)};
    if (hardware::card().architecture >= 100 &&
        (map.element > TensorMap::Element::tf32_ftz || map.swizzle > TensorMap::Swizzle::by_128))
      device.lack("the packed types and the swizzles of tensor maps that came after Hopper");
    std::copy_n(extents, rank, map.extents.begin());
    std::copy_n(strides, rank - 1, map.strides.begin());
    std::copy_n(box, rank, map.box.begin());
    std::copy_n(steps, rank, map.steps.begin());
    store(target, map);
    require(std::count(extents, extents + rank, 0) == 0);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* target, void* address) {
  return run_driver([&](Device&) {
    require(target != nullptr);
    TensorMap map;
    std::memcpy(static_cast<void*>(&map), target, sizeof map);
    map.address = reinterpret_cast<Address>(address);
    store(target, map);
  });
}
