#include "executor/decode/linker.h"

#include "executor/decode/form.h"
#include "executor/instructions/collective/wgmma_order.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

void report_lack(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.launch.stop(
      Limitation{warp.program.lacks[instruction.immediate], warp.site(instruction, first_lane(lanes))});
}

void decode_statement(Draft& draft, Symbols& symbols, const ptx::Statement& statement,
                      Decoder decoder = decode) {
  const std::size_t first = draft.steps.size();
  try {
    Form form(draft, symbols, statement);
    if (draft.program.fragment_registers != 0) watch_fragments(form);
    decoder(form);
    // A hint decodes to nothing, yet coverage must see its line run.
    if (draft.steps.size() == first) form.emit([](Warp&, const Instruction&, Mask) {}, {}, {});
  } catch (const Unsupported& lack) {
    draft.steps.resize(first);
    std::vector<std::string>& lacks = draft.program.lacks;
    lacks.push_back(*lack.what() != '\0' ? lack.what() : "the instruction " + statement.opcode.text());
    const Instruction report{.run = report_lack,
                             .immediate = static_cast<std::int64_t>(lacks.size() - 1),
                             .location = statement.location,
                             .flow = Flow::pause};
    try {
      Instruction& guarded = Form(draft, symbols, statement).emit(report_lack, {}, {});
      guarded.immediate = report.immediate;
      guarded.flow = report.flow;
    } catch (const Unsupported&) {
      draft.steps.back().instruction = report;
    }
  }
}

void decode_routine(Draft& draft, Symbols& symbols, std::size_t routine, Decoder decoder) {
  const auto entry = static_cast<std::uint32_t>(draft.steps.size());
  draft.program.routines[routine].entry = entry;
  symbols.enter(routine);
  const std::vector<ptx::Statement>& body = symbols.function().body;
  const std::vector<ptx::Purpose> purposes = ptx::purposes(symbols.function(), draft.program.module->debug);
  std::vector<std::uint32_t> starts(body.size());
  for (std::uint32_t at = 0; at < body.size(); ++at) {
    const bool reached = at == 0 || body[at - 1].guard || !body[at - 1].is(ptx::op::bra);
    // Lanes join only after a step that is not straight, so code that runs into a label jumps to it.
    if (body[at].labelled && reached)
      decode_statement(draft, symbols, {ptx::op::bra, {ptx::label(at)}, {}, body[at].location});
    starts[at] = draft.steps.size();
    if (body[at].is(ptx::op::none)) continue;
    const std::optional<ptx::Statement> relocated = symbols.relocated(at);
    decode_statement(draft, symbols, relocated ? *relocated : body[at], decoder);
    for (Step& step : std::span(draft.steps).subspan(starts[at]))
      step.instruction.semantics.purpose = purposes[at];
  }
  // A body that ends in `ret` gives every label a step.
  draft.steps[entry].labelled = true;
  for (std::uint32_t at = 0; at < body.size(); ++at) draft.steps[starts[at]].labelled |= body[at].labelled;
  for (Step& step : std::span(draft.steps).subspan(entry)) {
    Instruction& instruction = step.instruction;
    if (instruction.flow == Flow::branch) instruction.immediate = starts[instruction.immediate];
    if (instruction.flow != Flow::table) continue;
    for (std::uint32_t& target : draft.program.tables[instruction.immediate]) target = starts[target];
  }
}

// Without machine code, all functions may be on the stack at once.
std::uint32_t least_stack(const Program& program) {
  if (const std::optional<std::uint32_t> frame = program.routines[0].machine_frame)
    return ptx::number_of(program.module->machine_code->stacks, program.kernel().name).value_or(*frame);
  std::uint32_t all = 0;
  for (const Routine& routine : program.routines) all += routine.frame_bytes();
  return all;
}

}  // namespace

std::shared_ptr<const Program> link(std::shared_ptr<const ptx::Module> module, std::uint32_t kernel,
                                    std::span<const Address> addresses, Decoder decoder) {
  Draft draft;
  Program& program = draft.program;
  program.module = std::move(module);
  program.name = readable_name(program.module->functions[kernel].name);
  Symbols symbols(draft, addresses, kernel);
  for (std::size_t routine = 0; routine < program.routines.size(); ++routine) {
    decode_routine(draft, symbols, routine, decoder);
  }
  // The reserved memory takes the dynamic memory's place, and that keeps its alignment.
  if (program.reserved_slot != 0) program.shared[dynamic_shared_slot].offset += shared_period;
  rank_steps(draft);
  trace_dependences(draft);
  allocate_rows(draft);
  program.least_stack = least_stack(program);
  return std::make_shared<const Program>(std::move(program));
}

}  // namespace warpcheck::executor
