// The driver's memory, copies, streams, events and graphs.
#include "executor/api/cuda/copy.h"
#include "executor/libraries/driver/driver.h"

using std::size_t;

namespace {

void* at(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
void** out(CUdeviceptr* address) { return reinterpret_cast<void**>(address); }

template <class Word>
cudaError_t fill(const char* function, CUdeviceptr to, Word value, size_t count,
                 std::optional<CUstream> stream = {}) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return warpcheck::executor::fill_with_pattern(function, at(to), {bytes.begin(), bytes.end()}, count,
                                                stream);
}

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
WARPCHECK_DRIVER(cuMemHostGetDevicePointer, (CUdeviceptr * address, void* pointer, unsigned flags),
                 cudaHostGetDevicePointer(out(address), pointer, flags))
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
WARPCHECK_DRIVER(cuMemsetD16, (CUdeviceptr to, unsigned short value, size_t count),
                 fill("cuMemsetD16", to, value, count))
WARPCHECK_DRIVER(cuMemsetD16Async, (CUdeviceptr to, unsigned short value, size_t count, CUstream stream),
                 fill("cuMemsetD16Async", to, value, count, stream))
WARPCHECK_DRIVER(cuMemsetD32, (CUdeviceptr to, unsigned value, size_t count),
                 fill("cuMemsetD32", to, value, count))
WARPCHECK_DRIVER(cuMemsetD32Async, (CUdeviceptr to, unsigned value, size_t count, CUstream stream),
                 fill("cuMemsetD32Async", to, value, count, stream))

WARPCHECK_DRIVER(cuStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority),
                 cudaStreamCreateWithPriority(stream, flags, priority))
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

WARPCHECK_DRIVER(cuStreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode),
                 cudaStreamBeginCapture(stream, static_cast<cudaStreamCaptureMode>(mode)))
WARPCHECK_DRIVER(cuStreamEndCapture, (CUstream stream, CUgraph* graph), cudaStreamEndCapture(stream, graph))
WARPCHECK_DRIVER(cuGraphInstantiateWithFlags,
                 (CUgraphExec * executable, CUgraph graph, unsigned long long flags),
                 cudaGraphInstantiate(executable, graph, flags))
WARPCHECK_DRIVER(cuGraphLaunch, (CUgraphExec executable, CUstream stream),
                 cudaGraphLaunch(executable, stream))
WARPCHECK_DRIVER(cuGraphDestroy, (CUgraph graph), cudaGraphDestroy(graph))
WARPCHECK_DRIVER(cuGraphExecDestroy, (CUgraphExec executable), cudaGraphExecDestroy(executable))
