// The driver's memory, copies, streams and events.
#include "executor/libraries/driver/driver.h"

using std::size_t;

namespace {

void* at(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
void** out(CUdeviceptr* address) { return reinterpret_cast<void**>(address); }

}  // namespace

WARPCHECK_DRIVER(cuMemAlloc, (CUdeviceptr * address, size_t size),
                 size != 0 ? cudaMalloc(out(address), size) : cudaErrorInvalidValue)
WARPCHECK_DRIVER(cuMemAllocManaged, (CUdeviceptr * address, size_t size, unsigned flags),
                 cudaMallocManaged(out(address), size, flags))
WARPCHECK_DRIVER(cuMemAllocAsync, (CUdeviceptr * address, size_t size, CUstream stream),
                 cudaMallocAsync(out(address), size, stream))
WARPCHECK_DRIVER(cuMemAllocHost, (void** pointer, size_t size), cudaMallocHost(pointer, size))
WARPCHECK_DRIVER(cuMemHostAlloc, (void** pointer, size_t size, unsigned flags),
                 cudaHostAlloc(pointer, size, flags))
WARPCHECK_DRIVER(cuMemFree, (CUdeviceptr address), cudaFree(at(address)))
WARPCHECK_DRIVER(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), cudaFreeAsync(at(address), stream))
WARPCHECK_DRIVER(cuMemFreeHost, (void* pointer), cudaFreeHost(pointer))
WARPCHECK_DRIVER(cuMemGetInfo, (size_t * free, size_t* total), cudaMemGetInfo(free, total))

WARPCHECK_DRIVER(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t size),
                 cudaMemcpy(at(to), at(from), size, cudaMemcpyDefault))
WARPCHECK_DRIVER(cuMemcpyHtoD, (CUdeviceptr to, const void* from, size_t size),
                 cudaMemcpy(at(to), from, size, cudaMemcpyHostToDevice))
WARPCHECK_DRIVER(cuMemcpyDtoH, (void* to, CUdeviceptr from, size_t size),
                 cudaMemcpy(to, at(from), size, cudaMemcpyDeviceToHost))
WARPCHECK_DRIVER(cuMemcpyDtoD, (CUdeviceptr to, CUdeviceptr from, size_t size),
                 cudaMemcpy(at(to), at(from), size, cudaMemcpyDeviceToDevice))
WARPCHECK_DRIVER(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
                 cudaMemcpyAsync(at(to), at(from), size, cudaMemcpyDefault, stream))
WARPCHECK_DRIVER(cuMemcpyHtoDAsync, (CUdeviceptr to, const void* from, size_t size, CUstream stream),
                 cudaMemcpyAsync(at(to), from, size, cudaMemcpyHostToDevice, stream))
WARPCHECK_DRIVER(cuMemcpyDtoHAsync, (void* to, CUdeviceptr from, size_t size, CUstream stream),
                 cudaMemcpyAsync(to, at(from), size, cudaMemcpyDeviceToHost, stream))
WARPCHECK_DRIVER(cuMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
                 cudaMemcpyAsync(at(to), at(from), size, cudaMemcpyDeviceToDevice, stream))
WARPCHECK_DRIVER(cuMemsetD8, (CUdeviceptr to, unsigned char value, size_t size),
                 cudaMemset(at(to), value, size))
WARPCHECK_DRIVER(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t size, CUstream stream),
                 cudaMemsetAsync(at(to), value, size, stream))

WARPCHECK_DRIVER(cuStreamCreate, (CUstream * stream, unsigned flags),
                 cudaStreamCreateWithFlags(stream, flags))
WARPCHECK_DRIVER(cuStreamDestroy, (CUstream stream), cudaStreamDestroy(stream))
WARPCHECK_DRIVER(cuStreamSynchronize, (CUstream stream), cudaStreamSynchronize(stream))
WARPCHECK_DRIVER(cuStreamQuery, (CUstream stream), cudaStreamQuery(stream))
WARPCHECK_DRIVER(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
                 cudaStreamWaitEvent(stream, event, flags))
WARPCHECK_DRIVER(cuEventCreate, (CUevent * event, unsigned flags), cudaEventCreateWithFlags(event, flags))
WARPCHECK_DRIVER(cuEventDestroy, (CUevent event), cudaEventDestroy(event))
WARPCHECK_DRIVER(cuEventRecord, (CUevent event, CUstream stream), cudaEventRecord(event, stream))
WARPCHECK_DRIVER(cuEventSynchronize, (CUevent event), cudaEventSynchronize(event))
WARPCHECK_DRIVER(cuEventQuery, (CUevent event), cudaEventQuery(event))
WARPCHECK_DRIVER(cuEventElapsedTime, (float* milliseconds, CUevent start, CUevent end),
                 cudaEventElapsedTime(milliseconds, start, end))
