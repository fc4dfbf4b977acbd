// Stream capture, and the graphs that it makes. A graph is the captured calls, made again in their order on
// streams that stand for the captured ones, so each launch of it gets every check.
#pragma once

#include <driver_types.h>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "executor/checks/streams/timeline.h"

namespace warpcheck::executor {

class Device;

using StreamWork = std::function<void(Device&, cudaStream_t)>;

struct Graph {
  // With no work, it waits for an earlier step, or else only marks a point for a later one to wait for.
  struct Step {
    std::size_t branch = 0;  // Stands for a captured stream. The first is the one that began the capture.
    StreamWork work;
    std::optional<std::size_t> awaited;
  };

  std::vector<Step> steps;
  std::vector<cudaStream_t> branches;  // But for the first, once it has been launched.
};

class Graphs {
 public:
  explicit Graphs(Device& device) : device_(device) {}

  void begin_capture(cudaStream_t stream);
  Graph end_capture(cudaStream_t stream);
  [[nodiscard]] bool is_capturing(StreamId stream) const { return branches_.contains(stream); }
  // Reports work that is about to run on the stream, where a capture forbids that.
  void check_uncaptured(StreamId stream) const;
  // Reports a wait of the host for the stream, or for all streams, where a capture forbids that.
  void check_wait(std::optional<StreamId> stream) const;

  // These three are false unless the stream or the event belongs to a capture, which then takes the call.
  template <class Work>
  bool capture(cudaStream_t stream, const Work& work) {
    Graph::Step* step = add_step(stream);
    if (step != nullptr) step->work = work;
    return step != nullptr;
  }
  bool capture_record(cudaEvent_t event, cudaStream_t stream);
  bool capture_wait(cudaStream_t stream, cudaEvent_t event);

  // A handle is of a graph or of its executable copy, alike.
  void* keep(Graph graph);
  Graph& find(void* handle);
  void destroy(void* handle);
  void launch(Graph& graph, cudaStream_t stream);

 private:
  struct Capture {
    Graph graph;
    std::size_t branches = 1;
    bool blocking = false;
  };

  struct Branch {
    Capture* capture;
    std::size_t index;
  };

  Graph::Step* add_step(cudaStream_t stream);

  Device& device_;
  std::list<Capture> captures_;
  std::map<StreamId, Branch> branches_;
  std::map<cudaEvent_t, std::pair<Capture*, std::size_t>> events_;  // With the step that marks each.
  std::map<void*, std::unique_ptr<Graph>> graphs_;
};

}  // namespace warpcheck::executor
