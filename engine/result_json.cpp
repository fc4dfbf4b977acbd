#include "engine/result_json.h"

namespace warpcheck::engine {
namespace {

using executor::Severity;
using properties::DomainReport;
using properties::Precision;

// The last two are of the sampled cases, and are left out where there are none.
constexpr std::array<std::pair<const char*, std::uint64_t DomainReport::*>, 7> counts{
    {{"cases", &DomainReport::cases},
     {"faulted", &DomainReport::faulted},
     {"refused", &DomainReport::refused},
     {"compared", &DomainReport::compared},
     {"sampled", &DomainReport::sampled},
     {"blocks", &DomainReport::blocks},
     {"blocks_run", &DomainReport::blocks_run}}};

// A field may be absent or null.
template <class T = std::string>
T field(const Json& json, const char* key) {
  return json.contains(key) && !json[key].is_null() ? json[key].get<T>() : T{};
}

properties::Domain domain_named(const std::string& text) { return properties::domain_named(text).value(); }

properties::Verdict verdict_named(const std::string& text) {
  using enum properties::Verdict;
  for (const properties::Verdict verdict : {pass, fault, unusable}) {
    if (name(verdict) == text) return verdict;
  }
  return inconclusive;
}

void write_line(Json& json, const std::optional<executor::SourceLine>& where) {
  json["source"] = where ? Json(where->file) : Json();
  json["line"] = where && where->line > 0 ? Json(where->line) : Json();
}

void write_site(Json& json, const executor::Site& site) {
  write_line(json, first_line(site));
  if (!site.kernel.empty()) json["kernel"] = site.kernel;
  if (!site.thread) return;
  json["block"] = {site.thread->block.x, site.thread->block.y, site.thread->block.z};
  json["thread"] = {site.thread->thread.x, site.thread->thread.y, site.thread->thread.z};
}

executor::Site read_site(const Json& json) {
  const auto triple = [&](const char* key) {
    return executor::Dim3{json.at(key).at(0), json.at(key).at(1), json.at(key).at(2)};
  };
  executor::Site site{.kernel = field(json, "kernel")};
  if (!field(json, "source").empty()) site.lines.push_back({field(json, "source"), field<int>(json, "line")});
  if (json.contains("thread")) site.thread = {triple("block"), triple("thread")};
  return site;
}

Json write_finding(const Diagnostic& diagnostic) {
  const executor::Finding& finding = diagnostic.finding;
  Json json{{"kind", name(finding.kind)},
            {"severity", finding.severity == Severity::fault ? "fault" : "warning"},
            {"message", finding.message}};
  write_site(json, finding.site);
  json["fingerprint"] = diagnostic.fingerprint;
  if (diagnostic.known) json["known"] = diagnostic.known->reason.empty() ? "baseline" : "comment";
  if (diagnostic.known && !diagnostic.known->reason.empty()) json["reason"] = diagnostic.known->reason;
  if (diagnostic.harmless) json["values_right"] = true;
  if (finding.related) write_site(json["related"], *finding.related);
  if (const std::optional<executor::Place>& place = finding.place)
    json["place"] = {{"buffer", place->buffer}, {"offset", place->offset}, {"size", place->size}};
  if (!diagnostic.example) return json;
  const Example& example = *diagnostic.example;
  json["domain"] = name(example.domain);
  for (const properties::Domain domain : example.domains) json["domains"].push_back(name(domain));
  json["input"] = example.input;
  json["recurs"] = example.recurs;
  json["case"] = or_null(example.path);
  json["replay"] = or_null(example.replay);
  return json;
}

Diagnostic read_finding(const Json& json) {
  executor::Finding finding{
      .kind = executor::kind_named(field(json, "kind")).value(),
      .severity = field(json, "severity") == "fault" ? Severity::fault : Severity::warning,
      .message = field(json, "message"),
      .site = read_site(json)};
  if (json.contains("related")) finding.related = read_site(json["related"]);
  if (const Json place = field<Json>(json, "place"); place.is_object())
    finding.place = {field(place, "buffer"), place.at("offset"), place.at("size")};
  Diagnostic diagnostic{.finding = finding,
                        .fingerprint = field(json, "fingerprint"),
                        .harmless = field<bool>(json, "values_right")};
  if (json.contains("known")) diagnostic.known = {field(json, "reason")};
  if (!json.contains("domain")) return diagnostic;
  Example example{.domain = domain_named(field(json, "domain")),
                  .input = field(json, "input"),
                  .recurs = field<bool>(json, "recurs"),
                  .path = field(json, "case"),
                  .replay = field(json, "replay")};
  for (const Json& domain : field<Json>(json, "domains")) example.domains.push_back(domain_named(domain));
  diagnostic.example = example;
  return diagnostic;
}

Json write_campaign(const Campaign& campaign) {
  const fuzz::Figures& figures = campaign.figures;
  return {{"milliseconds", figures.milliseconds},
          {"small_cases", figures.small_cases},
          {"small_milliseconds", figures.small_microseconds / 1000},
          {"glances", 0},  // Format 1 has the field, and no strategy takes any.
          {"edges", figures.edges},
          {"features", figures.features},
          {"lines", campaign.lines.total()},
          {"lines_covered", campaign.lines.covered()},
          {"corpus_run", figures.read},
          {"corpus_added", figures.added},
          {"corpus_unsaved", figures.unsaved},
          {"corpus_damaged", figures.damaged},
          {"corpus_foreign", figures.foreign}};
}

}  // namespace

Json result_to_json(const Result& result) {
  std::uint64_t cases = 0;
  for (const DomainReport& domain : result.domains) cases += domain.cases;
  Json json{{"file", result.file},
            {"op", or_null(result.op)},
            {"verdict", name(result.verdict)},
            {"cases", cases},
            {"message", result.message}};
  if (const std::optional<Grading>& grading = result.grading)
    json.update(
        {{"grade", name(grading->grade)}, {"reason", grading->reason}, {"at_least", grading->at_least}});
  if (const std::optional<DivisionOfWork>& work = result.operations)
    json["operations"] = {{"replaced", work->replaced}, {"pytorch", work->pytorch}};
  if (result.where) write_line(json, result.where);
  if (result.answer)
    json["answer"] = {{"first_line", result.answer->first_line}, {"last_line", result.answer->last_line}};
  if (!result.tolerance.empty()) json["tolerance"] = result.tolerance;
  json["nominal_only"] = result.nominal_only;
  if (result.arch != 0) json["arch"] = result.arch;
  if (result.seed) json["seed"] = *result.seed;
  for (const Precision precision : result.precisions)
    json["precisions"].push_back(precision == Precision::float32 ? "float32" : "float64");
  json["domains"] = Json::object();
  json["counts"] = Json::object();
  for (const DomainReport& domain : result.domains) {
    const std::string key(name(domain.domain));
    json["domains"][key] = name(domain.verdict());
    for (const auto& [word, count] : std::span(counts).first(counts.size() - (domain.sampled > 0 ? 0 : 2)))
      json["counts"][key][word] = domain.*count;
    if (domain.known > 0) json["counts"][key]["known"] = domain.known;
    if (domain.refused > 0) json["counts"][key]["refusal"] = domain.refusal;
  }
  if (result.campaign) json["campaign"] = write_campaign(*result.campaign);
  json["notes"] = result.notes;
  for (const executor::SourceLine& line : result.unreached)
    write_line(json["unreached"].emplace_back(), line);
  json["findings"] = Json::array();
  json["limitations"] = Json::array();
  for (const Diagnostic& diagnostic : result.findings) json["findings"].push_back(write_finding(diagnostic));
  for (const executor::Limitation& limitation : result.limitations)
    write_site(json["limitations"].emplace_back(Json{{"what", limitation.what}}), limitation.site);
  return json;
}

Result result_from_json(const Json& json) {
  Result result{.file = field(json, "file"),
                .op = field(json, "op"),
                .tolerance = field(json, "tolerance"),
                .verdict = verdict_named(json.at("verdict")),
                .message = field(json, "message"),
                .where = first_line(read_site(json)),
                .arch = field<int>(json, "arch"),
                .nominal_only = field<bool>(json, "nominal_only"),
                .notes = field<std::vector<std::string>>(json, "notes")};
  if (const std::optional<Grade> grade = grade_named(field(json, "grade")))
    result.grading = {*grade, field(json, "reason"), field<bool>(json, "at_least")};
  if (const Json work = field<Json>(json, "operations"); work.is_object())
    result.operations = {work.at("replaced"), work.at("pytorch")};
  if (const Json answer = field<Json>(json, "answer"); answer.is_object())
    result.answer = {answer.at("first_line"), answer.at("last_line")};
  if (json.contains("seed")) result.seed = field<std::uint64_t>(json, "seed");
  for (const Json& precision : field<Json>(json, "precisions"))
    result.precisions.push_back(precision == "float32" ? Precision::float32 : Precision::float64);
  for (const auto& entry : json.at("counts").items()) {
    DomainReport domain{.domain = domain_named(entry.key()),
                        .unsupported = json.at("domains").at(entry.key()) == "inconclusive" ? 1U : 0U,
                        .refusal = field(entry.value(), "refusal"),
                        .known = field<std::uint64_t>(entry.value(), "known")};
    for (const auto& [word, count] : counts) domain.*count = field<std::uint64_t>(entry.value(), word);
    result.domains.push_back(domain);
  }
  for (const Json& line : field<Json>(json, "unreached"))
    result.unreached.push_back(read_site(line).lines.at(0));
  for (const Json& finding : json.at("findings")) result.findings.push_back(read_finding(finding));
  for (const Json& each : json.at("limitations"))
    result.limitations.push_back({field(each, "what"), read_site(each)});
  return result;
}

}  // namespace warpcheck::engine
