// The questions that can be put to a problem's Model, or to a spec's reference with one combination of
// choices. warpcheck/_reference/server.py answers them.
#pragma once

#include <cmath>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "problems/reference_file.h"
#include "reference/contract.h"
#include "runner/call.h"

namespace warpcheck::problems {

using reference::Index;
using reference::Shape;
using reference::Sizes;

// A count that is `at_base` times ((size - shift) / (base - shift)) to a power, along each axis. It is no
// more than `at_nominal` times (size / nominal) to that power, along the axes that are past their nominal
// size.
struct Growth {
  double at_base = 0;
  std::vector<int> powers;
  std::vector<double> shifts;
  double at_nominal = INFINITY;
};

struct Description {
  struct Argument {
    std::string name;
    std::string kind;  // "tensor", "scalar" or "literal".
    std::string type;
    reference::Range usual;
    bool structured = false;
    bool varied = false;
    double nominal = 0;
    std::vector<std::string> patterns;
    std::vector<std::size_t> sources;  // Counted among the tensors. These four are as in ArraySpec.
    bool exact = false;
    bool has_view = false;
    bool unwritten = false;
    bool scratch = false;  // The call may leave anything in it.
  };

  struct Law {
    std::string name;
    std::string statement;
    std::string scaled;  // The argument that a related call multiplies, if any.
  };

  // What only a spec declares.
  struct Declared {
    std::vector<Law> laws;
    std::vector<std::string> allow;
    reference::ArraySpec::Layouts layouts = reference::ArraySpec::Layouts::any;
    bool has_reference = true;
    bool needs_backward = false;
    std::string rejection;  // Small sizes for which the reference raises, and what it says.
  };

  std::vector<reference::SizeSpec> sizes;
  Sizes base;  // Small and valid.
  std::vector<reference::Setting> settings;
  std::vector<std::string> kept;  // The constants that are neither sizes nor settings.
  std::vector<Argument> arguments;
  std::vector<Argument> parameters;
  std::size_t constructor_arguments = 0;
  std::vector<std::string> output_types;
  // Of each tensor argument, each output, all parameters, and the work.
  std::vector<Growth> growths;
  Growth steps;  // Of the operations that a call runs, which grow where Python loops over a size.
  bool stateful = false;
  std::size_t dropouts = 0;
  // What a call changes in place. These follow the results among the outputs.
  std::vector<std::size_t> changed_arguments;  // Counted among the tensors.
  std::vector<Argument> changed_state;
  std::vector<std::vector<std::size_t>> orders;  // ArraySpec::order, of each result.
  std::vector<bool> partly_written;              // Of each output.
  Declared declared;
};

// What autograd finds in a call.
struct Gradients {
  std::vector<std::size_t> results;  // Those that take an upstream gradient.
  std::vector<std::size_t> inputs;   // Those that have a gradient, as Shapes::inputs counts them.
  std::vector<bool> required;        // Of each of those, whether the problem itself asks for it.
};

struct Shapes {
  std::optional<std::string> rejected;  // Then the rest is empty.
  std::vector<Shape> inputs;            // The tensor arguments, then the parameters.
  std::vector<Shape> outputs;
  // Python expressions, by place.
  std::vector<std::string> constructor;
  std::vector<std::string> forward;
  std::vector<reference::View> views;  // Of the tensor arguments.
  double largest = 0;                  // The elements of the largest tensor that the call makes.
};

// Along `output_dim`, `output_step` results take `input_step` elements along each of `input_dims`, and
// `margin` more steps on both sides.
struct Window {
  std::size_t output_dim = 0;
  std::vector<std::pair<std::size_t, std::size_t>> input_dims;  // An input, and a dimension of it.
  Index input_step = 1;
  Index output_step = 1;
  Index margin = 0;
  std::vector<std::size_t> outputs;  // Those that it holds for. They have the shape of the first output.
};

// The result is one number: the sum or the mean of what each row of these inputs gives alone.
struct Fold {
  std::vector<std::size_t> inputs;
  bool mean = false;
  bool terms_are_rows = false;  // The last sum has one term for each row, and not one for each element.
};

struct EstimateRequest {
  Sizes sizes;
  std::size_t scalars = 0;
  std::size_t calls = 1;      // Of one model, of which the last is estimated.
  std::vector<Shape> shapes;  // Of each call's tensor arguments, which may be windows; then of `parameters`.
  std::vector<std::string> parameters;
  std::vector<double> values;  // The scalars, then each tensor.
  bool ordinary = false;
  bool thorough = false;
  bool backward = false;  // Upstream gradients end the tensor arguments, and gradients follow the results.
  reference::Allowances allowances;
};

struct Estimate {
  std::vector<Shape> shapes;
  std::vector<double> values;  // For each output its values, then the lowest allowed, then the highest.
                               // Where those two are crossed, the element need not be written.
  double tree_share = 0;       // Of the tolerance, what pairwise summation needs. 0 if nothing is rounded.
};

// Which of a file's specs, with an option for each choice. Empty for a problem.
struct SpecKey {
  std::string name;
  std::vector<std::size_t> chosen;
};

// Sizes may be followed by a value for each setting.
// Any thread may ask. Each question throws runner::LoadError if the file cannot be used.
class Model {
 public:
  // The file must outlive this.
  explicit Model(ReferenceFile& file, SpecKey key = {}) : file_(file), key_(std::move(key)) {}

