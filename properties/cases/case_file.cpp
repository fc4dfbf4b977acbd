#include "properties/cases/case_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "properties/cases/describe.h"
#include "properties/cases/sizes.h"
#include "properties/settings.h"

namespace warpcheck::properties {
namespace {

using Json = nlohmann::ordered_json;
using runner::Rule;

constexpr int format_version = 1;
constexpr std::array<std::string_view, 2> precision_names{"float32", "float64"};
constexpr std::array<std::string_view, 3> extent_names{"automatic", "sampled", "full"};

// JSON has no NaN or infinity, and some tools drop the sign of zero.
Json write_number(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (value == 0 && std::signbit(value)) return "-0";
  return value;
}

// Elements are rounded to their type when used, so 0.1 can stand for 0.10000000149011612.
Json write_element(double value, runner::ElementType type) {
  const std::string text = describe(value, type);
  double brief = value;
  std::from_chars(text.data(), text.data() + text.size(), brief);
  return write_number(runner::round_to(type, brief) == runner::round_to(type, value) ? brief : value);
}

Json write_values(const runner::Values& values, runner::ElementType type) {
  Json json{{"rule", runner::name(values.rule)}};
  if (values.rule == Rule::listed) {
    json["values"] = Json::array();
    for (const double value : values.listed) json["values"].push_back(write_element(value, type));
  } else if (values.rule == Rule::constant) {
    json["value"] = write_element(values.first, type);
  } else {
    json["seed"] = values.seed;
    if (values.rule != Rule::edges && values.rule != Rule::specials) {
      json["from"] = write_number(values.first);
      json["to"] = write_number(values.second);
    }
  }
  if (!values.pattern.empty()) json["pattern"] = values.pattern;
  for (const runner::Run& run : values.runs) {
    json["runs"].push_back({{"period", run.period},
                            {"first", run.first},
                            {"end", run.end},
                            {"value", write_element(run.value, type)}});
  }
  for (const auto& [index, value] : values.planted) {
    json["planted"].push_back({{"index", index}, {"value", write_element(value, type)}});
  }
  return json;
}

Json write_input(const Case& c, std::size_t k) {
  const Input& input = c.inputs[k];
  if (input.same_as) return {{"same_as", c.op->inputs[*input.same_as].name}};
  const runner::ElementType type = element_type(c.op->inputs[k], c.precision);
  Json json{{"contents", write_values(input.values, type)}};
  if (c.again) json["contents_again"] = write_values(input.again, type);
  if (input.layout.offset != 0) json["offset"] = input.layout.offset;
  if (input.layout.transposed) json["transposed"] = true;
  if (input.layout.step != 1) json["step"] = input.layout.step;
  if (input.layout.padding != 0) json["padding"] = input.layout.padding;
  if (input.layout.expanded) json["expanded"] = *input.layout.expanded;
  if (input.layout.broadcast) json["broadcast"] = true;
  if (!input.layout.order.empty()) json["order"] = input.layout.order;
  return json;
}

void write_case(const Case& c, Json& json) {
  const Contract& op = *c.op;
  json["domain"] = name(c.domain);
  for (const reference::Choice& choice : op.choices)
    json["choices"][choice.name] = choice.options[choice.chosen];
  if (op.forward != nullptr) json["backward"] = true;
  json["precision"] = precision_names.at(static_cast<std::size_t>(c.precision));
  for (std::size_t k = 0; k < c.sizes.size(); ++k) json["sizes"][op.sizes[k].name] = c.sizes[k];
  for (const reference::Setting& setting : op.settings) {
    if (setting.value != setting.nominal) json["settings"][setting.name] = setting.value;
  }
  for (std::size_t k = 0; k < c.scalars.size(); ++k) {
    json["scalars"][op.scalars[k].name] = write_number(c.scalars[k]);
  }
  for (std::size_t k = 0; k < c.inputs.size(); ++k) json["inputs"][op.inputs[k].name] = write_input(c, k);
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (c.inputs[k].frozen) json["frozen"].push_back(op.inputs[k].name);
  }
  for (std::size_t k = 0; k < c.output_offsets.size(); ++k) {
    if (c.output_offsets[k] != 0) json["outputs"][op.outputs[k].name]["offset"] = c.output_offsets[k];
  }
  if (c.extent != executor::Extent::automatic) {
    json["extent"] = extent_names.at(static_cast<std::size_t>(c.extent));
  }
  if (c.seed != 0) json["seed"] = c.seed;
  if (c.trace_all_writes) json["trace_all_writes"] = true;
  if (c.finish_short_launches) json["finish_short_launches"] = true;
  if (c.needs_kernels_work) json["needs_kernels_work"] = true;
  if (c.schedule != 0) json["schedule"] = c.schedule;
  if (c.other_schedule) json["other_schedule"] = *c.other_schedule;
  if (c.configuration != 0) json["configuration"] = c.configuration;
  if (c.side_stream) json["side_stream"] = true;
  if (c.initial_parameters) json["initial_parameters"] = true;
  if (c.again) json["again"] = true;
  if (c.law) json["law"] = {{"name", c.law->name}, {"salt", c.law->salt}};
  for (const Case& earlier : c.history) write_case(earlier, json["history"].emplace_back());
}

// A JSON value that knows its place in the file, for error messages.
class Field {
 public:
  Field(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

  [[noreturn]] void fail(const std::string& problem) const {
    throw CaseError(path_.empty() ? problem : path_ + ": " + problem);
  }

  // A misspelt field would otherwise run another case than the one that was meant.
  void allow_only(const std::vector<std::string_view>& keys) const {
    expect(json_->is_object(), "an object");
    for (const auto& item : json_->items()) {
      if (std::ranges::count(keys, item.key()) == 0) {
        fail(fmt::format("unknown field '{}'; the fields here are {}", item.key(), list(keys)));
      }
    }
  }

  [[nodiscard]] std::optional<Field> find(const std::string& key) const {
    expect(json_->is_object(), "an object");
    const auto found = json_->find(key);
    if (found == json_->end() || found->is_null()) return std::nullopt;
    return Field(*found, path_.empty() ? key : path_ + "." + key);
  }

  Field operator[](const std::string& key) const {
    const std::optional<Field> field = find(key);
    if (!field) fail(fmt::format("the field '{}' is missing", key));
    return *field;
  }

  [[nodiscard]] std::vector<Field> elements() const {
    expect(json_->is_array(), "an array");
    std::vector<Field> fields;
    for (const Json& element : *json_)
      fields.emplace_back(element, fmt::format("{}[{}]", path_, fields.size()));
    return fields;
  }

  [[nodiscard]] std::string text() const {
    expect(json_->is_string(), "a string");
    return json_->get<std::string>();
  }

  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) fail(fmt::format("'{}' is not one of {}", text(), list(names)));
    return found - names.begin();
  }

