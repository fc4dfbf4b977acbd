#include "properties/cases/shrink.h"

#include <rapidcheck/Seq.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "properties/cases/sizes.h"
#include "properties/settings.h"

namespace warpcheck::properties {
namespace {

using reference::Shape;
using runner::Rule;
using runner::Values;
using Cases = std::vector<Case>;

constexpr double most_cropped = 4096;
constexpr double most_listed = 32;

// Labels and the like stay as they are: another value may be invalid.
bool is_shrunk(const Case& c, std::size_t k) {
  const reference::ArraySpec& spec = c.op->inputs[k];
  const bool free = spec.varied() || spec.role == reference::ArraySpec::Role::parameter;
  return free && is_passed(c, k) && !c.inputs[k].same_as;
}

// The contents that the case uses, each with the number of its input.
std::vector<std::pair<std::size_t, Values*>> contents_of(Case& c) {
  std::vector<std::pair<std::size_t, Values*>> contents;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (!is_shrunk(c, k)) continue;
    contents.emplace_back(k, &c.inputs[k].values);
    if (c.again) contents.emplace_back(k, &c.inputs[k].again);
  }
  return contents;
}

bool is_huge(const Case& c) {
  const double bytes = c.precision == Precision::float32 ? 4 : 8;
  return largest_array(*c.op, c.sizes) * bytes >= 0x1p31 ||
         std::ranges::any_of(c.sizes, [](Index size) { return size >= Index{1} << 31; });
}

bool keeps_domain(const Case& original, const Case& c) {
  if (is_empty(*c.op, c.sizes) != is_empty(*c.op, original.sizes)) return false;
  if (c.domain == Domain::layout) return has_layout(c);
  if (c.domain == Domain::streams) return c.side_stream || c.again;
  return c.domain != Domain::huge || is_huge(c) || !is_huge(original);
}

Cases shorter_history(const Case& c) {
  Cases cases;
  const std::size_t count = c.history.size();
  for (std::size_t run = count; run > 0; run /= 2) {
    for (std::size_t first = 0; first < count && cases.size() < 16; first += run) {
      auto& history = cases.emplace_back(c).history;
      history.erase(history.begin() + first, history.begin() + std::min(first + run, count));
    }
  }
  return cases;
}

Cases plainer_options(const Case& c) {
  Cases cases;
  const auto next = [&]() -> Case& { return cases.emplace_back(c); };
  if (c.law) next().law.reset();
  for (std::size_t k = 0; k < c.op->settings.size(); ++k) {
    std::vector<Index> values = setting_values(*c.op);
    if (std::exchange(values[k], c.op->settings[k].nominal) != c.op->settings[k].nominal)
      next().op = &c.op->with_settings(values, false);
  }
  if (c.other_schedule) next().other_schedule.reset();
  if (c.schedule != 0) next().schedule = 0;
  if (c.configuration != 0) next().configuration = 0;
  if (c.seed != 0) next().seed = 0;
  const auto fresh = [](const reference::ArraySpec& spec) { return !spec.counterparts.empty(); };
  const auto& specs = c.op->inputs;
  if (!c.initial_parameters && std::ranges::any_of(specs, fresh) &&
      std::ranges::none_of(specs, &reference::ArraySpec::initialised_otherwise)) {
    next().initial_parameters = true;
  }
  if (c.again) next().again = false;
  if (c.side_stream) next().side_stream = false;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    const Layout& layout = c.inputs[k].layout;
    if (c.inputs[k].same_as) next().inputs[k].same_as.reset();
    if (layout.offset != 0) next().inputs[k].layout.offset = 0;
    if (layout.offset > 1) next().inputs[k].layout.offset = 1;
    if (layout.transposed) next().inputs[k].layout.transposed = false;
    if (layout.step != 1) next().inputs[k].layout.step = 1;
    if (layout.padding != 0) next().inputs[k].layout.padding = 0;
    if (layout.expanded) next().inputs[k].layout.expanded.reset();
    if (layout.broadcast) next().inputs[k].layout.broadcast = false;
    if (!layout.order.empty()) next().inputs[k].layout.order.clear();
    if (c.inputs[k].frozen) next().inputs[k].frozen = false;
  }
  for (std::size_t k = 0; k < c.output_offsets.size(); ++k) {
    if (c.output_offsets[k] != 0) next().output_offsets[k] = 0;
    if (c.output_offsets[k] > 1) next().output_offsets[k] = 1;
  }
  return cases;
}

