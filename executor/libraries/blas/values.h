// The elements of a matrix, on their way between device memory and a product.
#pragma once

#include "executor/libraries/blas/gemm.h"

namespace warpcheck::executor::blas {

// By columns, with no gaps.
struct Values {
  Values(std::int64_t rows, std::int64_t columns)
      : rows(rows), columns(columns), numbers(rows * columns), states(rows * columns) {}

  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t column) const { return row + rows * column; }

  std::int64_t rows;
  std::int64_t columns;
  std::vector<double> numbers;
  std::vector<ByteState> states;
};

double number_of(std::uint64_t bits, ptx::Type type);

// A B, with the arithmetic of `compute`. Its states are left defined.
Values product_of(const Values& a, const Values& b, ptx::Type factors, int compute);

// The accesses of one call, which the checks hear of.
class Accesses {
 public:
  Accesses(Device& device, const char* function)
      : device_(device), work_(std::make_shared<const Work>(Work{function, HostTrace::here()})) {}

  // Each of these is for one member of the batch.
  Values read(const Matrix& matrix, std::int64_t member);
  void write(const Matrix& matrix, std::int64_t member, const Values& values);
  // Only checks the access. What it would have written becomes unknown.
  void skip(const Matrix& matrix, std::int64_t member, bool writes);

 private:
  struct Lines;

  Lines locate(const Matrix& matrix, std::int64_t member, bool writes);

  Device& device_;
  std::shared_ptr<const Work> work_;
};

}  // namespace warpcheck::executor::blas
