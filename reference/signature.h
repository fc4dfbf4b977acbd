// What a kernel takes and gives: its sizes, its scalars and its arrays, each array with a type and a role.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "reference/inputs.h"

namespace warpcheck::reference {

struct SizeSpec {
  std::string name;
  Index nominal = 0;
  // Only tensors show this size: the C entry point sees its product with another. Cases for a C entry point
  // leave it at 1, but for the nominal one.
  bool tensors_only = false;
  // A size that is not zero is drawn from `least` on, in steps of `multiple`.
  Index least = 1;
  Index multiple = 1;
  bool of_parameters = false;  // It shapes a model's parameters, and so is never zero or huge.
  Index most = std::numeric_limits<Index>::max();  // A valid size, if there is a limit.
};

struct ScalarSpec {
  std::string name;
  double nominal = 0;
  bool positive = false;  // Valid only if finite and above zero. Else any value is, Inf and NaN too.
  bool finite = false;    // Or else valid only if finite.
};

struct Range {
  double low = 0;
  double high = 1;
};

// What a case holds for the sources of a structured input.
struct RawValues {
  std::vector<double> values;         // Those of one source after another.
  std::vector<std::string> patterns;  // Of each source. Mostly empty.
};

// Where the elements of a tensor lie in its storage.
struct View {
  std::vector<Index> strides;
  Index offset = 0;
};

struct ArraySpec {
  enum class Role : std::uint8_t {
    argument,
    fixed,      // An argument whose values keep to `usual`, such as labels. So does any integer array.
    parameter,  // Held by the model, and never passed to it. These come last.
  };

  enum class Kind : std::uint8_t {
    plain,     // An input that is only read, or an output that is returned.
    in_out,    // An input that the call may change; or, as an output, what it holds afterwards.
    gradient,  // An input that is the upstream gradient of an output, or an output that is an input's.
  };

  enum class Layouts : std::uint8_t {
    any,
    rows,        // The last dimension is dense.
    contiguous,  // As the definition makes it, and aligned as the allocator does.
  };

  std::string name;
  std::function<Shape(const Sizes&)> shape;
  bool integer = false;           // int64_t, where the others have the call's precision.
  bool upper_triangular = false;  // A square matrix with zeros below the diagonal.
  std::string type;               // PyTorch's name of the type, if it is neither of those.

  // The rest is for inputs.
  Role role = Role::argument;
  // Its values outside the `values` domain. Unset: [0, 1) and a few larger ranges, with spikes.
  std::optional<Range> usual;
  // Turns the values that a case holds into those that are passed, which may be symmetric, sum to 1, or be
  // the mean of another input. Empty if it cannot.
  std::function<std::optional<std::vector<double>>(const Sizes&, const RawValues&)> structure;
  std::vector<std::size_t> sources;   // The inputs whose values `structure` takes.
  std::vector<std::string> patterns;  // In which `structure` can arrange random labels, indices or a mask.
  bool exact = false;  // Without its structure it is no valid argument, as offsets or a permutation are not.
  std::function<View(const Sizes&)> view;  // As the definition makes it. Unset: row-major.
  Layouts layouts = Layouts::any;
  bool unwritten = false;  // It starts with no values. The reference gets those of `usual`.
  // For a parameter: the tensors of ModelNew that stand for it. With none, it keeps its initial values.
  std::vector<std::string> counterparts;
  bool initialised_otherwise = false;  // Those start with other values under the same seed.

  // These are for inputs and outputs alike.
  Kind kind = Kind::plain;
  // The output that a gradient among the inputs belongs to, or the input that an output belongs to. An
  // in-out output with none is a buffer of the model, and has `counterparts`.
  std::optional<std::size_t> of;
  bool required = false;  // A gradient that the definition asks for, so that to give none is to give zeros.
  // The memory format that the definition promises of a result: its dimensions, from the outermost.
  std::vector<std::size_t> order;

  [[nodiscard]] bool varied() const { return role == Role::argument && !integer; }
};

// One parameter of an entry point.
struct Parameter {
  enum class Kind : std::uint8_t { input, output, scalar, size, stream, literal };

  Kind kind = Kind::input;
  std::string name;
  std::size_t index = 0;                          // Into the signature's inputs, outputs or scalars.
  std::function<Index(const Sizes&)> size;        // For Kind::size.
  std::function<std::string(const Sizes&)> text;  // For Kind::literal: a Python expression.
};

// ModelNew(constructor...)(forward...), which returns the outputs.
struct PythonSignature {
  std::vector<Parameter> constructor;
  std::vector<Parameter> forward;
};

// The choices that a signature makes when its sizes depend on each other.
class SizeChooser {
 public:
  virtual ~SizeChooser() = default;

  // A size in [1, limit] that the domain finds interesting.
  virtual Index size(Index limit) = 0;
  // Any number in [0, count).
  virtual Index below(Index count) = 0;
};

// A whole number or a flag that a problem's model takes as an argument, and that is no size: a stride, a
// `dim`.
struct Setting {
  std::string name;  // "stride", or "stride[1]" for an item of a tuple.
  Index nominal = 0;
  Index value = 0;
  std::vector<Index> others;  // Worth trying, the most telling first.
};

// One of a spec's `one_of`. Each option may give other types, shapes and arguments, and so another signature.
struct Choice {
  std::string name;
  std::vector<std::string> options;  // As Python writes them. The first is the nominal one.
  std::size_t chosen = 0;
};

struct Signature {
  std::string name;  // Also the float32 symbol; float64 adds "_f64".
  std::string summary;
  std::vector<Precision> precisions;
  std::vector<SizeSpec> sizes;
  std::vector<ScalarSpec> scalars;
  std::vector<ArraySpec> inputs;
  std::vector<ArraySpec> outputs;
  std::vector<Parameter> c_parameters;
  std::optional<PythonSignature> python;
  std::vector<Setting> settings;
  std::vector<Choice> choices;
  bool stateful = false;  // A second call depends on the first.

  // Why these non-negative sizes are no valid call, if they are not. Unset: all are valid.
  std::function<std::optional<std::string>(const Sizes&)> reject;
  // Valid sizes near these, which are not. That along `kept` changes last. May be unset, or give invalid
  // ones.
  std::function<Sizes(const Sizes&, std::size_t kept)> repair;
  // Draws valid, non-empty sizes of at most about `max_work`. Unset: each size is drawn by itself.
  std::function<Sizes(SizeChooser&, double max_work)> draw_sizes;
};

std::string symbol(const Signature& op, Precision precision);
// The entry point as a user would declare it.
std::string c_declaration(const Signature& op, Precision precision);

}  // namespace warpcheck::reference
