// The driver's modules and launches. A module's handle is its LoadedModule, and a function's is the
// runtime's. With one context, a library is a module and its kernels are functions.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "executor/libraries/driver/driver.h"
#include "ptx/parse/parser.h"
#include "ptx/ptxas/contraction.h"

using namespace warpcheck;
using namespace warpcheck::executor;

namespace {

constexpr auto not_found = static_cast<cudaError_t>(CUDA_ERROR_NOT_FOUND);

// PTX starts with a directive, a comment or a space. A fatbin does not.
LoadedModule& add_image(Device& device, const char* image) {
  if (std::strncmp(image, "\177ELF", 4) == 0)
    device.lack("the PTX of a module that is loaded as machine code");
  const bool is_text =
      *image == '.' || *image == '/' || std::isspace(static_cast<unsigned char>(*image)) != 0;
  if (!is_text) return device.modules.add(image);
  try {
    ptx::Module syntax = ptx::parse(image);
    if (!syntax.debug) std::ranges::for_each(syntax.functions, ptx::contract);
    LoadedModule& module = device.modules.add_empty();
    module.syntax = std::make_shared<const ptx::Module>(std::move(syntax));
    return module;
  } catch (const ptx::FormatError& error) {
    device.lack(std::string("a reader for this device code: ") + error.what());
  }
}

cudaError_t load_image(CUmodule* handle, const void* image) {
  return answer(handle, [&](Device& device) {
    require(image != nullptr);
    LoadedModule& module = add_image(device, static_cast<const char*>(image));
    device.modules.place(module);
    return reinterpret_cast<CUmodule>(&module);
  });
}

cudaError_t load_file(CUmodule* handle, const char* path) {
  std::ostringstream image;
  return image << std::ifstream(path).rdbuf() ? load_image(handle, image.str().c_str())
                                              : cudaErrorFileNotFound;
}

LoadedModule& module_of(CUmodule handle) {
  require(handle != nullptr, cudaErrorInvalidResourceHandle);
  return *reinterpret_cast<LoadedModule*>(handle);
}

cudaError_t find_function(CUfunction* handle, CUmodule owner, const char* name) {
  return answer(handle, [&](Device& device) {
    static auto& known = *new std::set<std::pair<CUmodule, std::string>>;
    LoadedModule& module = module_of(owner);
    const auto function = std::ranges::find(module.syntax->functions, name, &ptx::Function::name);
    require(function != module.syntax->functions.end() && function->entry, not_found);
    const auto [entry, added] = known.emplace(owner, name);
    if (added) device.modules.add_kernel(module, &*entry, name);
    return static_cast<CUfunction>(const_cast<void*>(static_cast<const void*>(&*entry)));
  });
}

cudaError_t find_variable(CUdeviceptr* address, std::size_t* size, CUmodule owner, const char* name) {
  return run_api([&](Device&) {
    const LoadedModule& module = module_of(owner);
    const std::vector<ptx::Variable>& variables = module.syntax->variables;
    const auto variable = std::ranges::find(variables, name, &ptx::Variable::name);
    require(variable != variables.end() && module.addresses[variable - variables.begin()] != 0, not_found);
    if (address != nullptr) *address = module.addresses[variable - variables.begin()];
    if (size != nullptr) *size = variable->size;
  });
}

cudaError_t get_attribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  cudaFuncAttributes all{};
  if (const cudaError_t error = cudaFuncGetAttributes(&all, function); error != cudaSuccess) return error;
  // In the order of CUfunction_attribute.
  const std::array values{all.maxThreadsPerBlock,
                          static_cast<int>(all.sharedSizeBytes),
                          static_cast<int>(all.constSizeBytes),
                          static_cast<int>(all.localSizeBytes),
                          all.numRegs,
                          all.ptxVersion,
                          all.binaryVersion,
                          all.cacheModeCA,
                          all.maxDynamicSharedSizeBytes,
                          all.preferredShmemCarveout,
                          all.clusterDimMustBeSet,
                          all.requiredClusterWidth,
                          all.requiredClusterHeight,
                          all.requiredClusterDepth,
                          all.nonPortableClusterSizeAllowed};
  return answer(value, [&](Device& device) {
    if (attribute >= values.size()) device.lack("the function attribute number " + std::to_string(attribute));
    return values.at(attribute);
  });
}

cudaLaunchConfig_t runtime_form(const CUlaunchConfig& config) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes,
          config.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(config.attrs),
          config.numAttrs};
}

template <class Ask>
cudaError_t ask_of_clusters(Ask ask, int* result, CUfunction function, const CUlaunchConfig* config) {
  if (config == nullptr) return cudaErrorInvalidValue;
  const cudaLaunchConfig_t same = runtime_form(*config);
  return ask(result, function, &same);
}

// `extra` may hold all the arguments in one buffer.
cudaError_t launch(const CUlaunchConfig& config, CUfunction function, void** arguments, void** extra) {
  std::vector<void*> unpacked;
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra != CU_LAUNCH_PARAM_BUFFER_POINTER) continue;
    const cudaError_t error = run_api([&](Device& device) {
      for (const ByteRange& range : device.modules.kernel(function).program->routines[0].parameters)
        unpacked.push_back(static_cast<std::byte*>(extra[1]) + range.offset);
    });
    if (error != cudaSuccess) return error;
    arguments = unpacked.data();
  }
  const cudaLaunchConfig_t same = runtime_form(config);
  return cudaLaunchKernelExC(&same, function, arguments);
}

}  // namespace