  [[nodiscard]] bool flag() const {
    expect(json_->is_boolean(), "true or false");
    return json_->get<bool>();
  }

  [[nodiscard]] std::uint64_t natural() const {
    if (json_->is_number_unsigned()) return json_->get<std::uint64_t>();
    const double value = json_->is_number() ? json_->get<double>() : -1;
    expect(value >= 0 && value <= 0x1p53 && value == std::floor(value),
           "a whole number that is not negative");
    return static_cast<std::uint64_t>(value);
  }

  [[nodiscard]] Index index() const {
    expect(natural() <= std::numeric_limits<Index>::max(), "a number below 2^63");
    return static_cast<Index>(natural());
  }

  [[nodiscard]] Index integer() const {
    const double value = json_->is_number() ? json_->get<double>() : NAN;
    expect(std::abs(value) <= 0x1p31 && value == std::floor(value), "a whole number of at most 2^31");
    return static_cast<Index>(value);
  }

  [[nodiscard]] double number() const {
    if (json_->is_number()) return json_->get<double>();
    const std::string word = json_->is_string() ? text() : "";
    double value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    expect(error == std::errc{} && end == word.data() + word.size(), R"(a number, "nan", "inf" or "-inf")");
    return value;
  }

 private:
  static std::string list(std::span<const std::string_view> names) {
    std::string text;
    for (const std::string_view name : names) text += fmt::format("{}{}", text.empty() ? "" : ", ", name);
    return text.empty() ? "none" : text;
  }

