// The driver's makers of tensor maps.
#include <algorithm>
#include <cstring>
#include <limits>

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

// What is too large for its field stays too large for the rules.
template <class Field, std::size_t Size>
void copy_sizes(const cuuint32_t* sizes, std::size_t count, std::array<Field, Size>& fields) {
  for (std::size_t n = 0; n < count; ++n)
    fields[n] = std::min<cuuint32_t>(sizes[n], std::numeric_limits<Field>::max());
}

// What the two modes have in common.
struct Tensor {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* extents;
  const cuuint64_t* strides;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapFloatOOBfill fill;
};

template <class AddBox>
CUresult encode(CUtensorMap* target, const Tensor& tensor, const AddBox& add_box) {
  return run_driver([&](Device& device) {
    const cuuint32_t rank = tensor.rank;
    require(hardware::card().architecture >= 90, cudaErrorNotSupported);
    require(target != nullptr && tensor.extents != nullptr && tensor.strides != nullptr &&
            tensor.steps != nullptr);
    require(rank != 0 && rank <= TensorMap::most_dimensions);
    TensorMap map{.address = reinterpret_cast<Address>(tensor.address),
                  .last_dimension = static_cast<std::uint8_t>(rank - 1),
                  .element = element_of(tensor.type),
                  .interleave = static_cast<TensorMap::Interleave>(tensor.interleave),
                  .swizzle = static_cast<TensorMap::Swizzle>(tensor.swizzle),
                  .fill = static_cast<TensorMap::Fill>(tensor.fill)};
    if (hardware::card().architecture >= 100 &&
        (map.element > TensorMap::Element::tf32_ftz || map.swizzle > TensorMap::Swizzle::by_128))
      device.lack("the packed types and the swizzles of tensor maps that came after Hopper");
    std::copy_n(tensor.extents, rank, map.extents.begin());
    std::copy_n(tensor.strides, rank - 1, map.strides.begin());
    copy_sizes(tensor.steps, rank, map.steps);
    add_box(map);
    store(target, map);
    require(std::count(tensor.extents, tensor.extents + rank, 0) == 0);
  });
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* target, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                                CUtensorMapFloatOOBfill fill) {
  return encode(target, {type, rank, address, extents, strides, steps, interleave, swizzle, fill},
                [&](TensorMap& map) {
                  require(box != nullptr);
                  copy_sizes(box, rank, map.box);
                });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* target, CUtensorMapDataType type, cuuint32_t rank,
                                 void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                                 const int* lower_corner, const int* upper_corner, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                                 CUtensorMapFloatOOBfill fill) {
  return encode(target, {type, rank, address, extents, strides, steps, interleave, swizzle, fill},
                [&](TensorMap& map) {
                  require(lower_corner != nullptr && upper_corner != nullptr);
                  map.im2col = 1;
                  copy_sizes(std::array{channels, pixels}.data(), 2, map.box);
                  std::copy_n(lower_corner, static_cast<int>(rank) - 2, map.lower_corner.begin());
                  std::copy_n(upper_corner, static_cast<int>(rank) - 2, map.upper_corner.begin());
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
