#include "runner/harness/confinement.h"

#include <cstdlib>

#include "runner/build/toolchain.h"
#include "runner/subject.h"
#include "runner/system/sandbox.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<fs::path>;

fs::path program(const char* name, const char* package) {
  const Paths found = programs_on_path(name);
  if (found.empty()) throw_unusable(std::string(name) + " was not found on PATH: install " + package);
  return found.front();
}

// The folder above its bin, unless that holds the user's home.
void add_installation(Paths& paths, const fs::path& tool) {
  const fs::path home = fs::path(environment_value("HOME")) / "";
  for (const fs::path& name : {tool, fs::canonical(tool)}) {
    const fs::path prefix = name.parent_path().parent_path();
    paths.push_back(!prefix.has_relative_path() || is_inside(home, prefix) ? name : prefix);
  }
}

void add_build_tools(Paths& paths) try {
  add_installation(paths, find_nvcc());
  setenv("WARPCHECK_NVCC", find_nvcc().c_str(), 1);
  add_installation(paths, find_host_compiler());
  add_installation(paths, find_binutil("addr2line"));
} catch (const LoadError&) {
  // Triton's kernels need none, and any other file says so.
}

// The program that was found may be a script that chooses another.
void add_python(Paths& paths) {
  const char* probe =
      "import importlib.util as u, os, site, sys; sys.path = [p for p in sys.path if p];"
      "found = [u.find_spec(n) for n in ('torch', 'numpy', 'triton')];"
      "print('', sys.executable, site.getuserbase(), sys.prefix, sys.base_prefix,"
      " *[os.path.dirname(os.path.dirname(s.origin)) for s in found if s and s.origin], sep='\\0', end='')";
  std::string output;
  try {
    output = run_program({{find_python(), "-c", probe}}).output;
  } catch (const LoadError&) {
    return;  // A .cu file needs none, and any other says so.
  }
  std::vector<std::string> answers;
  for (const std::string_view part : split(after(output, std::string_view("\0", 1)), '\0'))
    answers.emplace_back(part);
  if (answers.size() < 4) throw_unusable("Python does not say where it is installed: " + last_line(output));
  setenv("WARPCHECK_PYTHON", answers[0].c_str(), 1);
  setenv("PYTHONUSERBASE", answers[1].c_str(), 1);
  paths.insert(paths.end(), answers.begin() + 2, answers.end());
}

void add_include_folders(Paths& paths, const std::vector<std::string>& flags) {
  for (std::size_t k = 0; k < flags.size(); ++k) {
    for (const std::string_view option : {"-I", "-isystem", "--include-path"}) {
      if (flags[k] == option && k + 1 < flags.size()) {
        paths.emplace_back(flags[k + 1]);
      } else if (flags[k].starts_with(option) && flags[k] != option) {
        paths.emplace_back(flags[k].substr(option.size() + (flags[k][option.size()] == '=' ? 1 : 0)));
      }
    }
  }
}

}  // namespace

void confine_users_code(Paths readable, const std::vector<std::string>& nvcc_flags) {
  readable.push_back(find_lib_dir());
  add_build_tools(readable);
  add_python(readable);
  add_include_folders(readable, nvcc_flags);
  for (const char* variable : {"LD_LIBRARY_PATH", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string folders = environment_value(variable);
    for (const std::string_view folder : split(folders, ':')) {
      if (folder.starts_with('/')) readable.emplace_back(folder);
    }
  }
  try {
    confine_untrusted({program("bwrap", "bubblewrap"), program("prlimit", "util-linux"),
                       program("nsenter", "util-linux"), std::move(readable)});
  } catch (const LoadError& error) {
    throw_unusable(
        std::string("this machine allows no sandbox, which takes bubblewrap 0.8 and user namespaces (") +
        error.what() + "). --no-sandbox runs the files with your own rights");
  }
}

}  // namespace warpcheck::runner
