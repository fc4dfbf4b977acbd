// What a worker needs of a GPU. device.cu implements it, and is compiled by the user's own nvcc: so warpcheck
// links no CUDA runtime, and a build made without a GPU runs with any toolkit and any card.
#pragma once

#include <cstdint>

#include "runner/tensors/rules.h"

namespace warpcheck::runner::gpu {

using Stream = void*;
using Error = int;  // A cudaError_t.

// Both are NaN in every floating-point type, with payloads that no arithmetic gives.
inline constexpr std::uint32_t unwritten_pattern = 0xFFF5FFF5;
inline constexpr std::uint32_t guard_pattern = 0xFFF6FFF6;

// The types of which the device can make values.
enum class Real : std::uint8_t { float64, float32, float16, bfloat16 };

struct Range {
  char* start = nullptr;
  std::uint64_t size = 0;
};

// What a range holds, against a pattern. Offsets are in bytes, to within a word, and `none` if there is none.
struct Summary {
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  std::uint64_t digest;
  std::uint64_t first_match;
  std::uint64_t first_mismatch;
};

struct Extents {
  unsigned x, y, z;
};

struct Launch {
  Extents grid;
  Extents block;
  std::uint64_t shared_bytes;
  Stream stream;
  Error error;
};

class LaunchObserver {
 public:
  // Called on the launching thread.
  virtual void on_launch(const Launch& launch) = 0;

 protected:
  ~LaunchObserver() = default;
};

enum class Event : std::uint8_t { first, second };

// Functions that take a stream queue their work on it, unless they have a result to wait for.
class Device {
 public:
  // The first failure of any function here since it was last asked. Also clears the user's last error.
  virtual Error take_error() = 0;
  virtual const char* name_of(Error error) = 0;
  virtual const char* text_of(Error error) = 0;
  // For all streams.
  virtual Error wait() = 0;
  // Not ordered with the null stream.
  virtual Stream side_stream() = 0;

  virtual std::uint64_t free_bytes() = 0;
  // Null if there is no room.
  virtual char* allocate(std::uint64_t size) = 0;
  virtual void release(char* start) = 0;

  virtual void upload(Range to, const void* from) = 0;
  virtual void download(void* to, Range from) = 0;
  virtual void copy(Range to, const char* from, Stream stream) = 0;
  // A byte's address chooses its part of the pattern.
  virtual void fill(Range range, std::uint32_t pattern, Stream stream) = 0;
  // If `side` is not 0, the values form a square matrix with zeros below its diagonal.
  virtual void generate(Range range, Real type, Formula formula, Index side) = 0;
  // `results` may be null, and then this only queues the reading.
  virtual void summarise(const Range* ranges, std::uint64_t count, std::uint32_t pattern, Summary* results,
                         Stream stream) = 0;
  // Holds up the stream for about 10 ms.
  virtual void delay(Stream stream) = 0;

  virtual void record(Event event, Stream stream) = 0;
  // From the first event to the second; negative if that came earlier, and NaN if either did not happen.
  virtual double microseconds_between_events() = 0;

  // While there is an observer, it hears of the user's launches, and what they allocate starts unwritten.
  virtual void observe(LaunchObserver* observer) = 0;

 protected:
  ~Device() = default;
};

}  // namespace warpcheck::runner::gpu

// Its first use starts CUDA, which then cannot be used in a forked process.
extern "C" warpcheck::runner::gpu::Device* warpcheck_gpu_device();
