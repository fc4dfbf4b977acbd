#include "runner/build/user_files.h"

#include <array>

#include "runner/system/files.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

// Libraries are installed anywhere, even inside the user's folder, so each is known by a file at its root.
bool belongs_to_library(const fs::path& path) {
  constexpr std::array landmarks{"cuda_runtime.h",
                                 "cub/cub.cuh",
                                 "stdio.h",
                                 "stddef.h",
                                 "cstddef",
                                 "torch/extension.h",
                                 "Python.h",
                                 "language/semantic.py",
                                 "runtime/triton_helpers.py"};
  std::error_code error;
  for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    for (const char* landmark : landmarks) {
      if (fs::exists(folder / landmark, error)) return true;
    }
  }
  return false;
}

}  // namespace

const std::optional<std::string>& UserFiles::own_path(const std::string& named) {
  const auto found = known_.find(named);
  return found != known_.end() ? found->second : known_.emplace(named, classify(named)).first->second;
}

std::optional<std::string> UserFiles::classify(fs::path path) const {
  std::error_code error;
  if (path == checked_file_name || path == setup_.file || fs::equivalent(path, setup_.file, error))
    return setup_.file;
  fs::path real = fs::canonical(path, error);
  if (error || !fs::is_regular_file(real, error) || is_inside(real, setup_.scratch)) return std::nullopt;
  if (is_inside(path, setup_.lib_dir) || belongs_to_library(real)) return std::nullopt;
  if (is_inside(path, setup_.scratch)) return real;
  path = fs::absolute(path).lexically_normal();
  return fs::equivalent(path, real, error) ? path : real;
}

}  // namespace warpcheck::runner
