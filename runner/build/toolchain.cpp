#include "runner/build/toolchain.h"

#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "runner/subject.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

// A program as a user names it: by a path, or by a name on PATH.
fs::path named_program(const std::string& name, const std::string& origin) {
  if (!contains(name, "/")) {
    if (const std::vector<fs::path> found = programs_on_path(name); !found.empty()) return found.front();
  } else if (is_program(name)) {
    return fs::absolute(name);
  }
  throw_unusable(origin + " names " + name + ", which is not a program");
}

// The last -ccbin among the flags that a variable adds to nvcc's. A conda environment sets one.
std::string compiler_in(const char* variable) {
  std::string flags = environment_value(variable);
  std::ranges::replace(flags, '=', ' ');
  const std::vector<std::string_view> words = split(flags, ' ');
  std::string compiler;
  for (std::size_t k = 1; k < words.size(); ++k) {
    if (words[k - 1] == "-ccbin" || words[k - 1] == "--compiler-bindir") compiler = words[k];
  }
  return compiler;
}

bool has_pytorch(const fs::path& python) {
  // Importing it would take seconds. With -c the current folder is on the path, which it is not for the
  // worker.
  const char* probe =
      "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
      "s = u.find_spec('torch'); sys.exit(s is None or s.origin is None)";
  return is_program(python) && run_program({{python, "-c", probe}}).succeeded;
}

}  // namespace

fs::path find_lib_dir() {
  std::error_code error;
  if (Dl_info module{}; dladdr(reinterpret_cast<void*>(&has_pytorch), &module) != 0) {
    fs::path beside = fs::canonical(module.dli_fname, error).parent_path();
    if (!error && fs::exists(beside / "warpcheck-cuda-worker", error)) return beside;
  }
  fs::path folder = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib/warpcheck";
  if (!fs::is_directory(folder, error))
    throw_unusable("warpcheck's own files are missing from " + folder.string());
  return folder;
}

fs::path find_nvcc() {
  // nvcc finds its toolkit from the name it was started by, so a link to it must be followed first.
  const auto followed = [](const fs::path& path) {
    const fs::path target = fs::canonical(path);
    return target.filename() == "nvcc" ? target : path;
  };
  if (const std::string chosen = environment_value("WARPCHECK_NVCC"); !chosen.empty()) {
    return followed(named_program(chosen, "nvcc was not found: WARPCHECK_NVCC"));
  }
  std::vector<fs::path> candidates = programs_on_path("nvcc");
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const fs::path root = environment_value(variable); !root.empty())
      candidates.push_back(root / "bin/nvcc");
  }
  candidates.insert(candidates.end(), {"/usr/local/cuda/bin/nvcc", WARPCHECK_CONFIGURED_NVCC});
  for (const fs::path& candidate : candidates) {
    if (is_program(candidate)) return followed(candidate);
  }
  throw_unusable(
      "nvcc was not found: put the CUDA Toolkit's on PATH, or set WARPCHECK_NVCC. With conda this brings it: "
      "conda install --channel conda-forge cuda-nvcc");
}

fs::path find_cuda_runtime() {
  const fs::path root = find_nvcc().parent_path().parent_path();
  std::vector<fs::path> folders{root / "lib64", root / "lib"};
  std::error_code absent;
  for (const fs::path& target : fs::directory_iterator(root / "targets", absent))
    folders.push_back(target / "lib");
  // Debian's toolkit is spread over the system's folders.
  for (const fs::path& folder : fs::directory_iterator("/usr/lib", absent)) {
    if (contains(folder.filename().native(), "-linux-")) folders.push_back(folder);
  }
  for (const fs::path& folder : folders) {
    // A wheel has only the name with a version.
    for (const fs::path& file : fs::directory_iterator(folder, absent)) {
      if (file.filename().native().starts_with("libcudart.so")) return file;
    }
  }
  throw_unusable("libcudart.so was not found in " + root.string() + ", and running on a GPU needs it");
}

fs::path find_host_compiler(std::string chosen) {
  if (const std::string last = compiler_in("NVCC_APPEND_FLAGS"); !last.empty()) chosen = last;
  if (chosen.empty()) chosen = compiler_in("NVCC_PREPEND_FLAGS");
  if (chosen.empty()) chosen = environment_value("NVCC_CCBIN");
  if (!chosen.empty()) {
    const fs::path in_folder = fs::path(chosen) / "g++";
    return is_program(in_folder) ? in_folder : named_program(chosen, "-ccbin or NVCC_CCBIN");
  }
  const std::vector<fs::path> found = programs_on_path("g++");
  if (found.empty()) throw_unusable("g++ was not found on PATH, and nvcc needs it: install g++");
  return found.front();
}

fs::path find_python() {
  if (const std::string chosen = environment_value("WARPCHECK_PYTHON"); !chosen.empty()) {
    fs::path python = named_program(chosen, "PyTorch was not found: WARPCHECK_PYTHON");
    if (has_pytorch(python)) return python;
    throw_unusable("PyTorch is not installed for " + chosen + ", which WARPCHECK_PYTHON names: " + chosen +
                   " -m pip install torch numpy");
  }
  std::vector<fs::path> candidates = programs_on_path("python3");
  for (const fs::path& python : programs_on_path("python")) candidates.push_back(python);
  candidates.emplace_back(WARPCHECK_CONFIGURED_PYTHON);
  for (const fs::path& candidate : candidates) {
    if (has_pytorch(candidate)) return candidate;
  }
  throw_unusable(
      "PyTorch was not found: pip install torch numpy (a CPU build is enough), or set WARPCHECK_PYTHON");
}

fs::path find_binutil(const std::string& name) {
  if (const std::vector<fs::path> found = programs_on_path(name); !found.empty()) return found.front();
  // conda's are named as its compiler is: x86_64-conda-linux-gnu-nm.
  const std::string compiler = find_host_compiler();
  if (std::string sibling = compiler.substr(0, compiler.find_last_of("-/") + 1) + name; is_program(sibling)) {
    return sibling;
  }
  throw_unusable(name + " was not found on PATH: install binutils");
}

void require_build_tools() {
  find_nvcc();
  find_binutil("addr2line");
}

}  // namespace warpcheck::runner
