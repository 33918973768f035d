#include "config/command_line.h"

#include <CLI/CLI.hpp>

#include "base/result.h"
#include "base/text.h"
#include "base/version.h"
#include "config/cadvisor_flags.h"
#include "config/values.h"

namespace cgmeter {

CommandLine::CommandLine(const std::string& name, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, name)) {
  app_->allow_extras();  // reject_unknown() gives a better message
  app_->get_formatter()->column_width(36);
  app_->set_version_flag("--version", fmt::format("cgmeter {}", version()));
  add_value("--config.file", "FILE",
            "A JSON file whose keys are the flags' names; flags override it",
            [this](const std::string& path) { flags_.config_file = path; });
}

CommandLine::~CommandLine() = default;

void CommandLine::begin_group(const std::string& heading) {
  app_->option_defaults()->group(heading);
}

void CommandLine::add_settings(const std::function<bool(const Option&)>& include) {
  for (const Option& option : all_options()) {
    if (include && !include(option)) continue;
    begin_group(std::string(heading_of(option)));
    add_setting(option);
  }
}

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

void CommandLine::add_counter(const std::string& names, const std::string& help, int& count) {
  app_->add_flag_function(
      names, [&count](int64_t times) { count = static_cast<int>(times); }, help);
}

void CommandLine::refuse(const std::string& names, const std::string& remedy) {
  for (const std::string& name : split_list(names)) remedies_[name] = remedy;
}

size_t CommandLine::find_command(const std::vector<std::string>& arguments) const {
  const auto takes_value = [&](const std::string& flag) {
    const CLI::Option* option = app_->get_option_no_throw(flag);
    return option != nullptr && option->get_items_expected_max() > 0;
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument.size() < 2 || argument[0] != '-' || argument == "--") return i;
    if (argument[1] == '-') {
      if (takes_value(argument)) ++i;
      continue;
    }
    // In a cluster of short flags such as -ae, the first letter that takes a value gets the rest of
    // the argument. If that letter is the last, the value is the next argument.
    size_t letter = 1;
    while (letter < argument.size() && !takes_value({'-', argument[letter]})) ++letter;
    if (letter + 1 == argument.size()) ++i;
  }
  return arguments.size();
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
    } else if (emptied != nullptr) {  // CLI11 would use the next argument as the value of --flag=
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
    throw BadInput("unexpected argument '" + argument + "'",
                   "a switch takes its value after '=', and --help lists the commands");
  }
  const std::string_view typed = argument.starts_with("--")
                                     ? split_once(argument, '=').first
                                     : std::string_view(argument).substr(0, 2);
  if (const auto refused = remedies_.find(typed); refused != remedies_.end())
    throw BadInput(fmt::format("{} is not supported", typed), refused->second);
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
