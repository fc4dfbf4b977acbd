// The commands through which Python takes calls from the harness and answers them.
#include "runner/worker/session.h"

#include <algorithm>

#include "executor/api/embedding.h"
#include "executor/api/host_branches.h"
#include "executor/api/host_coverage.h"
#include "runner/pytorch/bridge/buffers.h"
#include "runner/pytorch/bridge/program.h"
#include "runner/worker/outputs.h"

namespace warpcheck::runner::pytorch {
namespace {

// Hears of what the file's top level does on the device. That is no case, so it yields no findings.
class ImportListener final : public executor::Listener {
 public:
  void on_finding(const executor::Finding& /*finding*/) override {}
  void on_limitation(const executor::Limitation& limitation) override { lacking = limitation.what; }
  void on_unknown_reached_host() override {
    lacking = "the values of a large tensor at the file's top level";
  }
  void on_busy(bool /*busy*/) override {}

  std::string lacking;
};

ImportListener import_listener;
const Call* call = nullptr;
// Sent once Python has left the call's frames, so that it can drop every tensor if the session asks it to.
std::optional<Outcome> answer;
std::optional<Operations> operations;  // They go with the answer.
void (*drop_tensors)() = nullptr;

Session& session() { return Session::instance(); }
executor::Listener& listener() {
  if (executor::Listener* monitor = program_listener()) return *monitor;
  return call != nullptr ? session().listener() : import_listener;
}

using Line = executor::SourceLine;

executor::Site site_at(const Line& line) {
  return line.line > 0 ? executor::Site{.lines = {line}} : executor::Site{};
}

executor::Finding finding_of(const std::string& kind, const std::string& message, const std::string& variant,
                             const Line& line) {
  return {.kind = executor::kind_named(kind).value(),
          .message = message,
          .variant = variant,
          .site = site_at(line)};
}

auto setup() {
  const Setup& setup = session().setup();
  if (setup.options.arch) executor::choose_device(*setup.options.arch);
  return std::tuple(setup.file, setup.scratch, setup.lib_dir, setup.options.entry,
                    setup.options.instrument_host, setup.options.arch.value_or(90),
                    static_cast<int>(setup.options.callee));
}

void fail(bool our_limit, const std::string& message, const Line& line) {
  const auto blame = our_limit ? LoadError::Blame::inconclusive : LoadError::Blame::unusable;
  session().fail(LoadError(blame, message, line.line > 0 ? std::optional(line) : std::nullopt));
}

// As values_of() in call.py takes them.
auto values_of(const std::vector<Argument>& arguments) {
  std::vector<std::variant<std::vector<Index>, Index, std::string, double>> values;
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::input) {
      values.emplace_back(std::vector{argument.integer});
    } else if (argument.kind == Argument::Kind::integer) {
      values.emplace_back(argument.integer);
    } else if (argument.kind == Argument::Kind::literal) {
      values.emplace_back(argument.text);
    } else {
      values.emplace_back(argument.real);
    }
  }
  return values;
}

// The fields of Input in call.py.
auto fields_of(const Tensor& input) {
  return std::tuple(input.name, name(input.type), input.shape, input.strides, input.offset,
                    storage_elements(input), input.same_as, input.in_out);
}

// Gives the fields of Call in call.py.
auto next() {
  if (answer) {
    answer->operations = std::exchange(operations, std::nullopt);
    session().end(*std::exchange(answer, std::nullopt));
  }
  call = &session().next();
  std::vector<decltype(fields_of({}))> inputs;
  std::ranges::transform(call->inputs, std::back_inserter(inputs), fields_of);
  const std::size_t results = call->outputs.size() - call->sources.size();
  std::vector<std::tuple<std::optional<std::size_t>, std::vector<std::string>, bool, std::vector<Index>>>
      sources;
  for (const Source& source : call->sources)
    sources.emplace_back(source.input, source.paths, source.required,
                         call->outputs[results + sources.size()].shape);
  return std::tuple(std::move(inputs), results, std::move(sources), call->upstream,
                    values_of(call->constructor), values_of(call->arguments), call->state, call->list_state,
                    call->options.again, call->options.extent == executor::Extent::full,
                    call->options.coverage_probe, executor::call_stream(), call->configuration,
                    call->most_weight, call->options.extent == executor::Extent::sampled,
                    call->list_operations);
}

std::optional<executor::Site> writer_of(const BufferView& of, Index index) {
  const Layout layout = of.view().layout;
  if (of.buffer->allocation == nullptr || index >= layout.count()) return std::nullopt;
  return executor::writer_of(of.buffer->allocation->address + layout.position_of(index) * of.element_size);
}

