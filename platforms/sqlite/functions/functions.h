// The helper functions that give SQLite's SQL the plan's meaning. Their names start with `dl_`, their values have the
// forms of representation.h, and an argument called a type is a type_code().
#pragma once

#include "../representation.h"
#include "dalang/error.h"

namespace dalang::sqlite {

/// What a statement fails with when a helper threw a DataError. SQLite itself never uses this code.
constexpr int kDataErrorCode = SQLITE_CONSTRAINT_FUNCTION;
/// Orders text by its UTF-8 bytes, which BINARY does not do in a UTF-16 file.
constexpr const char* kUtf8Collation = "dl_utf8";

void register_functions(sqlite3* database);

/// One call of a helper: its arguments, and the place for its result, which is NULL unless one is given.
class Invocation {
 public:
  Invocation(sqlite3_context* context, sqlite3_value** args) : context_(context), args_(args) {}

  sqlite3_context* context() const { return context_; }
  sqlite3_value* value(int arg) const { return args_[arg]; }
  int64_t integer(int arg) const { return sqlite3_value_int64(args_[arg]); }
  Int128 number(int arg) const { return number_of(args_[arg]); }
  double real(int arg) const { return real_of(args_[arg]); }
  std::string_view text(int arg) const { return text_of(args_[arg]); }
  Type type(int arg) const { return type_of(args_[arg]); }

  void give_integer(int64_t integer) const { sqlite3_result_int64(context_, integer); }
  void give_boolean(bool truth) const { give_integer(truth ? 1 : 0); }
  /// In the form of `type`, whose range it must be in.
  void give_number(Int128 number, const Type& type) const;
  void give_real(double real) const;
  void give_text(std::string_view text) const;
  void give_blob(std::string_view bytes) const;

 private:
  sqlite3_context* context_;
  sqlite3_value** args_;
};

using Body = void (*)(const Invocation&);

/// Makes the exception that is being handled the call's result.
void report_exception(sqlite3_context* context) noexcept;

/// `body` as SQLite calls it. It is skipped when an argument is NULL.
template <Body body>
void entry(sqlite3_context* context, int count, sqlite3_value** args) noexcept {
  for (int i = 0; i < count; ++i) {
    if (sqlite3_value_type(args[i]) == SQLITE_NULL) return;
  }
  try {
    body(Invocation(context, args));
  } catch (...) {
    report_exception(context);
  }
}

/// Adds helpers to a connection. The views of a file cannot call them.
class Registrar {
 public:
  explicit Registrar(sqlite3* database) : database_(database) {}

  template <Body body>
  void scalar(const char* name, int args) const {
    check(sqlite3_create_function(database_, name, args, kFlags, nullptr, entry<body>, nullptr, nullptr));
  }

  /// An aggregate of one argument, as DISTINCT needs, that also slides over a window. `finish` is always called.
  template <Body add, Body remove, Body result, Body finish = result>
  void aggregate(const char* name) const {
    check(sqlite3_create_window_function(database_, name, 1, kFlags, nullptr, entry<add>, without_args<finish>,
                                         without_args<result>, entry<remove>, nullptr));
  }

  void collation(const char* name, int (*compare)(void*, int, const void*, int, const void*)) const {
    check(sqlite3_create_collation(database_, name, SQLITE_UTF8, nullptr, compare));
  }

 private:
  static constexpr int kFlags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;

  template <Body body>
  static void without_args(sqlite3_context* context) noexcept {
    entry<body>(context, 0, nullptr);
  }
  static void check(int status);

  sqlite3* database_;
};

void register_aggregates(const Registrar& registrar);
void register_arithmetic(const Registrar& registrar);
void register_conversions(const Registrar& registrar);
void register_dates(const Registrar& registrar);
void register_text(const Registrar& registrar);

}  // namespace dalang::sqlite
