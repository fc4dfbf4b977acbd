// Parses the body of a function: its scopes, registers, labels and statements.
#include <charconv>
#include <unordered_map>

#include "ptx/parse/declarations.h"

namespace warpcheck::ptx {
namespace {

constexpr int max_operand_depth = 4;
constexpr std::size_t max_scope_depth = 256;

// %r<32>
struct RegisterRange {
  Type type;
  std::uint64_t count;
};

// Of one pair of braces.
struct Names {
  std::unordered_map<std::string, Operand> declared;
  std::unordered_map<std::string, RegisterRange> ranges;
  std::unordered_map<std::string, Operand> labels;  // Also lists of branch targets.
  std::size_t first_statement = 0;
};

class BodyParser {
 public:
  BodyParser(Lexer& lexer, Function& function, Module& module)
      : lexer_(lexer), function_(function), module_(module) {}

  void run() {
    lexer_.expect("{");
    scopes_.emplace_back();
    for (std::uint32_t i = 0; i < function_.variables.size(); ++i) {
      scopes_[0].declared[function_.variables[i].name] = {.kind = Operand::Kind::variable, .index = i};
    }
    while (!scopes_.empty()) {
      if (lexer_.accept("{")) {
        if (scopes_.size() == max_scope_depth) lexer_.fail("scopes are nested too deeply");
        scopes_.push_back({.first_statement = function_.body.size()});
      } else if (lexer_.accept("}")) {
        close_scope();
      } else if (lexer_.at_directive()) {
        directive();
      } else if (!lexer_.accept(";")) {
        label_or_statement();
      }
    }
    add({.opcode = op::ret});
  }

 private:
  void close_scope() {
    const Names& scope = scopes_.back();
    if (!scope.labels.empty()) {
      for (std::size_t i = scope.first_statement; i < function_.body.size(); ++i) {
        for (Operand& operand : function_.body[i].operands) resolve_label(operand, scope, true);
      }
    }
    scopes_.pop_back();
  }

  static void resolve_label(Operand& operand, const Names& scope, bool outermost) {
    if (operand.kind == Operand::Kind::name) {
      const auto found = scope.labels.find(operand.name);
      if (found != scope.labels.end()) operand = found->second;
    }
    if (!outermost) return;
    for (Operand& part : operand.parts) resolve_label(part, scope, false);
  }

