#include "engine/timing/candidate.h"

#include <algorithm>
#include <future>

#include "engine/support/text.h"
#include "properties/judge/calls.h"
#include "runner/build/toolchain.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

// The time allowed for a call grows with its work, and a peer's first call may compile.
constexpr double least_work = 1e9;

bool is_limit(const fs::path& file) { return file.stem().native().ends_with("_limit"); }

std::string title_of(const fs::path& file) {
  const std::string line = lines_of(runner::read_file(file).value_or("")).at(0);
  const std::size_t first = line.find_first_not_of("\"/ ");
  return line.substr(first, line.find_last_not_of('"') + 1 - first);
}

std::unique_ptr<Candidate> load_peer(const fs::path& file) {
  runner::BuildOptions options{.backend = runner::Backend::gpu, .for_timing = true};
  if (runner::read_file(file).value_or("").find("<cublas") != std::string::npos)
    options.nvcc_flags = {"-lcublas"};
  return std::make_unique<Candidate>(title_of(file), runner::load_subject(file, options), is_limit(file));
}

}  // namespace

runner::Outcome Candidate::run_case(const properties::Case& c, std::uint32_t timings) {
  // Where an operator has no signature in Python, a peer there is given its sizes.
  const bool by_sizes = interface() == runner::Interface::pytorch && !c.op->python;
  runner::Call call =
      properties::make_call(c, by_sizes ? runner::Interface::c_entry_point : interface(), false);
  if (by_sizes)
    std::erase_if(call.arguments,
                  [](const runner::Argument& each) { return each.kind != runner::Argument::Kind::integer; });
  call.timings = timings;
  call.state.clear();  // A model's own weights take as long as any.
  return run(call);
}

runner::Outcome Candidate::run(const runner::Call& call) {
  runner::Call patient = call;
  patient.options.work = std::max(call.options.work, least_work);
  const std::scoped_lock lock(mutex_);
  return ForwardingSubject::run(patient);
}

void Candidate::reset() {
  const std::scoped_lock lock(mutex_);
  ForwardingSubject::reset();
}

Peers load_reference(const fs::path& file, runner::Callee callee) {
  Peers peers;
  peers.loaded.push_back(std::make_unique<Candidate>(
      callee == runner::Callee::model ? "Model" : "reference",
      runner::load_subject(file, {.backend = runner::Backend::gpu, .for_timing = true, .callee = callee})));
  return peers;
}

Peers load_peers(const reference::Contract& op) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(runner::find_lib_dir() / "peers")) {
    if (file.filename().native().starts_with(op.name + "_")) files.push_back(file);
  }
  std::ranges::sort(files, {}, [](const fs::path& file) { return std::pair(is_limit(file), file); });
  std::vector<std::future<std::unique_ptr<Candidate>>> loading;
  for (const fs::path& file : files) loading.push_back(std::async(std::launch::async, load_peer, file));
  Peers peers;
  for (std::size_t k = 0; k < files.size(); ++k) {
    try {
      peers.loaded.push_back(loading[k].get());
    } catch (const runner::LoadError& error) {
      peers.missing.push_back(title_of(files[k]) + " is left out: " + error.what());
    }
  }
  return peers;
}

}  // namespace warpcheck::engine
