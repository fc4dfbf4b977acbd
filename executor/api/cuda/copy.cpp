// The API's copies and memsets.
#include "executor/api/cuda/copy.h"

#include <fmt/core.h>

#include <algorithm>

#include "executor/api/device.h"
#include "executor/machine/access/region.h"

using namespace warpcheck::executor;

namespace {

constexpr std::uint64_t chunk = 1 << 16;

// One side of a copy. It has no allocation if it lies in pageable host memory.
struct Side {
  Allocation* allocation = nullptr;
  std::uint64_t offset = 0;
  std::byte* pointer = nullptr;

  [[nodiscard]] bool on_host() const { return allocation == nullptr || allocation->on_host(); }
};

struct Rows {
  std::uint64_t width = 0;
  std::uint64_t height = 1;
  std::uint64_t to_pitch = 0;
  std::uint64_t from_pitch = 0;
};

// One call of the API. It is queued when it is made.
class Transfer {
 public:
  Transfer(Device& device, const char* function, cudaStream_t stream)
      : device_(device), work_{function, HostTrace::here()}, stream_(device.streams.find(stream)) {}

  void copy(void* to, const void* from, Rows rows, cudaMemcpyKind kind) {
    require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    if (rows.width == 0 || rows.height == 0) return;
    device_.timeline.queue(stream_);
    const bool both = kind == cudaMemcpyDeviceToDevice;
    for (std::uint64_t row = 0; row < rows.height; ++row) {
      const Side source = locate(static_cast<const char*>(from) + row * rows.from_pitch, rows.width, false,
                                 both || kind == cudaMemcpyDeviceToHost);
      const Side target = locate(static_cast<char*>(to) + row * rows.to_pitch, rows.width, true,
                                 both || kind == cudaMemcpyHostToDevice);
      if (row == 0) {
        touch(source, rows, false);
        touch(target, rows, true);
        involves_host_ = source.on_host() || target.on_host();
        always_waits_ = target.allocation == nullptr || (stays_on_host(source) && stays_on_host(target));
      }
      copy_row(target, source, rows.width);
    }
  }

  void fill(void* to, int value, Rows rows) {
    fill(to, uniform_source(static_cast<std::byte>(value), ByteState::defined), rows);
  }

  void fill(void* to, const Source& row_source, Rows rows) {
    require(rows.width <= rows.to_pitch || rows.height <= 1);
    if (rows.width == 0 || rows.height == 0) return;
    device_.timeline.queue(stream_);
    for (std::uint64_t row = 0; row < rows.height; ++row) {
      const Side target = locate(static_cast<char*>(to) + row * rows.to_pitch, rows.width, true, true);
      if (row == 0) touch(target, rows, true);
      involves_host_ = target.on_host();
      assign(target, rows.width, row_source);
    }
  }

  // Work within the device never makes the host wait. A copy to pageable memory, or within the host, always
  // does.
  void finish(bool asynchronous) {
    if (asynchronous ? always_waits_ : involves_host_)
      device_.timeline.host_waits(device_.timeline.backlog(stream_));
  }

 private:
  [[nodiscard]] bool stays_on_host(const Side& side) const {
    return side.allocation == nullptr ||
           (side.on_host() && !device_.allocations.is_managed(*side.allocation));
  }

  void touch(const Side& first, const Rows& rows, bool writes) {
    if (first.allocation == nullptr) return;
    TouchedBytes bytes({first.offset, rows.width}, {{rows.height, writes ? rows.to_pitch : rows.from_pitch}});
    // A later row is about to be refused.
    if (bytes.high() > first.allocation->size) return;
    device_.stream_order.touch(*first.allocation,
                               {std::make_shared<const Work>(work_), std::move(bytes), writes});
  }

