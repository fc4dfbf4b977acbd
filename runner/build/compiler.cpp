#include "runner/build/compiler.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <exception>
#include <set>
#include <thread>

#include "runner/build/build_inputs.h"
#include "runner/build/cache.h"
#include "runner/build/diagnostics.h"
#include "runner/build/flags.h"
#include "runner/build/linker.h"
#include "runner/build/toolchain.h"
#include "runner/build/user_files.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

using Arguments = std::vector<std::string>;

enum class Goal { object, macros };

constexpr std::string_view link_prefix = "named-";

void append(Arguments& to, const Arguments& more) { to.insert(to.end(), more.begin(), more.end()); }

bool is_cuda(const Unit& unit) { return unit.source.extension() == ".cu"; }

Flags cuda_flags(const Setup& setup, const Unit& unit) {
  Arguments flags = unit.flags;
  append(flags, setup.options.nvcc_flags);
  return sort_flags(flags, setup.options.arch);
}

// See outlines().
std::string outline_of(const std::string& preprocessed) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string outline;
  std::set<std::string_view> words;
  for (const std::string_view line : split(preprocessed, '\n')) {
    if (line.starts_with('#')) {
      // Of the line markers, those that enter or leave a file.
      if (!line.starts_with("# ") || contains(line, "\" 1") || contains(line, "\" 2"))
        (outline += line) += '\n';
      continue;
    }
    for (auto end = line.begin(); end != line.end();) {
      const auto start = std::find_if(end, line.end(), in_word);
      end = std::find_if_not(start, line.end(), in_word);
      words.emplace(start, end);
    }
  }
  for (const std::string_view word : words) (outline += word) += ' ';
  return outline;
}

// `file` itself if it is plain enough to stand between quotes, else a link to it in the scratch folder.
fs::path includable_path(const Setup& setup, const fs::path& file) {
  // ptxas cannot parse a quote in a file's name, and the others escape what is not printable ASCII each in
  // its way.
  const auto plain = [](unsigned char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
  };
  if (std::all_of(file.native().begin(), file.native().end(), plain)) return file;
  const fs::path links = make_unique_folder(setup.scratch / link_prefix);
  fs::create_symlink(file, links / "source");
  fs::create_directory_symlink(file.parent_path(), links / "folder");  // For the headers beside it.
  return links / "source";
}

// One unit's compilation, in a folder of its own. nvcc passes the names it is given through a shell, so it is
// given a wrapper there, which includes the source.
class Compilation {
 public:
  Compilation(const Setup& setup, const Unit& unit, const fs::path& host_compiler, Goal goal)
      : setup_(setup),
        unit_(unit),
        host_compiler_(host_compiler),
        goal_(goal),
        folder_(make_unique_folder(setup.scratch / "unit-")),
        wrapper_(folder_ / (is_cuda(unit) ? "unit.cu" : "unit.cpp")),
        source_(includable_path(setup, fs::absolute(unit.source))),
        cache_(cache_folder(), setup.scratch) {}

  // Returns the file that holds the goal.
  fs::path run() {
    const Arguments command = is_cuda(unit_) ? cuda_command() : host_command();
    const std::string key = cache_key(command);
    if (const std::optional<std::string> cached = cache_.find(key)) {
      write_file(object(), *cached);
      return object();
    }
    const std::string errors_key = key + "errors";
    if (const std::optional<std::string> errors = cache_.find(errors_key)) reject(*errors);

    write_file(wrapper_, "#include \"" + source_.string() + "\"\n");
    const ProgramResult result = compile(command);
    const std::vector<Dependency> inputs = inputs_of(command, result);
    log_dependencies(inputs);
    if (result.succeeded) {
      if (goal_ == Goal::macros) write_file(object(), outline_of(read_file(folder_ / "unit.ii").value()));
      remember(key, inputs, read_file(object()).value());
      return object();
    }
    refuse_separate_compilation(command);
    // ptxas words its errors otherwise, and their place is found in files that are not kept.
    if (contains(result.output, ": error")) remember(errors_key, inputs, result.output);
    reject(result.output);
  }

