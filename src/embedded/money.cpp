#include "embedded/money.h"

#include <fmt/format.h>

#include <cstring>

#include "dalang/plan/decimal_division.h"
#include "dalang/text.h"
#include "embedded/errors.h"
#include "embedded/handles.h"
#include "embedded/types.h"

namespace dalang::embedded {
namespace {

using BoundArgument = Handle<duckdb_expression, duckdb_destroy_expression>;
using Constant = Handle<duckdb_value, duckdb_destroy_value>;

enum Position : uint8_t { kDividend, kDivisor, kScale, kRounding, kPositions };

constexpr std::string_view kNames = "decimal_div and decimal_avg";

/// The arguments of a call that DuckDB is binding.
class BoundCall {
 public:
  explicit BoundCall(duckdb_bind_info info) : info_(info) {}

  std::optional<Type> type(Position position) const {
    return from_duckdb(LogicalType(duckdb_expression_return_type(argument(position).get())).get());
  }

  /// Whether DuckDB is only trying the body of a macro, whose parameters have no types yet.
  bool is_trial() const {
    const LogicalType scale(duckdb_expression_return_type(argument(kScale).get()));
    return duckdb_get_type_id(scale.get()) == duckdb_type::Invalid;
  }

  /// Nothing unless the argument is a constant other than NULL.
  std::optional<std::string> text(Position position) const {
    const BoundArgument expression = argument(position);
    if (!duckdb_expression_is_foldable(expression.get())) return std::nullopt;
    ClientContext context;
    duckdb_scalar_function_get_client_context(info_, context.address());
    Constant value;
    check_conversion(duckdb_expression_fold(context.get(), expression.get(), value.address()));
    return duckdb_is_null_value(value.get()) ? std::nullopt : std::optional(take_text(duckdb_get_varchar(value.get())));
  }

 private:
  BoundArgument argument(Position position) const {
    return BoundArgument(duckdb_scalar_function_bind_get_argument(info_, position));
  }

  duckdb_bind_info info_;
};

void check_arguments(const BoundCall& call) {
  if (call.is_trial()) return;
  for (const Position position : {kDividend, kDivisor}) {
    const auto type = call.type(position);
    if (type && (type->is_exact_number() || *type == TypeId::Null)) continue;
    throw QueryError(fmt::format("{} take decimals and integers, not {}. Cast the value to a DECIMAL first.", kNames,
                                 type ? type->sql() : "this type"));
  }
  const bool is_integer = call.type(kScale).value_or(TypeId::Null).is_integer();
  const Int128 scale = is_integer ? parse_decimal(call.text(kScale).value_or(""), 0).value_or(-1) : -1;
  if (scale < 0 || scale > Type::kMaxDecimalWidth) {
    throw QueryError(fmt::format("the scale of {} must be a constant integer from 0 to 38.", kNames));
  }
  if (call.type(kRounding) != Type(TypeId::Text) || !rounding_from_name(call.text(kRounding).value_or(""))) {
    throw QueryError(fmt::format(
        "the rounding of {} must be one of the constants 'half_up', 'half_even', 'down', 'up', 'floor' and 'ceiling'.",
        kNames));
  }
}

void bind(duckdb_bind_info info) {
  try {
    check_arguments(BoundCall(info));
  } catch (const std::exception& error) {
    duckdb_scalar_function_bind_set_error(info, error.what());
  }
}

/// A flat vector of integers or decimals.
class Numbers {
 public:
  explicit Numbers(duckdb_vector vector)
      : data_(duckdb_vector_get_data(vector)), validity_(duckdb_vector_get_validity(vector)) {
    const LogicalType type(duckdb_vector_get_column_type(vector));
    storage_ = duckdb_get_type_id(type.get());
    if (storage_ != duckdb_type::Decimal) return;
    storage_ = duckdb_decimal_internal_type(type.get());
    scale_ = duckdb_decimal_scale(type.get());
  }

  bool is_null(idx_t row) const { return !duckdb_validity_row_is_valid(validity_, row); }
  ScaledNumber operator[](idx_t row) const { return {unscaled(row), scale_}; }

 private:
  template <class T>
  Int128 load(idx_t row) const {
    T value{};
    std::memcpy(&value, static_cast<const char*>(data_) + row * sizeof(T), sizeof(T));
    return value;
  }

