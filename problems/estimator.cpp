#include "problems/estimator.h"

#include <algorithm>
#include <cmath>

#include "problems/folded.h"
#include "properties/cases/case.h"
#include "properties/cases/sizes.h"

namespace warpcheck::problems {
namespace {

using reference::count_of;
using reference::Expected;

// An estimate holds about a dozen copies of its tensors, in float64.
constexpr double most_elements = 0x1p23;
constexpr double share_of_a_kept_parameter = 0.125;  // Of which it holds one or two.
constexpr double most_elements_if_exhaustive = 0x1p26;
constexpr double least_folded_elements = 0x1p20;
constexpr double most_work = 2e9;
constexpr double most_work_of_a_network = 1e10;  // If no size makes it less.
// Of a window, unless it cannot be smaller.
constexpr double usual_elements = 0x1p15;
constexpr double usual_elements_if_exhaustive = 0x1p21;
// For all the windows of one result, in elements; a multiply-add counts as much less.
constexpr double budget = 0x1p22;
constexpr double work_per_element = 100;
constexpr double most_windows = 32;
// Past this, the bound of a sum of all elements admits a tenth of its value and more.
constexpr double longest_plain_sum = 0x1p20;
// The round trip, and PyTorch's own time for a few small operations.
constexpr double cost_of_asking = 2e6 / 3;
constexpr double thorough_slowness = 6;
// The call, and a product as large for each of two operands.
constexpr double backward_work_per_forward = 3;

// What one more operation adds to the work. The square makes a loop of some 20,000 reach `most_work`, at
// which an estimate takes many seconds.
double cost_of_steps(double steps) { return steps * (2000 + 5 * steps); }

// A block of a tensor.
struct Box {
  Shape first;
  Shape shape;
};

double count_at(const Growth& growth, const Description& description, const Sizes& sizes) {
  double from_base = growth.at_base;
  double from_nominal = growth.at_nominal;
  for (std::size_t k = 0; k < description.sizes.size(); ++k) {
    const auto size = static_cast<double>(sizes[k]);
    const double shift = growth.shifts[k];
    for (int power = 0; power < growth.powers[k]; ++power) {
      from_base *= std::max(size - shift, 0.5) / (static_cast<double>(description.base[k]) - shift);
      from_nominal *= std::max(size / static_cast<double>(description.sizes[k].nominal), 1.0);
    }
  }
  return std::min(from_base, from_nominal);
}

void gather(const reference::Array& array, const Shape& whole, const Box& box, std::vector<double>& values) {
  const Index count = runner::element_count(box.shape);
  const auto append = [&](Index first, Index length) {
    values.resize(values.size() + length);
    array.gather(first, 1, std::span(values).last(length));
  };
  if (box.shape == whole) return append(0, count);
  const std::vector<Index> strides = runner::row_major_strides(whole);
  const Index run = box.shape.back();
  for (Index row = 0; row * run < count; ++row) {
    Index start = box.first.back();
    for (Index d = std::ssize(whole) - 2, rest = row; d >= 0; rest /= box.shape[d--]) {
      start += (box.first[d] + rest % box.shape[d]) * strides[d];
    }
    append(start, run);
  }
}

Expected expected_at(const Estimate& estimate, std::size_t output, Index index,
                     const reference::ArraySpec& spec) {
  Index start = 0;
  for (std::size_t k = 0; k < output; ++k) start += 3 * runner::element_count(estimate.shapes[k]);
  const Index count = runner::element_count(estimate.shapes[output]);
  const double value = estimate.values[start + index];
  const double lowest = estimate.values[start + count + index];
  const double highest = estimate.values[start + 2 * count + index];
  if (lowest == -reference::kInfinity && highest == reference::kInfinity) return Expected::anything();
  if (lowest > highest) return Expected::unwritten();
  if (!std::isfinite(value)) {
    Expected expected = Expected::exactly(value);
    // Compensated summation turns an infinity into NaN.
    return std::isnan(lowest) ? expected.or_else(reference::kNan) : expected;
  }
  const bool rounded = estimate.tree_share > 0;
  // With nothing rounded, a choice of whole numbers is an exact tie, which PyTorch settles one way.
  if (spec.integer) return Expected::between(lowest, value, highest, rounded ? reference::kInfinity : 0);
  const double error = highest - value;
  // A model's buffers are mostly left to PyTorch, whose sums on the CPU are no tree sums.
  const bool is_buffer = spec.kind == reference::ArraySpec::Kind::in_out && !spec.of;
  return Expected::within({.value = value, .error = error},
                          rounded && !is_buffer ? error * estimate.tree_share : reference::kInfinity);
}

std::shared_ptr<const Shapes> shapes_of(Model& model, const reference::Contract& op, const Sizes& sizes) {
  Shapes shapes{.rejected = model.shapes(sizes)->rejected, .largest = model.shapes(sizes)->largest};
  for (const reference::ArraySpec& spec : op.inputs) shapes.inputs.push_back(spec.shape(sizes));
  for (const reference::ArraySpec& spec : op.outputs) shapes.outputs.push_back(spec.shape(sizes));
  return std::make_shared<const Shapes>(std::move(shapes));
}

// False for a parameter that keeps its initial values.
bool is_sent(const reference::ArraySpec& spec, const reference::Inputs& inputs) {
  return spec.role != reference::ArraySpec::Role::parameter ||
         (!inputs.initial_parameters && !spec.counterparts.empty());
}

EstimateRequest request_for(const reference::Contract& op, const reference::Inputs& inputs,
                            const Shapes& shapes, const std::vector<Box>& boxes, bool thorough) {
  EstimateRequest request{.sizes = inputs.sizes,
                          .scalars = inputs.scalars.size(),
                          .calls = inputs.earlier.size() + 1,
                          .values = inputs.scalars,
                          .ordinary = inputs.ordinary,
                          .thorough = thorough,
                          .backward = op.forward != nullptr,
                          .allowances = inputs.allowances};
  const auto add = [&](const std::vector<reference::Array>& arrays, std::size_t k) {
    request.shapes.push_back(boxes[k].shape);
    gather(arrays[k], shapes.inputs[k], boxes[k], request.values);
  };
  for (const std::vector<reference::Array>& arrays : inputs.earlier) {
    for (std::size_t k = 0; k < boxes.size(); ++k) {
      if (op.inputs[k].role != reference::ArraySpec::Role::parameter) add(arrays, k);
    }
  }
  for (std::size_t k = 0; k < boxes.size(); ++k) {
    const reference::ArraySpec& spec = op.inputs[k];
    if (!is_sent(spec, inputs)) continue;
    if (spec.role == reference::ArraySpec::Role::parameter)
      request.parameters.push_back(spec.name.substr(spec.name.find('.') + 1));
    add(inputs.arrays, k);
  }
  return request;
}

class Estimator {
 public:
  // `share` scales the budget of windows.
  Estimator(Model& model, const reference::Contract& op, const reference::Inputs& inputs, bool thorough,
            double share)
      : model_(model),
        op_(op),
        inputs_(inputs),
        thorough_(thorough),
        share_(share),
        shapes_(shapes_of(model, op, inputs.sizes)) {
    if (shapes_->rejected) return;
    double elements = 0;
    for (std::size_t k = 0; k < op.inputs.size(); ++k)
      elements +=
          count_of(shapes_->inputs[k]) * (is_sent(op.inputs[k], inputs) ? 1 : share_of_a_kept_parameter);
    for (const Shape& shape : shapes_->outputs) elements += count_of(shape);
    const double work = op.reference->work(inputs.sizes);
    if (share == 1 && elements > least_folded_elements && shapes_->outputs.size() == 1 &&
        count_of(shapes_->outputs[0]) == 1)
      whole_ = ask_by_rows();
    if (whole_) return;
    // Windows are found for the call alone, and not for its gradients.
    const Cost whole{elements, work, shapes_->largest};
    if (!whole.is_within(op.reference->reach(), 1) && op.forward == nullptr) choose_windows();
    if (windows_.empty() && affordable(whole)) whole_ = ask(boxes_at({}));
  }