 private:
  [[nodiscard]] fs::path object() const { return folder_ / "unit.o"; }

  // Line tables and whole stacks put a crash or a failed launch at the user's line.
  [[nodiscard]] Arguments host_flags() const {
    Arguments flags{"-fPIC", "-g1", "-fno-optimize-sibling-calls", "-fdiagnostics-color=never"};
    if (goal_ == Goal::macros) return {"-fPIC", "-dD"};
    if (std::ranges::count(unit_.flags, untraced_flag) != 0) return flags;
    // Apart, because nvcc splits a host flag at its commas.
    if (setup_.options.trace_host) flags.emplace_back("-fsanitize-coverage=trace-pc");
    if (setup_.options.instrument_host) flags.emplace_back("-fsanitize-coverage=trace-cmp");
    return flags;
  }

  [[nodiscard]] Arguments cuda_command() const {
    const Flags flags = cuda_flags(setup_, unit_);
    // ptxas must run too: it alone rejects some kernels, such as one with too much shared memory.
    Arguments command{find_nvcc(), "-gencode",
                      fmt::format("arch=compute_{0},code=[compute_{0},sm_{0}]", flags.target),
                      "--no-compress"};
    if (!flags.device_debug) command.emplace_back("-lineinfo");
    for (const std::string& flag : host_flags()) append(command, {"-Xcompiler", flag});
    append(command, flags.compile);
    return command;
  }

  [[nodiscard]] Arguments host_command() const {
    Arguments command{host_compiler_};
    append(command, unit_.flags);
    append(command, host_flags());
    return command;
  }

  [[nodiscard]] std::string cache_key(const Arguments& command) const {
    Arguments parts{std::to_string(static_cast<int>(goal_)), source_,
                    digest(read_file(source_).value_or(""))};
    append(parts, command);
    for (const fs::path& compiler : std::set<fs::path>{command[0], host_compiler_}) {
      const std::vector<Dependency> tools = compiler_dependencies(compiler);
      log_dependencies(tools);
      for (const Dependency& tool : tools) append(parts, {tool.name, state_of(tool)});
    }
    std::string key;
    for (const std::string& part : parts) key += part + '\0';
    return key;
  }

  // Keeps the intermediate files: they tell which headers were read, and where ptxas's errors lie.
  [[nodiscard]] ProgramResult compile(const Arguments& command) const {
    const char* stage = goal_ == Goal::macros ? "-E" : "-c";
    Arguments full{command[0], stage, wrapper_, "-o", goal_ == Goal::macros ? folder_ / "unit.ii" : object()};
    append(full, is_cuda(unit_) ? Arguments{"--keep", "--keep-dir", folder_} : Arguments{"-save-temps=obj"});
    if (unit_.source.extension() == ".c") full.insert(full.begin() + 1, {"-x", "c"});
    if (is_linked(source_)) full.push_back("-I" + (source_.parent_path() / "folder").string());
    full.insert(full.end(), command.begin() + 1, command.end());
    return run_program({full});
  }

  [[nodiscard]] bool is_linked(const fs::path& path) const {
    return path.native().starts_with((setup_.scratch / link_prefix).native());
  }

