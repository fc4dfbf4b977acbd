// The Device on CUDA's runtime, and the functions that the linker puts in front of the user's calls to it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "runner/gpu/device.h"

namespace warpcheck::runner::gpu {
namespace {

constexpr unsigned threads = 256;

unsigned blocks_for(std::uint64_t items) {
  return static_cast<unsigned>(std::min<std::uint64_t>(items / (8 * threads) + 1, 4096));
}

__device__ std::uint64_t thread_index() { return std::uint64_t{blockIdx.x} * threads + threadIdx.x; }

// Calls visit(word, mask, offset) for this thread's share of the words that the range touches. The mask has
// the bytes that lie inside it.
template <class Visit>
__device__ void for_words(Range range, const Visit& visit) {
  const std::uint64_t lead = reinterpret_cast<std::uintptr_t>(range.start) % 4;
  auto* words = reinterpret_cast<std::uint32_t*>(range.start - lead);
  const std::uint64_t end = lead + range.size;
  for (std::uint64_t k = thread_index(); 4 * k < end; k += std::uint64_t{gridDim.x} * threads) {
    std::uint32_t mask = k == 0 ? ~0U << 8 * lead : ~0U;
    if (end - 4 * k < 4) mask &= ~(~0U << 8 * (end - 4 * k));
    visit(words[k], mask, k == 0 ? 0 : 4 * k - lead);
  }
}

__global__ void fill_words(Range range, std::uint32_t pattern) {
  for_words(range, [=](std::uint32_t& word, std::uint32_t mask, std::uint64_t) {
    word = mask == ~0U ? pattern : (word & ~mask) | (pattern & mask);
  });
}

// Offsets are complemented, so that all three start from zero.
struct Totals {
  unsigned long long digest, first_match, first_mismatch;
};

__global__ void summarise_words(Range range, std::uint32_t pattern, Totals* totals) {
  Totals own{};
  for_words(range, [&](std::uint32_t word, std::uint32_t mask, std::uint64_t offset) {
    own.digest += hash_at(word & mask, offset);
    const bool matches = ((word ^ pattern) & mask) == 0;
    if (matches && own.first_match == 0) own.first_match = ~offset;
    if (!matches && own.first_mismatch == 0) own.first_mismatch = ~offset;
  });
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    own.digest += __shfl_xor_sync(~0U, own.digest, lanes);
    own.first_match = max(own.first_match, __shfl_xor_sync(~0U, own.first_match, lanes));
    own.first_mismatch = max(own.first_mismatch, __shfl_xor_sync(~0U, own.first_mismatch, lanes));
  }
  if (threadIdx.x % 32 != 0) return;
  atomicAdd(&totals->digest, own.digest);
  atomicMax(&totals->first_match, own.first_match);
  atomicMax(&totals->first_mismatch, own.first_mismatch);
}

// As values_from: a 16-bit value is rounded from a double, and stays finite if that is.
template <class Drawn, class T>
__global__ void generate_values(T* values, Index count, Formula formula, Index side, double largest) {
  with_rule<Drawn>(formula, [&](auto element) {
    for (Index k = thread_index(); k < count; k += Index{gridDim.x} * threads) {
      const double value = side != 0 && k % side < k / side ? 0 : element(k);
      values[k] = static_cast<T>(isfinite(value) && fabs(value) > largest ? copysign(largest, value) : value);
    }
  });
}

__global__ void idle() {
  const long long start = clock64();
  for (int i = 0; i < 20'000 && clock64() - start < 20'000'000; ++i) {
#if __CUDA_ARCH__ >= 700
    __nanosleep(2000);
#else
    for (const long long now = clock64(); clock64() - now < 2000;) {
    }
#endif
  }
}

cudaStream_t handle(Stream stream) { return static_cast<cudaStream_t>(stream); }

class CudaDevice final : public Device {
 public:
  CudaDevice() {
    note(cudaStreamCreateWithFlags(&side_, cudaStreamNonBlocking));
    note(cudaStreamCreateWithFlags(&own_, cudaStreamNonBlocking));
    for (cudaEvent_t& event : events_) note(cudaEventCreate(&event));
    note(cudaMalloc(&totals_, most_totals * sizeof(Totals)));
  }

