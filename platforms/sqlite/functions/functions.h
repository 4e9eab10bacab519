// The helper functions that give SQLite's SQL the plan's meaning. Their names start with `dl_`, their values have the
// forms of representation.h, and an argument called a type is a type_code().
#pragma once

#include <memory>
#include <new>

#include "../representation.h"
#include "dalang/error.h"
#include "helper_state.h"

namespace dalang::sqlite {

/// Orders text by its UTF-8 bytes, which BINARY does not do in a UTF-16 file.
constexpr const char* kUtf8Collation = "dl_utf8";

/// The letters that may follow `%` in a format of dl_strftime.
constexpr std::string_view kTimeSpecifiers = "YmdjAaBbHMSf%";
/// Between two helpers, a list of texts is a BLOB in which this byte, which UTF-8 never has, follows each.
constexpr char kEndOfItem = '\xff';
/// For a helper that takes any number of arguments.
constexpr int kAnyCount = -1;

/// `state` must outlive the connection.
void register_functions(sqlite3* database, HelperState& state);

/// One call of a helper: its arguments, and the place for its result, which is NULL unless one is given.
class Invocation {
 public:
  Invocation(sqlite3_context* context, int count, sqlite3_value** args)
      : context_(context), count_(count), args_(args) {}

  sqlite3_context* context() const { return context_; }
  HelperState& state() const { return *static_cast<HelperState*>(sqlite3_user_data(context_)); }
  /// An aggregate's state for the current group, which starts as zero bytes. SQLite aligns it to only 8 of them.
  template <class State>
  State& group() const {
    size_t space = sizeof(State) + alignof(State);
    void* memory = sqlite3_aggregate_context(context_, static_cast<int>(space));
    if (memory == nullptr) throw std::bad_alloc();
    return *static_cast<State*>(std::align(alignof(State), sizeof(State), memory, space));
  }

  int count() const { return count_; }
  bool is_null(int arg) const { return sqlite3_value_type(args_[arg]) == SQLITE_NULL; }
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
  int count_;
  sqlite3_value** args_;
};

using Body = void (*)(const Invocation&);

/// Whether a helper is called when an argument is NULL.
enum class Nulls : uint8_t { Skipped, Given };

/// Fails the statement, and keeps the exception that is being handled for the connection to throw.
void report_exception(const Invocation& call) noexcept;

/// `body` as SQLite calls it.
template <Body body, Nulls kNulls = Nulls::Skipped>
void entry(sqlite3_context* context, int count, sqlite3_value** args) noexcept {
  const Invocation call(context, count, args);
  for (int arg = 0; kNulls == Nulls::Skipped && arg < count; ++arg) {
    if (call.is_null(arg)) return;
  }
  try {
    body(call);
  } catch (...) {
    report_exception(call);
  }
}

/// Adds helpers to a connection. The views of a file cannot call them.
class Registrar {
 public:
  Registrar(sqlite3* database, HelperState& state) : database_(database), state_(&state) {}

  template <Body body, Nulls kNulls = Nulls::Skipped>
  void scalar(const char* name, int args) const {
    check(sqlite3_create_function(database_, name, args, kFlags, state_, entry<body, kNulls>, nullptr, nullptr));
  }

  template <Body body>
  void volatile_scalar(const char* name, int args) const {
    constexpr int kVolatile = kFlags & ~SQLITE_DETERMINISTIC;
    check(sqlite3_create_function(database_, name, args, kVolatile, state_, entry<body>, nullptr, nullptr));
  }

  /// An aggregate that also slides over a window. `finish` is always called.
  template <Body add, Body remove, Body result, Body finish = result>
  void sliding(const char* name, int args = 1) const {
    check(sqlite3_create_window_function(database_, name, args, kFlags, state_, entry<add>, without_args<finish>,
                                         without_args<result>, entry<remove>, nullptr));
  }

  template <Body add, Body finish, Nulls kNulls = Nulls::Skipped>
  void aggregate(const char* name, int args) const {
    check(sqlite3_create_function(database_, name, args, kFlags, state_, nullptr, entry<add, kNulls>,
                                  without_args<finish>));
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
  HelperState* state_;
};

void register_aggregates(const Registrar& registrar);
void register_arithmetic(const Registrar& registrar);
void register_choices(const Registrar& registrar);
void register_conversions(const Registrar& registrar);
void register_date_parts(const Registrar& registrar);
void register_dates(const Registrar& registrar);
void register_patterns(const Registrar& registrar);
void register_reals(const Registrar& registrar);
void register_statistics(const Registrar& registrar);
void register_storing(const Registrar& registrar);
void register_text(const Registrar& registrar);
void register_text_casts(const Registrar& registrar);

}  // namespace dalang::sqlite
