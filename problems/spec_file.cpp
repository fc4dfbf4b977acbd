#include "problems/spec_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "problems/backward.h"
#include "problems/described.h"
#include "problems/laws.h"
#include "runner/system/files.h"

namespace warpcheck::problems {
namespace {

using reference::Contract;

// A float this small is an epsilon, and no kernel is meant for one that is zero or negative.
constexpr double largest_epsilon = 1e-3;

std::string what_is_judged(const Description& description) {
  return (description.declared.has_reference ? "The tolerance is estimated from the spec's reference. "
                                             : "The spec has no reference, so no value is compared. ") +
         what_varies(description);
}

}  // namespace

bool defines_specs(const std::filesystem::path& file) {
  if (std::error_code ignored; file.extension() != ".py" || !is_regular_file(file, ignored)) return false;
  const std::string text = runner::read_file(file).value_or("");
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  return has("@warpcheck.spec") || (has("warpcheck") && has("spec") && !has("ModelNew"));
}

std::vector<std::string> spec_names(const runner::Subject& subject) {
  constexpr std::string_view mark = "spec ";
  std::vector<std::string> names;
  for (const std::string& symbol : subject.symbols()) {
    if (symbol.starts_with(mark)) names.push_back(symbol.substr(mark.size()));
  }
  return names;
}

const Contract& SpecFile::op(const std::string& name) {
  using Json = nlohmann::json;
  const Json json = Json::parse(file_.ask(Json{{"ask", "outline"}, {"spec", name}}.dump()).json);
  Outline outline{.name = name, .others = json.at("others"), .note = json.at("note")};
  for (const Json& choice : json.at("choices")) outline.choices.push_back({choice.at(0), choice.at(1)});
  // Python makes it a mistake if the nominal choices are excluded.
  return *variant(outline, Chosen(outline.choices.size()));
}

const Contract* SpecFile::variant(const Outline& outline, const Chosen& chosen) {
  const std::scoped_lock lock(mutex_);
  const std::pair key(outline.name, chosen);
  if (!variants_.contains(key)) {
    auto made = std::make_unique<Variant>(file_, SpecKey{outline.name, chosen});
    if (const std::optional<Description> description = made->model.describe()) {
      Contract& op =
          made->op.emplace(Contract{{.name = outline.name, .summary = "a spec", .choices = outline.choices}});
      for (std::size_t k = 0; k < chosen.size(); ++k) op.choices[k].chosen = chosen[k];
      define(op, made->model, *description);
      declare(*made, *description, outline);
    }
    variants_[key] = std::move(made);
  }
  const std::optional<Contract>& op = variants_[key]->op;
  return op ? &*op : nullptr;
}

// Adds what a spec says and a problem cannot.
void SpecFile::declare(Variant& variant, const Description& description, const Outline& outline) {
  const Description::Declared& declared = description.declared;
  Contract& op = variant.op.value();
  op.notes = {what_is_judged(description)};
  if (declared.layouts == reference::ArraySpec::Layouts::any)
    op.notes.emplace_back("Any layout is tried; the spec's layouts= narrows that.");
  if (!outline.note.empty()) op.notes.push_back(outline.note);
  if (!declared.rejection.empty())
    op.notes.push_back("Sizes that the reference rejects are left out, such as " + declared.rejection + ".");
  if (!declared.has_reference) op.tolerance = "none";
  op.may_delegate = true;
  op.allowances = allowances_;
  for (const std::string& name : declared.allow) allow(op.allowances, name);
  for (reference::ScalarSpec& scalar : op.scalars) {
    scalar.finite = std::isfinite(scalar.nominal);
    scalar.positive = scalar.nominal > 0 && scalar.nominal <= largest_epsilon;
  }
  op.repair = std::bind_front(&Model::repair, &variant.model);
  op.laws = make_laws(variant.model, op, declared.laws);
  op.with_choices = [this, outline](const Chosen& chosen) { return this->variant(outline, chosen); };
  op.other_choices = [this, outline] {
    std::vector<const Contract*> others;
    for (const Chosen& chosen : outline.others) {
      if (const Contract* other = this->variant(outline, chosen)) others.push_back(other);
    }
    return others;
  };
  if (!declared.needs_backward) return;
  variant.backward = make_backward(variant.model, op);
  op.needs_backward = true;
  op.backward = [backward = variant.backward.get()] { return backward; };
}

void SpecFile::rest() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, variant] : variants_) variant->model.rest();
  file_.rest();
}

}  // namespace warpcheck::problems
