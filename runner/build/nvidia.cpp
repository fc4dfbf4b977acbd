#include "runner/build/nvidia.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace warpcheck::runner {

bool is_nvidia_library(std::string_view name) {
  constexpr std::array starts{"cuda",     "cublas",   "cudnn",      "cufft",     "cufile",   "curand",
                              "cusolver", "cusparse", "cutensor",   "culibos",   "nccl",     "npp",
                              "nvjpeg",   "nvrtc",    "nvToolsExt", "nvJitLink", "nvidia-ml"};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

bool is_nvidia_function(std::string_view name) {
  constexpr std::array prefixes{"cu",       "cuda",     "__cuda",   "cublas", "cudnn",    "cufft", "curand",
                                "cusolver", "cusparse", "cutensor", "nccl",   "npp",      "nppi",  "npps",
                                "nvjpeg",   "nvrtc",    "nvtx",     "nvml",   "nvJitLink"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return name.size() > prefix.size() && name.starts_with(prefix) &&
           std::isupper(static_cast<unsigned char>(name[prefix.size()])) != 0;
  });
}

std::string stand_ins_for(const std::set<std::string>& functions) {
  std::string source = "__attribute__((visibility(\"default\"))) int warpcheck_missing_call(const char*);\n";
  for (const std::string& name : functions) {
    // NVTX's annotations do nothing unless a profiler listens.
    source += name.starts_with("nvtx")
                  ? fmt::format("long {}(void) {{ return 0; }}\n", name)
                  : fmt::format("int {0}(void) {{ return warpcheck_missing_call(\"{0}\"); }}\n", name);
  }
  return source;
}

}  // namespace warpcheck::runner
