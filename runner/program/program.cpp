#include "runner/program/program.h"

#include <unistd.h>

#include <algorithm>

#include "ptx/binary/fatbin.h"
#include "runner/build/toolchain.h"
#include "runner/harness/child_process.h"
#include "runner/harness/locator.h"
#include "runner/instances.h"
#include "runner/program/binding.h"
#include "runner/program/events.h"
#include "runner/program/keeper.h"
#include "runner/system/process.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

using executor::Finding;

fs::path find_program(const std::string& name) {
  const std::vector<fs::path> found =
      name.find('/') == std::string::npos ? programs_on_path(name) : std::vector<fs::path>{name};
  if (!found.empty() && is_program(found.front())) return found.front();
  throw_unusable(!fs::exists(name)  ? "no such program"
                 : is_program(name) ? "is not on PATH; to run the one here, write ./" + name
                                    : "is not an executable file");
}

// Any module but the system's and our own. Of a Python process, only the extensions that it has built.
bool is_users(const fs::path& module, const RunOrders& orders) {
  if (orders.is_python) return is_inside(module, orders.setup.scratch);
  std::error_code error;
  const fs::path real = fs::canonical(module, error);
  return !error && !is_inside(real, "/usr/lib") && !is_inside(real, "/usr/lib64") &&
         !is_inside(real, orders.setup.lib_dir);
}

// Turns the events of a program's processes into its outcome.
class Collector {
 public:
  Collector(const RunOrders& orders, const fs::path& folder)
      : locator_(orders.setup, [&orders](const fs::path& module) { return is_users(module, orders); }) {
    for (std::vector<Event>& events : read_events(folder)) add_process(events);
  }

  void add_status(int status) {
    // A program that gives up need not free its memory.
    if (status != 0)
      std::erase_if(outcome.findings,
                    [](const Finding& finding) { return finding.kind == executor::Kind::leak; });
    if (status == 0 || !outcome.limitations.empty()) return;
    outcome.findings.push_back(
        {.kind = executor::Kind::crash, .message = "the program " + describe_status(status)});
  }

  ProgramOutcome outcome;

 private:
  void add_process(std::vector<Event>& events) {
    for (Event& event : events) {
      if (const auto* failure = std::get_if<LoadFailure>(&event)) {
        if (has_fault()) return;
        throw LoadError(failure->blame, failure->message, failure->where);
      }
      if (auto* finding = std::get_if<Finding>(&event)) {
        add(std::move(*finding));
      } else if (const auto* statistics = std::get_if<executor::CallStatistics>(&event)) {
        outcome.launches += statistics->launches;
      } else {
        // From here on the process runs on values that a GPU would not have given it.
        if (auto* limitation = std::get_if<executor::Limitation>(&event)) add(std::move(*limitation));
        return;
      }
    }
  }

  [[nodiscard]] bool has_fault() const {
    return std::any_of(outcome.findings.begin(), outcome.findings.end(),
                       [](const Finding& finding) { return finding.severity == executor::Severity::fault; });
  }

  void add(Finding finding) {
    locator_.locate(finding.site);
    if (finding.related) locator_.locate(*finding.related);
    const auto same = [&](const Finding& known) {
      if (in_another_instance(known, finding)) return true;
      return known.kind == finding.kind && known.variant == finding.variant &&
             known.severity == finding.severity &&
             (!known.site.lines.empty() || known.site.kernel == finding.site.kernel) &&
             known.site.lines == finding.site.lines;
    };
    if (std::none_of(outcome.findings.begin(), outcome.findings.end(), same)) {
      outcome.findings.push_back(std::move(finding));
    }
  }

  void add(executor::Limitation limitation) {
    if (limitation.what == ptx::missing_ptx) throw_unusable("has no " + limitation.what);
    locator_.locate(limitation.site);
    outcome.limitations.push_back(std::move(limitation));
  }

  Locator locator_;
};

}  // namespace

ProgramOutcome run_whole_program(const ProgramRequest& request) {
  if (!request.sources.empty() && fs::exists(request.sources.front() / "orders"))
    return Collector(read_orders(request.sources.front()), request.sources.front()).outcome;
  const TemporaryFolder scratch;
  RunOrders orders{.options = whole_program_options(request.schedule),
                   .setup = {.scratch = scratch.path(), .lib_dir = find_lib_dir(), .options = request.build}};
  Command command{request.command, {std::string(run_folder_variable) + "=" + scratch.path().string()}};
  if (request.sources.empty()) {
    orders.setup.file = command.arguments.front() = find_program(request.command.front());
    std::ranges::copy(loader_variables(orders.setup), std::back_inserter(command.environment));
  } else {
    for (const fs::path& source : request.sources) {
      if (access(source.c_str(), R_OK) != 0) throw_system_error("read " + source.string());
      if (!fs::is_regular_file(source)) throw_unusable(source.string() + " is not a regular file");
      orders.sources.push_back(fs::absolute(source));
    }
    orders.setup.file = orders.sources.front();
    orders.is_python = orders.setup.file.extension() == ".py";
    if (orders.is_python) {
      orders.arguments = request.command;
      command = python_child("worker");
      command.arguments.insert(command.arguments.end(), {"--script", scratch.path()});
    } else {
      command.arguments.insert(command.arguments.begin(), {orders.setup.lib_dir / "warpcheck-launcher",
                                                           fs::path(orders.setup.file).replace_extension()});
    }
  }
  command.keeps_input = true;
  write_orders(scratch.path(), orders);
  const std::optional<int> status = run_with_keeper(command, scratch.path());

  Collector collector(orders, scratch.path());
  collector.add_status(status.value_or(0));
  collector.outcome.interrupted = !status;
  return std::move(collector.outcome);
}

}  // namespace warpcheck::runner
