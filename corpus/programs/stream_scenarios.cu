// As scenarios.cu, for streams, the calls that wait, and host memory.
// right: copy_beside other_columns other_rows pool_freed_in_order event_on_idle_stream polled_query
// right: polled_event prefetch_takes_turn host_to_host signalled signalled_then_queued function_in_order
// right: beside_in_large file_beside registered_beside system_atomics managed_set padded_bytes waited_copy
#include <unistd.h>

#include <cublas_v2.h>
#include <cuda_pipeline.h>
#include <atomic>
#include <cstring>

#include "expect.h"

constexpr int count = 64;
constexpr int bytes = count * sizeof(int);
constexpr int large = 10'000;  // Half of it ends inside a page.

// clang-format off

__global__ void fill(int* v, int step = 1) { v[threadIdx.x * step] = 7; }
__global__ void total(const int* v, int* sum) { atomicAdd(sum, v[threadIdx.x]); }
__global__ void count_up(int* v) { atomicAdd(v, 1); }  // managed_counter: fault uninitialised
__global__ void count_for_host(int* v) { atomicAdd_system(v, 1); }
__global__ void doubled(const int* in, int* out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }  // pinned_tail: fault uninitialised
__global__ void doubled_bytes(const unsigned char* in, int* out) { out[threadIdx.x] = 2 * in[8 * threadIdx.x + 4]; }

__global__ void staged(const int* in, int* out, bool waits) {
  __shared__ int stage[count];
  __pipeline_memcpy_async(stage + threadIdx.x, in + threadIdx.x, sizeof(int));
  __pipeline_commit();
  if (waits) __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = stage[count - 1 - threadIdx.x];  // unwaited_copy: fault uninitialised
}

cudaStream_t a, b, blocking;
cudaEvent_t event;
int *v, *w, *pinned;
volatile int seen;
std::atomic<bool> done;

#define SCENARIO(name) if (std::strcmp(scenario, #name) == 0)

int peek(const volatile int* at) { return *at; }
#define PEEK(at) seen = *static_cast<volatile int*>(at)

void on_bytes(const char* scenario) {
  SCENARIO(copy_inside) {
    fill<<<1, count, 0, a>>>(v);
    cudaMemcpyAsync(pinned, v + 9, 8, cudaMemcpyDeviceToHost, b);  // copy_inside: fault stream
  }
  SCENARIO(memset_inside_read) {
    total<<<1, count, 0, a>>>(v, w);
    cudaMemsetAsync(v + 9, 0, 1, b);  // memset_inside_read: fault stream
  }
  SCENARIO(copy_beside) {
    fill<<<1, count / 2, 0, a>>>(v, 2);
    OK(cudaMemcpyAsync(pinned, v + 9, 4, cudaMemcpyDeviceToHost, b));
  }
  SCENARIO(other_columns) {
    fill<<<1, count / 4, 0, a>>>(v, 4);
    OK(cudaMemset2DAsync(v + 1, 16, 0, 8, count / 4, b));
    OK(cudaMemcpy2DAsync(v + 3, 16, w, 4, 4, count / 4, cudaMemcpyDeviceToDevice, blocking));
  }
  SCENARIO(same_column) {
    OK(cudaMemset2DAsync(v + 1, 16, 0, 8, count / 4, b));
    cudaMemcpy2DAsync(v + 6, 32, w, 4, 4, 4, cudaMemcpyDeviceToDevice, a);  // same_column: fault stream
  }
  SCENARIO(other_rows) for (int n = 0; n < 600; ++n) OK(cudaMemsetAsync(v + n, 0, 4, n % 2 == 0 ? a : b));
  SCENARIO(long_ago) {
    for (int n = 0; n < 600; ++n) OK(cudaMemsetAsync(v + n, 0, 4, a));
    cudaMemsetAsync(v + 1, 0, 4, b);  // long_ago: fault stream
  }
}