// The row-major index in `to` of the element whose coordinates in `from` are mapped by `move(coordinate, d)`.
template <class Move>
Index moved(Index index, const Shape& from, const Shape& to, Move move) {
  Index result = 0;
  Index stride = 1;
  for (std::size_t d = from.size(); d-- > 0;) {
    result += move(index % from[d], d) * stride;
    index /= from[d];
    stride *= to[d];
  }
  return result;
}

// A run along one dimension keeps its share of it. False if nothing is left.
bool fit(runner::Run& run, const Shape& from, const Shape& to) {
  const std::vector<Index> old_strides = runner::row_major_strides(from);
  for (std::size_t d = from.size(); d-- > 0;) {
    const Index stride = old_strides[d];
    if (run.period != from[d] * stride || run.first % stride != 0 || run.end % stride != 0) continue;
    const Index new_stride = runner::row_major_strides(to)[d];
    // What the run left out at either end, it still does.
    const auto scaled = [&](Index at) { return static_cast<double>(at) / stride / from[d] * to[d]; };
    const auto first = static_cast<Index>(std::ceil(scaled(run.first)));
    const auto end = static_cast<Index>(std::floor(scaled(run.end)));
    run = {to[d] * new_stride, first * new_stride, end * new_stride, run.value};
    return first < end;
  }
  return true;
}

// Listed values keep their leading or trailing block. Planted ones are pulled inside, so the last stays last.
void fit(Values& values, const Shape& from, const Shape& to, bool trailing) {
  const Index count = runner::element_count(to);
  if (values.rule == Rule::listed) {
    const auto shift = [&](Index at, std::size_t d) { return trailing ? at + from[d] - to[d] : at; };
    std::vector<double> block(count);
    for (Index k = 0; k < count; ++k) block[k] = values.listed.at(moved(k, to, from, shift));
    values.listed = std::move(block);
  }
  for (runner::Run run : std::exchange(values.runs, {})) {
    if (fit(run, from, to)) values.runs.push_back(run);
  }
  if (count == 0) values.planted.clear();
  for (auto& [index, value] : values.planted) {
    index = moved(index, from, to, [&](Index at, std::size_t d) { return std::min(at, to[d] - 1); });
  }
  const auto index_of = &std::pair<Index, double>::first;
  std::ranges::stable_sort(values.planted, {}, index_of);
  const auto same_index = [](const auto& a, const auto& b) { return a.first == b.first; };
  values.planted.erase(std::unique(values.planted.begin(), values.planted.end(), same_index),
                       values.planted.end());
}

// None if the operator rejects the new sizes.
std::optional<Case> resized(Case c, const Sizes& sizes, bool trailing) {
  if (c.op->reject && c.op->reject(sizes)) return std::nullopt;
  for (const auto& [k, values] : contents_of(c)) {
    const Shape from = c.op->inputs[k].shape(c.sizes);
    const Shape to = c.op->inputs[k].shape(sizes);
    // Listed values cannot fill an array that has grown.
    if (values->rule == Rule::listed && !std::ranges::equal(from, to, std::greater_equal{}))
      return std::nullopt;
    fit(*values, from, to, trailing);
  }
  c.sizes = sizes;
  return c;
}

// Faults are seldom monotonic in a size, so the usual places come first, and then bisection.
std::vector<Index> smaller_than(Index size) {
  std::vector<Index> sizes{0, 1, 2, 3, 4, 5, 6, 7};
  for (Index power = 8; power < std::min(size, Index{1} << 62); power *= 2) {
    sizes.insert(sizes.end(), {power, power + 1});
  }
  for (Index step = size / 2; step > 0; step /= 2) sizes.push_back(size - step);
  std::erase_if(sizes, [&](Index candidate) { return candidate >= size; });
  return sizes;
}

