// Runs every experiment on a GPU, and prints the answers: record_conformance forms.txt [FOLDER] > answers.txt
// FOLDER gets the PTX and the results of each experiment in full, by its place among all, for study.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "executor/conformance/experiment.h"

namespace warpcheck::conformance {
namespace {

// Loaded by name, so that this builds where there is no driver.
template <class Function>
Function* driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("there is no CUDA driver here");
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// cuda.h renames most functions with macros, which must expand before the name is quoted.
#define QUOTED(name) #name
#define DRIVER(name) driver_function<decltype(name)>(QUOTED(name))

void check(CUresult result, const std::string& what) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(fmt::format("{}: error {}", what, static_cast<int>(result)));
}

// Empty if the driver's compiler rejects the form.
std::vector<std::uint64_t> run(const Experiment& experiment) {
  CUmodule module = nullptr;
  const CUresult loaded = DRIVER(cuModuleLoadData)(&module, experiment.ptx.c_str());
  if (loaded == CUDA_ERROR_INVALID_PTX) return {};
  check(loaded, experiment.name);
  CUfunction kernel = nullptr;
  check(DRIVER(cuModuleGetFunction)(&kernel, module, "experiment"), experiment.name);
  std::vector<std::uint64_t> memory = experiment.initial_memory();
  const std::size_t bytes = memory.size() * sizeof memory[0];
  constexpr std::size_t room = 16 << 20;
  thread_local CUdeviceptr buffer = 0;
  if (buffer == 0) check(DRIVER(cuMemAlloc)(&buffer, room), experiment.name);
  check(DRIVER(cuMemcpyHtoD)(buffer, memory.data(), bytes), experiment.name);
  void* argument = &buffer;
  check(DRIVER(cuLaunchKernel)(kernel, experiment.threads() / experiment.block_threads, 1, 1,
                               experiment.block_threads, 1, 1, 0, nullptr, &argument, nullptr),
        experiment.name);
  check(DRIVER(cuMemcpyDtoH)(memory.data(), buffer, bytes), experiment.name);
  return experiment.results(memory);
}

void record(const char* forms_file, const char* folder) {
  std::ostringstream forms;
  if (!(forms << std::ifstream(forms_file).rdbuf())) throw std::runtime_error("cannot read the forms");
  const std::vector<Experiment> experiments = all_experiments(forms.str());
  const auto keep = [&](std::size_t n, const char* ending, const void* bytes, std::size_t size) {
    if (folder == nullptr) return;
    std::ofstream(fmt::format("{}/{}.{}", folder, n, ending)).write(static_cast<const char*>(bytes), size);
  };
  for (std::size_t n = 0; n < experiments.size(); ++n)
    keep(n, "ptx", experiments[n].ptx.data(), experiments[n].ptx.size());

  CUcontext context = nullptr;
  std::string card(100, '\0');
  int version = 0;
  check(DRIVER(cuInit)(0), "cuInit");
  check(DRIVER(cuDevicePrimaryCtxRetain)(&context, 0), "the context");
  check(DRIVER(cuDeviceGetName)(card.data(), static_cast<int>(card.size()), 0), "the card's name");
  check(DRIVER(cuDriverGetVersion)(&version), "the driver's version");

  std::vector<std::string> lines(experiments.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(std::thread::hardware_concurrency());
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      check(DRIVER(cuCtxSetCurrent)(context), "the context");
      for (std::size_t n = 0; (n = next++) < experiments.size();) {
        const std::vector<std::uint64_t> results = run(experiments[n]);
        lines[n] = results.empty() ? "-" : experiments[n].answer(results);
        if (!results.empty()) keep(n, "results", results.data(), results.size() * sizeof results[0]);
      }
    });
  }
  workers.clear();
  fmt::print("# Format 1. A line for each experiment, in order; - if it does not compile.\n");
  fmt::print("# From `record_conformance forms.txt` on an {}, driver API {}.\n", card.c_str(), version);
  for (const std::string& line : lines) fmt::print("{}\n", line);
}

}  // namespace
}  // namespace warpcheck::conformance

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: record_conformance forms.txt [FOLDER] > answers.txt");
  warpcheck::conformance::record(argv[1], argv[2]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
