// warpcheck replay: runs one saved case.
#include <fmt/core.h>

#include <memory>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/output.h"
#include "properties/case_file.h"
#include "properties/check.h"

namespace warpcheck::cli {
namespace {

constexpr std::size_t largest_case_file = std::size_t{64} << 20;

struct Request {
  Settings settings;
  std::string case_file;
  std::string file;
};

properties::Case read_case(const std::string& path) {
  const auto unusable = [&](const std::string& reason) {
    return runner::LoadError(runner::LoadError::Blame::unusable, reason, executor::SourceLine{path, 0});
  };
  if (path.ends_with(".cu") || path.ends_with(".py")) {
    throw unusable("the case comes first: warpcheck replay CASE FILE");
  }
  try {
    return properties::case_from_json(read_file(path, largest_case_file));
  } catch (const std::system_error& error) {
    throw unusable("cannot read the case: " + error.code().message());
  } catch (const properties::CaseError& error) {
    throw unusable(fmt::format("not a valid case: {}", error.what()));
  }
}

properties::Verdict run(const Request& request) {
  Output output(request.settings, {request.case_file, request.file});
  FileResult result{.file = request.file};
  record_failure(result, [&] {
    const properties::Case c = read_case(request.case_file);
    result.report.op = c.op;
    output.console().progress(request.file + ": building", true);
    const std::unique_ptr<runner::Subject> subject =
        runner::load_subject(request.file, request.settings.build);
    result.interface = subject->interface();
    result.report = properties::replay(*subject, c, request.settings.strict);
    result.arch = subject->arch();
  });
  result.saved.assign(result.report.findings.size(), {.path = request.case_file});
  output.add(std::move(result));
  return output.finish();
}

}  // namespace

Command replay_command() {
  const auto request = std::make_shared<Request>();
  Command command{.name = "replay",
                  .summary = "Run one saved case on a file",
                  .examples =
                      "Arguments after -- go to nvcc.\n\nExample:\n"
                      "  warpcheck replay warpcheck-out/scale-out-of-bounds.json scale.cu",
                  .options = {{"CASE", "PATH", "A case that `check` saved",
                               [request](const std::string& path) { request->case_file = path; }},
                              {"FILE", "PATH", "A .cu or .py file",
                               [request](const std::string& path) { request->file = path; }}},
                  .run = [request] { return run(*request); }};
  add_shared_options(command, request->settings);
  return command;
}

}  // namespace warpcheck::cli
