#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/load.h"

namespace CLI {
class App;
}

namespace cgmeter {

/// Parses the command line of one command: the flags for the settings, and the command's own flags.
class CommandLine {
 public:
  /// `name` is the command as the user types it, such as "cgmeter stat". The output of --help
  /// starts with `description`.
  CommandLine(const std::string& name, const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  /// In --help, the flags that are added next go under this heading.
  void begin_group(const std::string& heading);
  /// Adds a flag for each option for which `include` is true, under the option's heading. Call this
  /// after adding the command's own flags, so that --help lists those first.
  void add_settings(const std::function<bool(const Option&)>& include = {});
  /// `names` is like "-e,--event", or "NAME" for a positional argument. Each use of the flag calls
  /// `handle`, which may throw BadInput.
  void add_value(const std::string& names, const std::string& placeholder, const std::string& help,
                 std::function<void(const std::string&)> handle);
  void add_switch(const std::string& names, const std::string& help, std::function<void()> handle);
  /// A switch that may be repeated, as in -ddd.
  void add_counter(const std::string& names, const std::string& help, int& count);
  /// Makes the flags `names`, which belong to another program, fail with this remedy.
  void refuse(const std::string& names, const std::string& remedy);
  void set_footer(const std::string& text);
  void accept_cadvisor_flags() { cadvisor_ = true; }
  /// The index of "--", or of the first argument that is neither a flag nor a flag's value.
  /// arguments.size() if there is neither.
  size_t find_command(const std::vector<std::string>& arguments) const;

  /// Returns nullopt after printing the help or the version. Throws BadInput.
  std::optional<Flags> parse(std::vector<std::string> arguments);

 private:
  void add_setting(const Option& option);
  [[noreturn]] void reject_unknown(const std::string& argument) const;

  std::unique_ptr<CLI::App> app_;
  Flags flags_;
  bool cadvisor_ = false;
  std::map<std::string, std::string, std::less<>> remedies_;  // by refused flag
};

}  // namespace cgmeter
