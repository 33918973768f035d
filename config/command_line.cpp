#include "config/command_line.h"

#include <CLI/CLI.hpp>

#include "base/result.h"
#include "base/text.h"
#include "base/version.h"
#include "config/cadvisor_flags.h"
#include "config/values.h"

namespace cgmeter {

CommandLine::CommandLine(const std::string& name, const std::string& description,
                         const std::function<bool(const Option&)>& include)
    : app_(std::make_unique<CLI::App>(description, name)) {
  app_->allow_extras();  // reject_unknown() gives a better message
  app_->get_formatter()->column_width(36);
  app_->set_version_flag("--version", fmt::format("cgmeter {}", version()));
  add_value("--config.file", "FILE", "JSON with the same settings; flags win",
            [this](const std::string& path) { flags_.config_file = path; });
  for (const Option& option : all_options()) {
    if (!include || include(option)) add_setting(option);
  }
}

CommandLine::~CommandLine() = default;

void CommandLine::add_value(const std::string& names, const std::string& placeholder,
                            const std::string& help,
                            std::function<void(const std::string&)> handle) {
  CLI::Option* flag = app_->add_option(
      names,
      [handle = std::move(handle),
       place = split_list(names).front()](const CLI::results_t& values) {
        for (const std::string& value : values) located(place, [&] { handle(value); });
        return true;
      },
      help);
  flag->type_name(placeholder)->take_all();
}

void CommandLine::add_switch(const std::string& names, const std::string& help,
                             std::function<void()> handle) {
  app_->add_flag_callback(names, std::move(handle), help);
}

void CommandLine::set_footer(const std::string& text) {
  app_->footer(text);
}

void CommandLine::add_setting(const Option& option) {
  const std::string flag = "--" + option.name;
  const std::string help =
      option.default_value.empty() ? option.help : option.help + " (" + option.default_value + ")";
  const auto assign = [this, &option, flag](const CLI::results_t& values) {
    // A list may be given in several parts; otherwise the last value wins.
    const std::string value = option.kind == Option::list ? join(values, ",") : values.back();
    flags_.assignments.push_back({option.name, value, flag});
    return true;
  };
  CLI::Option* added = app_->add_option(flag, assign, help)->take_all();
  if (option.kind == Option::toggle) {
    added->expected(0)->description(help + "; off: --no-" + option.name);
  } else {
    added->type_name(option.placeholder);
  }
}

std::optional<Flags> CommandLine::parse(std::vector<std::string> arguments) {
  if (cadvisor_) translate_cadvisor_flags(arguments, flags_);
  std::vector<std::string> reversed;  // CLI11 wants the last argument first
  for (const std::string& argument : arguments) {
    const Option* negated =
        argument.starts_with("--no-") ? find_option(argument.substr(5)) : nullptr;
    const CLI::Option* emptied =
        argument.starts_with("--") && argument.ends_with('=')
            ? app_->get_option_no_throw(argument.substr(0, argument.size() - 1))
            : nullptr;
    if (negated != nullptr && negated->kind == Option::toggle &&
        app_->get_option_no_throw("--" + negated->name) != nullptr) {
      reversed.push_back("--" + negated->name + "=false");
    } else if (emptied != nullptr) {  // CLI11 would take the next argument for the value
      reversed.push_back(argument.substr(0, argument.size() - 1));
      reversed.emplace_back();
    } else {
      reversed.push_back(argument);
    }
  }
  std::reverse(reversed.begin(), reversed.end());
  try {
    app_->parse(reversed);
  } catch (const CLI::Success& done) {
    app_->exit(done);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw BadInput(error.what());
  }
  if (const auto extras = app_->remaining(); !extras.empty()) reject_unknown(extras.front());
  return flags_;
}

void CommandLine::reject_unknown(const std::string& argument) const {
  if (!argument.starts_with('-')) {
    throw BadInput(
        "unexpected argument '" + argument + "'",
        (takes_command_ ? "a command goes after --"
                        : "a switch takes its value after '=', and --help lists the commands"));
  }
  std::vector<std::string> known;
  for (const CLI::Option* flag : app_->get_options()) {
    for (const std::string& name : flag->get_lnames()) {
      known.push_back("--" + name);
      const Option* option = find_option(name);
      if (option != nullptr && option->kind == Option::toggle) known.push_back("--no-" + name);
    }
  }
  if (cadvisor_) {
    for (const std::string& name : cadvisor_flag_names()) known.push_back("--" + name);
  }
  const std::string_view flag = split_once(argument, '=').first;
  if (std::ranges::count(known, flag) > 0 && flag.starts_with("--no-")) {
    throw BadInput(fmt::format("{} takes no value", flag));
  }
  throw BadInput(fmt::format("unknown flag '{}'", flag), did_you_mean(flag, known));
}

}  // namespace cgmeter
