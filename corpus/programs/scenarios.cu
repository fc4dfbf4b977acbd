// Small programs, of which the argument chooses one. The comment `// NAME: SEVERITY KIND` marks the line of
// each finding that NAME gives. Those listed here must give none.
// right: flag_with_fences partial_barriers masked_shuffles short_circuit packed_fields ordered_streams
// right: blocking_streams disjoint_streams scoped_atomics other_half polled_flag padding swap_loop
#include <cassert>
#include <cstring>

#include "expect.h"

constexpr int count = 64;

DeviceArray<int> zeros() { return DeviceArray(std::vector<int>(count)); }

cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

// clang-format off

// Block 0 waits for block 1.
template <bool Release, bool Acquire>
__device__ bool wait_or_signal(int* flag, int* data) {
  if (blockIdx.x == 1) {
    *data = 5;
    if (Release) __threadfence();
    atomicExch(flag, 1);
    return false;
  }
  while (atomicAdd(flag, 0) == 0) {}
  if (Acquire) __threadfence();
  return true;
}

__global__ void flag_with_fences(int* v) { if (wait_or_signal<true, true>(v, v + 1)) v[2] = v[1]; }
__global__ void no_release(int* v) { if (wait_or_signal<false, true>(v, v + 1)) v[2] = v[1]; }  // no_release: fault race
__global__ void no_acquire(int* v) { if (wait_or_signal<true, false>(v, v + 1)) v[2] = v[1]; }  // no_acquire: warning race
__global__ void never_signalled(int* v) { while (atomicAdd(v, 0) == 0) {} }  // never_signalled: fault hang
__global__ void block_scope(int* v) { atomicAdd_block(v, 1); }  // block_scope: fault race
__global__ void scoped_atomics(int* v) { atomicAdd_block(v + blockIdx.x, 1); atomicAdd_system(v + 9, 1); }
__global__ void same_value_in_grid(int* v) { *v = 1; }  // same_value_in_grid: warning race
__global__ void same_value_in_block(int* v) { *v = 1; }  // same_value_in_block: warning race

__global__ void shared_collision(int* v) {
  __shared__ int cells[count];
  cells[threadIdx.x % 48] = threadIdx.x;  // shared_collision: fault race
  __syncthreads();
  v[threadIdx.x] = cells[0];
}

__global__ void overwritten_early(int* v) {
  __shared__ int cells[count];
  cells[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x >= 32) v[threadIdx.x] = cells[count - 1 - threadIdx.x];
  if (threadIdx.x < 32) static_cast<volatile int*>(cells)[threadIdx.x] = 2;  // overwritten_early: fault race
}

__global__ void partial_barriers(int* v) {
  __shared__ int cells[32];
  if (threadIdx.x >= 32) {
    cells[threadIdx.x - 32] = 1;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    v[threadIdx.x] = cells[31 - threadIdx.x];
  }
}

__global__ void arrives_early(int* v) {
  __shared__ int cells[32];
  if (threadIdx.x < 32) {
    asm volatile("bar.arrive 1, 64;" ::: "memory");
    cells[threadIdx.x] = 1;
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    v[threadIdx.x] = cells[threadIdx.x - 32];  // arrives_early: fault race
  }
}

__global__ void warp_left_out(int* v) {
  __shared__ int cell;
  if (threadIdx.x == 0) cell = 1;
  __syncthreads();
  if (threadIdx.x % 32 == 0) v[threadIdx.x / 32] = cell;
  if (threadIdx.x < 32) return;
  asm volatile("bar.sync 1, 96;" ::: "memory");
  if (threadIdx.x == 127) static_cast<volatile int&>(cell) = 2;  // warp_left_out: fault race
}

__global__ void swap_loop(int* v) {
  int old = *v;
  for (int guess = -1; guess != old;) {
    guess = old;
    old = atomicCAS(v, guess, max(guess, int(threadIdx.x)));
  }
}

// Every block reads, and all but block 1 tell the last one so.
__global__ void reader_left_out(int* v) {
  v[8 + blockIdx.x] = v[0];
  if (blockIdx.x == 1) return;
  __threadfence();
  if (atomicAdd(v + 1, 1) != gridDim.x - 2) return;
  __threadfence();
  v[0] = 9;  // reader_left_out: fault race
}

__global__ void warps_apart(int* v) { if (threadIdx.x < 32) { v[threadIdx.x] = 1; __syncthreads(); v[threadIdx.x] = v[32 + threadIdx.x] * 2; } else { v[threadIdx.x] = 2; __syncthreads(); } }  // warps_apart: warning barrier
__global__ void split_warp(int* v) { if (threadIdx.x < 16) { v[threadIdx.x] = 1; __syncthreads(); v[32 + threadIdx.x] = 3; } else { v[threadIdx.x] = 2; __syncthreads(); } }  // split_warp: fault barrier