  // None if a spec's assumptions exclude these choices.
  std::optional<Description> describe();
  std::shared_ptr<const Shapes> shapes(const Sizes& sizes);
  // As Signature::repair.
  Sizes repair(const Sizes& sizes, std::size_t kept);
  // These two are empty if the problem raises. `large` spares the other inputs.
  std::optional<std::vector<double>> structured(const Sizes& sizes, std::size_t input,
                                                const reference::RawValues& raw, bool large);
  // Throws properties::BeyondReference if the memory runs out, or has done so for a request of like size.
  std::optional<Estimate> estimate(const EstimateRequest& request);
  // Of that output, whose elements follow the request's values.
  std::optional<reference::Bias> bias(const EstimateRequest& request, std::size_t output);
  // The request's values are followed by the trial's outputs, and by those of a related call whose argument
  // was multiplied by `factor`.
  reference::LawResult law(std::size_t law, const EstimateRequest& request, const reference::Trial& trial,
                           double factor);
  // Thorough ones have also held far along each axis.
  std::vector<Window> windows(bool thorough);
  std::optional<Fold> fold();
  // Empty if autograd fails on the model.
  Gradients gradients();
  // Those that compute, in the order of their first use. None if the call is not run for these sizes.
  runner::Operations operations(const Sizes& sizes);
  // As Problem::sizes_spelt_in. None if that cannot be told.
  std::optional<std::vector<std::size_t>> built_in(const std::vector<std::string>& texts);
  // Every real-valued tensor that the model holds once it is built.
  std::vector<runner::StateTensor> initial_state(const Sizes& sizes);

  // Forgets the large answers.
  void rest();

 private:
  struct Structured {
    Sizes sizes;
    std::size_t input;
    reference::RawValues raw;
    std::optional<std::vector<double>> values;
  };

  struct Exhaustion {
    std::size_t values;  // Of the request.
    std::string lacking;
  };

  // `question` is a JSON object.
  template <class Json>
  Message ask(Json question, std::span<const double> values = {});

  ReferenceFile& file_;
  SpecKey key_;
  std::mutex mutex_;  // Guards what follows.
  std::map<Sizes, std::shared_ptr<const Shapes>> shapes_;
  std::deque<Structured> structured_;            // The latest first.
  std::map<bool, std::vector<Window>> windows_;  // By `thorough`.
  std::optional<std::optional<Fold>> fold_;
  std::optional<Exhaustion> exhaustion_;  // The smallest so far.
};

}  // namespace warpcheck::problems
