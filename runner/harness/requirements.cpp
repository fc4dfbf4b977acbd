// What this machine has of the things that warpcheck needs.

#include <fmt/core.h>

#include "runner/build/toolchain.h"
#include "runner/gpu/card.h"
#include "runner/subject.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

// What the program prints when asked. One that is there but fails is no better than none.
std::string ask(const std::vector<std::string>& arguments) {
  const ProgramResult result = run_program({arguments});
  if (result.succeeded) return result.output;
  throw_unusable(arguments[0] + " fails: " + last_line(result.output));
}

std::string with_path(std::string_view version, const fs::path& path) {
  return std::string(version) + " (" + path.string() + ")";
}

std::string nvcc_found() {
  const fs::path nvcc = find_nvcc();
  return with_path(before(after(ask({nvcc, "--version"}), ", V"), "\n"), nvcc);
}

std::string host_compiler_found() {
  const fs::path compiler = find_host_compiler();
  return with_path(last_line(ask({compiler, "-dumpfullversion", "-dumpversion"})), compiler);
}

std::string binutils_found() {
  find_binutil("nm");
  const fs::path addr2line = find_binutil("addr2line");
  const std::string output = ask({addr2line, "--version"});
  const std::string_view title = before(output, "\n");
  return with_path(title.substr(title.rfind(' ') + 1), addr2line);
}

std::string helpers_found() {
  const fs::path folder = find_lib_dir();
  for (const char* name : {"libwarpcheck_runtime.so", "libwarpcheck_libraries.so", "warpcheck-cuda-worker"}) {
    if (!fs::exists(folder / name)) {
      throw_unusable((folder / name).string() + " is missing: build or install warpcheck again");
    }
  }
  return folder;
}

std::string pytorch_found() {
  const fs::path python = find_python();
  return with_path(last_line(ask({python, "-W", "ignore", "-c", "import torch; print(torch.__version__)"})),
                   python);
}

std::string triton_found() {
  const fs::path python = find_python();
  const ProgramResult result =
      run_program({{python, "-W", "ignore", "-c", "import triton; print(triton.__version__)"}});
  if (!result.succeeded)
    throw_unusable(python.string() + " cannot import it; run `pip install 'warpcheck[triton]'` there");
  const std::string version = last_line(result.output);
  if (std::pair(leading_number(version).value_or(0), leading_number(after(version, ".")).value_or(0)) <
      std::pair(3, 6))
    throw_unusable(
        fmt::format("{} has only {}; run `pip install 'warpcheck[triton]'` there", python.string(), version));
  return with_path(version, python);
}

std::string gpu_found() {
  const Card& card = find_card();
  find_cuda_runtime();
  return fmt::format("{} (sm_{}, {} GiB; its driver runs CUDA {}.{})", card.name, card.arch,
                     card.memory >> 30, card.cuda_version / 1000, card.cuda_version % 1000 / 10);
}

Requirement probe(std::string name, std::string needed_for, bool essential, std::string (*find)()) {
  Requirement requirement{
      .name = std::move(name), .needed_for = std::move(needed_for), .essential = essential};
  try {
    requirement.found = find();
  } catch (const LoadError& error) {
    requirement.remedy = error.what();
  }
  return requirement;
}

}  // namespace

std::vector<Requirement> requirements() {
  return {probe("nvcc", "compiling CUDA C++", true, nvcc_found),
          probe("g++", "compiling host code", true, host_compiler_found),
          probe("binutils", "linking, and the lines of host code", true, binutils_found),
          probe("runtime", "running kernels on the CPU", true, helpers_found),
          probe("PyTorch", "checking .py files", false, pytorch_found),
          probe("Triton", "checking Triton kernels", false, triton_found),
          probe("GPU", "--backend gpu and `warpcheck bench` only", false, gpu_found)};
}

}  // namespace warpcheck::runner
