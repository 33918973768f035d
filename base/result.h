#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace cgmeter {

/// Why an operation failed, and what the user can do about it.
struct Error {
  int code = 0;  ///< errno, or 0 where there is none
  std::string message;
  std::string remedy;  ///< a clause, or capitalised sentences; empty if none is known

  /// The message and the remedy on one line.
  std::string text() const;
};

/// An Error for the errno `code`, with a message like "`what`: No such file or directory".
Error system_error(int code, std::string_view what, std::string remedy = {});

/// Whether the errno means that the process ran out of descriptors or memory.
bool is_shortage(int code);

/// An Error as an exception. Thrown when startup, a reload or a collector can't continue.
class Failure : public std::runtime_error {
 public:
  explicit Failure(Error error)
      : std::runtime_error(error.text()), error_(std::make_shared<Error>(std::move(error))) {}

  const Error& error() const { return *error_; }

 private:
  std::shared_ptr<const Error> error_;  // shared, so that copying the exception can't throw
};

/// A mistake in the user's input. The message is one line that names the place and the cause.
/// At startup it makes the process exit with status 2. A reload fails and keeps the old settings.
class BadInput : public Failure {
 public:
  explicit BadInput(std::string message, std::string remedy = {})
      : Failure({0, std::move(message), std::move(remedy)}) {}
};

/// Runs `work`, and puts "place: " before the message of any BadInput that it throws.
template <typename Work>
auto located(std::string_view place, Work&& work) {
  try {
    return work();
  } catch (const BadInput& bad) {
    throw BadInput(std::string(place) + ": " + bad.error().message, bad.error().remedy);
  }
}

/// A value, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}      // NOLINT(google-explicit-constructor)
  Result(Error error) : state_(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Error& error() const { return std::get<1>(state_); }

  /// For callers that can't continue without the value. Throws Failure.
  T or_throw() && {
    if (!*this) throw Failure(error());
    return std::move(**this);
  }
  /// For probing the host, where an unreadable file counts as missing. Throws Failure if
  /// is_shortage(): that error is transient, and treating it as "missing" would be permanent.
  std::optional<T> or_absent() && {
    if (!*this && !is_shortage(error().code)) return std::nullopt;
    return std::move(*this).or_throw();
  }

 private:
  std::variant<T, Error> state_;
};

/// The outcome of reading something that need not exist: a value, absent, or failed.
template <typename T>
class Read : public std::optional<T> {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Read(std::nullopt_t absent = std::nullopt) : std::optional<T>(absent) {}
  Read(T value) : std::optional<T>(std::move(value)) {}
  Read(Error error) : failure_(std::move(error)) {}
  // NOLINTEND(google-explicit-constructor)

  const std::optional<Error>& failure() const { return failure_; }
  /// Converts a Read without a value to a Read of another type, keeping the failure if there is
  /// one.
  template <typename Next>
  Read<Next> propagate() const {
    return failure_ ? Read<Next>(*failure_) : Read<Next>();
  }
  /// As Result::or_absent().
  std::optional<T> or_absent() const {
    if (failure_ && is_shortage(failure_->code)) throw Failure(*failure_);
    return *this;
  }

 private:
  std::optional<Error> failure_;
};

}  // namespace cgmeter
