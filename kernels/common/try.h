// Passes a failed CUDA call's error on to the caller.
#pragma once

#include <cuda_runtime_api.h>

#define WARPCHECK_TRY(...)                                         \
  do {                                                             \
    if (const cudaError_t failure = (__VA_ARGS__)) return failure; \
  } while (false)