  Expected at(std::size_t output, Index index) {
    if (!windows_.empty()) return in_window(output, index);
    if (!whole_ || whole_->shapes != shapes_->outputs) return unknown(output);
    return expected_at(*whole_, output, index, op_.outputs[output]);
  }

 private:
  struct Cost {
    double elements = 0;
    double work = 0;
    double largest = 0;  // Of the tensors on the way.

    [[nodiscard]] bool is_within(const reference::Reach& reach, double share) const {
      return elements <= share * reach.elements && work <= share * reach.work && largest <= reach.elements;
    }
    [[nodiscard]] double total() const { return elements + work / work_per_element; }
  };

  [[nodiscard]] Expected unknown(std::size_t output) const {
    return op_.outputs[output].unwritten ? Expected::unwritten() : Expected::anything();
  }

  [[nodiscard]] bool affordable(const Cost& cost) const {
    if (inputs_.exhaustive) return cost.elements <= most_elements_if_exhaustive;
    return cost.is_within(op_.reference->reach(), share_);
  }

  // The parts of the inputs that the window at this place needs. A place counts widths along each window.
  [[nodiscard]] std::vector<Box> boxes_at(const std::vector<Index>& place) const {
    std::vector<Box> boxes;
    boxes.reserve(shapes_->inputs.size());
    for (const Shape& shape : shapes_->inputs) boxes.push_back({Shape(shape.size()), shape});
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      const Window& window = windows_[w];
      for (const auto& [input, dim] : window.input_dims) {
        const Index length = shapes_->inputs[input][dim];
        const Index first = std::min(first_step(w, place) * window.input_step, length);
        const Index end = ((place[w] + 1) * widths_[w] + window.margin) * window.input_step;
        boxes[input].first[dim] = first;
        boxes[input].shape[dim] = std::min(end, length) - first;
      }
    }
    return boxes;
  }

