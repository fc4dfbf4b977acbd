#include "runner/build/flags.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "runner/build/nvidia.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace {

constexpr int default_arch = 90;

enum class Use { target, host_compiler, relocatable, library, library_path, linker, host, passed, dropped };

struct Option {
  std::string_view short_name;
  std::string_view long_name;
  Use use;
};

// Each takes a value, after "=" or as the next argument.
constexpr std::array valued_options{
    Option{"-arch", "--gpu-architecture", Use::target},
    Option{"-gencode", "--generate-code", Use::target},
    Option{"-code", "--gpu-code", Use::dropped},
    Option{"-ccbin", "--compiler-bindir", Use::host_compiler},
    Option{"-rdc", "--relocatable-device-code", Use::relocatable},
    Option{"-l", "--library", Use::library},
    Option{"-L", "--library-path", Use::library_path},
    Option{"-Xlinker", "--linker-options", Use::linker},
    Option{"-Xcompiler", "--compiler-options", Use::host},
    Option{"-Xptxas", "--ptxas-options", Use::passed},
    Option{"-Xfatbin", "--fatbin-options", Use::dropped},
    Option{"-compress-mode", "--compress-mode", Use::dropped},
    Option{"-cudart", "--cudart", Use::dropped},
    Option{"-cudadevrt", "--cudadevrt", Use::dropped},
    Option{"-keep-dir", "--keep-dir", Use::dropped},
    Option{"-o", "--output-file", Use::dropped},
};

constexpr std::array<std::string_view, 16> dropped_switches{"-c",           "--compile",
                                                            "-shared",      "--shared",
                                                            "-dlto",        "--dlink-time-opt",
                                                            "-ptx",         "--ptx",
                                                            "-cubin",       "--cubin",
                                                            "-keep",        "--keep",
                                                            "-lineinfo",    "--generate-line-info",
                                                            "-no-compress", "--no-compress"};

// The first architecture in "sm_80" or "arch=compute_90a,code=sm_90a". Empty for "native" and "all".
std::string target_in(std::string_view value) {
  const std::string_view rest = after(value, contains(value, "compute_") ? "compute_" : "sm_");
  if (!leading_number(rest)) return {};
  return {rest.begin(),
          std::find_if(rest.begin(), rest.end(), [](unsigned char c) { return !std::isalnum(c); })};
}

// The newest that is not past the default, else the oldest.
bool suits_better(const std::string& target, const std::string& other) {
  const auto rank = [](const std::string& text) {
    const int arch = std::stoi(text);
    return std::pair(arch <= default_arch ? arch : -arch, text.size());
  };
  return other.empty() || rank(target) > rank(other);
}

void add_library(Flags& sorted, std::string_view names) {
  for (const std::string_view name : split(names, ',')) {
    const std::string flag = "-l" + std::string(name);
    (links_cuda_library(flag) ? sorted.cuda_libraries : sorted.link).push_back(flag);
  }
}

void apply(Flags& sorted, const Option& option, const std::string& value) {
  switch (option.use) {
    case Use::target:
      if (const std::string target = target_in(value);
          !target.empty() && suits_better(target, sorted.target)) {
        sorted.target = target;
      }
      return;
    case Use::relocatable:
      sorted.relocatable = value == "true";
      return;
    case Use::library:
      return add_library(sorted, value);
    case Use::library_path:
      sorted.link.insert(sorted.link.end(), {"-L" + value, "-Xlinker", "-rpath=" + value});
      return;
    case Use::linker:
      sorted.link.push_back("-Wl," + value);
      return;
    case Use::dropped:
      return;
    case Use::host_compiler:
      sorted.host_compiler = value;
      break;
    case Use::host:
      if (contains(value, "-fopenmp")) sorted.link.emplace_back("-fopenmp");
      break;
    case Use::passed:
      break;
  }
  sorted.compile.insert(sorted.compile.end(), {std::string(option.short_name), value});
}

void apply_switch(Flags& sorted, const std::string& flag) {
  if (std::find(dropped_switches.begin(), dropped_switches.end(), flag) != dropped_switches.end()) return;
  if (flag == "-dc" || flag == "--device-c") {
    sorted.relocatable = true;
  } else if (flag.starts_with("-l")) {
    add_library(sorted, flag.substr(2));
  } else if (flag.starts_with("-L")) {
    apply(sorted, {.use = Use::library_path}, flag.substr(2));
  } else {
    sorted.device_debug |= flag == "-G" || flag == "--device-debug";
    sorted.compile.push_back(flag);
  }
}

}  // namespace

Flags sort_flags(const std::vector<std::string>& flags, std::optional<int> arch) {
  Flags sorted;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const std::string_view name = before(flag, "=");
    const auto* option = std::find_if(valued_options.begin(), valued_options.end(), [&](const Option& known) {
      return name == known.short_name || name == known.long_name;
    });
    if (option == valued_options.end()) {
      apply_switch(sorted, flag);
    } else if (name.size() < flag.size()) {
      apply(sorted, *option, flag.substr(name.size() + 1));
    } else if (i + 1 < flags.size()) {
      apply(sorted, *option, flags[++i]);
    } else {
      sorted.compile.push_back(flag);  // nvcc says that the value is missing.
    }
  }
  if (sorted.target.empty() || (arch && *arch != sorted.arch())) {
    sorted.target = std::to_string(arch.value_or(default_arch));
  }
  return sorted;
}

bool links_cuda_library(const std::string& flag) {
  return flag.starts_with("-l") && is_nvidia_library(flag.substr(2));
}

}  // namespace warpcheck::runner
