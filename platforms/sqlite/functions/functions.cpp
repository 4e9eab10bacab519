#include "functions.h"

#include <cmath>
#include <new>

namespace dalang::sqlite {

void register_functions(sqlite3* database) {
  const Registrar registrar(database);
  register_aggregates(registrar);
  register_arithmetic(registrar);
  register_conversions(registrar);
  register_dates(registrar);
  register_text(registrar);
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

void report_exception(sqlite3_context* context) noexcept {
  try {
    throw;
  } catch (const DataError& error) {
    sqlite3_result_error(context, error.what(), -1);
    sqlite3_result_error_code(context, kDataErrorCode);
  } catch (const std::bad_alloc&) {
    sqlite3_result_error_nomem(context);
  } catch (const std::exception& error) {
    sqlite3_result_error(context, error.what(), -1);
  } catch (...) {
    sqlite3_result_error(context, "a helper function failed", -1);
  }
}

}  // namespace dalang::sqlite
