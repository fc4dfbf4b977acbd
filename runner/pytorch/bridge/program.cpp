// The commands through which Python runs a whole script, or each part of a test suite, under the monitor.
#include "runner/pytorch/bridge/program.h"

#include <dlfcn.h>

#include "executor/api/framework.h"
#include "runner/build/toolchain.h"
#include "runner/program/monitor.h"
#include "runner/pytorch/bridge/buffers.h"
#include "runner/worker/session.h"

namespace warpcheck::runner::pytorch {
namespace {

using Line = executor::SourceLine;

RunOrders orders;
Monitor* monitor = nullptr;
void (*ask_for_line)() = nullptr;  // Python answers with the command "script_is_at".
Line script_line;

// A function of Python's stable C interface, whose headers the build does not need.
template <class Result, class... Arguments>
Result python(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

// Host code in Python leaves no line in a native stack.
void add_script_line(executor::Site& site) {
  // An extension's own thread would wait for the interpreter's lock, which its caller holds.
  if (!site.lines.empty() || python<void*>("PyGILState_GetThisThreadState") == nullptr) return;
  const int lock = python<int>("PyGILState_Ensure");
  // A collection could free a tensor in the midst of a launch.
  const bool was_enabled = python<int>("PyGC_Disable") != 0;
  ask_for_line();
  if (was_enabled) python<int>("PyGC_Enable");
  python<void>("PyGILState_Release", lock);
  if (script_line.line > 0) site.lines.push_back(script_line);
}

// Gives the script's arguments.
std::vector<std::string> open_script(const std::filesystem::path& folder) {
  orders = read_orders(folder);
  Session::detach(orders.setup);
  return orders.arguments;
}

// Python removes the scratch folder. A destructor would also run in a forked process that calls exit().
void open_suite(const std::filesystem::path& file, std::optional<int> arch, std::uint64_t schedule) {
  static const TemporaryFolder& scratch = *new TemporaryFolder;
  orders = {.options = whole_program_options(schedule),
            .setup = {file, scratch.path(), find_lib_dir(), {.arch = arch}},
            .is_python = true};
  write_orders(scratch.path(), orders);
  Session::detach(orders.setup);
}

void begin_part(double budget, void (*locate)()) {
  ask_for_line = locate;
  orders.options.work = budget;
  monitor = &watch(orders.setup.scratch, orders.options, add_script_line);
}

void record_failure(bool our_limit, const std::string& message, const Line& line) {
  append_event(orders.setup.scratch,
               LoadFailure{our_limit ? LoadError::Blame::inconclusive : LoadError::Blame::unusable, message,
                           line.line > 0 ? std::optional(line) : std::nullopt});
}

// As Origin in uninitialised.py takes it.
std::optional<std::vector<Line>> poisoned_store(const Buffer* buffer) {
  const std::optional<executor::Site> site = executor::poisoned_store(*buffer->allocation);
  return site ? std::optional(site->lines) : std::nullopt;
}

void report_uninitialised(bool is_fault, const std::string& message, const std::string& variant,
                          const std::vector<Line>& origin) {
  monitor->on_finding({.kind = executor::Kind::uninitialised,
                       .severity = is_fault ? executor::Severity::fault : executor::Severity::warning,
                       .message = message,
                       .variant = variant,
                       .related = executor::Site{.lines = origin}});
}

const Commands commands{
    {"open_script", open_script},
    {"open_suite", open_suite},
    {"is_whole_program", [] { return orders.is_python; }},
    {"begin_part", begin_part},
    {"script_is_at", [](const Line& line) { script_line = line; }},
    {"spend", [](double cost) { return std::pair(executor::spend(cost), monitor->past_judging.load()); }},
    {"launches", [] { return executor::statistics_so_far().launches; }},
    {"record_statistics", [] { monitor->record(executor::statistics_so_far()); }},
    {"record_failure", record_failure},
    {"poisoned_store", poisoned_store},
    {"report_uninitialised", report_uninitialised},
};

}  // namespace

executor::Listener* program_listener() { return monitor; }

}  // namespace warpcheck::runner::pytorch
