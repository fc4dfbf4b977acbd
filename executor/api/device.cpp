#include "executor/api/device.h"

#include "executor/api/host_branches.h"
#include "executor/api/host_coverage.h"
#include "executor/api/mutants.h"

namespace warpcheck::executor {

Device& Device::instance() {
  static Device& device = *new Device;
  return device;
}

Device::Device() {
  machine.listener = &backlog_;
  stream_order.observers = {&in_flight, &cached_blocks};
  choose_observers();
}

void Device::choose_observers() {
  machine.observers = {&unwritten_host, &races,           &async_order, &stream_order,
                       &inputs,         &poisoned_stores, &host_memory, &sampler.skipped_blocks};
  if (machine.options.coverage_probe) machine.observers = {&unwritten_host, &sampler.skipped_blocks};
  if (machine.options.trace_writers) machine.observers.push_back(&writers);
  if (machine.options.coverage || machine.options.line_coverage || machine.options.statement_coverage ||
      (machine.options.branch_coverage && !machine.options.coverage_probe))
    machine.observers.push_back(&coverage);
  if (machine.options.whole_program) machine.observers.push_back(&work_limit);
}

void Device::begin_call(const CallOptions& options, Listener& listener) {
  synchronise();
  ++calls_;
  machine.options = options;
  machine.listener = &listener;
  machine.reported.clear();
  sampler.spent.clear();
  statistics = {};
  sticky_error = cudaSuccess;
  stream_order.launch_trace = {};
  choose_observers();
  for (Observer* observer : machine.observers) observer->on_call();
  in_flight.begin_call();
  allocations.begin_call();
  modules.alter(options);
  collect_host_coverage(options.coverage);
  collect_host_branches(options.branch_coverage);
  backlog_.pass_to(listener);
}

CallStatistics Device::end_call() {
  in_flight.end_call();
  allocations.end_call();
  machine.listener = &backlog_;
  if (machine.options.coverage) {
    coverage.add_features(statistics.coverage);
    add_host_features(statistics.coverage);
  }
  if (machine.options.branch_coverage) {
    BranchList branches(machine.options, statistics.coverage);
    machine.options.coverage_probe ? sampler.skipped_blocks.add_branches(branches)
                                   : coverage.add_branches(branches);
    add_host_branches(branches);
    branches.finish();
  }
  statistics.writes_untraced = sampler.skipped_blocks.writes_untraced();
  if (machine.options.line_coverage) statistics.coverage.lines = coverage.lines(modules.syntax());
  if (machine.options.statement_coverage) statistics.coverage.statements = coverage.statements();
  if (machine.options.list_mutants) statistics.mutants = list_mutants(modules.syntax());
  statistics.reads_missed = races.reads_missed() || stream_order.reads_missed();
  return statistics;
}

void Device::fail(cudaError_t code, Finding finding) const {
  finding.site.host = HostTrace::here().frames();
  machine.listener->on_finding(finding);
  throw ApiError{code};
}

void Device::lack(const std::string& what) {
  machine.listener->on_limitation({what, HostTrace::here().site()});
  throw ApiError{sticky_error = cudaErrorNotSupported};
}

void Device::synchronise() {
  timeline.host_waits_for_all();
  for (Observer* observer : machine.observers) observer->on_idle();
  machine.block_serial = 0;
}

void Device::check_health() {
  if (sticky_error == cudaSuccess) return;
  throw ApiError{machine.options.whole_program ? std::exchange(sticky_error, cudaSuccess) : sticky_error};
}

cudaError_t& Device::last_error() const {
  thread_local cudaError_t error = cudaSuccess;
  thread_local std::uint64_t call = 0;
  if (std::exchange(call, calls_) != calls_) error = cudaSuccess;
  return error;
}

cudaError_t run_api_function(const std::function<void(Device&)>& body) {
  Device& device = Device::instance();
  device.host_functions.run_all();
  const HostPause pause(device);
  Listener& listener = *device.machine.listener;
  cudaError_t result = cudaSuccess;
  const auto give_up = [&](const std::string& what) {
    listener.on_limitation({what, HostTrace::here().site()});
    result = device.sticky_error = cudaErrorUnknown;
  };
  listener.on_busy(true);
  try {
    body(device);
  } catch (const ApiError& error) {
    result = error.code;
  } catch (const std::bad_alloc&) {
    give_up("the memory to run this case");
  } catch (const std::exception& error) {
    give_up(std::string("a way past an error of its own: ") + error.what());
  }
  listener.on_busy(false);
  if (result != cudaSuccess && result != cudaErrorNotReady) device.last_error() = result;
  return result;
}

}  // namespace warpcheck::executor
