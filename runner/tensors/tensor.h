// An input or output of a call: its logical values, and where they lie in its storage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/tensors/values.h"

namespace warpcheck::runner {

struct Tensor {
  std::string name;
  ElementType type = ElementType::float32;
  std::vector<Index> shape;
  // In elements. Only PyTorch files get other strides than row-major ones; 0 is an expanded dimension.
  std::vector<Index> strides;
  // Elements between an aligned address and the first one. For a C entry point they are out of bounds; for
  // PyTorch they are the view's storage offset.
  Index offset = 0;

  // The rest is for inputs only.
  Values values;
  bool upper_triangular = false;
  // An earlier input that is passed again in this place. The other fields repeat its own.
  std::optional<std::size_t> same_as;
  bool in_out = false;     // The call may change it.
  bool unwritten = false;  // The executor then gives it no values. A GPU does.
};

Index element_count(std::span<const Index> shape);
std::vector<Index> row_major_strides(std::span<const Index> shape);

// The value at a row-major logical index.
double logical_value(const Tensor& tensor, Index index);
std::vector<double> logical_values(const Tensor& tensor);
// Those at `first`, `first + step` and so on. The step is positive.
void logical_values(const Tensor& tensor, Index first, Index step, std::span<double> out);

// The elements that the storage needs, `offset` included.
Index storage_elements(const Tensor& tensor);
// Any range of the storage's bytes, at any alignment. Elements that the view leaves out hold finite junk.
void read_storage(const Tensor& tensor, std::uint64_t byte_offset, std::span<std::byte> bytes);

}  // namespace warpcheck::runner
