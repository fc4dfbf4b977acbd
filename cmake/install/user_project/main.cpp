// Links the kernel library. A negative size is refused before any GPU is needed.
#include <warpcheck_kernels.h>

int main() { return scalar_mul(nullptr, 1, nullptr, -1, nullptr) == cudaErrorInvalidValue ? 0 : 1; }