  Error take_error() override {
    cudaGetLastError();
    return std::exchange(error_, cudaSuccess);
  }
  const char* name_of(Error error) override { return cudaGetErrorName(static_cast<cudaError_t>(error)); }
  const char* text_of(Error error) override { return cudaGetErrorString(static_cast<cudaError_t>(error)); }
  Error wait() override { return cudaDeviceSynchronize(); }
  Stream side_stream() override { return side_; }

  std::uint64_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    note(cudaMemGetInfo(&free, &total));
    return free;
  }

  char* allocate(std::uint64_t size) override {
    char* start = nullptr;
    const cudaError_t error = cudaMalloc(&start, size);
    note(error == cudaErrorMemoryAllocation ? (cudaGetLastError(), cudaSuccess) : error);
    return error == cudaSuccess ? start : nullptr;
  }

  void release(char* start) override { note(cudaFree(start)); }

  void upload(Range to, const void* from) override {
    note(cudaMemcpy(to.start, from, to.size, cudaMemcpyHostToDevice));
  }

  void download(void* to, Range from) override {
    note(cudaMemcpy(to, from.start, from.size, cudaMemcpyDeviceToHost));
  }

  void copy(Range to, const char* from, Stream stream) override {
    note(cudaMemcpyAsync(to.start, from, to.size, cudaMemcpyDeviceToDevice, handle(stream)));
  }

  void fill(Range range, std::uint32_t pattern, Stream stream) override {
    if (range.size > 0) launch(fill_words, blocks_for(range.size / 4), stream, range, pattern);
  }

  void generate(Range range, Real type, Formula formula, Index side) override {
    const auto as = [&](auto drawn, auto stored, double largest) {
      using T = decltype(stored);
      const auto count = static_cast<Index>(range.size / sizeof(T));
      launch(generate_values<decltype(drawn), T>, blocks_for(count), nullptr,
             reinterpret_cast<T*>(range.start), count, formula, side, largest);
    };
    switch (type) {
      case Real::float64:
        return as(0.0, 0.0, INFINITY);
      case Real::float32:
        return as(0.0F, 0.0F, INFINITY);
      case Real::float16:
        return as(0.0, __half{}, 65504);
      case Real::bfloat16:
        return as(0.0, __nv_bfloat16{}, 0x1.FEp127);
    }
  }

  void summarise(const Range* ranges, std::uint64_t count, std::uint32_t pattern, Summary* results,
                 Stream stream) override {
    for (std::uint64_t first = 0; first < count; first += most_totals) {
      std::vector<Totals> totals(std::min(count - first, most_totals));
      const std::size_t size = totals.size() * sizeof(Totals);
      note(cudaMemsetAsync(totals_, 0, size, handle(stream)));
      for (std::size_t k = 0; k < totals.size(); ++k) {
        const Range range = ranges[first + k];
        if (range.size > 0)
          launch(summarise_words, blocks_for(range.size / 4), stream, range, pattern, totals_ + k);
      }
      if (results == nullptr) continue;
      note(cudaMemcpyAsync(totals.data(), totals_, size, cudaMemcpyDeviceToHost, handle(stream)));
      note(cudaStreamSynchronize(handle(stream)));
      for (const Totals& each : totals) *results++ = {each.digest, ~each.first_match, ~each.first_mismatch};
    }
  }

  void delay(Stream stream) override { note(cudaLaunchKernel(idle, 1, 1, nullptr, 0, handle(stream))); }

  void record(Event event, Stream stream) override {
    note(cudaEventRecord(events_[static_cast<int>(event)], handle(stream)));
  }

  double microseconds_between_events() override {
    float milliseconds = 0;
    if (cudaEventElapsedTime(&milliseconds, events_[0], events_[1]) == cudaSuccess) return 1e3 * milliseconds;
    cudaGetLastError();
    return NAN;
  }

  void observe(LaunchObserver* observer) override { observer_ = observer; }

  // The rest is for the user's calls.

