#include "embedded/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "dalang/dataflow/scalar_call.h"
#include "dalang/text.h"
#include "embedded/batch_exporter.h"
#include "embedded/batch_importer.h"
#include "embedded/errors.h"
#include "embedded/types.h"
#include "platform/array_parts.h"

namespace dalang::embedded {

struct RegisteredFunction {
  RegisteredFunction(Functions& owner, EmbeddedFunction erased, duckdb_database database, duckdb_connection connection)
      : owner(owner),
        function(std::move(erased)),
        result_type(to_duckdb(function.result, database)),
        importer({{"result", function.result}}, connection) {
    duckdb_connection_get_arrow_options(connection, options.address());
  }

  Functions& owner;
  EmbeddedFunction function;
  LogicalType result_type;
  BatchImporter importer;
  ArrowOptions options;
};

namespace {

// clang-format off
/// Names that are in no catalog, and yet mean something to DuckDB's parser or in a plan.
constexpr auto kSpecialNames = std::to_array<std::string_view>({
    "construct_array", "date", "if", "ifnull", "percentile_cont", "percentile_disc", "try", "unlist", "unpack",
    "is_distinct", "is_not_distinct", "is_not_null", "is_null", "lambda_parameter", "negate"});
// clang-format on

std::set<std::string> read_builtin_names(EmbeddedConnection& catalog) {
  std::set<std::string> names(kSpecialNames.begin(), kSpecialNames.end());
  for (auto& row : catalog.rows("SELECT lower(function_name) FROM duckdb_functions() UNION "
                                "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")) {
    names.insert(std::get<std::string>(std::move(row[0])));
  }
  return names;
}

bool is_plain_name(const std::string& lower) {
  return !lower.empty() && (lower[0] < '0' || lower[0] > '9') &&
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

/// DuckDB exports a UUID and JSON as their text.
bool can_be_parameter(const Type& type) {
  if (type.is_nested()) return std::ranges::all_of(type.children(), can_be_parameter);
  return type == TypeId::Uuid || type == TypeId::Json || type == type.carrier();
}

ScalarCall& current_call() {
  thread_local ScalarCall call;
  return call;
}

/// For the length of one call. A function may run a query of its own.
class CallScope {
 public:
  explicit CallScope(ScalarCall call) : outer_(std::exchange(current_call(), std::move(call))) {}
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() { current_call() = std::move(outer_); }

 private:
  ScalarCall outer_;
};

LogicalType type_of(duckdb_data_chunk chunk, size_t column) {
  return LogicalType(duckdb_vector_get_column_type(duckdb_data_chunk_get_vector(chunk, column)));
}

std::vector<Type> argument_types(const EmbeddedFunction& function, duckdb_data_chunk chunk) {
  std::vector<Type> types = function.parameters;
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i] != kAnyType) continue;
    const std::optional<Type> type = from_duckdb(type_of(chunk, i).get());
    if (!type || !(*type == TypeId::Null || can_be_parameter(*type))) {
      throw QueryError(fmt::format("{} cannot take {} as argument {}. Cast it, to VARCHAR for instance.", function.name,
                                   type ? type->sql() : "this type", i + 1));
    }
    types[i] = *type;
  }
  return types;
}

/// The arguments without a volatile function's random number, and with the carrier of the literal NULL in its place.
Chunk plain_arguments(duckdb_data_chunk chunk, const std::vector<Type>& types) {
  std::vector<LogicalType> owned;
  std::vector<duckdb_logical_type> raw;
  for (size_t i = 0; i < types.size(); ++i) {
    const bool is_null = types[i] == TypeId::Null;
    owned.push_back(is_null ? LogicalType(duckdb_create_logical_type(duckdb_type::Integer)) : type_of(chunk, i));
    raw.push_back(owned.back().get());
  }
  Chunk typed(duckdb_create_data_chunk(raw.data(), raw.size()));
  if (typed.get() == nullptr) throw std::bad_alloc();
  const idx_t rows = duckdb_data_chunk_get_size(chunk);
  duckdb_data_chunk_set_size(typed.get(), rows);
  for (size_t i = 0; i < types.size(); ++i) {
    duckdb_vector column = duckdb_data_chunk_get_vector(typed.get(), i);
    if (types[i] != TypeId::Null) {
      duckdb_vector_reference_vector(column, duckdb_data_chunk_get_vector(chunk, i));
      continue;
    }
    duckdb_vector_ensure_validity_writable(column);
    for (idx_t row = 0; row < rows; ++row) duckdb_validity_set_row_invalid(duckdb_vector_get_validity(column), row);
  }
  return typed;
}