  [[nodiscard]] Index first_step(std::size_t w, const std::vector<Index>& place) const {
    return std::max<Index>(place[w] * widths_[w] - windows_[w].margin, 0);
  }

  // Of a window that is far from the edges.
  [[nodiscard]] Cost window_cost() const {
    std::vector<Shape> inputs = shapes_->inputs;
    Shape output = shapes_->outputs[0];
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      const Window& window = windows_[w];
      const Index steps = widths_[w] + 2 * window.margin;
      for (const auto& [input, dim] : window.input_dims) {
        inputs[input][dim] = std::min(inputs[input][dim], steps * window.input_step);
      }
      output[window.output_dim] = std::min(output[window.output_dim], steps * window.output_step);
    }
    const double part = count_of(output) / count_of(shapes_->outputs[0]);
    Cost cost{count_of(output), part * op_.reference->work(inputs_.sizes), part * shapes_->largest};
    for (const Shape& shape : inputs) cost.elements += count_of(shape);
    return cost;
  }

  void choose_windows() {
    windows_ = model_.windows(thorough_);
    if (windows_.empty()) return;
    std::ranges::sort(windows_, std::greater{}, &Window::output_dim);
    widths_.assign(windows_.size(), 1);
    if (!affordable(window_cost())) return windows_.clear();
    // The innermost dimension grows first, since elements are asked for in row-major order.
    const double wanted = std::max(inputs_.exhaustive ? usual_elements_if_exhaustive : usual_elements,
                                   (inputs_.exhaustive ? 4 : 1.2) * window_cost().total());
    for (bool grew = true; std::exchange(grew, false);) {
      for (std::size_t w = 0; w < windows_.size(); ++w) {
        if (widths_[w] * windows_[w].output_step >= shapes_->outputs[0][windows_[w].output_dim]) continue;
        widths_[w] *= 2;
        if (window_cost().total() > wanted || !affordable(window_cost())) {
          widths_[w] /= 2;
          continue;
        }
        grew = true;
        // Where a wider window needs no more of the other inputs, nothing is gained by a square one.
        if (windows_[w].input_dims.size() == 1 && op_.inputs.size() == 1) break;
      }
    }
  }

