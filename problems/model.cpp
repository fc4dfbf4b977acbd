#include "problems/model.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "properties/judge/beyond_reference.h"
#include "runner/subject.h"

namespace warpcheck::problems {
namespace {

using Json = nlohmann::json;

constexpr std::size_t most_remembered_shapes = 1 << 14;
// A case needs its structured inputs several times over, and a report needs those of its small cases.
constexpr std::size_t most_remembered_inputs = 256;
constexpr std::size_t most_remembered_elements = 1 << 22;

Description::Argument read_argument(const Json& json) {
  Description::Argument argument{.name = json.at("name"),
                                 .kind = json.value("kind", "tensor"),
                                 .type = json.value("type", ""),
                                 .structured = json.value("structured", false),
                                 .varied = json.value("varied", false),
                                 .patterns = json.value("patterns", Json::array()),
                                 .sources = json.value("sources", Json::array()),
                                 .exact = json.value("exact", false),
                                 .has_view = json.value("has_view", false),
                                 .unwritten = json.value("unwritten", false),
                                 .scratch = json.value("scratch", false)};
  if (json.contains("usual")) argument.usual = {json["usual"][0], json["usual"][1]};
  if (json.contains("nominal"))
    argument.nominal = std::strtod(json["nominal"].get<std::string>().c_str(), nullptr);
  return argument;
}

Growth read_growth(const Json& json) {
  Growth growth{json.at("at_base"), json.at("powers"), json.at("shifts")};
  if (!json.at("at_nominal").is_null()) growth.at_nominal = json["at_nominal"];
  return growth;
}

Description::Declared read_declared(const Json& json) {
  using Layouts = reference::ArraySpec::Layouts;
  Description::Declared declared{.allow = json.at("allow"),
                                 .layouts = json.at("layouts") == "any"    ? Layouts::any
                                            : json.at("layouts") == "rows" ? Layouts::rows
                                                                           : Layouts::contiguous,
                                 .has_reference = json.at("has_reference"),
                                 .needs_backward = json.at("needs_backward"),
                                 .rejection = json.at("rejection")};
  for (const Json& law : json.at("laws"))
    declared.laws.push_back({law.at("name"), law.at("statement"), law.at("scaled")});
  return declared;
}

// NaN too is equal to itself here.
bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0);
}

Json question_of(const EstimateRequest& request, const char* ask) {
  std::vector<std::string_view> allowed;
  for (const auto& [name, flag] : reference::allowance_names) {
    if (request.allowances.*flag) allowed.push_back(name);
  }
  return {{"ask", ask},
          {"sizes", request.sizes},
          {"scalars", request.scalars},
          {"calls", request.calls},
          {"shapes", request.shapes},
          {"parameters", request.parameters},
          {"ordinary", request.ordinary},
          {"thorough", request.thorough},
          {"backward", request.backward},
          {"allow", allowed}};
}

}  // namespace

template <class Json>
Message Model::ask(Json question, std::span<const double> values) {
  if (!key_.name.empty()) question.update({{"spec", key_.name}, {"chosen", key_.chosen}});
  return file_.ask(question.dump(-1, ' ', false, Json::error_handler_t::replace), values);
}

void Model::rest() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(structured_, [](const Structured& each) { return each.raw.values.size() > 64; });
}

std::optional<Description> Model::describe() {
  const Json json = Json::parse(ask(Json{{"ask", "describe"}}).json);
  if (json.empty()) return std::nullopt;
  Description description{.kept = json.at("kept"),
                          .constructor_arguments = json.at("constructor"),
                          .output_types = json.at("outputs"),
                          .stateful = json.at("stateful"),
                          .dropouts = json.at("dropouts"),
                          .changed_arguments = json.at("changed_arguments"),
                          .orders = json.at("orders"),
                          .partly_written = json.at("partly_written")};
  if (json.contains("declared")) description.declared = read_declared(json["declared"]);
  for (const Json& each : json.at("changed_state")) description.changed_state.push_back(read_argument(each));
  for (const Json& size : json.at("sizes")) {
    description.sizes.push_back({.name = size.at("name"),
                                 .nominal = size.at("nominal"),
                                 .least = size.at("least"),
                                 .multiple = size.at("multiple"),
                                 .of_parameters = size.at("of_parameters")});
    if (!size.at("most").is_null()) description.sizes.back().most = size["most"];
    description.base.push_back(size.at("base"));
  }
  for (const Json& each : json.at("settings"))
    description.settings.push_back(
        {each.at("name"), each.at("nominal"), each.at("nominal"), each.at("others")});
  for (const Json& each : json.at("arguments")) description.arguments.push_back(read_argument(each));
  for (const Json& each : json.at("parameters")) description.parameters.push_back(read_argument(each));
  for (const Json& each : json.at("growths")) description.growths.push_back(read_growth(each));
  description.steps = read_growth(json.at("steps"));
  return description;
}

std::shared_ptr<const Shapes> Model::shapes(const Sizes& sizes) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = shapes_.find(sizes); known != shapes_.end()) return known->second;
  if (shapes_.size() >= most_remembered_shapes) shapes_.clear();
  const Json json = Json::parse(ask(Json{{"ask", "shapes"}, {"sizes", sizes}}).json);
  Shapes shapes;
  if (json.contains("rejected")) {
    shapes.rejected = json["rejected"].get<std::string>();
  } else {
    shapes = {std::nullopt, json.at("inputs"), json.at("outputs"), json.at("constructor"),
              json.at("forward")};
    shapes.largest = json.at("largest");
    for (const Json& view : json.at("views")) shapes.views.push_back({view.at(0), view.at(1)});
  }
  return shapes_[sizes] = std::make_shared<const Shapes>(std::move(shapes));
}

