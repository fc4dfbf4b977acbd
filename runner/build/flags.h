// Sorts the user's nvcc flags into those that pass through and those that our way of building must interpret.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpcheck::runner {

struct Flags {
  std::vector<std::string> compile;         // With nothing on targets, outputs or linking left in.
  std::vector<std::string> link;            // As the host compiler spells them.
  std::vector<std::string> cuda_libraries;  // Likewise. Only a GPU has a use for them.
  std::string target;                       // "90", "90a".
  std::string host_compiler;
  bool device_debug = false;
  bool relocatable = false;

  [[nodiscard]] int arch() const { return std::stoi(target); }
};

// `arch` overrides the flags. Of several architectures in them, the one that an H100 would run is chosen.
Flags sort_flags(const std::vector<std::string>& flags, std::optional<int> arch);

// Whether the flag links one of NVIDIA's libraries, all of which our runtime replaces.
bool links_cuda_library(const std::string& flag);

}  // namespace warpcheck::runner
