// The commands through which Python builds extensions. A failure is answered as real_headers.error_in reads
// it.
#include "executor/memory/host_frame.h"
#include "runner/build/compiler.h"
#include "runner/build/dependencies.h"
#include "runner/build/linker.h"
#include "runner/build/toolchain.h"
#include "runner/harness/locator.h"
#include "runner/pytorch/bridge/commands.h"
#include "runner/system/files.h"
#include "runner/system/text.h"
#include "runner/worker/session.h"

namespace warpcheck::runner::pytorch {
namespace {

const Setup& setup() { return Session::instance().setup(); }

// Whether it is a limit of ours, the message, the file and the line.
using Failure = std::tuple<bool, std::string, std::string, int>;

template <auto step, class... Arguments>
auto or_its_error(const Arguments&... arguments)
    -> std::variant<decltype(step(setup(), arguments...)), Failure> {
  try {
    return step(setup(), arguments...);
  } catch (const LoadError& error) {
    const executor::SourceLine where = error.where.value_or(executor::SourceLine{});
    return Failure(error.blame == LoadError::Blame::inconclusive, error.what(), where.file, where.line);
  }
}

// The innermost line of the user's in a stack of return addresses.
executor::SourceLine native_line(const std::vector<const void*>& stack) {
  executor::Site site;
  std::string key;
  for (const void* address : stack) {
    const std::optional<executor::HostFrame> frame = executor::frame_returned_to(address);
    if (!frame || !is_inside(frame->module, setup().scratch)) continue;
    site.host.push_back(*frame);
    key += frame->module + ':' + std::to_string(frame->offset);
  }
  // The file outlives this process, and a look-up takes longer than most calls.
  const std::filesystem::path record = setup().scratch / ("line-" + digest(key));
  if (!std::filesystem::exists(record)) {
    Locator(setup(), [](const auto& /*module*/) { return true; }).locate(site);
    const executor::SourceLine line = site.lines.empty() ? executor::SourceLine{} : site.lines.front();
    write_file(record, std::to_string(line.line) + ':' + line.file);
  }
  const std::string text = read_file(record).value_or("");
  return {std::string(after(text, ":")), leading_number(text).value_or(0)};
}

// Nothing if there is no nvcc: the build says so.
std::optional<std::filesystem::path> cuda_home() try {
  return find_nvcc().parent_path().parent_path();
} catch (const LoadError&) {
  return std::nullopt;
}

std::optional<std::string> missing_tool() try {
  require_build_tools();
  return std::nullopt;
} catch (const LoadError& error) {
  return error.what();
}

using Units = const std::vector<Unit>&;
using Objects = const std::vector<std::filesystem::path>&;

const Commands commands{
    {"build",
     [](Units units, const std::vector<std::string>& flags) {
       return or_its_error<build_library>(units, flags);
     }},
    {"compile", [](Units units) { return or_its_error<compile_objects>(units); }},
    {"link",
     [](Units units, Objects objects, const std::vector<std::string>& flags) {
       return or_its_error<link_objects>(units, objects, flags);
     }},
    {"replaceable_symbols", replaceable_symbols},
    {"exported_functions", exported_functions},
    {"native_line", native_line},
    {"outlines", [](Units units) { return or_its_error<outlines>(units); }},
    {"cuda_home", cuda_home},
    {"missing_tool", missing_tool},
    {"spellable_path", [](const std::filesystem::path& file) { return spellable_path(setup(), file); }},
};

}  // namespace
}  // namespace warpcheck::runner::pytorch