WARPCHECK_DRIVER(cuModuleLoad, (CUmodule * module, const char* path), load_file(module, path))
WARPCHECK_DRIVER(cuModuleLoadData, (CUmodule * module, const void* image), load_image(module, image))
WARPCHECK_DRIVER(cuModuleLoadDataEx, (CUmodule * module, const void* image, unsigned, CUjit_option*, void**),
                 load_image(module, image))
WARPCHECK_DRIVER(cuModuleLoadFatBinary, (CUmodule * module, const void* image), load_image(module, image))
// A module stays, since findings may still speak of its code.
WARPCHECK_DRIVER(cuModuleUnload, (CUmodule), cudaSuccess)
WARPCHECK_DRIVER(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char* name),
                 find_function(function, module, name))
WARPCHECK_DRIVER(cuModuleGetGlobal,
                 (CUdeviceptr * address, std::size_t* size, CUmodule module, const char* name),
                 find_variable(address, size, module, name))

WARPCHECK_DRIVER(cuLibraryLoadData,
                 (CUlibrary * library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                  void**, unsigned),
                 load_image(reinterpret_cast<CUmodule*>(library), image))
WARPCHECK_DRIVER(cuLibraryLoadFromFile,
                 (CUlibrary * library, const char* path, CUjit_option*, void**, unsigned, CUlibraryOption*,
                  void**, unsigned),
                 load_file(reinterpret_cast<CUmodule*>(library), path))
WARPCHECK_DRIVER(cuLibraryUnload, (CUlibrary), cudaSuccess)
WARPCHECK_DRIVER(cuLibraryGetModule, (CUmodule * module, CUlibrary library),
                 answer_with(module, reinterpret_cast<CUmodule>(library)))
WARPCHECK_DRIVER(cuLibraryGetKernel, (CUkernel * kernel, CUlibrary library, const char* name),
                 find_function(reinterpret_cast<CUfunction*>(kernel), reinterpret_cast<CUmodule>(library),
                               name))
WARPCHECK_DRIVER(cuLibraryGetGlobal,
                 (CUdeviceptr * address, std::size_t* size, CUlibrary library, const char* name),
                 find_variable(address, size, reinterpret_cast<CUmodule>(library), name))
WARPCHECK_DRIVER(cuKernelGetFunction, (CUfunction * function, CUkernel kernel),
                 answer_with(function, reinterpret_cast<CUfunction>(kernel)))
WARPCHECK_DRIVER(cuKernelGetAttribute,
                 (int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice),
                 get_attribute(value, attribute, reinterpret_cast<CUfunction>(kernel)))
WARPCHECK_DRIVER(cuKernelSetAttribute, (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice),
                 cudaFuncSetAttribute(kernel, static_cast<cudaFuncAttribute>(attribute), value))

WARPCHECK_DRIVER(cuFuncGetAttribute, (int* value, CUfunction_attribute attribute, CUfunction function),
                 get_attribute(value, attribute, function))
WARPCHECK_DRIVER(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value),
                 cudaFuncSetAttribute(function, static_cast<cudaFuncAttribute>(attribute), value))
WARPCHECK_DRIVER(cuFuncSetCacheConfig, (CUfunction function, CUfunc_cache),
                 cudaFuncSetCacheConfig(function, cudaFuncCachePreferNone))
WARPCHECK_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor,
                 (int* blocks, CUfunction function, int threads, std::size_t shared),
                 cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared))
WARPCHECK_DRIVER(cuOccupancyMaxActiveClusters,
                 (int* count, CUfunction function, const CUlaunchConfig* config),
                 ask_of_clusters(cudaOccupancyMaxActiveClusters, count, function, config))
WARPCHECK_DRIVER(cuOccupancyMaxPotentialClusterSize,
                 (int* size, CUfunction function, const CUlaunchConfig* config),
                 ask_of_clusters(cudaOccupancyMaxPotentialClusterSize, size, function, config))

WARPCHECK_DRIVER(cuLaunchKernel,
                 (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                  unsigned bz, unsigned shared, CUstream stream, void** arguments, void** extra),
                 launch({gx, gy, gz, bx, by, bz, shared, stream}, function, arguments, extra))
WARPCHECK_DRIVER(cuLaunchKernelEx,
                 (const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra),
                 config != nullptr ? launch(*config, function, arguments, extra) : cudaErrorInvalidValue)
WARPCHECK_DRIVER(cuLaunchCooperativeKernel,
                 (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                  unsigned bz, unsigned shared, CUstream stream, void** arguments),
                 cudaLaunchCooperativeKernel(function, {gx, gy, gz}, {bx, by, bz}, arguments, shared, stream))

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* symbol) {
  return answer_with(function, reinterpret_cast<cudaFunction_t>(const_cast<void*>(symbol)));
}