  // From the preprocessor's line markers: # 1 "file" 1.
  [[nodiscard]] std::vector<fs::path> files_read() const {
    std::set<std::string> names;
    for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
      if (file.path().extension() != ".ii" && file.path().extension() != ".i") continue;
      const std::string text = read_file(file.path()).value_or("");
      for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with("# 1 \"") && line.substr(line.rfind('"')).starts_with("\" 1")) {
          names.insert(unquote(line.substr(4)));
        }
      }
    }
    std::erase_if(names,
                  [&](const std::string& name) { return name.starts_with('<') || is_inside(name, folder_); });
    return {names.begin(), names.end()};
  }

  [[nodiscard]] std::vector<Dependency> inputs_of(const Arguments& command,
                                                  const ProgramResult& result) const {
    const std::vector<fs::path> files = files_read();
    // A fatal error, such as a missing header or a full disk, can go away while every input stays the same.
    if (files.empty() || (!result.succeeded && contains(result.output, "fatal")))
      return {{Dependency::Kind::unknown}};
    return source_dependencies(command, files);
  }

  void remember(const std::string& key, const std::vector<Dependency>& inputs,
                const std::string& result) const {
    // The line tables of a linked source name this run's scratch folder.
    if (is_linked(source_)) return;
    cache_.store(key, inputs, fs::last_write_time(wrapper_), result);
  }

  // Each unit is compiled as a whole program, which is the same thing unless the file needs the device
  // linker.
  void refuse_separate_compilation(Arguments command) const {
    if (!is_cuda(unit_) || !cuda_flags(setup_, unit_).relocatable) return;
    command.emplace_back("-rdc=true");
    const ProgramResult result = compile(command);
    if (!result.succeeded) reject(result.output);
    throw LoadError(LoadError::Blame::inconclusive,
                    "warpcheck lacks separate compilation of device code (-rdc), which this file needs");
  }

  [[noreturn]] void reject(const std::string& output) const {
    UserFiles files(setup_);
    const Diagnostic error = first_error(output, read_file(folder_ / "unit.ptx").value_or(""), files);
    throw_unusable("does not compile: " + error.message, error.where);
  }

  const Setup& setup_;
  const Unit& unit_;
  const fs::path& host_compiler_;
  Goal goal_;
  fs::path folder_;
  fs::path wrapper_;
  fs::path source_;
  BuildCache cache_;
};

// What the units have in common is decided by the first CUDA one.
Flags common_flags(const Setup& setup, const std::vector<Unit>& units) {
  const auto cuda = std::find_if(units.begin(), units.end(), is_cuda);
  return cuda_flags(setup, cuda != units.end() ? *cuda : Unit{});
}

// A unit with PyTorch's headers takes gigabytes, and MAX_JOBS is how PyTorch's users limit their number.
std::size_t most_jobs(const Setup& setup) {
  const int cores = static_cast<int>(setup.options.cores);
  return std::max(leading_number(environment_value("MAX_JOBS")).value_or(cores), 1);
}

std::vector<fs::path> compile_all(const Setup& setup, const std::vector<Unit>& units, Goal goal) {
  const fs::path host_compiler = find_host_compiler(common_flags(setup, units).host_compiler);
  std::vector<fs::path> objects(units.size());
  std::vector<std::exception_ptr> errors(units.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t k = next++; k < units.size(); k = next++) {
      try {
        objects[k] = Compilation(setup, units[k], host_compiler, goal).run();
      } catch (...) {
        errors[k] = std::current_exception();
        next = units.size();
      }
    }
  };
  std::vector<std::jthread> threads(std::min(units.size(), most_jobs(setup)));
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  // Units start in order, so the first that fails is the same however many jobs there are.
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return objects;
}

}  // namespace

Library build_library(const Setup& setup, const std::vector<Unit>& units, const Arguments& link_flags) {
  return link_objects(setup, units, compile_objects(setup, units), link_flags);
}

std::vector<fs::path> compile_objects(const Setup& setup, const std::vector<Unit>& units) {
  return compile_all(setup, units, Goal::object);
}

Library link_objects(const Setup& setup, const std::vector<Unit>& units, const std::vector<fs::path>& objects,
                     const Arguments& link_flags) {
  Flags flags = common_flags(setup, units);
  append(flags.link, link_flags);
  append(flags.link, flags.cuda_libraries);
  return {link_library(setup, find_host_compiler(flags.host_compiler), objects, flags.link), flags.arch()};
}

std::vector<std::string> outlines(const Setup& setup, const std::vector<Unit>& units) {
  std::vector<std::string> texts;
  for (const fs::path& file : compile_all(setup, units, Goal::macros))
    texts.push_back(read_file(file).value());
  return texts;
}

fs::path spellable_path(const Setup& setup, const fs::path& file) {
  return file == setup.file ? checked_file_name : includable_path(setup, file);
}

}  // namespace warpcheck::runner
