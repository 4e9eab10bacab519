// Functions that give one of their values, of whatever type.
#include <utility>

#include "functions.h"

namespace dalang::sqlite {
namespace {

/// Whether `a` lies beyond `b` in a direction. They have one form, and are not NULL.
template <int kDirection>
bool exceeds(sqlite3_value* a, sqlite3_value* b) {
  if (kDirection < 0) std::swap(a, b);
  const int storage = sqlite3_value_type(a);
  // Only NaN has another storage class than its type's other values.
  if (storage != sqlite3_value_type(b)) return storage == SQLITE_TEXT;
  if (storage == SQLITE_INTEGER) return sqlite3_value_int64(a) > sqlite3_value_int64(b);
  if (storage == SQLITE_FLOAT) return sqlite3_value_double(a) > sqlite3_value_double(b);
  return storage == SQLITE_TEXT ? text_of(a) > text_of(b) : blob_of(a) > blob_of(b);
}

/// SQLite's max() and min() give NULL if any argument is.
template <int kDirection>
void extreme(const Invocation& call) {
  sqlite3_value* best = nullptr;
  for (int arg = 0; arg < call.count(); ++arg) {
    if (!call.is_null(arg) && (best == nullptr || exceeds<kDirection>(call.value(arg), best))) best = call.value(arg);
  }
  if (best != nullptr) sqlite3_result_value(call.context(), best);
}

/// Copies, which finish() frees.
struct Choice {
  sqlite3_value* value;
  sqlite3_value* key;
};

void keep(sqlite3_value*& place, sqlite3_value* value) {
  sqlite3_value_free(std::exchange(place, sqlite3_value_dup(value)));
  if (place == nullptr) throw std::bad_alloc();
}

void add_first(const Invocation& call) {
  auto& choice = call.group<Choice>();
  if (choice.value == nullptr) keep(choice.value, call.value(0));
}

void add_last(const Invocation& call) { keep(call.group<Choice>().value, call.value(0)); }

/// (value, key)
template <int kDirection>
void add_by_key(const Invocation& call) {
  auto& choice = call.group<Choice>();
  if (choice.key != nullptr && !exceeds<kDirection>(call.value(1), choice.key)) return;
  keep(choice.value, call.value(0));
  keep(choice.key, call.value(1));
}

void finish(const Invocation& call) {
  const auto& choice = call.group<Choice>();
  if (choice.value != nullptr) sqlite3_result_value(call.context(), choice.value);
  sqlite3_value_free(choice.value);
  sqlite3_value_free(choice.key);
}

}  // namespace

void register_choices(const Registrar& registrar) {
  registrar.scalar<extreme<1>, Nulls::Given>("dl_greatest", kAnyCount);
  registrar.scalar<extreme<-1>, Nulls::Given>("dl_least", kAnyCount);
  registrar.aggregate<add_first, finish>("dl_any_value", 1);
  registrar.aggregate<add_first, finish, Nulls::Given>("dl_first", 1);
  registrar.aggregate<add_last, finish, Nulls::Given>("dl_last", 1);
  registrar.aggregate<add_by_key<1>, finish>("dl_arg_max", 2);
  registrar.aggregate<add_by_key<-1>, finish>("dl_arg_min", 2);
}

}  // namespace dalang::sqlite