// Takes the name of each output's type, and its view.
void finish(const std::vector<std::pair<std::string, BufferView>>& tensors) {
  std::vector<Output> outputs;
  std::optional<executor::Site> writer;
  for (const auto& [type_name, view] : tensors) {
    const std::size_t k = outputs.size();
    Output& output = outputs.emplace_back(Output{
        .type = type_named(type_name), .type_name = type_name, .shape = view.shape, .strides = view.strides});
    // The values of an output of another size are not judged, and there may be very many.
    const bool wanted =
        k >= call->outputs.size() || element_count(call->outputs[k].shape) == element_count(view.shape);
    if (output.type && wanted) {
      const Tensor tensor{
          .type = *output.type, .shape = view.shape, .strides = view.strides, .offset = view.offset};
      output.pieces = collect_pieces(*view.buffer->storage, tensor, call->options);
    }
    if (call->explain && call->explain->output == k) writer = writer_of(view, call->explain->index);
  }
  if (call->explain && !writer) writer = executor::last_launch_site();
  answer = Outcome{.outputs = std::move(outputs), .writer = std::move(writer)};
}

void list_state(
    const std::vector<std::tuple<std::string, std::vector<Index>, const double*, Index>>& tensors) {
  std::vector<StateTensor> state;
  state.reserve(tensors.size());
  for (const auto& [path, shape, values, count] : tensors)
    state.push_back({path, shape, std::vector(values, values + count)});
  answer = Outcome{.state = std::move(state)};
}

void list_operations(const Operations& counts) { operations = counts; }

void refuse(const std::string& message, const Line& line) {
  answer = Outcome{.status = Outcome::Status::refused, .message = message};
  if (line.line > 0) answer->writer = site_at(line);
}

void report(const std::string& kind, const std::string& message, const std::string& variant,
            const Line& line) {
  listener().on_finding(finding_of(kind, message, variant, line));
}

void abandon(const std::string& kind, const std::string& message, const std::string& variant,
             const Line& line) {
  answer = Outcome{.status = Outcome::Status::failed, .findings = {finding_of(kind, message, variant, line)}};
}

// Whether nothing is left that a stopped or skipped block could have spoilt.
bool forget_call() {
  drop_tensors();
  return std::ranges::all_of(executor::device_memory().live(), [](const executor::Allocation* allocation) {
    return allocation->role == executor::Role::constant;
  });
}

void forget_with(void (*drop)()) {
  drop_tensors = drop;
  session().forget_with(forget_call);
}

void ready(int arch, const std::vector<std::string>& symbols) {
  executor::end_call();
  session().ready(arch, symbols);
}

template <class Number>
void compared(std::uint32_t site, Number a, Number b) {
  executor::script_compared(site, a, b);
}

void took_branches(const std::vector<std::tuple<std::string, int, std::uint64_t>>& branches) {
  for (const auto& [file, line, branch] : branches)
    executor::script_branch_taken(line > 0 ? Line{file, line} : Line{}, branch);
}

const Commands commands{
    {"setup", setup},
    {"fail", fail},
    {"locate_script_with", [](int (*line)()) { session().locate_script_with(line); }},
    {"begin_import", [] { executor::begin_call({.extent = executor::Extent::sampled}, import_listener); }},
    {"lacking_at_import", [] { return import_listener.lacking; }},
    {"ready", ready},
    {"next", next},
    {"enter_user_code", [] { session().enter_user_code(); }},
    {"leave_user_code", [] { session().leave_user_code(); }},
    {"charge", [](std::uint64_t cost) { session().charge(cost); }},
    {"busy", [](bool busy) { listener().on_busy(busy); }},
    {"compared_integers", &compared<std::int64_t>},
    {"compared_reals", &compared<double>},
    {"took_branches", took_branches},
    {"idle_kernels", [](const Line& line) { session().note_idle_kernels(site_at(line)); }},
    {"finding", report},
    {"limitation",
     [](const std::string& what, const Line& line) {
       listener().on_limitation({what, site_at(line)});
     }},
    {"unknown_reached_host", [] { listener().on_unknown_reached_host(); }},
    {"launched", [] { return executor::last_launch_site().has_value(); }},
    {"finish", finish},
    {"refuse", refuse},
    {"abandon", abandon},
    {"list_state", list_state},
    {"list_operations", list_operations},
    {"forget_with", forget_with},
};

}  // namespace

const Call& current_call() { return *call; }

}  // namespace warpcheck::runner::pytorch
