#include "reference/derived.h"

#include <algorithm>
#include <future>

namespace warpcheck::reference {
namespace {

constexpr double most_precise_work = 128;
constexpr double precise_slowness = 100;
constexpr double least_element_cost = 4;
constexpr double least_batched_work = 1e7;
constexpr double least_batched_cost = 32;  // For each element.
// Each has an oracle of its own, which may keep a copy of an input.
constexpr std::uint32_t most_threads = 8;
constexpr Index share = 1 << 16;  // Of a batch, for each thread.

// An oracle for one who asks for every element in order. It works out many at a time, on several threads.
class Batches {
 public:
  Batches(const Operator& op, const Inputs& inputs, Tier tier, std::uint32_t cores) {
    for (const ArraySpec& output : op.outputs) shapes_.push_back(output.shape(inputs.sizes));
    while (oracles_.size() < std::clamp(cores, 1U, most_threads)) oracles_.push_back(op.oracle(inputs, tier));
  }

  Expected operator()(std::size_t output, Index index) {
    if (output != output_ || index < first_ || index - first_ >= std::ssize(batch_))
      start_batch(output, index);
    return batch_[index - first_];
  }

 private:
  void start_batch(std::size_t output, Index first) {
    output_ = output;
    first_ = first;
    const Index threads = std::ssize(oracles_);
    const Index count = std::min(threads * share, static_cast<Index>(count_of(shapes_[output])) - first);
    batch_.assign(count, Expected::anything());
    const auto work = [&](Index thread) {
      fill(oracles_[thread], count * thread / threads, count * (thread + 1) / threads);
    };
    std::vector<std::future<void>> others;
    for (Index thread = 1; thread < threads; ++thread)
      others.push_back(std::async(std::launch::async | std::launch::deferred, work, thread));
    work(0);
    for (std::future<void>& other : others) other.get();
  }

  // Column by column: the elements of a column tend to share inputs, which then stay in the cache.
  void fill(const Oracle& oracle, Index begin, Index end) {
    const Index width = shapes_[output_].empty() ? 1 : shapes_[output_].back();
    for (Index top = begin; top < std::min(begin + width, end); ++top) {
      for (Index at = top; at < end; at += width) batch_[at] = oracle(output_, first_ + at);
    }
  }

  std::vector<Shape> shapes_;
  std::vector<Oracle> oracles_;
  std::size_t output_ = 0;
  Index first_ = 0;
  std::vector<Expected> batch_;
};

class DerivedAnswers final : public Answers {
 public:
  DerivedAnswers(const Operator& op, const Inputs& inputs, const Demand& demand, double outputs)
      : finite_only_(inputs.allowances.finite_only) {
    const double work = op.work(inputs.sizes);
    const bool ends_in_nan = std::ranges::any_of(inputs.arrays, [](const Array& array) {
      return array.size() > 0 && std::isnan(array[array.size() - 1]);
    });
    cost_ = std::max(work / std::max(outputs, 1.0), least_element_cost);
    if (ends_in_nan && cost_ > long_reduction_cost) cost_ = least_element_cost;
    const Tier tier = work <= most_precise_work ? Tier::precise : Tier::fast;
    const bool in_batches =
        std::isinf(demand.allowance) && work > least_batched_work && cost_ > least_batched_cost;
    oracle_ = in_batches ? Batches(op, inputs, tier, demand.cores) : op.oracle(inputs, tier);
    if (tier == Tier::precise) cost_ *= precise_slowness;
    // A GPU flushes no float64.
    if (inputs.allowances.flushes() && inputs.precision == Precision::float32)
      flushed_below_ = kFormat<float>.min_normal;
  }

  Expected allowed(std::size_t output, Index index) override {
    spent += cost_;
    Expected expected = oracle_(output, index);
    if (finite_only_ && !expected.bounded()) return Expected::anything();
    if (flushed_below_ != 0) expected.or_flushed(flushed_below_);
    return expected;
  }
  [[nodiscard]] double element_cost() const override { return cost_; }

 private:
  bool finite_only_;  // Finite arguments may still overflow.
  Oracle oracle_;
  double cost_;
  double flushed_below_ = 0;
};

class Derived final : public Reference {
 public:
  explicit Derived(Operator op) : op_(std::move(op)) {}

  [[nodiscard]] double work(const Sizes& sizes) const override { return op_.work(sizes); }
  [[nodiscard]] Volume volume(const Sizes& sizes) const override {
    Volume total;
    for (const auto* arrays : {&op_.inputs, &op_.outputs}) {
      for (const ArraySpec& array : *arrays) {
        const double count = count_of(array.shape(sizes));
        (arrays == &op_.inputs ? total.inputs : total.outputs) += count;
        total.largest = std::max(total.largest, count);
      }
    }
    return total;
  }
  [[nodiscard]] double overhead() const override { return 0; }
  [[nodiscard]] Reach reach() const override { return {}; }
  [[nodiscard]] std::unique_ptr<Answers> answers(const Inputs& inputs, const Demand& demand) const override {
    return std::make_unique<DerivedAnswers>(op_, inputs, demand, volume(inputs.sizes).outputs);
  }

 private:
  Operator op_;
};

}  // namespace

Contract make_contract(const Operator& op) {
  return {{.name = op.name,
           .summary = op.summary,
           .precisions = op.precisions,
           .sizes = op.sizes,
           .scalars = op.scalars,
           .inputs = op.inputs,
           .outputs = op.outputs,
           .c_parameters = op.c_parameters,
           .python = op.python,
           .reject = op.reject,
           .draw_sizes = op.draw_sizes},
          std::make_shared<Derived>(op),
          op.laws};
}

}  // namespace warpcheck::reference
