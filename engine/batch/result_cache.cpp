#include "engine/batch/result_cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "engine/known/baseline.h"
#include "engine/result_json.h"
#include "engine/support/files.h"
#include "runner/build/toolchain.h"
#include "runner/system/files.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

// All of the request that a result depends on.
std::string terms_of(const Request& request) {
  const Check& task = std::get<Check>(request.task);
  std::string domains;
  for (const properties::Domain domain : task.domains) domains += fmt::format(" {}", name(domain));
  return fmt::format("{}{}{} {} {} {} {} {} {} {} {}", read_baseline(request.baseline).digest,
                     replay_options(request), domains, request.selection.op,
                     task.require ? name(*task.require) : "", task.seed ? std::to_string(*task.seed) : "any",
                     task.cases.value_or(0), task.timeout.value_or(0), task.full, request.selection.add_gpu,
                     fs::current_path().string());
}

// Another build may judge otherwise.
std::string this_program() {
  std::error_code ignored;
  return fmt::format("{} {} {}", WARPCHECK_VERSION, fs::file_size("/proc/self/exe", ignored),
                     fs::last_write_time("/proc/self/exe", ignored).time_since_epoch().count());
}

// The workers, the runtime and the thin headers, which an installation can change by themselves.
std::string own_files() {
  std::set<std::string> stamps;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(runner::find_lib_dir(), ignored)) {
    if (!file.is_regular_file(ignored) || file.path().extension() == ".pyc") continue;
    stamps.insert(fmt::format("{} {} {}", file.path().string(), file.file_size(ignored),
                              file.last_write_time(ignored).time_since_epoch().count()));
  }
  return fmt::to_string(fmt::join(stamps, "\n"));
}

// Which programs would be used now. What they hold is among each result's dependencies.
std::string tools() {
  std::string found;
  for (const auto find :
       {runner::find_nvcc, runner::find_python, +[] { return runner::find_host_compiler(); }}) {
    try {
      found += find().string() + '\n';
    } catch (const runner::LoadError&) {
      found += "none\n";
    }
  }
  // With a GPU, a check runs there too.
  return found + runner::read_file("/proc/driver/nvidia/version").value_or("") +
         runner::state_of({runner::Dependency::Kind::folder, "/proc/driver/nvidia/gpus"});
}

// Those that Python, PyTorch, the loader or warpcheck may read before any of the user's code runs.
std::string steering_variables() {
  constexpr std::array<std::string_view, 15> starts{
      "WARPCHECK_", "CUDA",   "CUBLAS_", "NVCC_",         "NVIDIA_", "TORCH_", "PYTORCH_",     "ATEN_",
      "MKL_",       "PYTHON", "LD_",     "LIBRARY_PATH=", "CC=",     "CXX=",   "CONDA_PREFIX="};
  std::set<std::string_view> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); }) &&
        !text.starts_with("WARPCHECK_CACHE_DIR="))
      found.insert(text);
  }
  return fmt::to_string(fmt::join(found, "\n"));
}

std::string state_of_all(const std::vector<runner::Dependency>& dependencies) {
  std::string states;
  for (const runner::Dependency& dependency : dependencies) states += runner::state_of(dependency) + '\n';
  return runner::digest(states);
}

std::string contents(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? runner::read_file(path).value_or("") : "";
}

}  // namespace

DependencyWatch::DependencyWatch(const std::vector<std::string>& files) : files_(files) {
  runner::write_file(log_, "");
  started_ = fs::last_write_time(log_);
}

std::vector<std::string> DependencyWatch::environment() const {
  return {fmt::format("{}={}", runner::dependency_log_variable, log_.string())};
}

std::optional<std::vector<runner::Dependency>> DependencyWatch::so_far() const {
  std::vector<runner::Dependency> dependencies = runner::read_dependency_log(log_);
  for (const std::string& file : files_) dependencies.push_back({.name = file});
  const auto changed = [&](const runner::Dependency& each) { return runner::changed_since(each, started_); };
  if (std::ranges::any_of(dependencies, changed)) return std::nullopt;
  return dependencies;
}

ResultCache::ResultCache(fs::path folder, const Request& request, bool local)
    : folder_(std::move(folder)),
      terms_(runner::digest(this_program() + own_files() +
                            (local ? tools() + steering_variables() : "on a cluster")) +
             terms_of(request)) {}

fs::path ResultCache::entry(const Job& job) const {
  const std::string key = terms_ + '\0' + job.file + '\0' + job.problem + '\0' + job.precision + '\0' +
                          contents(job.file) + '\0' + contents(job.problem);
  return folder_ / runner::digest(key);
}

std::optional<Result> ResultCache::recall(const fs::path& entry) try {
  const Json json = Json::from_cbor(contents(entry));
  std::vector<runner::Dependency> dependencies;
  for (const Json& each : json.at("dependencies"))
    dependencies.push_back({each.at(0).get<runner::Dependency::Kind>(), each.at(1).get<std::string>()});
  if (json.at("state") != state_of_all(dependencies)) return std::nullopt;
  Result result = result_from_json(json.at("result"));
  result.recalled = true;
  result.cpu_seconds = json.at("cpu_seconds");
  for (std::size_t k = 0; k < result.findings.size(); ++k) {
    std::optional<Example>& example = result.findings[k].example;
    if (!example) continue;
    if (contents(example->path).empty()) return std::nullopt;
    example->values = json.at("values").at(k);
  }
  return result;
} catch (const runner::Interrupted&) {
  throw;
} catch (const std::exception&) {
  return std::nullopt;  // There is no entry, or a damaged one.
}

void ResultCache::record(const fs::path& entry, const Result& result,
                         const std::vector<runner::Dependency>& dependencies) {
  // A missing tool or a full disk has no place in the file.
  const bool wrong = result.grading && result.grading->grade == Grade::wrong;
  if (result.domains.empty() && !result.where && !wrong) return;
  Json json{{"result", result_to_json(result)},
            {"cpu_seconds", result.cpu_seconds},
            {"state", state_of_all(dependencies)},
            {"dependencies", Json::array()}};
  for (const runner::Dependency& each : dependencies)
    json["dependencies"].push_back(Json::array({each.kind, each.name}));
  // The text of a finding shows these, and its JSON does not.
  for (const Diagnostic& each : result.findings)
    json["values"].push_back(each.example ? each.example->values : "");
  // Unlike JSON's text, CBOR keeps the bytes of a path that is not UTF-8.
  std::string bytes;
  Json::to_cbor(json, bytes);
  replace_file(entry, bytes);
}

}  // namespace warpcheck::engine
