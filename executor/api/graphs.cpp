#include "executor/api/graphs.h"

#include <algorithm>

#include "executor/api/device.h"

namespace warpcheck::executor {
namespace {

[[noreturn]] void refuse(const Device& device, cudaError_t code, const char* message) {
  device.fail(code, {.kind = Kind::stream, .message = message, .variant = "capture"});
}

// Whether the end of the first branch comes after all work.
bool is_joined(const Graph& graph, std::size_t branches) {
  std::vector<std::size_t> awaited_end(branches);
  awaited_end[0] = graph.steps.size();
  for (std::size_t n = graph.steps.size(); n-- > 0;) {
    const Graph::Step& step = graph.steps[n];
    const bool precedes_end = n < awaited_end[step.branch];
    if (step.work && !precedes_end) return false;
    if (!step.awaited || !precedes_end) continue;
    std::size_t& end = awaited_end[graph.steps[*step.awaited].branch];
    end = std::max(end, *step.awaited + 1);
  }
  return true;
}

std::size_t count_nodes(const Graph& graph) {
  return std::ranges::count_if(graph.steps,
                               [](const Graph::Step& step) { return static_cast<bool>(step.work); });
}

}  // namespace

void Graphs::begin_capture(cudaStream_t stream) {
  const StreamId id = device_.streams.identify(stream);
  if (id == null_stream)
    refuse(device_, cudaErrorStreamCaptureUnsupported,
           "the null stream cannot be captured: create a stream for it");
  if (is_capturing(id)) refuse(device_, cudaErrorIllegalState, "this stream is being captured already");
  branches_[id] = {&captures_.emplace_back(Capture{.blocking = Timeline::is_blocking(id)}), 0};
}

Graph Graphs::end_capture(cudaStream_t stream) {
  const auto found = branches_.find(device_.streams.identify(stream));
  if (found == branches_.end() || found->second.index != 0)
    refuse(device_, cudaErrorIllegalState, "no capture began on this stream");
  const Capture* const ended = found->second.capture;
  Capture capture = std::move(*found->second.capture);
  std::erase_if(branches_, [&](const auto& entry) { return entry.second.capture == ended; });
  std::erase_if(events_, [&](const auto& entry) { return entry.second.first == ended; });
  captures_.remove_if([&](const Capture& one) { return &one == ended; });
  if (!is_joined(capture.graph, capture.branches)) {
    refuse(device_, cudaErrorStreamCaptureUnjoined,
           "the capture ends while another stream has captured work that this one has not waited for");
  }
  return std::move(capture.graph);
}

void Graphs::check_uncaptured(StreamId stream) const {
  if (is_capturing(stream)) device_.lack("a way to capture this call into a graph");
  if (stream == null_stream && std::ranges::any_of(captures_, &Capture::blocking)) {
    refuse(device_, cudaErrorStreamCaptureImplicit,
           "this uses the null stream while a blocking stream is being captured: pass the captured stream");
  }
}

void Graphs::check_wait(std::optional<StreamId> stream) const {
  if (stream ? is_capturing(*stream) : !captures_.empty())
    refuse(device_, cudaErrorStreamCaptureUnsupported,
           "the host cannot wait for a stream that is being captured");
}

Graph::Step* Graphs::add_step(cudaStream_t stream) {
  if (branches_.empty()) return nullptr;
  const auto found = branches_.find(device_.streams.identify(stream));
  if (found == branches_.end()) return nullptr;
  return &found->second.capture->graph.steps.emplace_back(Graph::Step{.branch = found->second.index});
}

bool Graphs::capture_record(cudaEvent_t event, cudaStream_t stream) {
  events_.erase(event);
  if (add_step(stream) == nullptr) return false;
  Capture* capture = branches_.at(device_.streams.identify(stream)).capture;
  events_[event] = {capture, capture->graph.steps.size() - 1};
  return true;
}

bool Graphs::capture_wait(cudaStream_t stream, cudaEvent_t event) {
  const auto found = events_.find(event);
  if (found == events_.end()) return false;
  const auto [capture, step] = found->second;
  const auto [branch, joins] =
      branches_.try_emplace(device_.streams.identify(stream), Branch{capture, capture->branches});
  if (branch->second.capture != capture)
    refuse(device_, cudaErrorStreamCaptureMerge,
           "this would merge two captures: the event belongs to another one");
  capture->branches += joins ? 1 : 0;
  add_step(stream)->awaited = step;
  return true;
}

void* Graphs::keep(Graph graph) {
  auto kept = std::make_unique<Graph>(Graph{std::move(graph.steps)});
  void* handle = kept.get();
  graphs_[handle] = std::move(kept);
  return handle;
}

Graph& Graphs::find(void* handle) {
  const auto found = graphs_.find(handle);
  if (found == graphs_.end())
    refuse(device_, cudaErrorInvalidValue, "use of a graph that was destroyed, or never created");
  return *found->second;
}

void Graphs::destroy(void* handle) {
  for (cudaStream_t branch : find(handle).branches) device_.streams.destroy(branch);
  graphs_.erase(handle);
}

void Graphs::launch(Graph& graph, cudaStream_t stream) {
  std::map<std::size_t, StreamClock> marks;
  for (std::size_t n = 0; n < graph.steps.size() && device_.sticky_error == cudaSuccess; ++n) {
    const Graph::Step& step = graph.steps[n];
    while (graph.branches.size() < step.branch) graph.branches.push_back(device_.streams.create(false, 0));
    cudaStream_t own = step.branch == 0 ? stream : graph.branches[step.branch - 1];
    if (step.work) {
      step.work(device_, own);
    } else if (step.awaited) {
      device_.timeline.stream_waits(device_.streams.find(own), marks[*step.awaited]);
    } else {
      marks[n] = device_.timeline.mark(device_.streams.find(own));
    }
  }
}

}  // namespace warpcheck::executor

