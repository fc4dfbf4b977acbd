// The commands through which Python runs calls on a GPU, and the allocator that it gives PyTorch there.
#include "runner/gpu/calls.h"
#include "runner/gpu/linking.h"
#include "runner/pytorch/bridge/commands.h"

namespace warpcheck::runner::pytorch {
namespace {

using Status = Outcome::Status;

std::filesystem::path device_library;

// Starts CUDA.
gpu::Calls& calls() try {
  static auto* const instance =
      new gpu::Calls(Session::instance(), gpu::open_device(device_library), Interface::pytorch);
  return *instance;
} catch (const LoadError& error) {
  Session::instance().fail(error);
}

// Gives whether the worker is for timing, and then the flags that link an extension.
std::pair<bool, std::vector<std::string>> prepare() try {
  const Setup& setup = Session::instance().setup();
  const gpu::DeviceLibrary library = gpu::build_device_library(setup);
  device_library = library.path;
  return {setup.options.for_timing, library.link_flags};
} catch (const LoadError& error) {
  Session::instance().fail(error);
}

// Gives whether the call is to be timed, its stream, and the storage of each input. Or nothing, if it has
// ended.
std::optional<std::tuple<bool, void*, std::vector<void*>>> begin() {
  const std::optional<Placement> placement = calls().begin(current_call());
  if (!placement) return std::nullopt;
  return std::tuple(current_call().timings > 0, placement->stream, placement->inputs);
}

// Ends the call, unless the function fails.
void take_times(bool (*function)()) {
  bool succeeded = true;
  Timing timing = calls().time([&] { return succeeded = function(); });
  if (succeeded) calls().end({.timing = std::move(timing)});
}

struct Returned {
  std::string type_name;
  std::vector<Index> shape;
  std::vector<Index> strides;
  Index offset = 0;
  char* storage = nullptr;
  std::uint64_t storage_size = 0;
};

void finish(const std::vector<Returned>& tensors) {
  Outcome outcome;
  std::vector<gpu::Result> results;
  for (const auto& [type_name, shape, strides, offset, storage, storage_size] : tensors) {
    const std::optional<ElementType> type = type_named(type_name);
    outcome.outputs.push_back({.type = type, .type_name = type_name, .shape = shape, .strides = strides});
    results.push_back(
        {{.type = type.value_or(ElementType::uint8), .shape = shape, .strides = strides, .offset = offset},
         {storage, storage_size}});
  }
  calls().end(std::move(outcome), results);
}

// `how` is "refusal", "limitation" or a kind of finding.
void give_up(const std::string& how, const std::string& message, const std::string& variant,
             const std::string& file, int line) {
  const executor::Site site{.lines = {{file, line}}};
  if (const std::optional<executor::Kind> kind = executor::kind_named(how)) {
    calls().end({.status = Status::failed,
                 .findings = {{.kind = *kind, .message = message, .variant = variant, .site = site}}});
  } else if (how == "refusal") {
    calls().end({.status = Status::refused, .message = message, .writer = site});
  } else {
    calls().end({.status = Status::unsupported, .limitation = {{message, site}}});
  }
}

void add_launch(const gpu::Launch& launch, const executor::SourceLine& line) {
  calls().add_launch(launch, line);
}

const Commands commands{
    {"gpu_launched", add_launch},
    {"is_for_timing", [] { return Session::instance().setup().options.for_timing; }},
    {"gpu_prepare", prepare},
    {"gpu_start", [] { calls(); }},
    {"gpu_begin", begin},
    {"gpu_time", take_times},
    {"gpu_finish", finish},
    {"gpu_give_up", give_up},
};

}  // namespace

// As torch.cuda.memory.CUDAPluggableAllocator calls them.
extern "C" void* warpcheck_gpu_allocate(std::size_t size, int /*device*/, void* stream) {
  return calls().allocator().allocate(size, stream);
}

extern "C" void warpcheck_gpu_release(void* start, std::size_t /*size*/, int /*device*/, void* /*stream*/) {
  calls().allocator().release(start);
}

}  // namespace warpcheck::runner::pytorch