Sizes Model::repair(const Sizes& sizes, std::size_t kept) {
  return Json::parse(ask(Json{{"ask", "repair"}, {"sizes", sizes}, {"kept", kept}}).json)
      .value("sizes", sizes);
}

std::optional<std::vector<double>> Model::structured(const Sizes& sizes, std::size_t input,
                                                     const reference::RawValues& raw, bool large) {
  const Index count = runner::element_count(shapes(sizes)->inputs.at(input));
  if (count == 0) return std::vector<double>{};
  const std::scoped_lock lock(mutex_);
  std::size_t elements = 0;
  for (auto known = structured_.begin(); known != structured_.end(); ++known) {
    if (known->input == input && known->sizes == sizes && known->raw.patterns == raw.patterns &&
        same_bits(known->raw.values, raw.values))
      return known->values;
    if ((elements += known->raw.values.size()) <= most_remembered_elements) continue;
    structured_.erase(known + 1, structured_.end());
    break;
  }
  if (structured_.size() >= most_remembered_inputs) structured_.pop_back();
  const Json request{{"ask", "structured"},
                     {"sizes", sizes},
                     {"input", input},
                     {"large", large},
                     {"patterns", raw.patterns}};
  Message answer = ask(request, raw.values);
  structured_.push_front({sizes, input, raw});
  if (std::ssize(answer.values) == count) structured_.front().values = std::move(answer.values);
  return structured_.front().values;
}

std::optional<Estimate> Model::estimate(const EstimateRequest& request) {
  const Json question = question_of(request, "estimate");
  const std::scoped_lock lock(mutex_);
  // Each failure halves what may be asked, so there are few of them, however many cases there are.
  if (exhaustion_ && 2 * request.values.size() >= exhaustion_->values)
    throw properties::BeyondReference(exhaustion_->lacking);
  Message answer;
  try {
    answer = ask(question, request.values);
  } catch (const properties::BeyondReference& limit) {
    exhaustion_ = {request.values.size(), limit.lacking()};
    throw;
  }
  const Json json = Json::parse(answer.json);
  if (json.contains("rejected")) return std::nullopt;
  return Estimate{json.at("shapes"), std::move(answer.values), json.at("tree_share")};
}

std::optional<reference::Bias> Model::bias(const EstimateRequest& request, std::size_t output) {
  Json question = question_of(request, "bias");
  question["output"] = output;
  const Json json = Json::parse(ask(question, request.values).json);
  if (!json.contains("found")) return std::nullopt;
  return reference::Bias{json.at("found"), json.at("allowed")};
}

reference::LawResult Model::law(std::size_t law, const EstimateRequest& request,
                                const reference::Trial& trial, double factor) {
  using Status = reference::LawResult::Status;
  Json question = question_of(request, "law");
  question.update({{"law", law}, {"outputs", trial.shapes}, {"types", trial.types}, {"factor", factor}});
  const Json json = Json::parse(ask(question, request.values).json);
  if (!json.contains("breach")) return {Status::not_applicable};
  return json["breach"].is_null() ? reference::LawResult{}
                                  : reference::LawResult{Status::broken, json["breach"]};
}

std::vector<Window> Model::windows(bool thorough) {
  const std::scoped_lock lock(mutex_);
  if (windows_.contains(thorough)) return windows_.at(thorough);
  const Json json = Json::parse(ask(Json{{"ask", "windows"}, {"thorough", thorough}}).json);
  std::vector<Window>& windows = windows_[thorough];
  for (const Json& each : json.value("windows", Json::array())) {
    windows.push_back({each.at("output_dim"), each.at("input_dims"), each.at("input_step"),
                       each.at("output_step"), each.at("margin"), each.at("outputs")});
  }
  return windows;
}

Gradients Model::gradients() {
  const Json json = Json::parse(ask(Json{{"ask", "backward"}}).json);
  if (json.contains("rejected")) return {};
  return {json.at("results"), json.at("inputs"), json.at("required")};
}

std::optional<Fold> Model::fold() {
  const std::scoped_lock lock(mutex_);
  if (fold_) return *fold_;
  const Json json = Json::parse(ask(Json{{"ask", "fold"}}).json);
  fold_.emplace();
  if (json.contains("inputs")) *fold_ = Fold{json.at("inputs"), json.at("mean"), json.at("terms_are_rows")};
  return *fold_;
}

runner::Operations Model::operations(const Sizes& sizes) {
  return Json::parse(ask(Json{{"ask", "operations"}, {"sizes", sizes}}).json)
      .value("operations", runner::Operations{});
}

std::optional<std::vector<std::size_t>> Model::built_in(const std::vector<std::string>& texts) {
  const Json json = Json::parse(ask(Json{{"ask", "built_in"}, {"texts", texts}}).json);
  return json.contains("axes") ? std::optional(json["axes"].get<std::vector<std::size_t>>()) : std::nullopt;
}

std::vector<runner::StateTensor> Model::initial_state(const Sizes& sizes) {
  const Message answer = ask(Json{{"ask", "state"}, {"sizes", sizes}});
  const Json json = Json::parse(answer.json);
  std::vector<runner::StateTensor> state;
  auto next = answer.values.begin();
  for (const Json& path : json.value("paths", Json::array())) {
    const Shape shape = json.at("shapes").at(state.size());
    const auto first = std::exchange(next, next + runner::element_count(shape));
    state.push_back({path, shape, {first, next}});
  }
  return state;
}

}  // namespace warpcheck::problems