void on_waits(const char* scenario) {
  int* pooled = nullptr;
  OK(cudaMallocAsync(&pooled, bytes, a));
  SCENARIO(pool_freed_in_use) fill<<<1, count, 0, a>>>(pooled);
  SCENARIO(pool_freed_in_order) {
    fill<<<1, count, 0, a>>>(pooled);
    OK(cudaStreamSynchronize(a));
  }
  cudaFree(pooled);  // pool_freed_in_use: fault stream

  SCENARIO(idle_stream) {
    fill<<<1, count>>>(pinned);
    OK(cudaStreamSynchronize(blocking));
    PEEK(pinned);  // idle_stream: fault stream
  }
  SCENARIO(event_on_idle_stream) {
    fill<<<1, count>>>(pinned);
    OK(cudaEventRecord(event, blocking));
    OK(cudaEventSynchronize(event));
    EXPECT(peek(pinned) == 7);
  }
  SCENARIO(prefetch_takes_turn) {
    int* managed = nullptr;
    OK(cudaMallocManaged(&managed, bytes));
    fill<<<1, count>>>(managed);
#if CUDART_VERSION >= 13000
    OK(cudaMemPrefetchAsync(managed, bytes, {cudaMemLocationTypeHost}, 0, blocking));
#else
    OK(cudaMemPrefetchAsync(managed, bytes, cudaCpuDeviceId, blocking));
#endif
    OK(cudaStreamSynchronize(blocking));
    EXPECT(peek(managed) == 7);
    OK(cudaFree(managed));
  }
  SCENARIO(ignored_query) {
    fill<<<1, count, 0, a>>>(pinned);
    cudaStreamQuery(a);
    PEEK(pinned);  // ignored_query: fault stream
  }
  SCENARIO(polled_query) {
    fill<<<1, count, 0, a>>>(pinned);
    while (cudaStreamQuery(a) == cudaErrorNotReady) {}
    EXPECT(peek(pinned) == 7 && cudaStreamQuery(a) == cudaSuccess && cudaGetLastError() == cudaSuccess);
  }
  SCENARIO(ignored_event) {
    fill<<<1, count, 0, a>>>(v);
    OK(cudaEventRecord(event, a));
    cudaEventQuery(event);
    cudaMemsetAsync(v, 0, 4, b);  // ignored_event: fault stream
  }
  SCENARIO(polled_event) {
    fill<<<1, count, 0, a>>>(v);
    OK(cudaEventRecord(event, a));
    while (cudaEventQuery(event) != cudaSuccess) {}
    OK(cudaMemsetAsync(v, 0, 4, b));
  }
  SCENARIO(host_to_host) {
    fill<<<1, count, 0, a>>>(pinned);
    OK(cudaMemcpyAsync(pinned + count, pinned, bytes, cudaMemcpyHostToHost, a));
    EXPECT(peek(pinned + count) == 7);
  }
}