std::vector<Sizes> smaller_sizes(const Case& c) {
  const Contract& op = *c.op;
  std::vector<Sizes> all;
  // With many axes, one at a time takes too long.
  if (c.sizes.size() > 2 && !op.draw_sizes) {
    for (const Index most : {1, 2, 4}) {
      Sizes sizes = c.sizes;
      for (Index& size : sizes) size = std::min(size, most);
      if (fitted(op, sizes) != fitted(op, c.sizes)) all.push_back(fitted(op, sizes));
    }
  }
  for (std::size_t turn = 0; turn < c.sizes.size(); ++turn) {
    // Where sizes depend on each other, the later ones are a window into what the earlier ones describe.
    const bool dependent = static_cast<bool>(op.draw_sizes);
    const std::size_t axis = dependent ? c.sizes.size() - 1 - turn : turn;
    for (const Index size : smaller_than(c.sizes[axis])) {
      Sizes sizes = c.sizes;
      sizes[axis] = size;
      sizes[axis] = fitted(op, sizes)[axis];
      if (sizes[axis] >= c.sizes[axis] || (size == 0 && op.sizes[axis].of_parameters)) continue;
      all.push_back(sizes);
      // The window's end stays, and its start moves up.
      if (dependent && turn == 0 && axis > 0 && c.inputs.empty()) {
        all.emplace_back(sizes)[axis - 1] += c.sizes[axis] - size;
      }
    }
  }
  // A constraint may let sizes fall only together.
  if (op.repair && c.sizes.size() > 1) {
    for (const Index most : smaller_than(std::ranges::max(c.sizes))) {
      Sizes sizes = c.sizes;
      for (Index& size : sizes) size = std::min(size, std::max<Index>(most, 1));
      if (fitted(op, sizes) != c.sizes) all.push_back(fitted(op, sizes));
    }
  }
  return all;
}

bool plainer(double candidate, double value) {
  const auto rank = [](double x) { return x == 1 ? 0 : x == 0 && !std::signbit(x) ? 1 : x == 2 ? 2 : 3; };
  return rank(candidate) < rank(value);
}

// Plainer numbers. Only `values` has zeros and negative ones; rounding to one digit makes neither.
std::vector<double> plainer_than(double value, const Case& c) {
  std::vector<double> numbers;
  for (const double number : {1.0, 0.0, 2.0}) {
    if (plainer(number, value) && (number != 0 || c.domain == Domain::values)) numbers.push_back(number);
  }
  if (std::isnormal(round_to(c.precision, value))) {
    const double unit = std::pow(10, std::floor(std::log10(std::abs(value))));
    const double brief = round_to(c.precision, std::round(value / unit) * unit);
    if (std::isfinite(brief) && std::abs(brief - value) > 0x1p-20 * std::abs(value)) numbers.push_back(brief);
  }
  return numbers;
}

Cases plainer_contents(const Case& c) {
  Cases cases;
  Case original = c;
  const auto contents = contents_of(original);
  for (std::size_t k = 0; k < contents.size(); ++k) {
    const Values& values = *contents[k].second;
    const auto next = [&]() -> Values& { return *contents_of(cases.emplace_back(c))[k].second; };
    for (std::size_t p = 0; p < values.planted.size(); ++p) {
      auto& planted = next().planted;
      planted.erase(planted.begin() + p);
    }
    for (std::size_t r = 0; r < values.runs.size(); ++r) {
      auto& runs = next().runs;
      runs.erase(runs.begin() + r);
    }
    if (values.rule != Rule::constant)
      next() = {.rule = Rule::constant, .first = 1, .planted = values.planted, .runs = values.runs};
  }
  for (std::size_t k = 0; k < c.scalars.size(); ++k) {
    const double nominal = c.op->scalars[k].nominal;
    if (c.scalars[k] == nominal) continue;
    cases.emplace_back(c).scalars[k] = nominal;
    for (const double number : plainer_than(c.scalars[k], c)) cases.emplace_back(c).scalars[k] = number;
  }
  return cases;
}

