// Stands in for <ATen/cuda/Atomic.cuh>.
#pragma once

#include "options.h"

inline __device__ float gpuAtomicAdd(float* address, float value) { return atomicAdd(address, value); }
inline __device__ double gpuAtomicAdd(double* address, double value) { return atomicAdd(address, value); }
inline __device__ int gpuAtomicAdd(int* address, int value) { return atomicAdd(address, value); }

inline __device__ void gpuAtomicAdd(int64_t* address, int64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(address), static_cast<unsigned long long>(value));
}

#ifdef WARPCHECK_CUDA_HALF
inline __device__ at::Half gpuAtomicAdd(at::Half* address, at::Half value) {
  return atomicAdd(reinterpret_cast<__half*>(address), value.operator __half());
}

inline __device__ at::BFloat16 gpuAtomicAdd(at::BFloat16* address, at::BFloat16 value) {
  return atomicAdd(reinterpret_cast<__nv_bfloat16*>(address), value.operator __nv_bfloat16());
}

inline __device__ at::Half atomicAdd(at::Half* address, at::Half value) {
  return gpuAtomicAdd(address, value);
}

inline __device__ at::BFloat16 atomicAdd(at::BFloat16* address, at::BFloat16 value) {
  return gpuAtomicAdd(address, value);
}
#endif

template <typename T>
__device__ void gpuAtomicAddNoReturn(T* address, std::common_type_t<T> value) {
  gpuAtomicAdd(address, value);
}
