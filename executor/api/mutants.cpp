#include "executor/api/mutants.h"

#include <algorithm>
#include <map>

#include "executor/machine/grid/block_order.h"
#include "executor/machine/program.h"
#include "executor/machine/triton_symbol.h"
#include "ptx/mutants/equivalence.h"

namespace warpcheck::executor {
namespace {

constexpr std::uint32_t first_shared_number = 1U << 24;
constexpr std::uint32_t shared_numbers = UINT32_MAX / ptx::most_mutations - first_shared_number;

bool is_triton(const ptx::Module& module) {
  return std::ranges::any_of(module.functions,
                             [](const ptx::Function& each) { return executor::is_triton(each); });
}

// Triton repeats an expression's instruction for each element of a thread, and in each specialisation. All
// those get one number, whenever they are loaded, so that a mutant is in all of them as a slip in the source
// is.
std::uint32_t shared_number(const ptx::Module& module, const ptx::Statement& statement) {
  const std::hash<std::string_view> hash;
  std::uint64_t key = hash(statement.opcode.text());
  for (const ptx::Mutation& mutation : ptx::mutations(statement)) key = mix(key, hash(mutation.kind));
  for (const SourceLine& line : source_lines(module, statement.location))
    key = mix(key + line.line, hash(std::string_view(line.file).substr(line.file.rfind('/') + 1)));
  return first_shared_number + mix(key, module.locations[statement.location].column) % shared_numbers;
}

// Of each function's statements.
std::vector<ptx::Indices> statement_numbers(ModuleList modules, const ptx::Module& wanted) {
  std::uint32_t next = 0;
  for (const ptx::Module* module : modules) {
    if (module == &wanted) break;
    for (const ptx::Function& function : module->functions)
      next += is_triton(*module) ? 0 : function.body.size();
  }
  const bool shared = is_triton(wanted);
  std::vector<ptx::Indices> numbers;
  for (const ptx::Function& function : wanted.functions) {
    ptx::Indices& own = numbers.emplace_back();
    for (const ptx::Statement& statement : function.body)
      own.push_back(shared ? shared_number(wanted, statement) : next++);
  }
  return numbers;
}

}  // namespace

std::vector<Mutant> list_mutants(ModuleList modules) {
  std::vector<Mutant> all;
  std::map<std::uint32_t, std::size_t> places;  // In `all`, by number.
  for (const ptx::Module* module : modules) {
    const std::vector<ptx::Indices> numbers = statement_numbers(modules, *module);
    for (std::size_t n = 0; n < numbers.size(); ++n) {
      const ptx::Function& function = module->functions[n];
      const std::string name = readable_name(function.name);
      ptx::Equivalence equivalence(function);
      for (std::uint32_t at = 0; at < function.body.size(); ++at) {
        std::uint32_t number = numbers[n][at] * ptx::most_mutations;
        for (const ptx::Mutation& mutation : ptx::mutations(function.body[at])) {
          const auto [place, is_new] = places.try_emplace(++number, all.size());
          if (is_new) {
            all.push_back(
                {.kind = std::string(mutation.kind),
                 .change = mutation.change,
                 .site = {.lines = source_lines(*module, function.body[at].location), .kernel = name},
                 .number = number,
                 .statement = numbers[n][at],
                 .proof = std::string(equivalence.proof(at, mutation))});
          } else if (std::string& proof = all[place->second].proof; !proof.empty()) {
            proof = equivalence.proof(at, mutation);
          }
        }
      }
    }
  }
  return all;
}

std::shared_ptr<const ptx::Module> with_mutant(ModuleList modules, const ptx::Module& module,
                                               std::uint32_t number) {
  const std::vector<ptx::Indices> numbers = statement_numbers(modules, module);
  std::shared_ptr<ptx::Module> copy;
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    // From the end, since planting moves what follows.
    for (std::uint32_t at = numbers[n].size(); at-- > 0;) {
      if (numbers[n][at] != (number - 1) / ptx::most_mutations) continue;
      if (!copy) copy = std::make_shared<ptx::Module>(module);
      ptx::plant(copy->functions[n], at,
                 ptx::mutations(copy->functions[n].body[at]).at((number - 1) % ptx::most_mutations));
    }
  }
  return copy;
}

std::shared_ptr<const ptx::Module> with_numbers(ModuleList modules, const ptx::Module& module) {
  const auto copy = std::make_shared<ptx::Module>(module);
  const std::vector<ptx::Indices> numbers = statement_numbers(modules, module);
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    for (std::size_t at = 0; at < numbers[n].size(); ++at) {
      ptx::Statement& statement = copy->functions[n].body[at];
      ptx::Location own = module.locations[statement.location];
      own.column = numbers[n][at];
      statement.location = copy->locations.size();
      copy->locations.push_back(own);
    }
  }
  return copy;
}

}  // namespace warpcheck::executor