__global__ void copies_junk(int* v) {
  __shared__ int cells[count];
  if (threadIdx.x < 60) cells[threadIdx.x] = 1;
  __syncthreads();
  v[threadIdx.x] = cells[threadIdx.x];  // copies_junk: warning uninitialised
}

__global__ void padding(int* v) {
  struct Record { int tag; double value; };
  __shared__ Record records[16];
  records[threadIdx.x].tag = 1;
  records[threadIdx.x].value = 2;
  __syncthreads();
  reinterpret_cast<Record*>(v)[threadIdx.x] = records[15 - threadIdx.x];
}

__global__ void barrier_never_full(int*) { asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 32)); }  // barrier_never_full: fault barrier

__global__ void absent_lane(int* v) {
  if (threadIdx.x < 16) v[__shfl_down_sync(0xFFFF, threadIdx.x, 8) % count] = 1;  // absent_lane: fault uninitialised
}

__global__ void masked_shuffles(int* v) {
  if (threadIdx.x >= 16) return;
  const int other = __shfl_down_sync(0xFFFF, threadIdx.x, 8);
  v[threadIdx.x] = threadIdx.x < 8 ? other : 0;
}

__global__ void local_never_set(int* v) {
  int table[16];
  for (int k = 0; k <= v[0]; ++k) table[k] = k;
  if (table[v[1] + 3] > 0) v[2] = 1;  // local_never_set: fault uninitialised
}

__global__ void short_circuit(int* v) {
  __shared__ int cells[count];
  if (threadIdx.x < 8) cells[threadIdx.x] = 1;
  __syncthreads();
  const int cell = cells[threadIdx.x];
  v[threadIdx.x] = (threadIdx.x < 8) & (cell > 0);
}

__global__ void twice(const int* in, int* out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }  // short_memset: fault uninitialised
__global__ void low_bytes(const int* in, int* out) { out[threadIdx.x] = 3 * (in[threadIdx.x] & 0xFFFFFF); }
__global__ void misaligned(int* v) { reinterpret_cast<int2*>(v + count - 1)[0] = {1, 2}; }  // misaligned: fault misaligned
__global__ void asserts(int* v) { assert(v[0] == 1); }  // asserts: fault crash
__global__ void write_freed(int* v) { *v = 1; }  // use_after_free: fault out-of-bounds
__global__ void write_host(int* v) { *v = 1; }  // host_pointer: fault out-of-bounds
__global__ void fill(int* v) { v[threadIdx.x] = threadIdx.x; }
__global__ void negate(int* v) { v[threadIdx.x] = -v[threadIdx.x]; }  // two_streams: fault race

__global__ void fill_and_signal(int* v, volatile int* flag) {
  for (int n = 0; n < count; ++n) v[n] = n;
  __threadfence_system();
  *flag = 1;
}

// It keeps 96 values alive at once.
__global__ void hungry(int* v) {
  int held[96];
#pragma unroll
  for (int k = 0; k < 96; ++k) held[k] = static_cast<volatile int*>(v)[k % count];
  for (int round = 0; round < held[0]; ++round) {
#pragma unroll
    for (int k = 1; k < 96; ++k) held[k] = held[k] * held[k - 1] + held[(k + 7) % 96];
  }
  if (held[95] == 1) v[0] = 1;
}

void partly_set(void (*kernel)(const int*, int*)) {
  const DeviceArray<int> in(count);
  const DeviceArray<int> out(count);
  OK(cudaMemset(in, 0, count * sizeof(int) - 1));
  kernel<<<1, count>>>(in, out);
  out.read();
}

int* allocate() {
  int* memory = nullptr;
  OK(cudaMalloc(&memory, 8));  // leak: warning leak
  return memory;
}