Batch to_batch(const RegisteredFunction& registered, duckdb_data_chunk chunk, const std::vector<Type>& types) {
  if (types.empty()) {
    return {export_array({.length = static_cast<int64_t>(duckdb_data_chunk_get_size(chunk)), .buffers = {nullptr}}),
            {}};
  }
  std::vector<Type> carriers;
  for (const Type& type : types) carriers.push_back(type.carrier());
  if (!registered.function.is_volatile && std::ranges::count(types, TypeId::Null, &Type::id) == 0) {
    return export_chunk(chunk, carriers, registered.options.get());
  }
  return export_chunk(plain_arguments(chunk, types).get(), carriers, registered.options.get());
}

/// An imported chunk points into its batch, and DuckDB needs the result for longer.
void copy_result(const RegisteredFunction& registered, const Batch& result, duckdb_vector output) {
  duckdb_logical_type type = registered.result_type.get();
  const Chunk borrowed(duckdb_create_data_chunk(&type, 1));
  const Chunk copy(duckdb_create_data_chunk(&type, 1));
  if (borrowed.get() == nullptr || copy.get() == nullptr) throw std::bad_alloc();
  registered.importer.import(result, 0, result.rows(), borrowed.get());

  const std::unique_ptr<DuckDbSelectionVector, decltype(&duckdb_destroy_selection_vector)> all(
      duckdb_create_selection_vector(result.rows()), duckdb_destroy_selection_vector);
  uint32_t* const rows = duckdb_selection_vector_get_data_ptr(all.get());
  std::iota(rows, rows + result.rows(), 0);
  duckdb_vector values = duckdb_data_chunk_get_vector(copy.get(), 0);
  duckdb_vector_copy_sel(duckdb_data_chunk_get_vector(borrowed.get(), 0), values, all.get(), result.rows(), 0, 0);
  // The output may still be the constant that an earlier call made it, which takes no copy.
  duckdb_vector_reference_vector(output, values);
}

/// With random() among its arguments, a call is volatile to DuckDB and to our own rewrites alike.
std::string volatile_macro(const std::string& name, const std::string& called, size_t parameters) {
  std::vector<std::string> names;
  for (size_t i = 1; i <= parameters; ++i) names.push_back(fmt::format("argument_{}", i));
  const std::string declared = join(names, ", ");
  names.emplace_back("random()");
  return fmt::format("CREATE MACRO {}({}) AS {}({})", quote_name(name), declared, quote_name(called),
                     join(names, ", "));
}

void note_connection(duckdb_init_info info) {
  ClientContext context;
  duckdb_scalar_function_init_get_client_context(info, context.address());
  duckdb_scalar_function_init_set_state(info, new idx_t(duckdb_client_context_get_connection_id(context.get())),
                                        [](void* id) { delete static_cast<idx_t*>(id); });
}

void call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const auto& registered = *static_cast<const RegisteredFunction*>(duckdb_scalar_function_get_extra_info(info));
  if (duckdb_data_chunk_get_size(input) == 0) return;
  const idx_t connection_id = *static_cast<const idx_t*>(duckdb_scalar_function_get_state(info));
  try {
    const CallScope scope({registered.owner.stop_of(connection_id), argument_types(registered.function, input)});
    const Batch arguments = to_batch(registered, input, current_call().argument_types);
    const Batch result = registered.function.call(arguments);
    if (result.rows() != arguments.rows()) {
      throw InternalError(
          fmt::format("{} gave {} rows for {}", registered.function.name, result.rows(), arguments.rows()));
    }
    copy_result(registered, result, output);
  } catch (...) {
    duckdb_scalar_function_set_error(info, registered.owner.keep_failure(connection_id).c_str());
  }
}

}  // namespace

Functions::Functions(duckdb_database database) : database_(database), connection_(connect_to(database)) {}
Functions::~Functions() = default;