using namespace warpcheck::executor;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return run_work([&](Device& device) { device.graphs.begin_capture(stream); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return answer(graph, [&](Device& device) {
    *graph = nullptr;
    return static_cast<cudaGraph_t>(device.graphs.keep(device.graphs.end_capture(stream)));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return answer(status, [&](Device& device) {
    return device.graphs.is_capturing(device.streams.identify(stream)) ? cudaStreamCaptureStatusActive
                                                                       : cudaStreamCaptureStatusNone;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  return answer(mode, [&](Device&) { return std::exchange(current, *mode); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return answer(executable, [&](Device& device) {
    return static_cast<cudaGraphExec_t>(device.graphs.keep(device.graphs.find(graph)));
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphClone(cudaGraph_t* copy, cudaGraph_t graph) {
  return answer(copy, [&](Device& device) {
    return static_cast<cudaGraph_t>(device.graphs.keep(device.graphs.find(graph)));
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return answer(count, [&](Device& device) {
    if (nodes != nullptr) device.lack("handles for the nodes of a graph");
    return count_nodes(device.graphs.find(graph));
  });
}

// A caller whose update fails makes the executable graph anew, so that is no finding.
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* outcome) {
  return run_api([&](Device& device) {
    require(outcome != nullptr);
    Graph& own = device.graphs.find(executable);
    const Graph& next = device.graphs.find(graph);
    const bool fits = count_nodes(own) == count_nodes(next);
    *outcome = {fits ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged};
    require(fits, cudaErrorGraphExecUpdateFailure);
    const auto alike = [](const Graph::Step& a, const Graph::Step& b) {
      return a.branch == b.branch && a.awaited == b.awaited && a.work.target_type() == b.work.target_type();
    };
    if (!std::ranges::equal(own.steps, next.steps, alike))
      device.lack("a way to update a graph from a capture of other calls");
    own.steps = next.steps;
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t) {
  return run_work([&](Device& device) { device.graphs.find(executable); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return run_work([&](Device& device) { device.graphs.launch(device.graphs.find(executable), stream); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return run_api([&](Device& device) { device.graphs.destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return run_api([&](Device& device) { device.graphs.destroy(executable); });
}
