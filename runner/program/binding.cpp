#include "runner/program/binding.h"

#include <fmt/core.h>

#include <cctype>
#include <set>

#include "runner/build/toolchain.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view runtime_name = "libcudart.so";

bool is_nvidias(std::string_view library) {
  constexpr std::array starts{"libcuda",  "libcublas",   "libcudnn",    "libcufft", "libcurand", "libcufile",
                              "libnvrtc", "libcusolver", "libcusparse", "libnccl",  "libnpp",    "libnvjpeg"};
  return std::any_of(starts.begin(), starts.end(),
                     [&](const char* start) { return library.starts_with(start); });
}

// Empty if the file is not ELF, as a script is not.
std::string read_elf(const std::string& part, const fs::path& file) {
  const ProgramResult result = run_program({{find_binutil("readelf"), "--wide", part, file}});
  return result.succeeded ? result.output : "";
}

struct Imports {
  std::set<std::string> runtimes;   // "libcudart.so.13".
  std::set<std::string> functions;  // From any of NVIDIA's libraries.

  // A line of readelf ends in "UND name@version (n)". NVIDIA names a version after its library.
  void add(const fs::path& file) {
    const std::string symbols = read_elf("--dyn-syms", file);
    for (const std::string_view line : split(symbols, '\n')) {
      const std::string_view symbol = before(after(line, " UND "), " ");
      const std::string_view name = before(symbol, "@");
      const std::string_view version = after(symbol, "@");
      if (version.starts_with(runtime_name)) runtimes.emplace(version);
      const bool of_driver = name.size() > 2 && name.starts_with("cu") && std::isupper(name[2]) != 0;
      if (contains(line, " FUNC ") && (is_nvidias(version) || of_driver)) functions.emplace(name);
    }
  }
};

// Those of the program's libraries that could call CUDA.
std::vector<fs::path> libraries_of(const fs::path& program) {
  std::vector<fs::path> libraries;
  const std::string listing = run_program({{find_binutil("ldd"), program}}).output;
  for (const std::string_view line : split(listing, '\n')) {
    const std::string_view path = before(after(line, " => "), " (0x");
    if (path.starts_with('/') && !is_nvidias(trim(line))) libraries.emplace_back(path);
  }
  return libraries;
}

// A library that stands in for the functions that we lack. It takes the name and the version of NVIDIA's
// runtime, so the program starts where that is not installed.
fs::path make_stand_in(const Setup& setup, const Imports& imports) {
  std::string source = "int warpcheck_missing_call(const char*);\n";
  for (const std::string& name : imports.functions) {
    source += fmt::format("int {0}(void) {{ return warpcheck_missing_call(\"{0}\"); }}\n", name);
  }
  const std::string& name = *imports.runtimes.begin();
  write_file(setup.scratch / "stand_in.c", source);
  write_file(setup.scratch / "stand_in.map", name + " {};\n");
  fs::path library = setup.scratch / "stand_in.so";
  const ProgramResult result = run_program(
      {{find_host_compiler(), "-shared", "-fPIC", "-o", library, "-x", "c", setup.scratch / "stand_in.c",
        "-Wl,-soname," + name, "-Wl,--version-script," + (setup.scratch / "stand_in.map").string()}});
  if (!result.succeeded) {
    throw LoadError(LoadError::Blame::unusable, "the host compiler failed: " + last_line(result.output));
  }
  return library;
}

}  // namespace

std::string libraries_to_preload(const Setup& setup) {
  Imports imports;
  imports.add(setup.file);
  const std::string sections = read_elf("--sections", setup.file);
  if (imports.runtimes.empty() && contains(sections, ".nvFatBinSegment")) {
    throw LoadError(LoadError::Blame::unusable,
                    "has CUDA's runtime linked in statically; link it with nvcc -cudart shared");
  }
  if (!sections.empty()) {
    for (const fs::path& library : libraries_of(setup.file)) imports.add(library);
  }
  // The loader splits the list at spaces and colons, of which the scratch folder's path has none.
  const fs::path runtime = setup.scratch / "libwarpcheck_preload.so";
  fs::create_symlink(setup.lib_dir / runtime.filename(), runtime);
  std::string list = runtime;
  if (!imports.runtimes.empty()) list += ":" + make_stand_in(setup, imports).string();
  const std::string users = environment_value("LD_PRELOAD");
  return users.empty() ? list : users + ":" + list;
}

}  // namespace warpcheck::runner
