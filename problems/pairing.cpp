#include "problems/pairing.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace warpcheck::problems {
namespace {

using runner::StateTensor;
using Likeness = bool (*)(const StateTensor&, const StateTensor&);

// Ones and zeros tell nothing of which parameter they are.
bool is_plain(const StateTensor& tensor) {
  const std::vector<double>& values = tensor.values;
  if (values.size() == 1) return values[0] == 0 || values[0] == 1;
  return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
}

std::string leaf(const StateTensor& tensor) { return tensor.path.substr(tensor.path.rfind('.') + 1); }

// A running variance and a weight both start as ones.
int statistic(const StateTensor& tensor) {
  const std::string name = leaf(tensor);
  return name.find("mean") != std::string::npos ? 1 : name.find("var") != std::string::npos ? 2 : 0;
}

bool same_values(const StateTensor& a, const StateTensor& b) {
  return !a.values.empty() && a.values == b.values;
}

// The same values in another order are another layout, which fresh values would not keep.
bool same_slot(const StateTensor& a, const StateTensor& b) {
  if (a.shape != b.shape || statistic(a) != statistic(b)) return false;
  std::vector<double> first = a.values;
  std::vector<double> second = b.values;
  const auto by_bits = [](double x) { return std::bit_cast<std::uint64_t>(x); };
  std::ranges::sort(first, {}, by_bits);
  std::ranges::sort(second, {}, by_bits);
  return first != second;
}

class Matcher {
 public:
  Matcher(std::span<const std::string> paths, std::span<const StateTensor> model,
          std::span<const StateTensor> solution)
      : model_(model), pairs_(paths.size()) {
    for (const std::string& path : paths) {
      const auto found = std::ranges::find(model, path, &StateTensor::path);
      parameters_.push_back(found == model.end() ? nullptr : &*found);
    }
    for (const StateTensor& tensor : solution) free_.push_back(&tensor);
  }

  Pairing run() && {
    take_copies();
    match([](const StateTensor& a, const StateTensor& b) {
      return same_values(a, b) && statistic(a) == statistic(b);
    });
    match(same_slot);
    const auto doubtful = std::ranges::find_if(free_, [&](const StateTensor* tensor) {
      const auto known = [&](const StateTensor& other) { return same_values(*tensor, other); };
      return !is_plain(*tensor) && std::ranges::none_of(model_, known);
    });
    return {std::move(pairs_), doubtful == free_.end() ? "" : (*doubtful)->path};
  }

 private:
  [[nodiscard]] bool waits(std::size_t k) const {
    return parameters_[k] != nullptr && pairs_[k].counterparts.empty();
  }

  void join(std::size_t k, const StateTensor* tensor) {
    pairs_[k].counterparts.push_back(tensor->path);
    pairs_[k].initialised_otherwise = !same_values(*parameters_[k], *tensor);
    std::erase(free_, tensor);
  }

  // Random values name their parameter, under whatever names and in however many copies.
  void take_copies() {
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      if (!waits(k) || is_plain(*parameters_[k])) continue;
      for (const StateTensor* tensor : std::vector(free_)) {
        if (same_values(*parameters_[k], *tensor)) join(k, tensor);
      }
    }
  }

  // By path; then in order, among those that share a last name; then where there is no other choice.
  void match(Likeness alike) {
    for (const int round : {0, 1, 2}) {
      for (std::size_t k = 0; k < pairs_.size(); ++k) {
        if (!waits(k)) continue;
        const auto fits = [&](const StateTensor* parameter, const StateTensor* tensor) {
          const bool named =
              round == 0 ? parameter->path == tensor->path : round == 2 || leaf(*parameter) == leaf(*tensor);
          return named && alike(*parameter, *tensor);
        };
        std::vector<const StateTensor*> candidates;
        std::ranges::copy_if(free_, std::back_inserter(candidates), std::bind_front(fits, parameters_[k]));
        if (candidates.empty()) continue;
        std::size_t rivals = 0;
        for (std::size_t other = 0; other < pairs_.size(); ++other) {
          rivals += waits(other) && fits(parameters_[other], candidates[0]) ? 1 : 0;
        }
        if (rivals == candidates.size() && (round < 2 || rivals == 1)) join(k, candidates[0]);
      }
    }
  }

  std::span<const StateTensor> model_;
  std::vector<const StateTensor*> parameters_;
  std::vector<const StateTensor*> free_;  // Of the solution.
  std::vector<Pair> pairs_;
};

}  // namespace

Pairing pair_parameters(std::span<const std::string> parameters, std::span<const StateTensor> model,
                        std::span<const StateTensor> solution) {
  return Matcher(parameters, model, solution).run();
}

}  // namespace warpcheck::problems
