// Results as one HTML page, with no script and nothing to fetch.
#include <algorithm>

#include "properties/cases/describe.h"
#include "report/formats.h"
#include "report/html/figures.h"
#include "report/wording.h"

namespace warpcheck::report {
namespace {

using html::Markup;
using properties::Domain;
using properties::DomainReport;

constexpr std::string_view style_sheet =
#include "html/style.css.inc"
    ;

Markup badge(std::string_view word) { return Markup(R"(<span class="badge {0}">{0}</span>)", word); }

Markup domain_cell(const Result& result, Domain wanted) {
  const auto domain = std::ranges::find(result.domains, wanted, &DomainReport::domain);
  if (domain == result.domains.end()) return Markup("<td>");
  const std::string remarks = join(qualifiers(*domain), ", ");
  return Markup("<td>{}<small>{}</small>", badge(name(domain->verdict())),
                remarks.empty() ? properties::counted(domain->cases, "case") : remarks);
}

// Files against domains.
Markup overview(const std::vector<Result>& results) {
  std::vector<Domain> domains(properties::all_domains.begin(), properties::all_domains.end());
  std::erase_if(domains, [&](Domain domain) {
    return std::ranges::none_of(results, [&](const Result& result) {
      return std::ranges::count(result.domains, domain, &DomainReport::domain) > 0;
    });
  });
  Markup rows("<tr><th>file<th>verdict");
  for (const Domain domain : domains) rows += Markup("<th>{}", name(domain));
  for (std::size_t k = 0; k < results.size(); ++k) {
    const Result& result = results[k];
    rows += Markup("\n<tr><td><a href=\"#file{}\">{}</a><small>{}</small><td>{}", k, result.file, result.op,
                   badge(name(result.verdict)));
    for (const Domain domain : domains) rows += domain_cell(result, domain);
  }
  return Markup(R"(<div class="overview"><table>{}</table></div>)", rows);
}

Markup site(std::string_view role, const executor::Site& where, const Result& result) {
  return Markup(R"(<div><p class="where">{}<code>{}</code> {}</p>{}</div>)", role,
                location(first_line(where), result), where.thread ? describe(*where.thread) : "",
                html::excerpt(first_line(where)));
}

Markup finding(const Result& result, const Diagnostic& diagnostic) {
  const executor::Finding& finding = diagnostic.finding;
  Markup sites = site("", finding.site, result);
  if (finding.related && !finding.related->lines.empty()) {
    sites += site(std::string(related_role(finding.kind)) + ": ", *finding.related, result);
  }
  Markup details;
  if (const std::string why = excuse(diagnostic); !why.empty()) details += Markup("<p>{}", why);
  for (const std::string& line : case_lines(diagnostic, result)) details += Markup("<p>{}", line);
  if (const std::string replay = replay_of(diagnostic); !replay.empty())
    details += Markup(R"(<pre class="command">{}</pre>)", replay);
  if (diagnostic.heat_map) details += html::heat_map(*diagnostic.heat_map);
  return Markup(
      R"(<article><h3><span class="badge {}" title="{}">{}</span> {}</h3><div class="sites">{}</div>{}</article>)",
      is_new_fault(diagnostic) ? "fault" : "warning", meaning(finding.kind), label(diagnostic),
      finding.message, sites, details);
}

Markup section(const Result& result, std::size_t number) {
  Markup body(R"(<h2>{} {}</h2><p class="message">{} <span class="faint">{}</span></p>)", result.file,
              badge(name(result.verdict)), result.message, circumstances(result));
  for (const std::string& note : result.notes) body += Markup(R"(<p class="faint">{}</p>)", note);
  if (result.where) body += site("", {.lines = {*result.where}}, result);
  for (const Diagnostic& diagnostic : result.findings) body += finding(result, diagnostic);
  for (const executor::Limitation& limitation : result.limitations) {
    body += Markup("<article><h3>{} warpcheck lacks {}</h3>{}</article>", badge("inconclusive"),
                   limitation.what, site("", limitation.site, result));
  }
  body += html::coverage(result.lines);
  return Markup("<section id=\"file{}\">{}</section>\n", number, body);
}

}  // namespace

std::string html_report(const std::vector<Result>& results) {
  Markup body(R"(<h1>warpcheck <span class="faint">{}</span></h1>{})", totals(results), overview(results));
  for (std::size_t k = 0; k < results.size(); ++k) body += section(results[k], k);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>warpcheck: {}</title>
<style>
{}</style></head>
<body>{}<footer class="faint">warpcheck {}</footer></body></html>
)",
                     totals(results), style_sheet, body.text(), WARPCHECK_VERSION);
}

}  // namespace warpcheck::report
