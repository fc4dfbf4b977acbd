// A compiler may move pure instructions past a fence, and ptxas folds each `mov` between fragments away. So a
// `mov` of a register only passes on what is known of it, and a fence counts wherever it stands since the
// last wait.
#include "executor/instructions/collective/wgmma_order.h"

#include "executor/instructions/common.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/warp/gathering.h"

namespace warpcheck::executor {
namespace {

using std::uint32_t;

WarpQueues& queues_of(const Warp& warp) { return warp.block.cluster->queues(warp); }
uint32_t first_of_group(const Warp& warp) { return warp.index - warp.index % warpgroup_warps; }

// A step's immediate is a table of fragment registers, and its mode the count of those that it writes, which
// come first.
struct Fragments {
  Fragments(const Warp& warp, const Instruction& instruction)
      : written(std::span(warp.program.tables[instruction.immediate]).first(instruction.mode)),
        read(std::span(warp.program.tables[instruction.immediate]).subspan(instruction.mode)) {}

  std::span<const uint32_t> written;
  std::span<const uint32_t> read;
};

void report(Warp& warp, const Instruction& instruction, Mask lanes, const Instruction* other,
            const char* variant, const char* message, Severity severity = Severity::fault) {
  // An epilogue reads each of a hundred accumulators.
  if (!warp.launch.first_report(Kind::race, other != nullptr ? *other : instruction, severity)) return;
  Finding finding{.kind = Kind::race,
                  .severity = severity,
                  .message = message,
                  .variant = variant,
                  .site = warp.site(instruction, first_lane(lanes))};
  if (other != nullptr) finding.related = warp.site(*other, first_lane(lanes));
  warp.launch.report(finding);
}

void check_complete(Warp& warp, const Instruction& instruction, Mask lanes,
                    const FragmentRegister& fragment) {
  const WarpQueues& queues = queues_of(warp);
  if (fragment.written_by <= queues.products_complete) return;
  const bool committed =
      !queues.product_groups.empty() && queues.product_groups.back() >= fragment.written_by;
  report(warp, instruction, lanes, fragment.product, "accumulator",
         committed ? "this uses an accumulator that a wgmma may still be writing: a wgmma.wait_group that "
                     "covers its group must come first"
                   : "this uses an accumulator that a wgmma may still be writing: wgmma.commit_group and "
                     "wgmma.wait_group must come first");
}

void touch(Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpQueues& queues = queues_of(warp);
  const Fragments fragments(warp, instruction);
  for (const uint32_t n : fragments.written) {
    // On a GPU this costs only time: ptxas then runs the products one by one.
    if (const FragmentRegister& fragment = queues.fragments[n]; fragment.read_by > queues.products_complete) {
      report(warp, instruction, lanes, fragment.product, "fragment",
             "this overwrites a fragment of A that a wgmma may still be reading: wgmma.wait_group must come "
             "first",
             Severity::warning);
    }
  }
  for (const uint32_t n : warp.program.tables[instruction.immediate]) {
    FragmentRegister& fragment = queues.fragments[n];
    check_complete(warp, instruction, lanes, fragment);
    fragment.touched_by = &instruction;
    fragment.fences_before_touch = queues.product_fences;
  }
}

void move(Warp& warp, const Instruction& instruction, Mask) {
  WarpQueues& queues = queues_of(warp);
  std::vector<FragmentRegister>& all = queues.fragments;
  const Fragments fragments(warp, instruction);
  FragmentRegister latest{.touched_by = &instruction, .fences_before_touch = queues.product_fences};
  for (const uint32_t n : fragments.read) {
    if (all[n].written_by >= latest.written_by) latest = all[n];
  }
  latest.read_by = 0;
  for (const uint32_t n : fragments.written) all[n] = latest;
}

void start_product(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (first_of_group(warp) + warpgroup_warps > warp.launch.config.block.volume() / warp_size) {
    warp.launch.stop(
        Failure::illegal_instruction,
        {.kind = Kind::barrier,
         .message = "wgmma needs a whole warpgroup of 128 threads, and the block ends within this one",
         .variant = "warpgroup",
         .site = warp.site(instruction, 0)});
  }
  WarpQueues& queues = queues_of(warp);
  const Fragments fragments(warp, instruction);
  const uint32_t number = ++queues.products;
  if (queues.product_fences == 0 && number == 1)
    report(warp, instruction, lanes, nullptr, "wgmma.fence",
           "a wgmma.fence must come before a warpgroup's first wgmma");
  for (const uint32_t n : warp.program.tables[instruction.immediate]) {
    const FragmentRegister& fragment = queues.fragments[n];
    if (queues.product_fences == 0 || queues.fenced_since_wait) break;
    if (fragment.touched_by == nullptr || fragment.fences_before_touch != queues.product_fences) continue;
    report(warp, instruction, lanes, fragment.touched_by, "wgmma.fence",
           "this wgmma takes a register that another instruction has used: a wgmma.fence must come between "
           "them");
    break;
  }
  for (const uint32_t n : fragments.read) {
    FragmentRegister& fragment = queues.fragments[n];
    check_complete(warp, instruction, lanes, fragment);
    fragment = {.read_by = number, .product = &instruction};
  }
  for (const uint32_t n : fragments.written)
    queues.fragments[n] = {.written_by = number, .product = &instruction};
}

void fence(Warp& warp, const Instruction&, Mask) {
  ++queues_of(warp).product_fences;
  queues_of(warp).fenced_since_wait = true;
}

void commit_group(Warp& warp, const Instruction&, Mask) {
  queues_of(warp).product_groups.push_back(queues_of(warp).products);
}

// All but the newest `immediate` groups. A product is the work of four warps, and CUTLASS lets any one of
// them tell when it has read its operands.
void wait_for_groups(Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpQueues& queues = queues_of(warp);
  std::deque<uint32_t>& groups = queues.product_groups;
  queues.fenced_since_wait = false;
  if (std::ssize(groups) <= instruction.immediate) return;
  const auto end = groups.end() - instruction.immediate;
  const uint32_t complete = *std::prev(end);
  for (uint32_t n = 0; n < warpgroup_warps && complete != 0; ++n) {
    if (queues_of(warp.block.warps[first_of_group(warp) + n]).products < complete)
      return warp.block.cluster->suspend(warp, instruction, lanes, Suspension::On::warpgroup);
  }
  groups.erase(groups.begin(), end);
  queues.products_complete = complete;
  warp.launch.notify({.kind = Sync::Kind::group_wait,
                      .block = warp.block,
                      .instruction = instruction,
                      .warp = &warp,
                      .lanes = lanes,
                      .barrier = product_ticket(warp).queue,
                      .count = complete});
}

void converge(Warp& warp, const Instruction& instruction, Mask lanes) {
  order_lanes(warp, instruction, lanes);
}

void emit_with_fragments(Form& form, Handler run, const ptx::Indices& written, const ptx::Indices& read) {
  std::vector<uint32_t> table;
  const auto add = [&](const ptx::Indices& registers) {
    for (const uint32_t reg : registers) {
      if (const auto place = form.symbols.fragment_register(reg)) table.push_back(*place);
    }
  };
  add(written);
  const auto count = static_cast<uint32_t>(table.size());
  add(read);
  if (table.empty() && run != start_product) return;
  std::vector<std::vector<uint32_t>>& tables = form.draft.program.tables;
  Instruction& step = form.emit(run, {}, {});
  step.immediate = std::ssize(tables);
  step.mode = count;
  tables.push_back(std::move(table));
}

ptx::Indices registers_of(std::span<const ptx::Operand> operands) {
  ptx::Indices all;
  for (const ptx::Operand& operand : operands) {
    if (is_reg(operand)) all.push_back(operand.index);
  }
  return all;
}

}  // namespace

void emit_convergence(Form& form) {
  form.require({"sync"});
  form.take("aligned");
  Instruction& step = form.emit(gather_whole_warp, {}, {form.constant(ptx::Type::b32, all_lanes)});
  step.inner = converge;
  step.flow = Flow::pause;
}

bool decode_product_order(Form& form) {
  const int action = form.choose({"fence", "commit_group", "wait_group"});
  if (action < 0) return false;
  Instruction& step = form.emit(action == 0 ? fence : action == 1 ? commit_group : wait_for_groups, {}, {});
  if (action == 2) {
    step.immediate = form.literal(0);
    step.flow = Flow::pause;
  }
  return true;
}

void emit_product_start(Form& form, std::span<const ptx::Operand> accumulators,
                        std::span<const ptx::Operand> fragment) {
  emit_with_fragments(form, start_product, registers_of(accumulators), registers_of(fragment));
}

Ticket product_ticket(const Warp& warp) {
  return {Ticket::Kind::product, &warp.block.warps[first_of_group(warp)], queues_of(warp).products - 1};
}

// Where an array of accumulators stays in local memory, the compiler stores it at once, and ptxas adds a
// wait.
void watch_fragments(Form& form) {
  const ptx::Statement& statement = form.statement();
  if (statement.is(ptx::op::wgmma) ||
      (statement.is(ptx::op::st) && statement.has(ptx::mod::local, ptx::mod::param)))
    return;
  emit_with_fragments(form, statement.is(ptx::op::mov) ? move : touch, statement.writes(), statement.reads());
}

}  // namespace warpcheck::executor
