#include "executor/dry_run/statements.h"

#include <algorithm>

namespace warpcheck::executor::dry_run {
namespace {

void collect(const Operand& operand, std::vector<std::uint32_t>& registers) {
  if (is_reg(operand)) registers.push_back(operand.index);
  for (const Operand& part : operand.parts) collect(part, registers);
}

bool has_result(const Statement& statement) {
  return !statement.operands.empty() && statement.operands[0].kind != Operand::Kind::address;
}

Mentions mentions(const Function& function, std::vector<std::uint32_t> (*registers_of)(const Statement&)) {
  Mentions all(function.registers.size());
  for (std::uint32_t at = 0; at < function.body.size(); ++at) {
    for (const std::uint32_t index : registers_of(function.body[at])) all[index].push_back(at);
  }
  return all;
}

}  // namespace

std::string_view name_of(const Statement& statement) {
  return std::string_view(statement.opcode).substr(0, statement.opcode.find('.'));
}

bool is_one_of(const Statement& statement, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name_of(statement)) != 0;
}

bool has(const Statement& statement, std::string_view part) {
  return statement.opcode.find(part) != std::string::npos;
}

Type last_type(const Statement& statement) {
  const std::string_view opcode = statement.opcode;
  return ptx::type_named(opcode.substr(opcode.rfind('.') + 1)).value_or(Type::pred);
}

int index_bits(Type type) {
  if (type == Type::b32 || type == Type::u32 || type == Type::s32) return 32;
  return type == Type::b64 || type == Type::u64 || type == Type::s64 ? 64 : 0;
}

std::vector<std::uint32_t> written_by(const Statement& statement) {
  std::vector<std::uint32_t> registers;
  if (has_result(statement)) collect(statement.operands[0], registers);
  return registers;
}

std::vector<std::uint32_t> read_by(const Statement& statement) {
  std::vector<std::uint32_t> registers;
  if (statement.guard) collect(*statement.guard, registers);
  for (std::size_t n = has_result(statement) ? 1 : 0; n < statement.operands.size(); ++n)
    collect(statement.operands[n], registers);
  return registers;
}

Mentions writers_of(const Function& function) { return mentions(function, written_by); }
Mentions readers_of(const Function& function) { return mentions(function, read_by); }

Operand Editor::new_register(Type type) {
  function_.registers.push_back(type);
  return reg(function_.registers.size() - 1);
}

void Editor::before(std::uint32_t at, Statement statement) {
  if (statement.location == 0) statement.location = function_.body[at].location;
  before_[at].push_back(std::move(statement));
}

void Editor::after(std::uint32_t at, Statement statement) {
  if (statement.location == 0) statement.location = function_.body[at].location;
  after_[at].push_back(std::move(statement));
}

void Editor::finish() {
  std::vector<Statement> body = std::move(start_);
  std::vector<std::uint32_t> moved_to;
  const auto insert = [&](std::map<std::uint32_t, std::vector<Statement>>& waiting, std::uint32_t at) {
    if (const auto found = waiting.find(at); found != waiting.end())
      std::ranges::move(found->second, std::back_inserter(body));
  };
  for (std::uint32_t at = 0; at < function_.body.size(); ++at) {
    moved_to.push_back(body.size());
    insert(before_, at);
    if (!function_.body[at].opcode.empty()) body.push_back(std::move(function_.body[at]));
    insert(after_, at);
  }
  if (body.empty() || body.back().opcode != "ret" || body.back().guard || moved_to.back() == body.size())
    body.push_back({.opcode = "ret"});
  for (Statement& statement : body) statement.labelled = false;
  for (Statement& statement : body) {
    if (name_of(statement) != "bra") continue;
    std::uint32_t& target = statement.operands[0].index;
    target = moved_to[target];
    body[target].labelled = true;
  }
  function_.body = std::move(body);
}

}  // namespace warpcheck::executor::dry_run
