// Parses the command line and runs one command.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "cli/command.h"
#include "cli/text.h"
#include "runner/subject.h"

namespace warpcheck::cli {
namespace {

constexpr int interrupted_code = 130;
constexpr int unusable_code = static_cast<int>(properties::Verdict::unusable);

void declare(CLI::App& app, const Command& command) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary)->footer(command.examples);
  for (const Option& option : command.options) {
    if (option.value.empty()) {
      parser->add_flag_callback(
          option.names, [&option] { option.set(""); }, option.help);
      continue;
    }
    const auto set_each = [&option](const CLI::results_t& values) {
      std::ranges::for_each(values, option.set);
      return true;
    };
    CLI::Option* added = parser->add_option(option.names, set_each, option.help)->type_name(option.value);
    const bool positional = !option.names.starts_with('-');
    added->required(positional);
    if (option.repeats) added->expected(1, -1)->allow_extra_args(positional)->take_all();
  }
}

// The usual ones only.
bool is_nvcc_flag(std::string_view word) {
  constexpr std::array starts{"-I",    "-D",       "-O",   "-G",        "-X",
                              "-arch", "-gencode", "-std", "-use_fast", "--use_fast"};
  return std::ranges::any_of(starts, [&](const char* start) { return word.starts_with(start); });
}

// CLI11 would take a misspelt flag's value for a file, and suggests nothing.
void reject_unknown_words(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  if (words.empty() || words.front().starts_with('-')) return;
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  std::vector<std::string> known;
  if (command == commands.end()) {
    for (const Command& each : commands) known.push_back(each.name);
    throw UsageError(unknown("command", words.front(), known));
  }
  for (const Option& option : command->options) {
    std::ranges::copy_if(split(option.names, ','), std::back_inserter(known),
                         [](const std::string& name) { return name.starts_with("--"); });
  }
  known.emplace_back("--help");
  for (const std::string& word : words) {
    const std::string flag = word.substr(0, word.find('='));
    if (command->set_rest && is_nvcc_flag(word)) {
      throw UsageError(fmt::format("unknown option '{0}'; nvcc's flags go after --, as in: -- {0}", word));
    }
    if (flag.starts_with("--") && std::ranges::count(known, flag) == 0) {
      throw UsageError(unknown("option", flag, known));
    }
  }
}

int run(std::vector<std::string> words) {
  const std::vector<Command> commands{check_command(), replay_command(), ops_command(), doctor_command()};
  CLI::App app("Tells whether a CUDA kernel is right, with no GPU.", "warpcheck");
  app.set_version_flag("--version", "warpcheck " WARPCHECK_VERSION);
  app.footer("Exit codes: 0 pass, 1 fault, 2 unusable file or arguments, 3 inconclusive.");
  for (const Command& command : commands) declare(app, command);
  if (words.empty()) {
    fmt::print(stderr, "{}", app.help());
    return unusable_code;
  }

  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> rest(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());
  reject_unknown_words(commands, words);
  try {
    app.require_subcommand(1);
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see --help", error.what()));
  }
  const Command& command =
      *std::ranges::find(commands, app.get_subcommands().front()->get_name(), &Command::name);
  if (!rest.empty() && !command.set_rest) throw UsageError(command.name + " takes nothing after --");
  if (command.set_rest) command.set_rest(std::move(rest));
  return static_cast<int>(command.run());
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
    std::fprintf(stderr, "warpcheck: %s\n", cli::printable(error.what()).c_str());
    return cli::unusable_code;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpcheck: internal error: %s\n", cli::printable(error.what()).c_str());
    return static_cast<int>(properties::Verdict::inconclusive);
  }
}
