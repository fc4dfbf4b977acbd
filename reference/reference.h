// What is right: the values that each element of a call may have, what it costs to ask, and how far that
// reaches. A check knows no more of a reference than this, and leaves out only what is too dear or too far.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "reference/expected.h"
#include "reference/format.h"
#include "reference/inputs.h"

namespace warpcheck::reference {

// Costs are in the unit of the executor's, about 10 ns. A multiply-add of a reference costs about 1.

// An element that costs more is a long reduction, which only the nominal case waits for.
inline constexpr double long_reduction_cost = 1e7;
inline constexpr double usual_allowance = 3e7;

// A double, so that it cannot overflow for sizes that are yet to be validated.
inline double count_of(const Shape& shape) {
  double count = 1;
  for (const Index extent : shape) count *= static_cast<double>(extent);
  return count;
}

// Numbers of elements.
struct Volume {
  double inputs = 0;
  double outputs = 0;
  double largest = 0;  // Of one array.
};

// The largest call of which a reference gives every element. Past it, it answers around the elements that are
// asked for first, and allows any value elsewhere.
struct Reach {
  double elements = kInfinity;  // Inputs and outputs together.
  double work = kInfinity;
  // Inputs for each output. The bound of a longer sum of ordinary values says nothing.
  double terms = kInfinity;
};

// What the caller is about to ask of one call.
struct Demand {
  // What the answers for one output may cost. Infinite: every element will be asked for, in order.
  double allowance = usual_allowance;
  std::uint32_t cores = 1;
};

// How far all the elements of a result lean one way, as shares of their sizes.
struct Bias {
  double found = 0;
  double allowed = 0;
};

// A reference's answers for one call. It keeps caches: give each thread its own.
class Answers {
 public:
  virtual ~Answers() = default;

  // What element `index` (row-major) of that output may be.
  virtual Expected allowed(std::size_t output, Index index) = 0;
  // A slower answer that admits all that allowed() does, and must be heard before a value is condemned. None
  // if allowed() is final.
  virtual std::optional<Expected> reconsidered(std::size_t /*output*/, Index /*index*/) { return {}; }
  // A lean of the whole output that rounding cannot explain. None if the bounds leave no room for one.
  virtual std::optional<Bias> bias(std::size_t /*output*/, std::span<const double> /*values*/) { return {}; }

  // What one more element adds to `spent`.
  [[nodiscard]] virtual double element_cost() const = 0;

  double spent = 0;
};

class Reference {
 public:
  virtual ~Reference() = default;

  // The multiply-adds or element visits of a call. It does not fall as a size grows.
  [[nodiscard]] virtual double work(const Sizes& sizes) const = 0;
  // Always cheap, and so an estimate where shapes are slow to find.
  [[nodiscard]] virtual Volume volume(const Sizes& sizes) const = 0;
  // What a case costs however small it is.
  [[nodiscard]] virtual double overhead() const = 0;
  [[nodiscard]] virtual Reach reach() const = 0;
  // If not, the contract has no outputs: a call's own are taken as they come, and any value will do.
  [[nodiscard]] virtual bool gives_values() const { return true; }
  // Cheap to make at any size: the work is done when an element is asked for. `inputs` must outlive it.
  [[nodiscard]] virtual std::unique_ptr<Answers> answers(const Inputs& inputs,
                                                         const Demand& demand) const = 0;

  [[nodiscard]] bool reaches(const Sizes& sizes) const {
    const Volume elements = volume(sizes);
    return elements.inputs + elements.outputs <= reach().elements && work(sizes) <= reach().work;
  }
};

}  // namespace warpcheck::reference