  void expect(bool holds, std::string_view what) const {
    if (holds) return;
    const std::string found =
        json_->is_structured() ? std::string("an ") + json_->type_name() : json_->dump();
    fail(fmt::format("expected {}, found {}", what, found));
  }

  const Json* json_;
  std::string path_;
};

template <class Specs>
std::vector<std::string_view> names_of(const Specs& specs) {
  std::vector<std::string_view> names;
  names.reserve(specs.size());
  for (const auto& spec : specs) names.emplace_back(spec.name);
  return names;
}

// The object under `key`, which must have exactly one member for each spec.
template <class Specs>
std::vector<Field> members(const Field& parent, const std::string& key, const Specs& specs) {
  if (specs.empty() && !parent.find(key)) return {};
  const Field object = parent[key];
  object.allow_only(names_of(specs));
  std::vector<Field> fields;
  fields.reserve(specs.size());
  for (const auto& spec : specs) fields.push_back(object[spec.name]);
  return fields;
}

runner::Values read_values(const Field& field) {
  const std::optional<Rule> rule = runner::rule_named(field["rule"].text());
  if (!rule) field["rule"].fail(fmt::format("there is no rule named '{}'", field["rule"].text()));
  runner::Values values{.rule = *rule};
  const auto allow = [&](std::vector<std::string_view> keys) {
    keys.insert(keys.begin(), "rule");
    keys.insert(keys.end(), {"planted", "runs", "pattern"});
    field.allow_only(keys);
  };
  if (rule == Rule::listed) {
    allow({"values"});
    for (const Field& element : field["values"].elements()) values.listed.push_back(element.number());
  } else if (rule == Rule::constant) {
    allow({"value"});
    values.first = field["value"].number();
  } else if (rule == Rule::edges || rule == Rule::specials) {
    allow({"seed"});
    values.seed = field["seed"].natural();
  } else {
    allow({"seed", "from", "to"});
    values.seed = field["seed"].natural();
    values.first = field["from"].number();
    values.second = field["to"].number();
  }
  if (const auto pattern = field.find("pattern")) values.pattern = pattern->text();
  if (const auto runs = field.find("runs")) {
    for (const Field& run : runs->elements()) {
      run.allow_only({"period", "first", "end", "value"});
      values.runs.push_back(
          {run["period"].index(), run["first"].index(), run["end"].index(), run["value"].number()});
    }
  }
  if (const auto planted = field.find("planted")) {
    for (const Field& element : planted->elements()) {
      element.allow_only({"index", "value"});
      values.planted.emplace_back(element["index"].index(), element["value"].number());
    }
  }
  return values;
}

Input read_input(const Field& field, const Case& c) {
  if (const auto other = field.find("same_as")) {
    field.allow_only({"same_as"});
    return {.same_as = other->one_of(names_of(c.op->inputs))};
  }
  field.allow_only({"contents", "contents_again", "offset", "transposed", "step", "padding", "expanded",
                    "broadcast", "order"});
  Input input{.values = read_values(field["contents"])};
  if (c.again) input.again = read_values(field["contents_again"]);
  if (const auto offset = field.find("offset")) input.layout.offset = offset->index();
  if (const auto transposed = field.find("transposed")) input.layout.transposed = transposed->flag();
  if (const auto step = field.find("step")) input.layout.step = step->index();
  if (const auto padding = field.find("padding")) input.layout.padding = padding->index();
  if (const auto expanded = field.find("expanded")) input.layout.expanded = expanded->natural();
  if (const auto broadcast = field.find("broadcast")) input.layout.broadcast = broadcast->flag();
  if (const auto order = field.find("order")) {
    for (const Field& dimension : order->elements()) input.layout.order.push_back(dimension.natural());
  }
  return input;
}