Cases plainer_elements(const Case& c) {
  Cases cases;
  Case original = c;
  const auto contents = contents_of(original);
  for (std::size_t k = 0; k < contents.size(); ++k) {
    const std::vector<double>& listed = contents[k].second->listed;
    const reference::ArraySpec& spec = c.op->inputs[contents[k].first];
    const Index side = spec.upper_triangular ? spec.shape(c.sizes).back() : 0;
    for (Index index = 0; index < std::ssize(listed); ++index) {
      if (side != 0 && index % side < index / side) continue;
      for (const double number : plainer_than(listed[index], c)) {
        contents_of(cases.emplace_back(c))[k].second->listed[index] = number;
      }
    }
  }
  return cases;
}

// The same case, with every value written out.
Case listed(const Case& c) {
  Case result = c;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    const auto list = [&](bool second_call) {
      return Values{.rule = Rule::listed, .listed = runner::logical_values(raw_tensor(c, k, second_call))};
    };
    if (!is_shrunk(c, k)) continue;
    result.inputs[k].values = list(false);
    if (c.again) result.inputs[k].again = list(true);
  }
  return result;
}

Case minimise(const Case& c, Cases (*steps)(const Case&), const std::function<bool(const Case&)>& fails) {
  const auto shrinks = [steps](const Case& from) { return rc::seq::fromContainer(steps(from)); };
  return rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(Case(c), shrinks), fails).first;
}

// A problem's shapes are slow to find, so a candidate is made only when its turn comes.
Case minimise_sizes(Case c, const std::function<bool(const Case&)>& fails,
                    const std::function<bool()>& has_budget) {
  const bool listed =
      std::ranges::any_of(c.inputs, [](const Input& in) { return in.values.rule == Rule::listed; });
  // Each success starts the candidates afresh, and most of them have been tried.
  std::set<Sizes> tried;
  const auto improves = [&](const Sizes& sizes) {
    if (!has_budget() || (!tried.insert(sizes).second && !listed)) return false;
    for (const bool trailing : {false, true}) {
      std::optional<Case> smaller = trailing && !listed ? std::nullopt : resized(c, sizes, trailing);
      if (!smaller || !fails(*smaller)) continue;
      c = std::move(*smaller);
      return true;
    }
    return false;
  };
  while (std::ranges::any_of(smaller_sizes(c), improves)) {
  }
  return c;
}

}  // namespace

std::vector<Case> simpler_cases(const Case& c) {
  Cases cases;
  for (const Sizes& sizes : c.domain == Domain::nominal ? std::vector<Sizes>{} : smaller_sizes(c)) {
    if (std::optional<Case> smaller = resized(c, sizes, false)) cases.push_back(std::move(*smaller));
  }
  for (const auto steps : {shorter_history, plainer_options, plainer_contents, plainer_elements})
    std::ranges::move(steps(c), std::back_inserter(cases));
  // Constants are not listed, or listing and plainer_contents() would undo each other for ever.
  Case copy = c;
  const bool drawn = std::ranges::any_of(contents_of(copy), [](const auto& each) {
    return each.second->rule != Rule::listed && each.second->rule != Rule::constant;
  });
  if (drawn && largest_array(*c.op, c.sizes) <= most_listed) cases.push_back(listed(c));
  std::erase_if(cases, [&](const Case& other) { return find_defect(other) || !keeps_domain(c, other); });
  return cases;
}

Case shrink(Case c, const std::function<bool(const Case&)>& fails, const std::function<bool()>& has_budget) {
  const Case original = c;
  const auto accepts = [&](const Case& smaller) {
    return has_budget() && !find_defect(smaller) && keeps_domain(original, smaller) && fails(smaller);
  };
  c = minimise(c, shorter_history, accepts);
  if (c.domain == Domain::nominal) return c;
  c = minimise(minimise_sizes(c, accepts, has_budget), plainer_options, accepts);
  c = minimise_sizes(minimise(c, plainer_contents, accepts), accepts, has_budget);
  // A rule's values move when a size changes; listed ones can be cut down to those that matter.
  if (c.inputs.empty() || largest_array(*c.op, c.sizes) > most_cropped) return c;
  Case cropped = minimise_sizes(listed(c), accepts, has_budget);
  if (largest_array(*c.op, cropped.sizes) <= most_listed) return minimise(cropped, plainer_elements, accepts);
  return cropped.sizes == c.sizes ? c : cropped;
}

}  // namespace warpcheck::properties