void Functions::add(EmbeddedFunction function, EmbeddedConnection& catalog) {
  const std::string name = to_lower(function.name);
  const auto refuse = [shown = quote_name(printable(function.name))](std::string_view reason) {
    return UsageError(fmt::format("cannot add the function {}: {}", shown, reason));
  };
  if (!is_plain_name(name)) throw refuse("a name is letters, digits and underscores, and does not start with a digit");
  const bool is_volatile = function.is_volatile;
  const std::string own_name = is_volatile ? name + "$volatile" : name;
  std::vector<Type> types = function.parameters;
  std::erase_if(types, [](const Type& type) { return type == kAnyType || can_be_parameter(type); });
  types.push_back(function.result);
  for (const Type& type : types) {
    if (type != type.carrier()) throw refuse(fmt::format("use {} in place of {}", type.carrier().sql(), type.sql()));
  }

  const std::scoped_lock lock(adding_mutex_);
  if (builtin_names_.empty()) builtin_names_ = read_builtin_names(catalog);
  if (builtin_names_.contains(name)) throw refuse("SQL has a function or a keyword of that name");
  if (functions_.contains(name)) throw refuse("a function of that name was added before");

  auto& registered = functions_[name];
  try {
    registered = std::make_unique<RegisteredFunction>(*this, std::move(function), database_, connection_.get());
    const Handle<duckdb_scalar_function, duckdb_destroy_scalar_function> raw(duckdb_create_scalar_function());
    duckdb_scalar_function_set_name(raw.get(), own_name.c_str());
    for (const Type& type : registered->function.parameters) {
      const LogicalType taken =
          type == kAnyType ? LogicalType(duckdb_create_logical_type(duckdb_type::Any)) : to_duckdb(type, database_);
      duckdb_scalar_function_add_parameter(raw.get(), taken.get());
    }
    if (is_volatile) duckdb_scalar_function_add_parameter(raw.get(), to_duckdb(TypeId::Double, database_).get());
    duckdb_scalar_function_set_return_type(raw.get(), registered->result_type.get());
    duckdb_scalar_function_set_special_handling(raw.get());  // The function sees NULLs, and decides.
    duckdb_scalar_function_set_extra_info(raw.get(), registered.get(), nullptr);
    duckdb_scalar_function_set_init(raw.get(), note_connection);
    duckdb_scalar_function_set_function(raw.get(), call);
    // On a connection of its own, since running functions read the settings of the other.
    if (duckdb_register_scalar_function(connect_to(database_).get(), raw.get()) != duckdb_state::Success) {
      throw refuse("DuckDB does not take its types");
    }
    if (is_volatile) catalog.execute(volatile_macro(name, own_name, registered->function.parameters.size()));
  } catch (...) {
    functions_.erase(name);
    throw;
  }
}

bool Functions::may_be_called_by(std::string_view sql) {
  const std::lock_guard lock(adding_mutex_);
  if (functions_.empty()) return false;
  const std::string text = to_lower(sql);
  return std::ranges::any_of(functions_,
                             [&](const auto& entry) { return text.find(to_lower(entry.first)) != std::string::npos; });
}

std::string Functions::keep_failure(idx_t connection_id) {
  const std::scoped_lock lock(failures_mutex_);
  Failure& failure = failures_[connection_id][std::this_thread::get_id()];
  failure = {fmt::format("a C++ function failed (failure {})", ++failure_count_), std::current_exception()};
  return failure.text;
}

std::stop_token Functions::stop_of(idx_t connection_id) {
  const std::scoped_lock lock(failures_mutex_);
  const auto found = stops_.find(connection_id);
  return found == stops_.end() ? std::stop_token() : found->second;
}

FunctionFailures::FunctionFailures(Functions& functions, duckdb_connection connection, std::stop_token stop)
    : functions_(functions) {
  ClientContext context;
  duckdb_connection_get_client_context(connection, context.address());
  connection_id_ = duckdb_client_context_get_connection_id(context.get());
  const std::scoped_lock lock(functions_.failures_mutex_);
  functions_.stops_[connection_id_] = std::move(stop);
}

FunctionFailures::~FunctionFailures() {
  const std::scoped_lock lock(functions_.failures_mutex_);
  functions_.failures_.erase(connection_id_);
  functions_.stops_.erase(connection_id_);
}

void FunctionFailures::rethrow(std::string_view message) const {
  const std::scoped_lock lock(functions_.failures_mutex_);
  for (const auto& [thread, failure] : functions_.failures_[connection_id_]) {
    if (message.find(failure.text) != std::string_view::npos) std::rethrow_exception(failure.exception);
  }
}

}  // namespace dalang::embedded

const dalang::ScalarCall& dalang::current_scalar_call() { return embedded::current_call(); }
