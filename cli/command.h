// What a command is: its words, its options, and what it does. Each has a file of its own.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/request.h"
#include "report/formats.h"

namespace warpcheck::cli {

using engine::UsageError;
using Text = const std::string&;

// Declared apart from CLI11, whose header takes longer to compile than all the commands together.
struct Option {
  std::string names;  // "--op", "-j,--jobs", or a positional argument: "FILE", or "[FILE]" if optional.
  std::string value;  // What the help calls its value. Empty for a flag.
  std::string help;
  // Called for each occurrence. May throw UsageError.
  std::function<void(Text)> set;
  bool repeats = false;
};

inline constexpr const char* nvcc_flags_name = "NVCC FLAGS";

// Its options point into it, so it is never moved.
struct Command {
  std::string name;  // One word, or two: "corpus add".
  std::string summary;
  std::string examples;
  std::vector<Option> options;
  std::string rest;                                // What the help calls the arguments after "--".
  std::vector<std::string>* rest_words = nullptr;  // Takes them. Null if the command has no use for any.
  std::function<properties::Verdict()> run;        // If unset, run_request().

  // What the arguments say.
  engine::Request request;
  report::Destinations destinations;
  std::vector<std::string> inputs;  // The files besides the request's own that no report may replace.

  // Runs the request, shows its results, and writes the reports.
  properties::Verdict run_request();

  // Each adds options. What they set must live as long as the command.
  void add(Text names, Text value, Text help, const std::function<void(Text)>& set, bool repeats = false);
  void add_flag(Text names, Text help, bool& flag);
  void add_text(Text names, Text value, Text help, std::string& text);  // It may not be empty.
  void add_list(Text names, Text value, Text help, std::vector<std::string>& list);
  template <class Number>
  void add_number(Text names, Text value, Text help, Number& number, std::uint64_t least,
                  std::uint64_t most) {
    add(names, value, help, [option = names.substr(0, names.find(',')), &number, least, most](Text text) {
      number = engine::parse_number(option, text, least, most);
    });
  }
  void add_arch(runner::BuildOptions& build);
  void add_domains(std::vector<properties::Domain>& domains);
  void add_selection();  // Those that choose the operator and the build, and the nvcc flags.
  void add_reports();    // --strict, and one for each format of report.
  void add_out();
  void add_baseline();
};

// Defining one at namespace scope adds a command to the program. --help lists the commands by rank.
struct Registration {
  Registration(int rank, const char* name, const char* summary, void (*define)(Command&));
};

std::map<int, Command>& commands();

}  // namespace warpcheck::cli
