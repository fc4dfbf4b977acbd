// Expands the lines of forms.txt.
#include <sstream>

#include "executor/conformance/experiment.h"
#include "executor/conformance/random_kernels.h"

namespace warpcheck::conformance {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string replaced(std::string text, const std::string& name, const std::string& value) {
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;)
    text.replace(at, name.size(), value);
  return text;
}

void expand_choices(const std::string& form, std::vector<Experiment>& experiments) {
  const std::size_t open = form.find('(');
  if (open == std::string::npos) return experiments.push_back(make_experiment(form, form));
  const std::size_t close = form.find(')', open);
  for (const std::string& choice : split(form.substr(open + 1, close - open - 1), '/')) {
    expand_choices(std::string(form).replace(open, close - open + 1, choice), experiments);
  }
}

void expand_variables(std::span<const std::string> variables, const std::string& form,
                      std::vector<Experiment>& experiments) {
  if (variables.empty()) return expand_choices(form, experiments);
  const std::string name{'$', variables.front().front()};
  for (const std::string& value : split(variables.front().substr(2), ','))
    expand_variables(variables.subspan(1), replaced(form, name, value), experiments);
}

}  // namespace

std::vector<Experiment> all_experiments(std::string_view forms) {
  std::vector<Experiment> experiments;
  std::vector<std::pair<std::string, std::string>> definitions;
  for (std::string line : split(std::string(forms), '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    for (const auto& [name, text] : definitions) line = replaced(line, name, text);
    const std::size_t colon = line.find(" : ");
    if (line.starts_with('$')) {
      definitions.emplace_back(line.substr(0, line.find(' ')), line.substr(line.find(" = ") + 3));
    } else if (line == "random kernels") {
      for (std::uint64_t seed = 0; seed < random_kernel_count; ++seed)
        experiments.push_back(make_experiment("random kernel " + std::to_string(seed), random_kernel(seed)));
    } else if (colon == std::string::npos) {
      expand_choices(line, experiments);
    } else {
      expand_variables(split(line.substr(0, colon), ' '), line.substr(colon + 3), experiments);
    }
  }
  return experiments;
}

}  // namespace warpcheck::conformance
