#include "runner/gpu/linking.h"

#include "runner/build/compiler.h"
#include "runner/build/flags.h"
#include "runner/build/linker.h"

namespace warpcheck::runner::gpu {

DeviceLibrary build_device_library(const Setup& setup) {
  // The user's flags could change what the rules for values compute.
  Setup own = setup;
  own.options = {.arch = setup.options.arch, .backend = setup.options.backend};
  std::vector<std::string> flags{"-std=c++17", "--expt-relaxed-constexpr", "--fmad=false"};
  const std::string host_compiler = sort_flags(setup.options.nvcc_flags, {}).host_compiler;
  if (!host_compiler.empty()) flags.insert(flags.end(), {"-ccbin", host_compiler});
  // By a link, since nvcc passes the names of folders through a shell.
  const std::filesystem::path sources = setup.scratch / "gpu";
  std::filesystem::remove(sources);
  std::filesystem::create_directory_symlink(setup.lib_dir / "gpu", sources);
  flags.push_back("-I" + sources.string());

  DeviceLibrary library{build_library(own, {{setup.lib_dir / "gpu/runner/gpu/device.cu", flags}}, {}).path};
  library.link_flags = {library.path};
  for (const std::string& name : wrapped_functions(library.path))
    library.link_flags.push_back("-Wl,--wrap=" + name);
  return library;
}

}  // namespace warpcheck::runner::gpu
