#include "ptx/parse/parser.h"

#include <charconv>
#include <unordered_map>

#include "ptx/parse/declarations.h"
#include "ptx/parse/lexer.h"
#include "ptx/ptxas/rank_bits.h"
#include "ptx/ptxas/register_pairs.h"

namespace warpcheck::ptx {
namespace {

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view text) : lexer_(text) {}

  Module run() {
    lexer_.expect(".version");
    lexer_.literal();
    while (lexer_.peek().kind != Token::Kind::end) directive();
    for (const auto& [alias, target] : aliases_) {
      if (const auto found = names_.find(target); found != names_.end())
        names_[alias] = Operand(found->second);
    }
    for (Function& function : module_.functions) {
      for (Statement& statement : function.body) {
        for (Operand& operand : statement.operands) resolve(operand);
      }
      split_into_pairs(function);
      map_rank_bits(function, module_);
    }
    for (Variable& variable : module_.variables) {
      for (Relocation& relocation : variable.relocations) resolve(relocation.target);
    }
    return std::move(module_);
  }

 private:
  void directive() {
    const bool external = lexer_.accept(".extern");
    const bool visible = lexer_.accept(".visible") || lexer_.accept(".weak") || lexer_.accept(".common");
    if (!lexer_.at_directive()) lexer_.fail("expected a directive");
    const std::string_view word = lexer_.word().substr(1);
    if (word == "entry" || word == "func") return function(word == "entry");
    if (word == "target") return target();
    if (word == "file") return parse_file(lexer_, module_);
    if (word == "section") return lexer_.skip_past("}");
    if (word == "pragma") return lexer_.skip_past(";");
    if (word == "alias") return alias();
    if (word == "address_size") {
      if (lexer_.integer() != 64) lexer_.fail("addresses are not 64 bits wide");
      return;
    }
    const auto space = space_named(word);
    if (!space) lexer_.fail("unknown directive");
    variables(*space, external, visible);
  }

  void target() {
    do {
      const std::string_view word = lexer_.word();
      if (word.starts_with("sm_"))
        std::from_chars(word.data() + 3, word.data() + word.size(), module_.target);
      module_.debug |= word == "debug";
    } while (lexer_.accept(","));
  }

  void alias() {
    const std::string name(lexer_.word());
    lexer_.expect(",");
    aliases_.emplace_back(name, lexer_.word());
    lexer_.expect(";");
  }

  // A definition replaces an earlier declaration of the same name.
  template <class Item>
  void declare(std::vector<Item>& items, Item item, Operand::Kind kind, bool definition) {
    const Operand fresh{.kind = kind, .index = static_cast<std::uint32_t>(items.size())};
    const auto [entry, added] = names_.try_emplace(item.name, fresh);
    if (entry->second.kind != kind) lexer_.fail("a name is both a function and a variable");
    if (added) {
      items.push_back(std::move(item));
    } else if (definition) {
      items[entry->second.index] = std::move(item);
    }
  }

  void variables(Space space, bool external, bool visible) {
    Variable head = parse_variable_head(lexer_, space);
    head.external = external;
    head.visible = visible;
    do {
      declare(module_.variables, parse_declarator(lexer_, head), Operand::Kind::module_variable, !external);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  std::vector<std::uint32_t> parameters(Function& function) {
    std::vector<std::uint32_t> indices;
    if (!lexer_.accept("(") || lexer_.accept(")")) return indices;
    do {
      lexer_.expect(".param");
      indices.push_back(function.variables.size());
      function.variables.push_back(parse_declarator(lexer_, parse_variable_head(lexer_, Space::param)));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return indices;
  }

  // §11.4
  void tuning_directive(Function& function) {
    const std::string_view word = lexer_.word();
    if (word == ".pragma") return lexer_.skip_past(";");
    std::array<std::uint32_t, 3> extents{1, 1, 1};
    for (std::size_t i = 0; i < 3 && lexer_.peek().kind == Token::Kind::number; ++i) {
      extents[i] = lexer_.integer(1U << 20);
      lexer_.accept(",");
    }
    if (word == ".maxntid") function.max_threads = std::uint64_t{extents[0]} * extents[1] * extents[2];
    if (word == ".reqntid") function.required_block = extents;
    if (word == ".reqnctapercluster") function.required_cluster = extents;
    function.explicit_cluster |= word == ".explicitcluster";
  }

  void function(bool entry) {
    Function function{.entry = entry};
    if (lexer_.accept(".attribute")) lexer_.skip_past(")");
    function.results = parameters(function);
    function.name = lexer_.word();
    function.parameters = parameters(function);
    while (lexer_.at_directive()) tuning_directive(function);
    const bool defined = function.defined = !lexer_.accept(";");
    if (defined) parse_body(lexer_, function, module_);
    declare(module_.functions, std::move(function), Operand::Kind::function, defined);
  }

  void resolve(Operand& operand) const {
    for (Operand& part : operand.parts) resolve(part);
    if (operand.kind != Operand::Kind::name) return;
    const auto found = names_.find(operand.name);
    if (found == names_.end()) return;
    operand.kind = found->second.kind;
    operand.index = found->second.index;
  }

  Lexer lexer_;
  Module module_;
  std::unordered_map<std::string, Operand> names_;
  std::vector<std::pair<std::string, std::string>> aliases_;
};

}  // namespace

Module parse(std::string_view text) { return ModuleParser(text).run(); }

}  // namespace warpcheck::ptx
