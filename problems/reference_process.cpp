#include "problems/reference_process.h"

#include "properties/judge/beyond_reference.h"
#include "runner/subject.h"
#include "runner/system/text.h"
#include "runner/system/usage.h"

namespace warpcheck::problems {
namespace {

// For one answer. The largest that a check asks for takes seconds.
constexpr double most_cpu_seconds = 300;
constexpr int tick_milliseconds = 20;
constexpr int most_idle_ticks = 120'000 / tick_milliseconds;

runner::Command command_for(const ReferenceSetup& setup, const std::filesystem::path& scratch) {
  runner::Command command = runner::python_child("reference");
  command.arguments.push_back(std::filesystem::absolute(setup.file));
  if (setup.kind == FileKind::specs) command.arguments.emplace_back("--specs");
  command.environment.push_back("TMPDIR=" + scratch.string());
  command.environment.push_back("WARPCHECK_PRECISION=" + setup.precision);
  command.environment.insert(command.environment.end(), setup.environment.begin(), setup.environment.end());
  command.untrusted.value().scratch = scratch;
  return command;
}

}  // namespace

ReferenceProcess::ReferenceProcess(const ReferenceSetup& setup)
    : file_(setup.file), kind_(setup.kind), child_(command_for(setup, scratch_.path())) {}

double ReferenceProcess::cpu_seconds() const { return runner::cpu_seconds(child_.id()); }

void ReferenceProcess::send(const std::string& json, std::span<const double> values) {
  if (!child_.channel().send<std::pair<std::string, std::span<const double>>>({json, values}))
    fail(child_.kill());
}

Message ReferenceProcess::receive() try {
  const std::string memory =
      kind_ == FileKind::specs ? "the memory for the reference: " : "the memory for the problem's Model: ";
  double cpu = cpu_seconds();
  const double limit = cpu + most_cpu_seconds;
  int idle_ticks = 0;
  std::optional<Message> message = child_.receive<Message>(child_.channel(), tick_milliseconds, [&] {
    const double before = std::exchange(cpu, cpu_seconds());
    idle_ticks = cpu == before ? idle_ticks + 1 : 0;
    if (runner::exceeds_memory_limit(child_.id()))
      throw properties::BeyondReference(memory + "it took " + runner::describe_memory_limit());
    if (cpu > limit || idle_ticks > most_idle_ticks) fail("does not finish");
  });
  if (!message) fail(child_.kill());
  if (message->json.starts_with(R"({"out_of_memory")"))
    throw properties::BeyondReference(memory + "an allocation failed");
  return std::move(*message);
} catch (const runner::DamagedData&) {
  fail("wrote to a descriptor that is not its own");
}

void ReferenceProcess::fail(const std::string& what) {
  child_.kill();
  const std::string printed = runner::last_line(child_.read_printed());
  runner::throw_unusable((kind_ == FileKind::specs ? "the reference's Python " : "the problem's Python ") +
                             what + (printed.empty() ? "" : "; its last words: " + printed),
                         executor::SourceLine{file_, 0});
}

}  // namespace warpcheck::problems
