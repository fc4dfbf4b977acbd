#include "runner/build/linker.h"

#include <dlfcn.h>

#include <algorithm>
#include <exception>
#include <map>
#include <set>

#include "runner/build/build_inputs.h"
#include "runner/build/diagnostics.h"
#include "runner/build/flags.h"
#include "runner/build/nvidia.h"
#include "runner/build/toolchain.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

// The signal reaches the worker however the library was loaded, and brings the stack along.
constexpr std::string_view assertion_glue = R"(#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
void __wrap___assert_fail(const char* condition, const char* file, unsigned line, const char* function) {
  pthread_sigqueue(pthread_self(), SIGABRT, (union sigval){.sival_ptr = (void*)condition});
  abort();
}
)";

// DeepGEMM opens the driver by its name, so as to load where there is none. It must get ours.
constexpr std::string_view loader_glue = R"(#include <dlfcn.h>
#include <string.h>
void* __real_dlopen(const char*, int);
void* __real_dlsym(void*, const char*);
int cuInit(unsigned);
static void* ours;
void* __wrap_dlopen(const char* path, int flags) {
  const char* name = path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
  Dl_info library;
  if (!name || (strncmp(name, "libcuda.so", 10) && strncmp(name, "libcublas", 9)) || !dladdr(cuInit, &library))
    return __real_dlopen(path, flags);
  return ours = __real_dlopen(library.dli_fname, RTLD_NOW);
}
void* __wrap_dlsym(void* library, const char* name) {
  void* found = __real_dlsym(library, name);
  if (!found && ours && library == ours) warpcheck_missing_call(name);
  return found;
}
)";

struct Symbol {
  char type;
  std::string name;
};

std::vector<Symbol> list_symbols(std::vector<std::string> arguments) {
  // With no target named, nm loads every compiler's plugin first, which takes ten times as long as the
  // listing.
  arguments.insert(arguments.begin(), {find_binutil("nm"), "--target=elf64-little"});
  const ProgramResult result = run_program({arguments});
  if (!result.succeeded) throw_unusable("nm failed: " + last_line(result.output));
  std::vector<Symbol> symbols;
  constexpr std::size_t type_column = 17;  // After a 64-bit address, or as many spaces.
  for (const std::string_view line : split(result.output, '\n')) {
    if (line.size() <= type_column + 2 || line[type_column - 1] != ' ' || line[type_column + 1] != ' ')
      continue;
    symbols.push_back({line[type_column], std::string(before(line.substr(type_column + 2), "@"))});
  }
  return symbols;
}

std::set<std::string> missing_functions(const std::vector<Symbol>& symbols,
                                        const std::vector<std::string>& ours) {
  std::set<std::string> missing;
  for (const Symbol& symbol : symbols) {
    if (symbol.type == 'U' && is_nvidia_function(symbol.name)) missing.insert(symbol.name);
  }
  for (const Symbol& symbol : symbols) {
    if (symbol.type != 'U') missing.erase(symbol.name);
  }
  std::vector<std::string> arguments{"-D", "--defined-only"};
  arguments.insert(arguments.end(), ours.begin(), ours.end());
  for (const Symbol& symbol : list_symbols(arguments)) missing.erase(symbol.name);
  return missing;
}

std::vector<std::string> nvidia_runtime_flags() {
  const fs::path runtime = find_cuda_runtime();
  const std::string folder = runtime.parent_path();
  return {runtime, "-L" + folder, "-L" + folder + "/stubs", "-Xlinker", "-rpath=" + folder};
}

// A process has one libstdc++.so, and ours is already loaded. Code from a newer compiler, as in a conda
// environment, may need symbols that it lacks.
bool has_newer_library(const fs::path& compiler) {
  const auto version = [](const fs::path& library) {
    std::error_code absent;
    return leading_number(after(fs::canonical(library, absent).filename().native(), ".so.6.0."));
  };
  Dl_info loaded{};
  if (dladdr(reinterpret_cast<void*>(&std::get_terminate), &loaded) == 0) return false;
  const std::optional<int> ours = version(loaded.dli_fname);
  return ours && ours < version(trim(run_program({{compiler, "-print-file-name=libstdc++.so"}}).output));
}

}  // namespace

