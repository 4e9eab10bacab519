#pragma once

#include <exception>
#include <stdexcept>
#include <string>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// The base of all that dalang throws. The message is meant for the user and never holds a password.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong setting, option or argument.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The query is wrong, or cannot be planned: syntax, names, types.
class QueryError : public Error {
 public:
  using Error::Error;
};

/// A database or file cannot be reached, read or written.
class SourceError : public Error {
 public:
  using Error::Error;
};

/// A SourceError that may pass by itself: a server that is away, a lock, a deadlock, a file that is being written.
class TransientError : public SourceError {
 public:
  using SourceError::SourceError;
};

/// The job ran past the setting `timeout`.
class TimedOut : public Error {
 public:
  using Error::Error;
};

/// The query failed on its data: an overflow, a failed cast, a value that does not fit its type.
class DataError : public Error {
 public:
  using Error::Error;
};

/// An assertion does not hold. The message shows the first of the offending rows.
class AssertionFailed : public DataError {
 public:
  using DataError::DataError;
};

/// A user's function threw. The message names the operator, and std::rethrow_if_nested() gives the exception itself.
class FunctionError : public Error, public std::nested_exception {
 public:
  /// Make it while that exception is being handled.
  explicit FunctionError(const std::string& operator_name);
  const std::string& operator_name() const { return operator_name_; }

 private:
  std::string operator_name_;
};

/// The job was cancelled.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

/// A fault in dalang or in a plugin.
class InternalError : public Error {
 public:
  explicit InternalError(const std::string& what) : Error("internal error: " + what) {}
};

}  // namespace DALANG_API dalang