  void copy_row(const Side& target, const Side& source, std::uint64_t size) {
    if (source.allocation == target.allocation && target.pointer != source.pointer &&
        std::max(source.pointer, target.pointer) - std::min(source.pointer, target.pointer) <
            static_cast<std::int64_t>(size)) {
      device_.machine.listener->on_finding({.kind = Kind::race,
                                            .message = work_.who + " copies between ranges that overlap",
                                            .variant = "overlap",
                                            .site = work_.trace.site()});
    }
    if (!source.on_host() && !target.on_host() && size > chunk &&
        target.allocation->storage->bytes() == nullptr) {
      return assign(target, size,
                    [contents = source.allocation->storage->snapshot(), start = source.offset](
                        std::uint64_t at, std::span<std::byte> bytes, std::span<ByteState> states) {
                      contents(start + at, bytes, states);
                    });
    }
    for (std::uint64_t at = 0; at < size; at += chunk)
      copy_chunk(target, source, at, std::min(chunk, size - at));
  }

  Side locate(const void* pointer, std::uint64_t size, bool writes, bool on_device) {
    const auto address = reinterpret_cast<Address>(pointer);
    Side side{device_.machine.memory.find(address), 0, static_cast<std::byte*>(const_cast<void*>(pointer))};
    const auto refuse = [&](const std::string& what) {
      const std::string_view verb = writes ? "writes" : "reads";
      device_.fail(cudaErrorInvalidValue,
                   {.kind = Kind::out_of_bounds,
                    .message = fmt::format("{} {} {} bytes{}", work_.who, verb, size, what),
                    .variant = fmt::format("{} {}", work_.who, verb)});
    };
    if (side.allocation != nullptr) {
      side.offset = address - side.allocation->address;
      // Pageable memory may lie beside pinned memory, or where some was.
      if (side.on_host() && (!side.allocation->storage || side.offset >= side.allocation->size))
        side.allocation = nullptr;
    }
    if (pointer == nullptr) refuse(" through a null pointer");
    if (side.allocation == nullptr) {
      if (on_device) refuse(" through a host pointer, where it needs device memory");
      return side;
    }
    const Allocation& allocation = *side.allocation;
    if (!allocation.storage) refuse(" in " + describe(allocation) + ", which has been freed");
    if (side.offset > allocation.size || size > allocation.size - side.offset) {
      refuse(", " + describe_overrun(static_cast<std::int64_t>(side.offset), size, allocation.size,
                                     describe(allocation)));
    }
    if (writes && device_.machine.options.trace_writers)
      device_.writers.on_host_write(allocation, {side.offset, size}, work_.trace);
    return side;
  }

  void assign(const Side& target, std::uint64_t size, Source source) {
    if (target.allocation->role == Role::input) {
      std::vector<std::byte> bytes(std::min(size, chunk));
      std::vector<ByteState> states(bytes.size());
      source(0, bytes, states);
      check_input(*target.allocation, target.offset, bytes);
    }
    target.allocation->storage->assign({target.offset, size}, std::move(source));
  }

  void check_input(const Allocation& input, std::uint64_t offset, std::span<const std::byte> next) {
    std::vector<std::byte> bytes(next.size());
    std::vector<ByteState> states(next.size());
    input.storage->read(offset, bytes, states);
    const std::uint64_t same = std::ranges::mismatch(bytes, next).in1 - bytes.begin();
    if (same == next.size()) return;
    device_.machine.listener->on_finding(
        InputCheck::describe(work_.who, input, {offset + same, 1}, work_.trace.site()));
  }

  void copy_chunk(const Side& target, const Side& source, std::uint64_t at, std::uint64_t size) {
    std::vector<std::byte> bytes(size);
    std::vector<ByteState> states(size);
    if (source.allocation == nullptr) {
      std::copy_n(source.pointer + at, size, bytes.data());
    } else {
      device_.unwritten_host.refresh(*source.allocation, {source.offset + at, size});
      source.allocation->storage->read(source.offset + at, bytes, states);
    }
    if (!target.on_host()) {
      if (target.allocation->role == Role::input) check_input(*target.allocation, target.offset + at, bytes);
      return target.allocation->storage->write(target.offset + at, bytes, states);
    }
    std::ranges::copy(bytes, target.pointer + at);
    ByteState any = ByteState::defined;
    for (const ByteState state : states) any = any | state;
    if (has(any, ByteState::unknown)) device_.machine.listener->on_unknown_reached_host();
    if (has(any, ByteState::poisoned))
      device_.poisoned_stores.on_copies_reached_host(*source.allocation, {source.offset + at, size});
    if (std::ranges::count(states, ByteState::computed) != 0) {
      device_.poisoned_stores.on_reached_host(*source.allocation, work_.trace.site());
    }
  }