fs::path link_library(const Setup& setup, const fs::path& host_compiler, const std::vector<fs::path>& objects,
                      const std::vector<std::string>& flags) {
  const fs::path folder = make_unique_folder(setup.scratch / "link-");
  const std::vector<std::string> ours{setup.lib_dir / "libwarpcheck_runtime.so",
                                      setup.lib_dir / "libwarpcheck_libraries.so"};
  const bool on_gpu = setup.options.backend == Backend::gpu;
  std::string glue(assertion_glue);
  bool opens_libraries = false;
  if (!on_gpu) {
    const std::vector<Symbol> symbols = list_symbols({objects.begin(), objects.end()});
    glue += stand_ins_for(missing_functions(symbols, ours));
    opens_libraries = std::ranges::count(symbols, "dlopen", &Symbol::name) != 0;
  }
  if (opens_libraries) glue += loader_glue;
  write_file(folder / "glue.c", glue);

  fs::path library = folder / "library.so";
  // -Bsymbolic keeps the user's names, main among them, from binding to the worker's own.
  Command command{{host_compiler, "-shared", "-fPIC", "-pthread", "-fvisibility=hidden", "-o", library,
                   "-Wl,--no-undefined,-Bsymbolic,--wrap=__assert_fail,--exclude-libs=libstdc++.a", "-x", "c",
                   folder / "glue.c", "-x", "none"}};
  if (opens_libraries) command.arguments.emplace_back("-Wl,--wrap=dlopen,--wrap=dlsym");
  command.arguments.insert(command.arguments.end(), objects.begin(), objects.end());
  const auto is_replaced = [&](const std::string& flag) {
    return on_gpu ? flag.starts_with("-lcudart") : links_cuda_library(flag);
  };
  const std::vector<std::string> cuda = on_gpu ? nvidia_runtime_flags() : ours;
  command.arguments.insert(command.arguments.end(), cuda.begin(), cuda.end());
  std::remove_copy_if(flags.begin(), flags.end(), std::back_inserter(command.arguments), is_replaced);
  // The host compiler may be a C one, which adds neither. PyTorch chooses it from $CC.
  command.arguments.insert(command.arguments.end(),
                           {has_newer_library(host_compiler) ? "-l:libstdc++.a" : "-lstdc++", "-lm"});
  const ProgramResult result = run_program(command);
  log_dependencies(link_dependencies(flags));
  if (result.succeeded) return library;

  log_dependencies({{Dependency::Kind::unknown}});  // A library that is installed anywhere may mend it.
  UserFiles files(setup);
  const Diagnostic error = first_error(result.output, {}, files);
  throw_unusable("does not link: " + error.message, error.where);
}

std::vector<std::pair<std::string, bool>> replaceable_symbols(const std::vector<fs::path>& objects) {
  const std::vector<Symbol> symbols = list_symbols({objects.begin(), objects.end()});
  std::map<std::string, bool> names;
  for (const Symbol& symbol : symbols) {
    if (symbol.type == 'U') names.try_emplace(symbol.name, true);
    if (symbol.type == 'W' || symbol.type == 'V' || symbol.type == 'u') names[symbol.name] = false;
  }
  for (const Symbol& symbol : symbols) {
    if (symbol.type == 'T' || symbol.type == 'D' || symbol.type == 'B') names.erase(symbol.name);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> exported_functions(const fs::path& library) {
  std::vector<std::string> names;
  for (Symbol& symbol : list_symbols({"-D", "--defined-only", "--demangle", library})) {
    const bool generated = symbol.name.starts_with("__") || symbol.name == "_init" || symbol.name == "_fini";
    if (symbol.type == 'T' && !generated) names.push_back(std::move(symbol.name));
  }
  return names;
}

std::vector<std::string> wrapped_functions(const fs::path& library) {
  std::vector<std::string> names;
  for (const Symbol& symbol : list_symbols({"-D", "--defined-only", library})) {
    if (symbol.name.starts_with("__wrap_")) names.emplace_back(after(symbol.name, "__wrap_"));
  }
  return names;
}

}  // namespace warpcheck::runner
