// y = x * s, for dense arrays.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

void launch_scale(const float* x, float s, float* y, int64_t count, cudaStream_t stream);