  Device& device_;
  const Work work_;
  const StreamId stream_;
  bool involves_host_ = false;
  bool always_waits_ = false;
};

// A synchronous function has no stream. A graph may keep `body`.
template <class Body>
cudaError_t transfer(const char* function, std::optional<cudaStream_t> stream, const Body& body) {
  return run_work([&](Device& device) {
    const auto run = [=](Device& own, cudaStream_t on) {
      Transfer work(own, function, on);
      body(work);
      work.finish(stream.has_value());
    };
    stream ? queue_or_capture(device, *stream, run) : run(device, nullptr);
  });
}

void* in_symbol(const void* symbol, std::size_t offset) {
  return reinterpret_cast<void*>(Device::instance().modules.variable(symbol).address + offset);
}

void copy_rows(Transfer& work, void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
               std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  require(width <= to_pitch && width <= from_pitch, cudaErrorInvalidPitchValue);
  work.copy(to, from, {width, height, to_pitch, from_pitch}, kind);
}

}  // namespace

using std::size_t;

cudaError_t warpcheck::executor::fill_with_pattern(const char* function, void* to,
                                                   std::vector<std::byte> pattern, size_t count,
                                                   std::optional<cudaStream_t> stream) {
  const size_t size = pattern.size();
  const Source source = [size, pattern = std::move(pattern)](std::uint64_t at, std::span<std::byte> bytes,
                                                             std::span<ByteState> states) {
    for (std::byte& byte : bytes) byte = pattern[at++ % size];
    std::ranges::fill(states, ByteState::defined);
  };
  return transfer(function, stream, [=](Transfer& work) {
    require(reinterpret_cast<Address>(to) % size == 0 && count <= SIZE_MAX / size);
    work.fill(to, source, {count * size});
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return transfer("cudaMemcpy", {}, [=](Transfer& work) { work.copy(to, from, {size}, kind); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return transfer("cudaMemcpyAsync", stream, [=](Transfer& work) { work.copy(to, from, {size}, kind); });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return transfer("cudaMemcpy2D", {}, [=](Transfer& work) {
    copy_rows(work, to, to_pitch, from, from_pitch, width, height, kind);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer("cudaMemcpy2DAsync", stream, [=](Transfer& work) {
    copy_rows(work, to, to_pitch, from, from_pitch, width, height, kind);
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  return transfer("cudaMemcpyToSymbol", {},
                  [=](Transfer& work) { work.copy(in_symbol(symbol, offset), from, {size}, kind); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer("cudaMemcpyToSymbolAsync", stream,
                  [=](Transfer& work) { work.copy(in_symbol(symbol, offset), from, {size}, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  return transfer("cudaMemcpyFromSymbol", {},
                  [=](Transfer& work) { work.copy(to, in_symbol(symbol, offset), {size}, kind); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return transfer("cudaMemcpyFromSymbolAsync", stream,
                  [=](Transfer& work) { work.copy(to, in_symbol(symbol, offset), {size}, kind); });
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return transfer("cudaMemset", {}, [=](Transfer& work) { work.fill(to, value, {size}); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return transfer("cudaMemsetAsync", stream, [=](Transfer& work) { work.fill(to, value, {size}); });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return transfer("cudaMemset2D", {}, [=](Transfer& work) { work.fill(to, value, {width, height, pitch}); });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return transfer("cudaMemset2DAsync", stream, [=](Transfer& work) {
    work.fill(to, value, {width, height, pitch});
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return answer(pointer, [&](Device&) { return in_symbol(symbol, 0); });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return answer(size, [&](Device& device) { return device.modules.variable(symbol).size; });
}
