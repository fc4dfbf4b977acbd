// Orders a routine's code so that diverged lanes meet again: each loop comes whole before what follows it,
// however the compiler laid it out. This is Bourdoncle's weak topological order.
#include <algorithm>

#include "executor/decode/draft.h"

namespace warpcheck::executor {
namespace {

using Node = std::uint32_t;

// A run of steps that is entered at its first and left at its last.
struct Run {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  std::vector<Node> next;
  std::uint32_t visit = 0;  // Zero while it awaits a search.
  std::uint32_t low = 0;
  std::size_t edge = 0;
  bool open = false;
};

bool ends_run(const Instruction& instruction) { return instruction.flow > Flow::pause; }

std::vector<Run> runs_of(const Draft& draft, std::uint32_t first, std::uint32_t end) {
  std::vector<Run> runs;
  std::vector<Node> run_at(end - first);
  for (std::uint32_t at = first; at < end; ++at) {
    if (at == first || draft.steps[at].labelled || ends_run(draft.steps[at - 1].instruction)) {
      runs.push_back({.first = at});
    }
    runs.back().end = at + 1;
    run_at[at - first] = runs.size() - 1;
  }
  for (Run& run : runs) {
    const Instruction& last = draft.steps[run.end - 1].instruction;
    // What is searched first is placed last, so this order keeps the compiler's where it is free.
    if (last.flow == Flow::branch) run.next.push_back(run_at[last.immediate - first]);
    if (last.flow == Flow::table) {
      for (const std::uint32_t target : draft.program.tables[last.immediate]) {
        run.next.push_back(run_at[target - first]);
      }
    }
    if ((last.guarded || !ends_run(last)) && run.end < end) run.next.push_back(run_at[run.end - first]);
  }
  return runs;
}

// Tarjan's strongly connected components among the runs that await a search. They are appended last first,
// each with the run at which it was entered at its end.
void find_components(std::vector<Run>& runs, Node root, std::vector<std::vector<Node>>& components) {
  std::vector<Node> path{root};
  std::vector<Node> open;
  for (std::uint32_t visits = 0; !path.empty();) {
    const Node node = path.back();
    Run& run = runs[node];
    if (run.visit == 0) {
      run.visit = run.low = ++visits;
      run.edge = 0;
      run.open = true;
      open.push_back(node);
    }
    if (run.edge < run.next.size()) {
      const Run& next = runs[run.next[run.edge]];
      if (next.visit == 0) {
        path.push_back(run.next[run.edge]);
      } else {
        if (next.open) run.low = std::min(run.low, next.low);
        ++run.edge;
      }
      continue;
    }
    path.pop_back();
    if (run.low != run.visit) continue;
    std::vector<Node>& component = components.emplace_back();
    while (run.open) {
      runs[component.emplace_back(open.back())].open = false;
      open.pop_back();
    }
  }
}

}  // namespace

void rank_steps(Draft& draft) {
  for (std::size_t routine = 0; routine < draft.program.routines.size(); ++routine) {
    std::uint32_t rank = draft.program.routines[routine].entry;
    std::vector<Run> runs = runs_of(draft, rank, draft.end_of(routine));
    std::vector<std::vector<Node>> unplaced;
    find_components(runs, 0, unplaced);
    while (!unplaced.empty()) {
      std::vector<Node> body = std::move(unplaced.back());
      unplaced.pop_back();
      const Run& head = runs[body.back()];
      body.pop_back();
      for (std::uint32_t at = head.first; at < head.end; ++at) draft.steps[at].instruction.rank = rank++;
      for (const Node node : body) runs[node].visit = 0;
      for (const Node node : head.next) {
        if (runs[node].visit == 0) find_components(runs, node, unplaced);
      }
    }
  }
}

}  // namespace warpcheck::executor