  void directive() {
    const std::string_view word = lexer_.word().substr(1);
    if (word == "reg") return registers();
    if (word == "loc") return location();
    if (word == "file") return parse_file(lexer_, module_);
    if (word == "pragma") return lexer_.skip_past(";");
    const auto space = space_named(word);
    if (!space) lexer_.fail("unknown directive in a function");
    const Variable head = parse_variable_head(lexer_, *space);
    do {
      const auto index = static_cast<std::uint32_t>(function_.variables.size());
      function_.variables.push_back(parse_declarator(lexer_, head));
      scopes_.back().declared[function_.variables.back().name] = {.kind = Operand::Kind::variable,
                                                                  .index = index};
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void registers() {
    const int lanes = lexer_.accept(".v2") ? 2 : lexer_.accept(".v4") ? 4 : 1;
    const auto type = lexer_.at_directive() ? type_named(lexer_.word().substr(1)) : std::nullopt;
    if (!type) lexer_.fail("a register has no type");
    Names& scope = scopes_.back();
    do {
      const std::string name(lexer_.word());
      if (lexer_.accept("<")) {
        scope.ranges[name] = {*type, lexer_.integer()};
        lexer_.expect(">");
      } else if (lanes == 1) {
        scope.declared[name] = new_register(*type);
      } else {
        Operand vector{.kind = Operand::Kind::list};
        for (int i = 0; i < lanes; ++i) {
          vector.parts.push_back(scope.declared[name + '.' + "xyzw"[i]] = new_register(*type));
        }
        scope.declared[name] = vector;
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  Operand new_register(Type type) {
    function_.registers.push_back(type);
    return reg(function_.registers.size() - 1);
  }

  Location position() {
    Location at;
    at.file = lexer_.integer();
    at.line = lexer_.integer();
    at.column = lexer_.integer();
    return at;
  }

  std::uint32_t intern(const Location& location) {
    const auto [entry, added] = interned_.try_emplace(location, module_.locations.size());
    if (added) module_.locations.push_back(location);
    return entry->second;
  }

  // inlined_at gives a position alone. That position's own chain is the one it had when last named (§11.5.4).
  void location() {
    const Location at = position();
    Location full = at;
    while (lexer_.accept(",")) {
      if (lexer_.word() == "inlined_at") {
        const Location caller = position();
        const auto known = latest_.find(caller);
        full.inlined_at = known != latest_.end() ? known->second : intern(caller);
      } else {
        lexer_.word();
        if (lexer_.accept("+")) lexer_.integer();
      }
    }
    // With -G, code that was inlined from a header does not say where to. The last line of the function's own
    // file does.
    if (module_.debug && full.inlined_at == 0 && at.line != 0) {
      const bool at_home = home_ == 0 || module_.locations[home_].file == at.file;
      if (at_home) home_ = intern(full);
      if (!at_home) full.inlined_at = home_;
    }
    latest_[at] = intern(full);
    // Line 0 marks code that belongs to no one line; the line before it is the best guess.
    if (at.line != 0 || full.inlined_at != 0) location_ = latest_[at];
  }

  void label_or_statement() {
    Statement statement;
    if (lexer_.accept("@")) statement.guard = operand(0);
    std::string text(lexer_.word());
    if (!statement.guard && lexer_.accept(":")) return define_label(text);
    // nvcc's own headers put blanks between an opcode and its modifiers.
    while (lexer_.at_directive()) text += lexer_.word();
    statement.opcode = std::move(text);
    if (!lexer_.at(";")) {
      do {
        statement.operands.push_back(operand(0));
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    add(std::move(statement));
  }

  void define_label(const std::string& name) {
    if (lexer_.at(".callprototype") || lexer_.at(".calltargets")) return lexer_.skip_past(";");
    if (lexer_.accept(".branchtargets")) {
      scopes_.back().labels[name] = list(";", 0);
      return;
    }
    scopes_.back().labels[name] = label(function_.body.size());
  }

  void add(Statement statement) {
    statement.location = location_;
    function_.body.push_back(std::move(statement));
  }

  Operand list(std::string_view close, int depth) {
    Operand all{.kind = Operand::Kind::list};
    if (lexer_.accept(close)) return all;
    do {
      all.parts.push_back(operand(depth + 1));
    } while (lexer_.accept(","));
    lexer_.expect(close);
    return all;
  }

  Operand operand(int depth) {
    if (depth > max_operand_depth) lexer_.fail("an operand is nested too deeply");
    Operand first = primary(depth);
    if (!lexer_.accept("|")) return first;
    return {.kind = Operand::Kind::pair, .parts = {std::move(first), primary(depth)}};
  }

  Operand primary(int depth) {
    if (lexer_.accept("{")) return list("}", depth);
    if (lexer_.accept("(")) return list(")", depth);
    if (lexer_.accept("[")) {
      Operand address = list("]", depth);
      if (address.parts.empty()) lexer_.fail("an address is empty");
      address.kind = Operand::Kind::address;
      std::swap(address.value, address.parts[0].value);
      return address;
    }
    const bool negated = lexer_.accept("!");
    Operand result =
        lexer_.peek().kind == Token::Kind::word ? lookup(std::string(lexer_.word())) : lexer_.literal();
    result.negated = negated;
    while (lexer_.accept("+") || lexer_.at("-")) {
      result.value =
          static_cast<std::int64_t>(static_cast<std::uint64_t>(result.value) + lexer_.literal().value);
    }
    return result;
  }

  Operand lookup(const std::string& name) {
    if (name == "_") return {};
    if (name == "WARP_SZ") return {.kind = Operand::Kind::integer, .value = 32};
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    std::uint64_t number = UINT64_MAX;
    std::from_chars(name.data() + digits, name.data() + name.size(), number);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->declared.find(name); found != scope->declared.end()) return found->second;
      const auto range = scope->ranges.find(name.substr(0, digits));
      if (range != scope->ranges.end() && number < range->second.count) {
        return scope->declared[name] = new_register(range->second.type);
      }
    }
    return {.kind = Operand::Kind::name, .name = name};
  }

  Lexer& lexer_;
  Function& function_;
  Module& module_;
  std::vector<Names> scopes_;
  std::map<Location, std::uint32_t> interned_;
  std::map<Location, std::uint32_t> latest_;
  std::uint32_t location_ = 0;
  std::uint32_t home_ = 0;
};

}  // namespace

void parse_file(Lexer& lexer, Module& module) {
  const auto index = static_cast<std::uint32_t>(lexer.integer());
  module.files[index] = lexer.string();
  while (lexer.accept(",")) lexer.integer(UINT64_MAX);
}

void parse_body(Lexer& lexer, Function& function, Module& module) {
  BodyParser(lexer, function, module).run();
  for (const Statement& statement : function.body) {
    for (const Operand& operand : statement.operands)
      for_each_part(operand, Operand::Kind::label,
                    [&](std::uint32_t at) { function.body[at].labelled = true; });
  }
}

}  // namespace warpcheck::ptx
