// Gives each value a row. PTX names a new register for nearly every result, so those that live only between
// one label and the next share rows, which keeps a warp's registers in the cache.
#include <algorithm>
#include <array>

#include "executor/decode/draft.h"

namespace warpcheck::executor {
namespace {

constexpr Reg no_row = UINT32_MAX;

struct Life {
  std::uint32_t stretch = 0;  // Counts labels; zero if the value is not mentioned.
  std::uint32_t last = 0;
  bool brief = false;
};

template <class Visit>
void for_each_mention(Step& step, Visit visit) {
  Instruction& instruction = step.instruction;
  if (instruction.guarded) visit(instruction.guard, false);
  for (std::size_t n = step.operands.size(); n-- > 0;) visit(step.operands[n], n < instruction.results);
}

std::vector<Life> lives_of(Draft& draft) {
  std::vector<Life> lives(draft.values.size());
  std::uint32_t stretch = 1;
  for (std::uint32_t at = 0; at < draft.steps.size(); ++at) {
    Step& step = draft.steps[at];
    stretch += step.labelled ? 1 : 0;
    for_each_mention(step, [&](Reg value, bool written) {
      Life& life = lives[value];
      if (life.stretch == 0) {
        life.brief = written && (!step.instruction.guarded || draft.values[value].kind != Value::Kind::named);
      } else if (life.stretch != stretch) {
        life.brief = false;
      }
      life.stretch = stretch;
      life.last = at;
    });
  }
  return lives;
}

Reg add_row(Program& program, Width width) {
  const auto row = static_cast<Reg>(program.widths.size());
  program.widths.insert(program.widths.end(), width == Width::double_word ? 2 : 1, width);
  return row;
}

void allocate_routine(Draft& draft, std::size_t index, const std::vector<Life>& lives,
                      std::vector<Reg>& rows) {
  Program& program = draft.program;
  Routine& routine = program.routines[index];
  routine.first_row = program.widths.size();
  std::array<std::vector<Reg>, 3> free_rows;  // By width.
  std::vector<Reg> ending;
  for (std::uint32_t at = routine.entry; at < draft.end_of(index); ++at) {
    for_each_mention(draft.steps[at], [&](Reg& value, bool) {
      const Width width = draft.values[value].width;
      std::vector<Reg>& pool = free_rows[static_cast<int>(width)];
      if (rows[value] == no_row && lives[value].brief && !pool.empty()) {
        rows[value] = pool.back();
        pool.pop_back();
      }
      if (rows[value] == no_row) rows[value] = add_row(program, width);
      if (lives[value].brief && lives[value].last == at && std::ranges::count(ending, rows[value]) == 0) {
        ending.push_back(rows[value]);
      }
      value = rows[value];
    });
    for (const Reg row : ending) free_rows[static_cast<int>(program.widths[row])].push_back(row);
    ending.clear();
  }
  routine.end_row = program.widths.size();
}

}  // namespace

void allocate_rows(Draft& draft) {
  Program& program = draft.program;
  const std::vector<Life> lives = lives_of(draft);
  std::vector<Reg> rows(draft.values.size(), no_row);
  for (FixedRegister& fixed : program.fixed) {
    const Reg value = fixed.reg;
    fixed.reg = rows[value] = add_row(program, draft.values[value].width);
  }
  program.spare_rows = program.widths.size();
  for (int n = 0; n < Program::spare_registers; ++n) {
    for (const Width width : {Width::predicate, Width::word, Width::double_word}) add_row(program, width);
  }
  for (std::size_t index = 0; index < program.routines.size(); ++index) {
    allocate_routine(draft, index, lives, rows);
  }

  // A brief value is dead wherever a loop begins.
  std::erase_if(program.control_registers, [&](Reg value) {
    return lives[value].brief || draft.values[value].kind == Value::Kind::fixed;
  });
  for (Reg& value : program.control_registers) value = rows[value];

  for (const Step& step : draft.steps) {
    program.operands.insert(program.operands.end(), step.operands.begin(), step.operands.end());
  }
  const Reg* operands = program.operands.data();
  for (const Step& step : draft.steps) {
    Instruction& instruction = program.code.emplace_back(step.instruction);
    instruction.operands = operands;
    instruction.straight = instruction.flow == Flow::next && !instruction.guarded;
    operands += step.operands.size();
  }
}

}  // namespace warpcheck::executor
