#include "functions.h"

#include <cmath>

#include "money.h"

namespace dalang::sqlite {
namespace {

void fail(const Invocation& call) { throw DataError(std::string(call.text(0))); }

}  // namespace

void register_functions(sqlite3* database, HelperState& state) {
  const Registrar registrar(database, state);
  register_aggregates(registrar);
  register_arithmetic(registrar);
  register_choices(registrar);
  register_conversions(registrar);
  register_date_parts(registrar);
  register_dates(registrar);
  register_money(registrar);
  register_patterns(registrar);
  register_reals(registrar);
  register_statistics(registrar);
  register_storing(registrar);
  register_text(registrar);
  register_text_casts(registrar);
  registrar.volatile_scalar<fail>("dl_error", 1);
}

void Registrar::check(int status) {
  if (status != SQLITE_OK)
    throw InternalError(std::string("cannot add a function to SQLite: ") + sqlite3_errstr(status));
}

void Invocation::give_number(Int128 number, const Type& type) const {
  if (form_of(type) == Form::Integer) return give_integer(static_cast<int64_t>(number));
  const WideBytes bytes = wide_bytes(number);
  give_blob({bytes.data(), bytes.size()});
}

void Invocation::give_real(double real) const {
  if (std::isnan(real)) return give_text(kNotANumber);
  sqlite3_result_double(context_, real);
}

void Invocation::give_text(std::string_view text) const {
  sqlite3_result_text64(context_, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Invocation::give_blob(std::string_view bytes) const {
  sqlite3_result_blob64(context_, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

void report_exception(const Invocation& call) noexcept {
  // SQLite finishes the open aggregates of a statement that has failed, and they may fail in turn.
  if (!call.state().failure) call.state().failure = std::current_exception();
  sqlite3_result_error(call.context(), "a helper function failed", -1);
}

}  // namespace dalang::sqlite
