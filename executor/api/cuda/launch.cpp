// The API's launches, their limits, and what can be asked or set of a kernel.
#include <fmt/core.h>

#include <algorithm>

#include "executor/api/device.h"
#include "executor/api/embedding.h"

using namespace warpcheck::executor;

namespace {

// In blocks.
constexpr std::uint32_t portable_cluster = 8;
constexpr std::uint32_t max_cluster = 16;

struct Request {
  dim3 grid;
  dim3 block;
  std::size_t shared = 0;
  cudaStream_t stream = nullptr;
  bool cooperative = false;
  bool starts_early = false;
  std::optional<Dim3> cluster;
};

// Between <<< >>> and the stub that it calls.
thread_local std::vector<Request> pushed_requests;

Dim3 extent(dim3 size) { return {size.x, size.y, size.z}; }

std::string text(Dim3 size) { return fmt::format("({}, {}, {})", size.x, size.y, size.z); }

bool exceeds(Dim3 size, Dim3 limit) { return size.x > limit.x || size.y > limit.y || size.z > limit.z; }

std::uint64_t max_threads(const Kernel& kernel) {
  const std::uint64_t bound = kernel.program->kernel().max_threads;
  return bound != 0 ? std::min<std::uint64_t>(bound, hardware::max_threads_per_block)
                    : hardware::max_threads_per_block;
}

std::uint32_t max_dynamic_shared(const Kernel& kernel) {
  return kernel.max_dynamic_shared.value_or(
      hardware::default_shared - std::min(kernel.program->static_shared, hardware::default_shared));
}

std::uint32_t blocks_per_multiprocessor(const Kernel& kernel, std::uint64_t threads, std::uint64_t shared) {
  if (threads > max_threads(kernel) || shared > max_dynamic_shared(kernel)) return 0;
  return hardware::blocks_per_multiprocessor(threads, kernel.program->static_shared + shared,
                                             kernel.registers);
}

std::optional<Dim3> required_cluster(const Kernel& kernel) {
  const auto& extents = kernel.program->kernel().required_cluster;
  return extents ? std::optional(Dim3{(*extents)[0], (*extents)[1], (*extents)[2]}) : std::nullopt;
}

std::optional<Dim3> cluster_of(const Kernel& kernel, const Request& request) {
  return request.cluster ? request.cluster : required_cluster(kernel);
}

std::uint32_t largest_cluster(const Kernel& kernel) {
  return hardware::card().architecture < 90 ? 1
         : kernel.allows_large_clusters     ? max_cluster
                                            : portable_cluster;
}

// Empty if all is well.
std::string flaw_of_cluster(const Kernel& kernel, const Request& request) {
  const std::optional<Dim3> cluster = cluster_of(kernel, request);
  if (!cluster)
    return kernel.program->kernel().explicit_cluster ? "it must be given the size of its clusters" : "";
  if (required_cluster(kernel).value_or(*cluster) != *cluster)
    return "its cluster " + text(*cluster) + " is not the one that it was compiled for";
  if (cluster->volume() == 0 || cluster->volume() > largest_cluster(kernel)) {
    return fmt::format(
        "its cluster {} must have from 1 to {} blocks{}", text(*cluster), largest_cluster(kernel),
        largest_cluster(kernel) == portable_cluster ? ", unless cudaFuncSetAttribute allows more" : "");
  }
  const Dim3 grid = extent(request.grid);
  if (grid.x % cluster->x != 0 || grid.y % cluster->y != 0 || grid.z % cluster->z != 0)
    return "its grid " + text(grid) + " is no multiple of its cluster " + text(*cluster);
  return "";
}

void check_limits(Device& device, const Kernel& kernel, const Request& request) {
  const Program& program = *kernel.program;
  const auto refuse = [&](const char* variant, const std::string& why,
                          cudaError_t code = cudaErrorInvalidValue) {
    device.fail(code, {.kind = Kind::launch_error,
                       .message = fmt::format("{} does not run: {}", program.name, why),
                       .variant = variant,
                       .site = {.kernel = program.name}});
  };
  const Dim3 grid = extent(request.grid);
  const Dim3 block = extent(request.block);
  if (std::min({grid.x, grid.y, grid.z}) == 0)
    refuse("empty grid", "its grid " + text(grid) + " has no blocks");
  if (std::min({block.x, block.y, block.z}) == 0)
    refuse("empty block", "its block " + text(block) + " has no threads");
  if (exceeds(grid, hardware::max_grid))
    refuse("grid", "its grid " + text(grid) + " is past the limit of " + text(hardware::max_grid));
  if (exceeds(block, hardware::max_block) || block.volume() > max_threads(kernel)) {
    refuse("block",
           fmt::format("its block {} is past the limit of {} threads{}", text(block), max_threads(kernel),
                       block.z > hardware::max_block.z     ? ", or of 64 in z"
                       : program.kernel().max_threads != 0 ? " in its __launch_bounds__"
                                                           : ""));
  }
  if (const std::uint32_t most = 32 * hardware::warps_that_fit(kernel.registers); block.volume() > most) {
    refuse("registers",
           fmt::format("it takes {} registers for each thread, so a block may have {} threads, not {}",
                       kernel.registers, most, block.volume()),
           cudaErrorLaunchOutOfResources);
  }
  if (const auto& required = program.kernel().required_block;
      required && *required != std::array{block.x, block.y, block.z}) {
    refuse("block", "its block " + text(block) + " is not the one that it was compiled for");
  }
  if (const hardware::Card& card = hardware::card();
      program.static_shared + request.shared > card.opt_in_shared()) {
    refuse(
        "shared",
        fmt::format("it asks for {} bytes of shared memory, and compute capability {}.{} allows a block {}",
                    program.static_shared + request.shared, card.architecture / 10, card.architecture % 10,
                    card.opt_in_shared()));
  }
  if (request.shared > max_dynamic_shared(kernel)) {
    refuse("shared",
           fmt::format("it asks for {} bytes of dynamic shared memory, and may have {}{}", request.shared,
                       max_dynamic_shared(kernel),
                       kernel.max_dynamic_shared ? "" : " unless cudaFuncSetAttribute raises that"));
  }
  const std::uint64_t room =
      hardware::card().multiprocessors * blocks_per_multiprocessor(kernel, block.volume(), request.shared);
  if (request.cooperative && grid.volume() > room) {
    refuse("cooperative",
           fmt::format("a cooperative launch of {} blocks does not fit the device, which holds {}",
                       grid.volume(), room),
           cudaErrorCooperativeLaunchTooLarge);
  }
  if (const std::string flaw = flaw_of_cluster(kernel, request); !flaw.empty())
    refuse("cluster", flaw, cudaErrorInvalidClusterSize);
}

// Memory that lives as long as a launch.
class Temporary {
 public:
  Temporary(GlobalMemory& memory, const char* name, std::span<const std::byte> bytes, Role role)
      : memory_(memory),
        allocation_(memory.allocate({name}, bytes.size(), dense_storage(bytes.size()), role)) {
    allocation_.storage->write(0, bytes, std::vector(bytes.size(), ByteState::defined));
  }
  ~Temporary() { memory_.release(allocation_); }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  [[nodiscard]] Address address() const { return allocation_.address; }