int main(int, char** argv) {
  const DeviceArray<int> v = zeros();
  int host[count] = {};
#define SCENARIO(name) if (std::strcmp(argv[1], #name) == 0)
#define LAUNCH(name, blocks, threads) SCENARIO(name) name<<<blocks, threads>>>(v);
  LAUNCH(flag_with_fences, 2, 1) LAUNCH(no_release, 2, 1) LAUNCH(no_acquire, 2, 1) LAUNCH(never_signalled, 2, 1)
  LAUNCH(block_scope, 2, 32) LAUNCH(scoped_atomics, 2, 32) LAUNCH(same_value_in_grid, 2, 1)
  LAUNCH(same_value_in_block, 1, 64) LAUNCH(shared_collision, 1, 64) LAUNCH(overwritten_early, 1, 64)
  LAUNCH(partial_barriers, 1, 64) LAUNCH(barrier_never_full, 1, 64) LAUNCH(absent_lane, 1, 32)
  LAUNCH(masked_shuffles, 1, 32) LAUNCH(local_never_set, 1, 1) LAUNCH(short_circuit, 1, 64) LAUNCH(misaligned, 1, 1)
  LAUNCH(asserts, 1, 1) LAUNCH(arrives_early, 1, 64) LAUNCH(reader_left_out, 4, 1) LAUNCH(split_warp, 1, 32)
  LAUNCH(copies_junk, 1, 64) LAUNCH(padding, 1, 16) LAUNCH(warp_left_out, 1, 128) LAUNCH(swap_loop, 2, 64)
  LAUNCH(warps_apart, 1, 64)
  SCENARIO(copies_junk) v.read();
  SCENARIO(padding) v.read();
  SCENARIO(too_many_registers) hungry<<<1, 1024>>>(v);  // too_many_registers: fault launch-error
  SCENARIO(short_memset) partly_set(twice);
  SCENARIO(packed_fields) partly_set(low_bytes);
  SCENARIO(host_pointer) write_host<<<1, 1>>>(host);
  SCENARIO(device_pointer) host[0] = *static_cast<volatile int*>(v.data());  // device_pointer: fault crash
  SCENARIO(long_copy) cudaMemcpy(host, v + 1, sizeof host, cudaMemcpyDeviceToHost);  // long_copy: fault out-of-bounds
  SCENARIO(overlap) cudaMemcpy(v + 1, v, 8, cudaMemcpyDeviceToDevice);  // overlap: fault race
  SCENARIO(leak) fill<<<1, 2>>>(allocate());
  SCENARIO(use_after_free) {
    int* memory = allocate();
    cudaFree(memory);
    write_freed<<<1, 1>>>(memory);
  }
  SCENARIO(double_free) {
    int* memory = allocate();
    cudaFree(memory);
    cudaFree(memory);  // double_free: fault out-of-bounds
  }
  cudaDeviceSynchronize();
  SCENARIO(two_streams) {
    fill<<<1, count, 0, new_stream()>>>(v);
    negate<<<1, count, 0, new_stream()>>>(v);
  }
  SCENARIO(disjoint_streams) {
    fill<<<1, 32, 0, new_stream()>>>(v);
    negate<<<1, 32, 0, new_stream()>>>(v + 32);
  }
  SCENARIO(copy_too_early) {
    fill<<<1, count, 0, new_stream()>>>(v);
    cudaMemcpy(host, v, sizeof host, cudaMemcpyDeviceToHost);  // copy_too_early: fault stream
  }
  SCENARIO(blocking_streams) {
    fill<<<1, count, 0, new_stream(cudaStreamDefault)>>>(v);
    EXPECT(v.read()[7] == 7);
  }
  SCENARIO(ordered_streams) {
    const cudaStream_t first = new_stream();
    const cudaStream_t second = new_stream();
    cudaEvent_t filled = nullptr;
    OK(cudaEventCreate(&filled));
    fill<<<1, count, 0, first>>>(v);
    OK(cudaEventRecord(filled, first));
    OK(cudaStreamWaitEvent(second, filled));
    negate<<<1, count, 0, second>>>(v);
  }
  int* mapped = nullptr;
  OK(cudaMallocHost(&mapped, sizeof host));
  std::memset(mapped, 0, sizeof host);
  volatile int* seen = mapped;
  SCENARIO(read_in_flight) {
    fill<<<1, 32>>>(mapped);
    host[0] = seen[9];  // read_in_flight: fault stream
  }
  SCENARIO(reused_in_flight) {
    OK(cudaMemcpyAsync(v, mapped, sizeof host, cudaMemcpyHostToDevice));
    host[0] = seen[9];
    seen[9] = 1;  // reused_in_flight: fault stream
  }
  SCENARIO(other_half) {
    fill<<<1, 32>>>(mapped);
    seen[40] = 1;
  }
  SCENARIO(polled_flag) {
    int* flag = nullptr;
    OK(cudaMallocHost(&flag, sizeof(int)));
    *flag = 0;
    fill_and_signal<<<1, 1>>>(mapped, flag);
    while (*static_cast<volatile int*>(flag) == 0) {}
    EXPECT(seen[9] == 9);
    OK(cudaFreeHost(flag));
  }
  cudaFreeHost(mapped);
}