void on_host_functions(const char* scenario) {
  const cudaHostFn_t signal = [](void*) { done = true; };
  const auto fill_then = [&](cudaStream_t stream, cudaHostFn_t function) {
    fill<<<1, count, 0, a>>>(pinned);
    OK(cudaLaunchHostFunc(stream, function, nullptr));
  };
  SCENARIO(signal_from_other_stream) {
    fill_then(b, signal);
    while (!done) {}
    PEEK(pinned);  // signal_from_other_stream: fault stream
  }
  SCENARIO(signal_not_awaited) {
    fill_then(a, signal);
    PEEK(pinned);  // signal_not_awaited: fault stream
  }
  SCENARIO(signalled) {
    fill_then(a, signal);
    while (!done) {}
    EXPECT(peek(pinned) == 7);
  }
  SCENARIO(signalled_then_queued) {
    fill_then(a, signal);
    while (!done) usleep(10'000);
    OK(cudaMemsetAsync(pinned, 0, 4, b));
  }
  SCENARIO(function_on_other_stream) fill_then(b, [](void*) { PEEK(pinned); });  // function_on_other_stream: fault stream
  SCENARIO(function_in_order) fill_then(a, [](void*) { EXPECT(peek(pinned) == 7); });
}

void on_host_memory(const char* scenario) {
  const auto send_half = [] { OK(cudaMemcpyAsync(v, pinned, large * sizeof(int) / 2, cudaMemcpyHostToDevice, a)); };
  SCENARIO(end_of_large) {
    send_half();
    for (int n = large / 2 + 50; n >= large / 2 - 1; --n) static_cast<volatile int*>(pinned)[n] = 1;  // end_of_large: fault stream
  }
  SCENARIO(beside_in_large) {
    send_half();
    for (int n = large / 2; n < large; ++n) static_cast<volatile int*>(pinned)[n] = peek(pinned + n - 9);
  }
  FILE* zeros = std::fopen("/dev/zero", "rb");
  SCENARIO(file_beside) {
    send_half();
    EXPECT(std::fread(pinned + large / 2, sizeof(int), large / 2, zeros) == large / 2);
  }
  SCENARIO(file_into) {
    send_half();
    seen = std::fread(pinned + 9, sizeof(int), large / 2, zeros);  // file_into: fault stream
  }
  std::fclose(zeros);

  std::vector<int> own(count);
  OK(cudaHostRegister(own.data(), bytes, cudaHostRegisterDefault));
  const auto receive_half = [&] { OK(cudaMemcpyAsync(own.data(), v, bytes / 2, cudaMemcpyDeviceToHost, a)); };
  SCENARIO(registered) {
    receive_half();
    PEEK(&own[3]);  // registered: fault stream
  }
  SCENARIO(registered_beside) {
    receive_half();
    PEEK(&own[count - 3]);
    EXPECT(std::printf("%d\n", std::vector<int>(count, 1).back()) == 2 && std::fflush(stdout) == 0);
    std::vector<std::vector<int>> blocks;
    for (int n = 0; n < 200; ++n) {
      receive_half();
      blocks.emplace_back(n + 1, n);
    }
    for (int n = 0; n < 200; ++n) EXPECT(blocks[n] == std::vector<int>(n + 1, n));
  }
  OK(cudaHostUnregister(own.data()));

  SCENARIO(atomics) {
    count_up<<<1, count, 0, a>>>(pinned);
    PEEK(pinned);  // atomics: fault stream
  }
  SCENARIO(system_atomics) {
    count_for_host<<<1, count, 0, a>>>(pinned);
    while (peek(pinned) != count) {}
  }
}

void on_unwritten_memory(const char* scenario) {
  int *managed = nullptr, *fresh = nullptr;
  OK(cudaMallocManaged(&managed, bytes));
  OK(cudaMallocHost(&fresh, bytes));
  SCENARIO(managed_counter) count_up<<<1, 1>>>(managed);
  SCENARIO(managed_set) {
    managed[9] = 0;
    count_up<<<1, 1>>>(managed + 9);
  }
  SCENARIO(pinned_tail) {
    for (int n = 0; n < count - 1; ++n) fresh[n] = n;
    OK(cudaMemcpy(v, fresh, bytes, cudaMemcpyHostToDevice));
    doubled<<<1, count>>>(v, w);
  }
  SCENARIO(padded_bytes) {
    struct Padded { int first; unsigned char second; };
    Padded& padded = *reinterpret_cast<Padded*>(managed);
    padded.first = padded.second = 0xC5;  // As in the pattern that marks unwritten words.
    doubled_bytes<<<1, 1>>>(reinterpret_cast<unsigned char*>(managed), pinned);
  }
  SCENARIO(unwaited_copy) staged<<<1, count>>>(v, w, false);
  SCENARIO(waited_copy) staged<<<1, count>>>(v, w, true);
  OK(cudaFree(managed));
  OK(cudaFreeHost(fresh));
}

__global__ void mark(int* v) { v[threadIdx.x] = threadIdx.x + blockDim.x; }  // graph_branches: fault race

void on_graphs(const char* scenario) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  const auto fork = [] { cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal), cudaEventRecord(event, a), cudaStreamWaitEvent(b, event); };
  SCENARIO(graph_branches) {
    fork();
    mark<<<1, 1, 0, a>>>(v), mark<<<1, 2, 0, b>>>(v);
    cudaEventRecord(event, b), cudaStreamWaitEvent(a, event), cudaStreamEndCapture(a, &graph);
    cudaGraphInstantiate(&executable, graph), cudaGraphLaunch(executable, a), cudaStreamSynchronize(a);
  }
  SCENARIO(graph_unjoined) fork(), mark<<<1, 1, 0, b>>>(v), cudaStreamEndCapture(a, &graph);  // graph_unjoined: fault stream
  SCENARIO(wait_in_capture) fork(), cudaStreamSynchronize(b), cudaStreamEndCapture(a, &graph);  // wait_in_capture: fault stream
  SCENARIO(null_stream_in_capture) {
    cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(v, 0, bytes);  // null_stream_in_capture: fault stream
    cudaStreamEndCapture(blocking, &graph);
  }
}

void on_cublas(const char* scenario) {
  const float one = 1;
  float* const x = reinterpret_cast<float*>(v);
  float* const y = reinterpret_cast<float*>(w);
  cublasHandle_t handle;
  cublasCreate(&handle);
  SCENARIO(cublas_overrun) cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 100, 2, 101, &one, x, 100, x, 101, &one, y, 100);  // cublas_overrun: fault out-of-bounds
  SCENARIO(cublas_leading) cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 4, &one, x, 2, x, 4, &one, y, 2);  // cublas_leading: fault launch-error
  SCENARIO(cublas_unordered) fill<<<1, 1, 0, a>>>(v), cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, x, 2, x, 2, &one, y, 2);  // cublas_unordered: fault stream
  cublasDestroy(handle);
}

int main(int, char** argv) {
  OK(cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking));
  OK(cudaStreamCreate(&blocking));
  OK(cudaEventCreate(&event));
  const std::vector<int> zeros(large);
  const DeviceArray first(zeros), second(zeros);
  v = first, w = second;
  OK(cudaMallocHost(&pinned, large * sizeof(int)));
  std::memset(pinned, 0, large * sizeof(int));
  fill<<<1, 1>>>(w);
  for (const auto group : {on_bytes, on_waits, on_host_functions, on_host_memory, on_unwritten_memory, on_graphs, on_cublas}) {
    OK(cudaDeviceSynchronize());
    group(argv[1]);
  }
  OK(cudaFreeHost(pinned));
}