 private:
  GlobalMemory& memory_;
  Allocation& allocation_;
};

void account(Device& device, const Launch& launch) {
  // In the order of Failure.
  constexpr std::array errors{
      cudaSuccess,     cudaErrorIllegalAddress, cudaErrorMisalignedAddress, cudaErrorIllegalInstruction,
      cudaErrorAssert, cudaErrorLaunchFailure,  cudaErrorLaunchTimeout,     cudaErrorNotSupported};
  device.sticky_error = errors.at(static_cast<std::size_t>(launch.failure));
  CallStatistics& statistics = device.statistics;
  ++statistics.launches;
  statistics.blocks += launch.config.grid.volume();
  statistics.blocks_run += launch.blocks_finished;
  statistics.sampled |= launch.skipped_blocks();
  statistics.order_matters |= launch.order_matters;
  statistics.cost += launch.cost;
  const std::uint64_t kernel = std::hash<std::string>{}(launch.program.kernel().name);
  if (std::ranges::count(statistics.kernels, kernel) == 0) statistics.kernels.push_back(kernel);
  const Dim3 block = launch.config.block;
  for (const std::uint32_t size : {block.x, block.y, block.z, static_cast<std::uint32_t>(block.volume())}) {
    if (std::ranges::count(statistics.block_sizes, size) == 0) statistics.block_sizes.push_back(size);
  }
}

void run_launch(Device& device, const Kernel& kernel, const Request& request, cudaStream_t handle,
                std::vector<std::byte> arguments) {
  const HostTrace trace = HostTrace::here();
  const Program& program = *kernel.program;
  const StreamId stream = device.streams.find(handle);
  LaunchConfig config{extent(request.grid), extent(request.block), static_cast<std::uint32_t>(request.shared),
                      std::move(arguments)};
  config.may_overlap = stream != null_stream && handle != call_stream();
  config.starts_early = request.starts_early && hardware::card().architecture >= 90;
  config.cluster = cluster_of(kernel, request);
  GlobalMemory& memory = device.machine.memory;
  std::optional<Temporary> parameters;
  std::optional<Temporary> workspace;
  if (program.addresses_parameters) {
    config.parameter_address =
        parameters.emplace(memory, "the kernel's parameters", config.parameters, Role::constant).address();
  }
  if (request.cooperative) {
    config.grid_workspace =
        workspace.emplace(memory, "the grid's barrier", std::array<std::byte, 64>{}, Role::scratch).address();
  }
  device.timeline.queue(stream);
  device.stream_order.launch_trace = trace;
  account(device, *device.sampler.run(device.machine, kernel.program, std::move(config)));
}

cudaError_t launch(const void* function, const Request& request, void** arguments) {
  return run_work([&](Device& device) {
    const Kernel& kernel = device.modules.kernel(function);
    check_limits(device, kernel, request);
    std::vector<std::byte> bytes(kernel.program->parameter_bytes);
    for (const ByteRange& range : kernel.program->routines[0].parameters)
      std::copy_n(static_cast<const std::byte*>(*arguments++), range.size, bytes.begin() + range.offset);
    queue_or_capture(device, request.stream,
                     [function, request, bytes = std::move(bytes)](Device& own, cudaStream_t stream) {
                       run_launch(own, own.modules.kernel(function), request, stream, bytes);
                     });
  });
}

Request request_of(const cudaLaunchConfig_t& config) {
  Request request{config.gridDim, config.blockDim, config.dynamicSmemBytes, config.stream};
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& cluster = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeCooperative) request.cooperative = attribute.val.cooperative != 0;
    if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization)
      request.starts_early = attribute.val.programmaticStreamSerializationAllowed != 0;
    if (attribute.id == cudaLaunchAttributeClusterDimension)
      request.cluster = {cluster.x, cluster.y, cluster.z};
  }
  return request;
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared, cudaStream_t stream) {
  return launch(function, {grid, block, shared, stream}, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared, cudaStream_t stream) {
  return launch(function, {grid, block, shared, stream, true}, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return config != nullptr ? launch(function, request_of(*config), arguments)
                           : run_api([](Device&) { require(false); });
}

extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared, cudaStream_t stream) {
  pushed_requests.push_back({grid, block, shared, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared, void* stream) {
  if (pushed_requests.empty()) return cudaErrorMissingConfiguration;
  const Request request = pushed_requests.back();
  pushed_requests.pop_back();
  *grid = request.grid;
  *block = request.block;
  *shared = request.shared;
  *static_cast<cudaStream_t*>(stream) = request.stream;
  return cudaSuccess;
}

// A kernel's handle is its host function.
cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

}  // extern "C"

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return run_api([&](Device& device) {
    Kernel& kernel = device.modules.kernel(function);
    if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed)
      kernel.allows_large_clusters = value != 0;
    if (attribute >= cudaFuncAttributeRequiredClusterWidth &&
        attribute <= cudaFuncAttributeRequiredClusterDepth)
      device.lack("the size of a cluster as an attribute of its kernel");
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
    require(value >= 0 && kernel.program->static_shared + value <= hardware::card().opt_in_shared());
    kernel.max_dynamic_shared = value;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache) {
  return run_api([&](Device& device) { device.modules.kernel(function); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return answer(attributes, [&](Device& device) {
    const Kernel& kernel = device.modules.kernel(function);
    cudaFuncAttributes result{};
    result.sharedSizeBytes = kernel.program->static_shared;
    result.localSizeBytes = kernel.program->routines[0].local_bytes;
    result.maxThreadsPerBlock = static_cast<int>(
        std::min<std::uint64_t>(max_threads(kernel), 32 * hardware::warps_that_fit(kernel.registers)));
    result.numRegs = kernel.registers != 0 ? kernel.registers
                                           : hardware::registers_per_multiprocessor /
                                                 hardware::card().max_threads_per_multiprocessor;
    result.ptxVersion = kernel.program->module->target;
    result.binaryVersion = hardware::card().architecture;
    result.maxDynamicSharedSizeBytes = static_cast<int>(max_dynamic_shared(kernel));
    result.preferredShmemCarveout = -1;
    result.clusterDimMustBeSet = kernel.program->kernel().explicit_cluster ? 1 : 0;
    const Dim3 cluster = required_cluster(kernel).value_or(Dim3{0, 0, 0});
    result.requiredClusterWidth = static_cast<int>(cluster.x);
    result.requiredClusterHeight = static_cast<int>(cluster.y);
    result.requiredClusterDepth = static_cast<int>(cluster.z);
    result.nonPortableClusterSizeAllowed = kernel.allows_large_clusters ? 1 : 0;
    return result;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          std::size_t shared) {
  return answer(blocks, [&](Device& device) {
    require(threads > 0);
    return static_cast<int>(blocks_per_multiprocessor(device.modules.kernel(function), threads, shared));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function,
                                                                   int threads, std::size_t shared,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* function, const cudaLaunchConfig_t*) {
  return answer(size, [&](Device& device) {
    const Kernel& kernel = device.modules.kernel(function);
    return static_cast<int>(required_cluster(kernel) ? required_cluster(kernel)->volume()
                                                     : largest_cluster(kernel));
  });
}

// A card holds a few fewer of four blocks or more, since a cluster must lie within one group of
// multiprocessors.
cudaError_t cudaOccupancyMaxActiveClusters(int* count, const void* function,
                                           const cudaLaunchConfig_t* config) {
  return answer(count, [&](Device& device) {
    require(config != nullptr);
    const Kernel& kernel = device.modules.kernel(function);
    const Request request = request_of(*config);
    require(cluster_of(kernel, request) && flaw_of_cluster(kernel, request).empty(),
            cudaErrorInvalidClusterSize);
    return static_cast<int>(
        hardware::card().multiprocessors *
        blocks_per_multiprocessor(kernel, extent(request.block).volume(), request.shared) /
        cluster_of(kernel, request)->volume());
  });
}
