// One call of the user's code, and what came of it. The runner knows nothing of operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "executor/call.h"
#include "executor/finding.h"
#include "executor/memory/storage.h"
#include "runner/tensors/tensor.h"

namespace warpcheck::runner {

struct Argument {
  enum class Kind : std::uint8_t { input, output, integer, float32, float64, stream, literal };

  Kind kind = Kind::integer;
  std::int64_t integer = 0;  // The value, or the index of the input or output.
  double real = 0;           // PyTorch files get it unrounded, as a Python float.
  std::string
      text;  // A literal, for PyTorch files only: a Python expression such as "(3, 5)" or "torch.float32".
};

struct ElementRef {
  std::size_t output = 0;
  Index index = 0;
};

// Before forward, the input is copied into the model's tensor at this dotted path: "conv.weight".
struct StateBinding {
  std::string path;
  std::size_t input = 0;
};

// A floating-point parameter, buffer or tensor attribute of a model.
struct StateTensor {
  std::string path;
  std::vector<Index> shape;
  std::vector<double> values;  // Row-major. Empty if uninitialised, or over 2^20 elements.
};

// Where a PyTorch file leaves an output that it does not return. With no input and no path it is absent.
struct Source {
  std::optional<std::size_t> input;
  std::vector<std::string> paths;  // Or else these tensors of the model, which stand for one.
  bool gradient = false;           // Their gradient, and not their contents.
  bool required = false;           // A backward pass that gives None for it gives zeros.
};

struct Call {
  std::string symbol;  // For C entry points.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;  // Allocated for a C entry point. A PyTorch file returns its own.
  std::vector<Argument> arguments;
  std::vector<Argument> constructor;  // Of ModelNew.
  executor::CallOptions options;
  // Asks for Outcome::writer.
  std::optional<ElementRef> explain;
  // On a GPU: time the call so often, in place of judging it.
  std::uint32_t timings = 0;
  std::vector<StateBinding> state;
  // Only construct the model, and give Outcome::state.
  bool list_state = false;
  std::vector<Source> sources;  // Of the last outputs.
  // For each result, the input that is its upstream gradient, if any. Unless empty, a backward pass follows.
  std::vector<std::optional<std::size_t>> upstream;
  // Each autotuner picks this one of its configurations, counted round and round.
  std::uint32_t configuration = 0;
  // Unless zero, a kernel that is heavier than this leaves the call unjudged. See Jit::weight.
  std::uint32_t most_weight = 0;
  bool list_operations = false;  // Asks for Outcome::operations.
};

// How often each of PyTorch's operations ran, by name.
using Operations = std::vector<std::pair<std::string, std::uint32_t>>;

// Consecutive row-major elements of an output.
struct Piece {
  Index first = 0;
  Index count = 0;
  std::vector<std::byte> data;              // Empty if no element is defined.
  std::vector<executor::ByteState> states;  // One for each element, or a single one for all.
};

struct Output {
  std::optional<ElementType> type;  // Empty for any other type, and then there are no pieces.
  std::string type_name;            // "float32", "float16".
  std::vector<Index> shape;
  // Ascending and disjoint. They cover the whole output unless the call was sampled; then they hold what the
  // chosen blocks wrote, and a few probes of the rest.
  std::vector<Piece> pieces;
  std::vector<Index> strides;  // Empty: row-major.

  // The file has no counterpart to a Source.
  [[nodiscard]] bool absent() const { return !type && type_name.empty(); }
};

// Where a call's arguments are, on whichever device runs it.
struct Placement {
  std::vector<void*> inputs;
  std::vector<void*> outputs;
  void* stream = nullptr;
};

struct Timing {
  std::vector<double> microseconds;
  // Some work is not ordered on the caller's stream, so each time runs until the whole device is idle.
  bool other_streams = false;
};

// The kernels that are compiled for the very call that launches them, as Triton's are.
struct Jit {
  std::string compiler;  // "Triton 3.9.0 for sm_80". Empty if the call has no such kernel.
  // Of the kernels that no earlier call on this subject has used, in the unit of CallStatistics::cost. No
  // cache changes it.
  std::uint64_t cost = 0;
  std::uint32_t weight = 0;          // Of the heaviest: roughly the instructions of one thread.
  std::uint32_t configurations = 0;  // Of the autotuner that has the most.
  std::string configuration;         // Those that were picked.
  std::string advice;                // For a wrong result.
  std::string error;                 // The call ended because a kernel does not compile, or fit the card.
  executor::SourceLine error_line;
};

struct Outcome {
  enum class Status : std::uint8_t {
    completed,    // `outputs` can be judged. There may be findings too.
    refused,      // The user's code declined the call, with no failed launch behind it. See `message`.
    failed,       // A fault in `findings` left no outputs worth judging.
    unjudged,     // Unknown data reached the host in a sampled call. Earlier findings stand.
    unsupported,  // See `limitation`. Earlier findings stand.
    no_room,      // The arguments do not fit the GPU's memory, and nothing ran. See `message`.
  };

  Status status = Status::completed;
  std::string message;
  std::vector<Output> outputs;
  // In these and in every other Site here, lines.front() is the line to show the user, if any is known.
  std::vector<executor::Finding> findings;
  std::optional<executor::Limitation> limitation;
  executor::CallStatistics statistics;
  // For Call::explain: the store that wrote the element, else the last launch. For a refusal: its line, if
  // known.
  std::optional<executor::Site> writer;
  // The end of what the user's code wrote to its standard output and error, unfiltered.
  std::string printed;
  Timing timing;                   // For Call::timings.
  std::vector<StateTensor> state;  // For Call::list_state, in order of definition.
  // Kernels ran, yet PyTorch's operations alone made the values of the outputs.
  std::optional<executor::Site> idle_kernels;
  // The call was cut short, and the worker dropped all that it left on the device.
  bool forgotten = false;
  Jit jit;
  std::optional<Operations> operations;  // For Call::list_operations, if the call came to its end.
};

}  // namespace warpcheck::runner