  cudaError_t launched(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream,
                       cudaError_t error) {
    if (LaunchObserver* observer = observer_) {
      observer->on_launch(
          {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, stream, error});
    }
    return error;
  }

  // Fresh memory is often all zeros, which hides a counter that nothing clears.
  cudaError_t allocated(void** start, std::size_t size, cudaStream_t stream, cudaError_t error) {
    if (error == cudaSuccess && observer_ != nullptr)
      fill({static_cast<char*>(*start), size}, unwritten_pattern, stream);
    return error;
  }

  cudaError_t allocated(void** start, std::size_t size, cudaError_t error) {
    if (allocated(start, size, own_, error) == cudaSuccess && observer_ != nullptr)
      note(cudaStreamSynchronize(own_));
    return error;
  }

 private:
  static constexpr std::uint64_t most_totals = 256;

  void note(cudaError_t error) {
    if (error_ == cudaSuccess) error_ = error;
  }

  // Leaves alone the last error, which the user's code may be about to ask for.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), unsigned blocks, Stream stream, Parameters... arguments) {
    void* addresses[] = {&arguments...};
    note(cudaLaunchKernel(kernel, blocks, threads, addresses, 0, handle(stream)));
  }

  cudaError_t error_ = cudaSuccess;
  cudaStream_t side_ = nullptr;
  cudaStream_t own_ = nullptr;
  cudaEvent_t events_[2] = {};
  Totals* totals_ = nullptr;
  std::atomic<LaunchObserver*> observer_{nullptr};
};

CudaDevice& device() {
  static auto* const instance = new CudaDevice;
  return *instance;
}

cudaStream_t per_thread(cudaStream_t stream) { return stream != nullptr ? stream : cudaStreamPerThread; }

}  // namespace

extern "C" Device* warpcheck_gpu_device() { return &device(); }

// The linker's --wrap sends the user's calls of NAME to __wrap_NAME. Code with per-thread default streams
// calls NAME_ptsz. The declarations are weak, since no version of CUDA has them all.
#define WRAP(name, parameters, ...)                                                   \
  namespace real {                                                                    \
  extern "C" __attribute__((weak)) cudaError_t real_##name parameters __asm__(#name); \
  }                                                                                   \
  extern "C" cudaError_t __wrap_##name parameters {                                   \
    const auto call = real::real_##name;                                              \
    return device().__VA_ARGS__;                                                      \
  }

#define WRAP_LAUNCH(name, on)                                                                             \
  WRAP(name, (void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream), \
       launched(grid, block, shared, on(stream), call(kernel, grid, block, arguments, shared, stream)))

#define WRAP_STREAM_CALLS(suffix, on)                                                                \
  WRAP_LAUNCH(__cudaLaunchKernel##suffix, on)                                                        \
  WRAP_LAUNCH(cudaLaunchKernel##suffix, on)                                                          \
  WRAP_LAUNCH(cudaLaunchCooperativeKernel##suffix, on)                                               \
  WRAP(cudaLaunchKernelExC##suffix, (const cudaLaunchConfig_t* how, void* kernel, void** arguments), \
       launched(how->gridDim, how->blockDim, how->dynamicSmemBytes, on(how->stream),                 \
                call(how, kernel, arguments)))                                                       \
  WRAP(cudaGraphLaunch##suffix, (cudaGraphExec_t graph, cudaStream_t stream),                        \
       launched(1, 1, 0, on(stream), call(graph, stream)))                                           \
  WRAP(cudaMallocAsync##suffix, (void** start, size_t size, cudaStream_t stream),                    \
       allocated(start, size, on(stream), call(start, size, stream)))                                \
  WRAP(cudaMallocFromPoolAsync##suffix,                                                              \
       (void** start, size_t size, cudaMemPool_t pool, cudaStream_t stream),                         \
       allocated(start, size, on(stream), call(start, size, pool, stream)))

WRAP_STREAM_CALLS(, )
WRAP_STREAM_CALLS(_ptsz, per_thread)
WRAP(cudaMalloc, (void** start, size_t size), allocated(start, size, call(start, size)))

}  // namespace warpcheck::runner::gpu