void read_options(const Field& field, Case& c) {
  if (const auto extent = field.find("extent")) {
    c.extent = static_cast<executor::Extent>(extent->one_of(extent_names));
  }
  if (const auto seed = field.find("seed")) c.seed = seed->natural();
  if (const auto traced = field.find("trace_all_writes")) c.trace_all_writes = traced->flag();
  if (const auto finished = field.find("finish_short_launches")) c.finish_short_launches = finished->flag();
  if (const auto needed = field.find("needs_kernels_work")) c.needs_kernels_work = needed->flag();
  if (const auto schedule = field.find("schedule")) c.schedule = schedule->natural();
  if (const auto other = field.find("other_schedule")) c.other_schedule = other->natural();
  if (const auto picked = field.find("configuration")) c.configuration = picked->natural();
  if (const auto side_stream = field.find("side_stream")) c.side_stream = side_stream->flag();
  if (const auto initial = field.find("initial_parameters")) c.initial_parameters = initial->flag();
  if (const auto again = field.find("again")) c.again = again->flag();
  if (const auto law = field.find("law")) {
    law->allow_only({"name", "salt"});
    c.law = LawChoice{(*law)["name"].text(), (*law)["salt"].natural()};
  }
}

// Those that the case leaves out are nominal, so that a spec may gain a choice and keep its cases.
const Contract* with_choices(const Field& field, const Contract& op) {
  const std::optional<Field> choices = field.find("choices");
  if (!choices) return &op;
  choices->allow_only(names_of(op.choices));
  std::vector<std::size_t> chosen;
  for (const reference::Choice& choice : op.choices) {
    const std::vector<std::string_view> options(choice.options.begin(), choice.options.end());
    const std::optional<Field> option = choices->find(choice.name);
    chosen.push_back(option ? option->one_of(options) : 0);
  }
  const Contract* variant = chosen.empty() ? &op : op.with_choices(chosen);
  if (variant == nullptr) choices->fail("the spec's assumptions exclude these together");
  return variant;
}

const Contract* read_pass(const Field& field, const Contract& forward) {
  const std::optional<Field> flag = field.find("backward");
  if (!flag || !flag->flag()) return &forward;
  const Contract* backward = forward.backward ? forward.backward() : nullptr;
  if (backward == nullptr) flag->fail(forward.name + " has no gradients");
  return backward;
}

// Those that the case leaves out are nominal.
const Contract* with_settings(const Field& field, const Contract& op) {
  const std::optional<Field> settings = field.find("settings");
  if (!settings) return &op;
  settings->allow_only(names_of(op.settings));
  std::vector<Index> values = setting_values(op);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (const auto value = settings->find(op.settings[k].name)) values[k] = value->integer();
  }
  return values.empty() ? &op : &op.with_settings(values, false);
}

// A problem or a spec may gain a size, and keep its cases.
Sizes read_sizes(const Field& field, const Contract& op) {
  if ((op.c_parameters.empty() || op.sizes.empty()) && !field.find("sizes")) return nominal_sizes(op);
  const Field given = field["sizes"];
  given.allow_only(names_of(op.sizes));
  Sizes sizes;
  for (const reference::SizeSpec& size : op.sizes) {
    const bool is_new = op.c_parameters.empty() && !given.find(size.name);
    sizes.push_back(is_new ? size.nominal : given[size.name].index());
  }
  return sizes;
}

