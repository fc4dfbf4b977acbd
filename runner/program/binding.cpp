#include "runner/program/binding.h"

#include <set>

#include "runner/build/nvidia.h"
#include "runner/build/toolchain.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view runtime_name = "libcudart.so";

bool is_nvidias(std::string_view library) {
  return library.starts_with("lib") && is_nvidia_library(library.substr(3));
}

// Empty if the file is not ELF, as a script is not.
std::string read_elf(const std::string& part, const fs::path& file) {
  const ProgramResult result = run_program({{find_binutil("readelf"), "--wide", part, file}});
  return result.succeeded ? result.output : "";
}

// What a program and its own libraries take from NVIDIA's.
class Imports {
 public:
  // A line of readelf ends in "SECTION name@version (n)". NVIDIA names a version after its library.
  void add(const fs::path& file) {
    const std::string symbols = read_elf("--dyn-syms", file);
    for (const std::string_view line : split(symbols, '\n')) {
      if (!contains(line, " FUNC ")) continue;
      const std::string_view symbol = before(after(line, " UND "), " ");
      const std::string_view name = before(symbol, "@");
      const std::string_view version = after(symbol, "@");
      if (symbol.empty()) own_.emplace(before(line.substr(line.rfind(' ') + 1), "@"));
      if (version.starts_with(runtime_name)) runtime_ = version;
      if (is_nvidias(version) || is_nvidia_function(name)) functions_.emplace(name);
    }
  }

  // "libcudart.so.13", or empty.
  [[nodiscard]] const std::string& runtime() const { return runtime_; }

  [[nodiscard]] std::set<std::string> functions() const {
    std::set<std::string> foreign = functions_;
    std::erase_if(foreign, [&](const std::string& name) { return own_.contains(name); });
    return foreign;
  }

 private:
  std::string runtime_;
  std::set<std::string> functions_;
  std::set<std::string> own_;
};

struct Libraries {
  std::vector<fs::path> own;     // Those that could call CUDA.
  std::set<std::string> absent;  // NVIDIA's that are not installed, as the driver's is not without a GPU.
};

Libraries libraries_of(const fs::path& program) {
  Libraries libraries;
  const std::string listing = run_program({{find_binutil("ldd"), program}}).output;
  for (const std::string_view line : split(listing, '\n')) {
    // "name => path (address)", or without the name if the program was linked with the path.
    const fs::path path = before(contains(line, " => ") ? after(line, " => ") : trim(line), " (0x");
    if (path.has_parent_path() && !is_nvidias(path.filename().native())) libraries.own.push_back(path);
    if (path == "not found" && is_nvidias(trim(line))) libraries.absent.emplace(before(trim(line), " => "));
  }
  return libraries;
}

// A library that stands in for the functions that we lack. It takes the name and the version of one of
// NVIDIA's, so the program starts where that is not installed.
fs::path make_stand_in(const Setup& setup, const std::string& name, const std::set<std::string>& functions) {
  write_file(setup.scratch / "stand_in.c", stand_ins_for(functions));
  write_file(setup.scratch / "stand_in.map", name + " {};\n");
  fs::path library = setup.scratch / ("stand_in_" + name);
  const ProgramResult result = run_program(
      {{find_host_compiler(), "-shared", "-fPIC", "-o", library, "-x", "c", setup.scratch / "stand_in.c",
        "-Wl,-soname," + name, "-Wl,--version-script," + (setup.scratch / "stand_in.map").string()}});
  if (!result.succeeded) throw_unusable("the host compiler failed: " + last_line(result.output));
  return library;
}

// A script's programs are not known in advance, so they get no stand-in, and need NVIDIA's runtime in order
// to start. That of pip or conda is off the loader's path, in a folder with much else.
fs::path folder_with_runtime(const Setup& setup) {
  fs::path folder = setup.scratch / "runtime";
  fs::create_directory(folder);
  try {
    for (const fs::path& file : fs::directory_iterator(find_cuda_runtime().parent_path())) {
      if (file.filename().native().starts_with(runtime_name))
        fs::create_symlink(file, folder / file.filename());
    }
  } catch (const LoadError&) {
    // With no toolkit, they find the runtime as they would by themselves.
  }
  return folder;
}

std::string extended(const char* variable, const std::string& more) {
  const std::string users = environment_value(variable);
  return std::string(variable) + "=" + users + (users.empty() ? "" : ":") + more;
}

}  // namespace

std::vector<std::string> loader_variables(const Setup& setup) {
  Imports imports;
  imports.add(setup.file);
  const std::string sections = read_elf("--sections", setup.file);
  if (imports.runtime().empty() && contains(sections, ".nvFatBinSegment")) {
    throw_unusable("has CUDA's runtime linked in statically; link it with nvcc -cudart shared");
  }
  Libraries libraries = sections.empty() ? Libraries() : libraries_of(setup.file);
  for (const fs::path& library : libraries.own) imports.add(library);
  // The loader splits the list at spaces and colons, of which the scratch folder's path has none.
  const fs::path runtime = setup.scratch / "libwarpcheck_preload.so";
  fs::create_symlink(setup.lib_dir / runtime.filename(), runtime);
  if (imports.runtime().empty()) {
    return {extended("LD_PRELOAD", runtime), extended("LD_LIBRARY_PATH", folder_with_runtime(setup))};
  }
  std::string preloaded =
      runtime.string() + ":" + make_stand_in(setup, imports.runtime(), imports.functions()).string();
  libraries.absent.erase(imports.runtime());
  for (const std::string& name : libraries.absent) preloaded += ":" + make_stand_in(setup, name, {}).string();
  return {extended("LD_PRELOAD", preloaded)};
}

}  // namespace warpcheck::runner
