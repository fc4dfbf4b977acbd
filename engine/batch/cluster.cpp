#include "engine/batch/cluster.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "engine/result_json.h"
#include "engine/support/text.h"
#include "runner/build/toolchain.h"
#include "runner/system/process.h"
#include "runner/system/text.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

fs::path python_with_ray() {
  std::vector<fs::path> candidates{runner::environment_value("WARPCHECK_RAY_PYTHON")};
  if (candidates.front().empty()) {
    candidates = runner::programs_on_path("python3");
    candidates.emplace_back(runner::environment_value("WARPCHECK_PYTHON"));
  }
  const char* probe = "import importlib.util as u, sys; sys.exit(u.find_spec('ray') is None)";
  for (const fs::path& python : candidates) {
    if (runner::is_program(python) && runner::run_program({{python, "-c", probe}}).succeeded) return python;
  }
  throw UsageError(
      "--ray needs Ray: pip install 'warpcheck[ray]', or set WARPCHECK_RAY_PYTHON to a Python that has it");
}

// As a node's shell would take them. Only the file and its problem are left out.
std::string options_of(Request request) {
  const Check& task = std::get<Check>(request.task);
  std::string text = fmt::format("--seed {}", task.seed.value());
  for (const properties::Domain domain : task.domains) text += fmt::format(" --domains {}", name(domain));
  if (task.cases) text += fmt::format(" --cases {}", *task.cases);
  if (task.timeout) text += fmt::format(" --timeout {}", *task.timeout);
  if (task.require) text += fmt::format(" --require {}", name(*task.require));
  if (task.full) text += " --full";
  Selection& selection = request.selection;
  if (!selection.op.empty()) text += " --op " + shell_quoted(selection.op);
  if (!selection.add_gpu && selection.build.backend == runner::Backend::cpu) text += " --backend cpu";
  selection.problem.clear();
  return text + replay_options(request);
}

void write_tasks(const fs::path& file, const std::map<std::size_t, Request>& requests) {
  std::ofstream stream(file);
  for (const auto& [key, request] : requests) {
    const Json task{{"key", key},
                    {"file", request.file},
                    {"problem", request.selection.problem},
                    {"options", options_of(request)}};
    stream << task.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
  }
  if (!stream.flush()) throw UsageError("cannot write " + file.string());
}

std::vector<Result> results_in(const Json& answer, const Request& request) {
  if (answer.contains("trouble")) {
    Result result{.file = request.file, .message = answer["trouble"]};
    if (answer.at("unusable")) result.verdict = properties::Verdict::unusable;
    if (!request.selection.problem.empty()) result.grading = {Grade::unverified, result.message};
    return {result};
  }
  std::vector<Result> results;
  for (const Json& entry : answer.at("results")) {
    Result& result = results.emplace_back(result_from_json(entry));
    result.replay_options = replay_options(request);
    result.cpu_seconds = entry.at("cpu_seconds");
    for (Diagnostic& diagnostic : result.findings) {
      if (!diagnostic.example) continue;
      diagnostic.example->unsaved = answer.at("cases").value(std::exchange(diagnostic.example->path, ""), "");
      diagnostic.example->replay.clear();
    }
  }
  return results;
}

// Until the writer has gone.
void read_lines(const runner::Descriptor& from, const std::function<void(const std::string&)>& take) {
  std::string unread;
  std::array<char, 1 << 16> block;
  while (true) {
    pollfd input{.fd = from.number()};
    runner::wait_for_input({&input, 1}, -1);
    if (input.revents == 0) continue;
    const ssize_t count = read(from.number(), block.data(), block.size());
    if (count == 0) return;
    if (count > 0) unread.append(block.data(), count);
    for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1))
      take(unread.substr(0, end));
  }
}

}  // namespace

void check_on_cluster(const std::string& address, const std::map<std::size_t, Request>& requests,
                      const std::function<void(std::size_t, std::vector<Result>)>& finished) try {
  if (requests.empty()) return;
  const runner::TemporaryFolder folder;
  write_tasks(folder.path() / "tasks", requests);
  const runner::Descriptor log(open((folder.path() / "log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  auto [answers, writer] = runner::make_pipe();
  runner::Lifeline lifeline;
  const runner::Process driver(
      {{python_with_ray(), runner::find_lib_dir() / "python/warpcheck/_common/start.py", "ray", address,
        folder.path() / "tasks", WARPCHECK_VERSION},
       {"PYTHONDONTWRITEBYTECODE=1"}},
      {log.number(), log.number(), writer.number(), lifeline.descriptor()}, runner::Process::Group::own);
  lifeline.tie(driver);
  writer.close();

  std::size_t left = requests.size();
  read_lines(answers, [&](const std::string& line) {
    const Json answer = Json::parse(line);
    if (answer.contains("failure")) throw UsageError(answer["failure"].get<std::string>());
    const std::size_t key = answer.at("key");
    finished(key, results_in(answer, requests.at(key)));
    --left;
  });
  if (left == 0) return;
  throw UsageError(
      fmt::format("Ray's driver ended with {} of the files left, which the same command checks: {}", left,
                  runner::last_line(runner::read_file(folder.path() / "log").value_or(""))));
} catch (const runner::LoadError& error) {
  throw UsageError(error.what());
}

}  // namespace warpcheck::engine