Case read_case(const Field& field, const Contract& forward, std::vector<std::string_view> keys) {
  const Contract& op = *with_settings(field, *read_pass(field, *with_choices(field, forward)));
  keys.insert(keys.end(), {"choices", "backward", "frozen"});
  keys.insert(keys.end(),
              {"domain", "precision", "sizes", "settings", "scalars", "inputs", "outputs", "extent", "seed",
               "schedule", "other_schedule", "side_stream", "again", "law", "initial_parameters",
               "trace_all_writes", "finish_short_launches", "needs_kernels_work", "configuration"});
  field.allow_only(keys);
  Case c{.op = &op, .precision = static_cast<Precision>(field["precision"].one_of(precision_names))};
  std::array<std::string_view, all_domains.size()> domain_names;
  std::ranges::transform(all_domains, domain_names.begin(), [](Domain domain) { return name(domain); });
  c.domain = all_domains.at(field["domain"].one_of(domain_names));
  read_options(field, c);
  c.sizes = read_sizes(field, op);
  for (const Field& scalar : members(field, "scalars", op.scalars)) c.scalars.push_back(scalar.number());
  for (const Field& input : members(field, "inputs", op.inputs)) c.inputs.push_back(read_input(input, c));
  if (const auto frozen = field.find("frozen")) {
    for (const Field& input : frozen->elements()) c.inputs[input.one_of(names_of(op.inputs))].frozen = true;
  }
  c.output_offsets.resize(op.outputs.size());
  if (const auto outputs = field.find("outputs")) {
    outputs->allow_only(names_of(op.outputs));
    for (std::size_t k = 0; k < op.outputs.size(); ++k) {
      const auto output = outputs->find(op.outputs[k].name);
      if (!output) continue;
      output->allow_only({"offset"});
      c.output_offsets[k] = (*output)["offset"].index();
    }
  }
  if (const auto defect = find_defect(c)) field.fail(*defect);
  return c;
}

void require_a_case(const Field& root) {
  if (const std::uint64_t format = root["format"].natural(); format != format_version) {
    root.fail(fmt::format("it has format {}, and this warpcheck reads format {}", format, format_version));
  }
  if (root.find("files")) root.fail("it is a report; the \"case\" field of each finding names a case file");
}

const Contract& read_operator(const Field& field, const Contract* held) {
  // A problem is named after its file, which may since have been renamed. The other fields must still fit.
  if (held != nullptr && reference::find_contract(held->name) != held) return *held;
  const std::span<const Contract> known = held != nullptr ? std::span(held, 1) : reference::contracts();
  return known[field.one_of(names_of(known))];
}

Json parse(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw CaseError("it is UTF-16; save it as UTF-8");
  }
  std::vector<std::set<std::string>> keys;  // Of each open object.
  const auto watch = [&keys](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 16) throw CaseError("it is nested more deeply than any case");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second) {
      throw CaseError(fmt::format("the field '{}' is given twice", parsed.get<std::string>()));
    }
    return true;
  };
  try {
    return Json::parse(text, watch, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string what = error.what();  // "[json.exception.parse_error.101] parse error at line 1..."
    throw CaseError("it is not JSON: " + what.substr(what.find(' ') + 1));
  }
}

}  // namespace

std::string to_json(const Case& c, const std::string& note) {
  Json json{{"format", format_version}};
  if (!note.empty()) json["note"] = note;
  json["op"] = c.op->name;
  write_case(c, json);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string operator_of(std::string_view text) {
  const Json json = parse(text);
  const Field root(json, "");
  require_a_case(root);
  return root["op"].text();
}

Case case_from_json(std::string_view text, const Contract* held) {
  const Json json = parse(text);
  const Field root(json, "");
  require_a_case(root);
  const Contract& op = read_operator(root["op"], held);
  Case c = read_case(root, op, {"format", "note", "op", "history"});
  if (const auto history = root.find("history")) {
    for (const Field& earlier : history->elements()) c.history.push_back(read_case(earlier, op, {}));
  }
  return c;
}

}  // namespace warpcheck::properties
