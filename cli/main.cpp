// Parses the command line and runs one command.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "cli/command.h"
#include "engine/load/answer.h"
#include "runner/subject.h"

namespace warpcheck::cli {

namespace {

constexpr int interrupted_code = 130;
constexpr int unusable_code = static_cast<int>(properties::Verdict::unusable);

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

void declare(CLI::App& parser, const Option& option) {
  if (option.value.empty()) {
    parser.add_flag_callback(
        option.names, [&option] { option.set(""); }, option.help);
    return;
  }
  const auto set_each = [&option](const CLI::results_t& values) {
    std::ranges::for_each(values, option.set);
    return true;
  };
  const bool optional = option.names.starts_with('[');
  const std::string names = optional ? option.names.substr(1, option.names.size() - 2) : option.names;
  CLI::Option* added = parser.add_option(names, set_each, option.help)->type_name(option.value);
  added->required(is_positional(option) && !optional);
  if (option.repeats) added->expected(1, -1)->allow_extra_args(is_positional(option))->take_all();
}

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(const Command& command) : command_(command) { column_width(24); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    std::string usage = "\nUsage: warpcheck " + command_.name;
    for (const Option& option : command_.options) {
      if (is_positional(option)) usage += " " + option.names + (option.repeats ? "..." : "");
    }
    if (!std::ranges::all_of(command_.options, is_positional)) usage += " [OPTIONS]";
    return usage + (command_.rest.empty() ? "" : " -- " + command_.rest) + "\n";
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->nonpositional() && option->get_expected_min() > 0 ? " " + option->get_type_name() : "";
  }

 private:
  const Command& command_;
};

// The commands whose names start with `group`.
std::string overview(const std::string& group) {
  std::string text = "Tells whether a CUDA kernel is right, with no GPU.\n\nUsage: warpcheck COMMAND ...\n\n";
  for (auto& [rank, command] : commands()) {
    if (command.name.starts_with(group)) text += fmt::format("  {:<17}{}\n", command.name, command.summary);
  }
  return text +
         "\nExamples:\n"
         "  warpcheck check scale.cu\n"
         "  warpcheck check solution.py --op triu_matmul\n"
         "  warpcheck check --help\n"
         "  warpcheck --version\n"
         "\nExit codes: 0 pass, 1 fault, 2 unusable file or arguments, 3 inconclusive.\n";
}

// The usual ones only.
bool is_nvcc_flag(std::string_view word) {
  constexpr std::array starts{"-I",    "-D",       "-O",   "-G",        "-X",
                              "-arch", "-gencode", "-std", "-use_fast", "--use_fast"};
  return std::ranges::any_of(starts, [&](const char* start) { return word.starts_with(start); });
}

// CLI11 would take a misspelt flag's value for a file, and suggests nothing.
void reject_unknown_options(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> known{"--help"};
  for (const Option& option : command.options) {
    std::ranges::copy_if(engine::split(option.names, ','), std::back_inserter(known),
                         [](const std::string& name) { return name.starts_with("--"); });
  }
  for (const std::string& word : words) {
    const std::string flag = word.substr(0, word.find('='));
    if (command.rest == nvcc_flags_name && is_nvcc_flag(word)) {
      throw UsageError(fmt::format("unknown option '{0}'; nvcc's flags go after --, as in: -- {0}", word));
    }
    if (std::ranges::count(known, "-" + flag) > 0)
      throw UsageError(engine::unknown("option", flag, {"-" + flag}));
    if (flag.starts_with("--") && std::ranges::count(known, flag) == 0) {
      throw UsageError(engine::unknown("option", flag, known));
    }
  }
}

// `words` follow the command's name.
int run_command(Command& command, std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> rest(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());
  reject_unknown_options(command, words);

  CLI::App parser(command.summary);
  parser.footer(command.examples)->formatter(std::make_shared<HelpFormatter>(command));
  for (const Option& option : command.options) declare(parser, option);
  try {
    parser.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return parser.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see warpcheck {} --help", error.what(), command.name));
  }
  if (!rest.empty() && command.rest_words == nullptr)
    throw UsageError(command.name + " takes nothing after --");
  if (command.rest_words != nullptr)
    command.rest_words->insert(command.rest_words->end(), rest.begin(), rest.end());
  command.request.figures = !command.destinations.html.empty();
  return static_cast<int>(command.run ? command.run() : command.run_request());
}

int run(const std::vector<std::string>& words) {
  std::vector<std::string> known;
  std::string group;  // Set if the first word needs a second.
  for (auto& [rank, command] : commands()) {
    const std::vector<std::string> name = engine::split(command.name, ' ');
    const auto [in_name, in_words] = std::mismatch(name.begin(), name.end(), words.begin(), words.end());
    if (in_name == name.end()) return run_command(command, {in_words, words.end()});
    if (in_name != name.begin()) group = name.front() + " ";
    known.push_back(command.name);
  }
  const std::size_t next = group.empty() ? 0 : 1;
  if (words.size() == next) {
    fmt::print(stderr, "{}", overview(group));
    return unusable_code;
  }
  const std::string& word = words[next];
  if (word == "help" && next == 0 && words.size() > 1) {
    std::vector<std::string> asked(words.begin() + 1, words.end());
    asked.emplace_back("--help");
    return run(asked);
  }
  if (word == "--help" || word == "-h" || word == "help") {
    fmt::print("{}", overview(group));
  } else if (word == "--version" || word == "version") {
    fmt::print("warpcheck {}\n", WARPCHECK_VERSION);
  } else if (word.ends_with(".cu") || word.ends_with(".py") || engine::is_answer(word)) {
    throw UsageError(
        fmt::format("a command comes first, as in: warpcheck check {}", engine::shell_quoted(word)));
  } else {
    if (word.starts_with('-')) known = {"--help", "--version"};
    throw UsageError(engine::unknown("command", group + word, known));
  }
  return 0;
}

}  // namespace
}  // namespace warpcheck::cli

int main(int argc, char** argv) {
  using namespace warpcheck;
  runner::handle_interrupts();
  try {
    return cli::run({argv + 1, argv + argc});
  } catch (const runner::Interrupted&) {
    std::fputs("warpcheck: interrupted\n", stderr);
    return cli::interrupted_code;
  } catch (const cli::UsageError& error) {
    std::fprintf(stderr, "warpcheck: %s\n", engine::printable(error.what()).c_str());
    return cli::unusable_code;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpcheck: internal error: %s\n", engine::printable(error.what()).c_str());
    return static_cast<int>(properties::Verdict::inconclusive);
  }
}
