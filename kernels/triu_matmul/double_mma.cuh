// The float64 tensor cores' product of 16 x 4 by 4 x 8 values, from sm_80 on.
#pragma once

namespace warpcheck::kernels {

// A lane holds two sums of an upper row and two of a lower one, a term of each row, and a term of one column
// (PTX ISA, "Matrix Fragments for mma.m16n8k4").
__device__ inline void mma(double (&upper)[2], double (&lower)[2], double a_upper, double a_lower, double b) {
  asm(
#if __CUDA_ARCH__ >= 900
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
#else
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
#endif
      : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
      : "d"(a_upper), "d"(a_lower), "d"(b));
}

}  // namespace warpcheck::kernels