  Expected in_window(std::size_t output, Index index) {
    const Shape& shape = shapes_->outputs[0];
    if (std::ranges::count(windows_[0].outputs, output) == 0 || shapes_->outputs[output] != shape)
      return unknown(output);
    Shape at(shape.size());
    for (std::size_t d = shape.size(); d-- > 0; index /= shape[d]) at[d] = index % shape[d];
    std::vector<Index> place;
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      place.push_back(at[windows_[w].output_dim] / windows_[w].output_step / widths_[w]);
    }
    const std::optional<Estimate>& estimate = window_at(place);
    if (!estimate || estimate->shapes[output].size() != shape.size()) return unknown(output);
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      at[windows_[w].output_dim] -= first_step(w, place) * windows_[w].output_step;
    }
    Index inside = 0;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      if (at[d] >= estimate->shapes[output][d]) return unknown(output);
      inside = inside * estimate->shapes[output][d] + at[d];
    }
    return expected_at(*estimate, output, inside, op_.outputs[output]);
  }

  const std::optional<Estimate>& window_at(const std::vector<Index>& place) {
    if (const auto known = done_.find(place); known != done_.end()) return known->second;
    if (inputs_.exhaustive) {
      // The earliest place is the one that row-major order has left behind.
      if (held_ > most_elements_if_exhaustive / 2) forget_earliest();
    } else if (static_cast<double>(done_.size()) >= share_ * most_windows ||
               spent_ > share_ * (thorough_ ? budget / 8 : budget)) {
      return whole_;
    }
    spent_ += window_cost().total();
    const std::optional<Estimate>& estimate = done_[place] = ask(boxes_at(place));
    held_ += estimate ? count_of(estimate->shapes[0]) : 0;
    return estimate;
  }

  void forget_earliest() {
    const auto earliest = std::ranges::min_element(done_, [](const auto& a, const auto& b) {
      return std::lexicographical_compare(a.first.rbegin(), a.first.rend(), b.first.rbegin(), b.first.rend());
    });
    held_ -= earliest->second ? count_of(earliest->second->shapes[0]) : 0;
    done_.erase(earliest);
  }

  std::optional<Estimate> ask_by_rows() {
    const std::optional<Fold> fold = model_.fold();
    if (!fold) return std::nullopt;
    return estimate_folded(*fold, *shapes_, inputs_, [&](Index first, Index count) {
      std::vector<Box> boxes = boxes_at({});
      for (const std::size_t k : fold->inputs) {
        boxes[k].first.front() = first;
        boxes[k].shape.front() = count;
      }
      return ask(boxes);
    });
  }

  std::optional<Estimate> ask(const std::vector<Box>& boxes) {
    return model_.estimate(request_for(op_, inputs_, *shapes_, boxes, thorough_));
  }

  Model& model_;
  const reference::Contract& op_;
  const reference::Inputs& inputs_;
  bool thorough_;
  double share_;
  std::shared_ptr<const Shapes> shapes_;
  std::optional<Estimate> whole_;  // Empty if there are windows.
  std::vector<Window> windows_;
  std::vector<Index> widths_;  // Of each, in steps.
  std::map<std::vector<Index>, std::optional<Estimate>> done_;
  double spent_ = 0;
  double held_ = 0;  // Elements of `done_`.
};

// A quick estimate lets most values through, and only a thorough one may condemn any.
class EstimatedAnswers final : public reference::Answers {
 public:
  EstimatedAnswers(Model& model, const reference::Contract& op, const reference::Inputs& inputs,
                   const Sizes& settings, double allowance)
      : model_(model),
        op_(op),
        inputs_(settings.empty() ? inputs : with_settings_.emplace(inputs)),
        share_(std::min(allowance / reference::usual_allowance, 1.0)) {
    if (with_settings_)
      with_settings_->sizes.insert(with_settings_->sizes.end(), settings.begin(), settings.end());
    const reference::Volume elements = op.reference->volume(inputs.sizes);
    const double call = op.reference->work(inputs.sizes) / 4 + 8 * (elements.inputs + elements.outputs);
    cost_ =
        std::min(static_cast<double>(inputs.earlier.size() + 1) * call, share_ * reference::usual_allowance);
  }

  Expected allowed(std::size_t output, Index index) override {
    return started(quick_, false).at(output, index);
  }
  std::optional<Expected> reconsidered(std::size_t output, Index index) override {
    return started(thorough_, true).at(output, index);
  }