  Int128 unscaled(idx_t row) const {
    switch (storage_) {
      case duckdb_type::TinyInt:
        return load<int8_t>(row);
      case duckdb_type::SmallInt:
        return load<int16_t>(row);
      case duckdb_type::Integer:
        return load<int32_t>(row);
      case duckdb_type::BigInt:
        return load<int64_t>(row);
      case duckdb_type::HugeInt:
        return load<Int128>(row);
      case duckdb_type::UTinyInt:
        return load<uint8_t>(row);
      case duckdb_type::USmallInt:
        return load<uint16_t>(row);
      case duckdb_type::UInteger:
        return load<uint32_t>(row);
      case duckdb_type::UBigInt:
        return load<uint64_t>(row);
      default:
        throw InternalError("decimal_div was given a value that is no exact number");
    }
  }

  const void* data_;
  uint64_t* validity_;
  duckdb_type storage_;
  int scale_ = 0;
};

void divide_rows(duckdb_data_chunk input, duckdb_vector output) {
  const idx_t rows = duckdb_data_chunk_get_size(input);
  if (rows == 0) return;
  const Numbers dividends(duckdb_data_chunk_get_vector(input, kDividend));
  const Numbers divisors(duckdb_data_chunk_get_vector(input, kDivisor));
  const auto scale = static_cast<int>(Numbers(duckdb_data_chunk_get_vector(input, kScale))[0].unscaled);
  auto* name = static_cast<duckdb_string_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, kRounding)));
  const Rounding rounding = rounding_from_name({duckdb_string_t_data(name), name->length}).value();

  // The output may still be the constant that an earlier call made it, so the results go into a vector of their own.
  const LogicalType type(duckdb_vector_get_column_type(output));
  const Handle<duckdb_vector, duckdb_destroy_vector> results(duckdb_create_vector(type.get(), rows));
  if (results.get() == nullptr) throw std::bad_alloc();
  duckdb_vector_ensure_validity_writable(results.get());
  uint64_t* const validity = duckdb_vector_get_validity(results.get());
  auto* const digits = static_cast<char*>(duckdb_vector_get_data(results.get()));
  for (idx_t row = 0; row < rows; ++row) {
    if (dividends.is_null(row) || divisors.is_null(row)) {
      duckdb_validity_set_row_invalid(validity, row);
      continue;
    }
    const Int128 quotient = divide_decimals(dividends[row], divisors[row], scale, rounding);
    std::memcpy(digits + row * sizeof(quotient), &quotient, sizeof(quotient));
  }
  duckdb_vector_reference_vector(output, results.get());
}

void divide(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  try {
    divide_rows(input, output);
  } catch (const std::exception& error) {
    duckdb_scalar_function_set_error(info, error.what());
  }
}

}  // namespace

void add_money_functions(duckdb_database database) {
  const RawConnection connection = connect_to(database);
  const Handle<duckdb_scalar_function, duckdb_destroy_scalar_function> function(duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(function.get(), std::string(kQuotientDigits).c_str());
  const LogicalType any(duckdb_create_logical_type(duckdb_type::Any));
  for (int i = 0; i < kPositions; ++i) duckdb_scalar_function_add_parameter(function.get(), any.get());
  duckdb_scalar_function_set_return_type(function.get(),
                                         LogicalType(duckdb_create_decimal_type(Type::kMaxDecimalWidth, 0)).get());
  // Otherwise a constant NULL would take the place of the call, and with it the checks and the type.
  duckdb_scalar_function_set_special_handling(function.get());
  duckdb_scalar_function_set_bind(function.get(), bind);
  duckdb_scalar_function_set_function(function.get(), divide);

  // DuckDB tries a new macro without values, which round() would refuse. It gives up at abs(), which needs a type.
  const std::string macros = fmt::format(
      "CREATE MACRO decimal_div(a, b, scale, rounding := 'half_up') AS {}(a, b, scale, rounding) * "
      "cast_to_type(CASE WHEN scale = 0 THEN '1' ELSE '0.' || lpad('1', CAST(scale AS INTEGER), '0') END, "
      "round(CAST(0 AS DECIMAL(38, 38)), CAST(abs(scale) AS INTEGER))); "
      "CREATE MACRO decimal_avg(x, scale, rounding := 'half_up') AS decimal_div(sum(x), count(x), scale, rounding)",
      kQuotientDigits);
  if (duckdb_register_scalar_function(connection.get(), function.get()) != duckdb_state::Success) {
    throw InternalError("cannot add decimal_div to the embedded DuckDB");
  }
  duckdb_result result{};
  const bool failed = duckdb_query(connection.get(), macros.c_str(), &result) != duckdb_state::Success;
  const std::string error = failed ? duckdb_result_error(&result) : "";
  duckdb_destroy_result(&result);
  if (failed) throw InternalError("cannot add decimal_div to the embedded DuckDB: " + error);
}

}  // namespace dalang::embedded