  // Gradients, and calls that are too large to be estimated whole, show none.
  std::optional<reference::Bias> bias(std::size_t output, std::span<const double> values) override {
    const std::shared_ptr<const Shapes> shapes = model_.shapes(inputs_.sizes);
    std::vector<Box> boxes;
    double elements = 0;
    for (const Shape& shape : shapes->inputs) {
      boxes.push_back({Shape(shape.size()), shape});
      elements += count_of(shape);
    }
    if (op_.forward != nullptr || elements > most_elements / 8 ||
        op_.reference->work(inputs_.sizes) > most_work / 8)
      return std::nullopt;
    spent += thorough_slowness * cost_;
    EstimateRequest request = request_for(op_, inputs_, *shapes, boxes, true);
    request.values.insert(request.values.end(), values.begin(), values.end());
    return model_.bias(request, output);
  }

  [[nodiscard]] double element_cost() const override { return 0; }

 private:
  Estimator& started(std::optional<Estimator>& estimator, bool thorough) {
    if (estimator) return *estimator;
    spent += (thorough ? thorough_slowness : 1) * cost_;
    return estimator.emplace(model_, op_, inputs_, thorough, share_);
  }

  Model& model_;
  const reference::Contract& op_;
  std::optional<reference::Inputs> with_settings_;
  const reference::Inputs& inputs_;  // Any settings follow the sizes.
  double share_;
  double cost_;  // Of a quick estimate.
  std::optional<Estimator> quick_;
  std::optional<Estimator> thorough_;
};

class NoAnswers final : public reference::Answers {
 public:
  Expected allowed(std::size_t /*output*/, Index /*index*/) override { return Expected::unwritten(); }
  [[nodiscard]] double element_cost() const override { return 0; }
};

}  // namespace

bool is_estimated_whole(Model& model, const reference::Contract& op, const Sizes& sizes) {
  const reference::Reach reach = op.reference->reach();
  const reference::Volume volume = op.reference->volume(sizes);
  // What no size shrinks is nearly all parameters.
  const double spared =
      (1 - share_of_a_kept_parameter) * op.reference->volume(properties::least_sizes(op)).inputs;
  return volume.inputs + volume.outputs - spared <= reach.elements &&
         op.reference->work(sizes) <= reach.work && model.shapes(sizes)->largest <= reach.elements;
}

Estimated::Estimated(Model& model, const reference::Contract& op, Description description)
    : model_(&model), op_(&op), description_(std::move(description)) {}

std::shared_ptr<const Estimated> Estimated::with_settings(Sizes values) const {
  const auto other = std::make_shared<Estimated>(*this);
  other->settings_ = std::move(values);
  return other;
}

std::shared_ptr<const Estimated> Estimated::with_backward(const reference::Contract& op) const {
  return std::make_shared<Estimated>(*model_, op, description_);
}

double Estimated::work(const Sizes& sizes) const {
  const double more_steps = count_at(description_.steps, description_, sizes) - description_.steps.at_base;
  return (op_->forward != nullptr ? backward_work_per_forward : 1) *
         (count_at(description_.growths.back(), description_, sizes) +
          cost_of_steps(std::max(more_steps, 0.0)));
}

reference::Volume Estimated::volume(const Sizes& sizes) const {
  const std::size_t outputs = description_.output_types.size();
  const std::size_t parameters = description_.growths.size() - 2;
  reference::Volume volume;
  for (std::size_t k = 0; k <= parameters; ++k) {
    const double count = count_at(description_.growths[k], description_, sizes);
    (k + outputs >= parameters && k < parameters ? volume.outputs : volume.inputs) += count;
    volume.largest = std::max(volume.largest, count);
  }
  if (op_->forward != nullptr) volume.inputs = volume.outputs = volume.inputs + volume.outputs;
  return volume;
}

double Estimated::overhead() const { return cost_of_asking; }

reference::Reach Estimated::reach() const {
  return {most_elements, std::clamp(work(description_.base), most_work, most_work_of_a_network),
          longest_plain_sum};
}

std::unique_ptr<reference::Answers> Estimated::answers(const reference::Inputs& inputs,
                                                       const reference::Demand& demand) const {
  if (!gives_values()) return std::make_unique<NoAnswers>();
  return std::make_unique<EstimatedAnswers>(*model_, *op_, inputs, settings_, demand.allowance);
}

}  // namespace warpcheck::problems
