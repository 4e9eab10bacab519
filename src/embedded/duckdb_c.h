// The part of DuckDB 1.5's C API that we call. Its package comes without a header.
#pragma once

#include <cstdint>

#include "dalang/arrow_c.h"

#pragma GCC visibility push(default)
extern "C" {

using idx_t = uint64_t;

using duckdb_arrow_converted_schema = struct DuckDbConvertedSchema*;
using duckdb_arrow_options = struct DuckDbArrowOptions*;
using duckdb_bind_info = struct DuckDbBindInfo*;
using duckdb_client_context = struct DuckDbClientContext*;
using duckdb_config = struct DuckDbConfig*;
using duckdb_connection = struct DuckDbConnection*;
using duckdb_data_chunk = struct DuckDbDataChunk*;
using duckdb_database = struct DuckDbDatabase*;
using duckdb_error_data = struct DuckDbErrorData*;
using duckdb_expression = struct DuckDbExpression*;
using duckdb_extracted_statements = struct DuckDbStatements*;
using duckdb_function_info = struct DuckDbFunctionInfo*;
using duckdb_init_info = struct DuckDbInitInfo*;
using duckdb_logical_type = struct DuckDbLogicalType*;
using duckdb_pending_result = struct DuckDbPendingResult*;
using duckdb_prepared_statement = struct DuckDbPreparedStatement*;
using duckdb_scalar_function = struct DuckDbScalarFunction*;
using duckdb_selection_vector = struct DuckDbSelectionVector*;
using duckdb_table_function = struct DuckDbTableFunction*;
using duckdb_value = struct DuckDbValue*;
using duckdb_vector = struct DuckDbVector*;
using duckdb_delete_callback_t = void (*)(void*);

struct duckdb_result {
  idx_t deprecated_counts[3];
  void* deprecated_pointers[2];
  void* internal_data;
};

struct duckdb_string_t {
  uint32_t length;
  char prefix[4];
  char* pointer;
};

struct duckdb_interval {
  int32_t months;
  int32_t days;
  int64_t micros;
};

struct duckdb_list_entry {
  uint64_t offset;
  uint64_t length;
};

enum class duckdb_state : int { Success, Error };
enum class duckdb_pending_state : int { Ready, NotReady, Error, NoTasksAvailable };
enum class duckdb_type : int {
  Invalid = 0,
  Boolean = 1,
  TinyInt = 2,
  SmallInt = 3,
  Integer = 4,
  BigInt = 5,
  UTinyInt = 6,
  USmallInt = 7,
  UInteger = 8,
  UBigInt = 9,
  Float = 10,
  Double = 11,
  Timestamp = 12,
  Date = 13,
  Time = 14,
  Interval = 15,
  HugeInt = 16,
  Varchar = 17,
  Blob = 18,
  Decimal = 19,
  TimestampS = 20,
  TimestampMs = 21,
  TimestampNs = 22,
  Enum = 23,
  List = 24,
  Struct = 25,
  Map = 26,
  Uuid = 27,
  TimestampTz = 31,
  Array = 33,
  Any = 34,
  SqlNull = 36,
};

void duckdb_free(void* pointer);

// Databases and connections
duckdb_state duckdb_create_config(duckdb_config* config);
duckdb_state duckdb_set_config(duckdb_config config, const char* name, const char* value);
void duckdb_destroy_config(duckdb_config* config);
duckdb_state duckdb_open_ext(const char* path, duckdb_database* database, duckdb_config config, char** error);
void duckdb_close(duckdb_database* database);
duckdb_state duckdb_connect(duckdb_database database, duckdb_connection* connection);
void duckdb_interrupt(duckdb_connection connection);
void duckdb_disconnect(duckdb_connection* connection);
void duckdb_connection_get_client_context(duckdb_connection connection, duckdb_client_context* context);
idx_t duckdb_client_context_get_connection_id(duckdb_client_context context);
void duckdb_destroy_client_context(duckdb_client_context* context);

// Statements and results
duckdb_state duckdb_query(duckdb_connection connection, const char* sql, duckdb_result* result);
idx_t duckdb_extract_statements(duckdb_connection connection, const char* sql, duckdb_extracted_statements* statements);
const char* duckdb_extract_statements_error(duckdb_extracted_statements statements);
void duckdb_destroy_extracted(duckdb_extracted_statements* statements);
duckdb_state duckdb_prepare_extracted_statement(duckdb_connection connection, duckdb_extracted_statements statements,
                                                idx_t index, duckdb_prepared_statement* statement);
duckdb_state duckdb_prepare(duckdb_connection connection, const char* sql, duckdb_prepared_statement* statement);
const char* duckdb_prepare_error(duckdb_prepared_statement statement);
idx_t duckdb_prepared_statement_column_count(duckdb_prepared_statement statement);
const char* duckdb_prepared_statement_column_name(duckdb_prepared_statement statement, idx_t column);
duckdb_logical_type duckdb_prepared_statement_column_logical_type(duckdb_prepared_statement statement, idx_t column);
duckdb_state duckdb_bind_varchar_length(duckdb_prepared_statement statement, idx_t number, const char* text,
                                        idx_t length);
void duckdb_destroy_prepare(duckdb_prepared_statement* statement);
duckdb_state duckdb_pending_prepared(duckdb_prepared_statement statement, duckdb_pending_result* pending);
duckdb_state duckdb_pending_prepared_streaming(duckdb_prepared_statement statement, duckdb_pending_result* pending);
duckdb_pending_state duckdb_pending_execute_task(duckdb_pending_result pending);
const char* duckdb_pending_error(duckdb_pending_result pending);
duckdb_state duckdb_execute_pending(duckdb_pending_result pending, duckdb_result* result);
void duckdb_destroy_pending(duckdb_pending_result* pending);
idx_t duckdb_column_count(duckdb_result* result);
duckdb_logical_type duckdb_column_logical_type(duckdb_result* result, idx_t column);
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result result);
const char* duckdb_result_error(duckdb_result* result);
void duckdb_destroy_result(duckdb_result* result);

// Types
duckdb_logical_type duckdb_create_logical_type(duckdb_type id);
duckdb_logical_type duckdb_create_decimal_type(uint8_t width, uint8_t scale);
duckdb_logical_type duckdb_create_enum_type(const char** labels, idx_t count);
duckdb_logical_type duckdb_create_list_type(duckdb_logical_type element);
duckdb_logical_type duckdb_create_array_type(duckdb_logical_type element, idx_t size);
duckdb_logical_type duckdb_create_map_type(duckdb_logical_type key, duckdb_logical_type value);
duckdb_logical_type duckdb_create_struct_type(duckdb_logical_type* members, const char** names, idx_t count);
void duckdb_logical_type_set_alias(duckdb_logical_type type, const char* alias);
char* duckdb_logical_type_get_alias(duckdb_logical_type type);
duckdb_type duckdb_get_type_id(duckdb_logical_type type);
uint8_t duckdb_decimal_width(duckdb_logical_type type);
uint8_t duckdb_decimal_scale(duckdb_logical_type type);
duckdb_type duckdb_decimal_internal_type(duckdb_logical_type type);
uint32_t duckdb_enum_dictionary_size(duckdb_logical_type type);
char* duckdb_enum_dictionary_value(duckdb_logical_type type, idx_t index);
duckdb_logical_type duckdb_list_type_child_type(duckdb_logical_type type);
duckdb_logical_type duckdb_array_type_child_type(duckdb_logical_type type);
idx_t duckdb_array_type_array_size(duckdb_logical_type type);
duckdb_logical_type duckdb_map_type_key_type(duckdb_logical_type type);
duckdb_logical_type duckdb_map_type_value_type(duckdb_logical_type type);
idx_t duckdb_struct_type_child_count(duckdb_logical_type type);
char* duckdb_struct_type_child_name(duckdb_logical_type type, idx_t index);
duckdb_logical_type duckdb_struct_type_child_type(duckdb_logical_type type, idx_t index);
void duckdb_destroy_logical_type(duckdb_logical_type* type);

// Chunks and Arrow
duckdb_data_chunk duckdb_create_data_chunk(duckdb_logical_type* types, idx_t count);
idx_t duckdb_data_chunk_get_size(duckdb_data_chunk chunk);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk chunk, idx_t column);
void duckdb_data_chunk_set_size(duckdb_data_chunk chunk, idx_t size);
void duckdb_destroy_data_chunk(duckdb_data_chunk* chunk);
duckdb_vector duckdb_create_vector(duckdb_logical_type type, idx_t capacity);
void duckdb_destroy_vector(duckdb_vector* vector);
duckdb_logical_type duckdb_vector_get_column_type(duckdb_vector vector);
duckdb_vector duckdb_list_vector_get_child(duckdb_vector vector);
duckdb_vector duckdb_array_vector_get_child(duckdb_vector vector);
duckdb_vector duckdb_struct_vector_get_child(duckdb_vector vector, idx_t index);
void* duckdb_vector_get_data(duckdb_vector vector);
uint64_t* duckdb_vector_get_validity(duckdb_vector vector);
void duckdb_vector_ensure_validity_writable(duckdb_vector vector);
bool duckdb_validity_row_is_valid(uint64_t* validity, idx_t row);
void duckdb_validity_set_row_invalid(uint64_t* validity, idx_t row);
const char* duckdb_string_t_data(duckdb_string_t* text);
void duckdb_vector_reference_vector(duckdb_vector to, duckdb_vector from);
void duckdb_vector_copy_sel(duckdb_vector from, duckdb_vector to, duckdb_selection_vector rows, idx_t count,
                            idx_t from_offset, idx_t to_offset);
duckdb_selection_vector duckdb_create_selection_vector(idx_t size);
uint32_t* duckdb_selection_vector_get_data_ptr(duckdb_selection_vector rows);
void duckdb_destroy_selection_vector(duckdb_selection_vector rows);
void duckdb_connection_get_arrow_options(duckdb_connection connection, duckdb_arrow_options* options);
void duckdb_destroy_arrow_options(duckdb_arrow_options* options);
duckdb_error_data duckdb_data_chunk_to_arrow(duckdb_arrow_options options, duckdb_data_chunk chunk, ArrowArray* array);
duckdb_error_data duckdb_schema_from_arrow(duckdb_connection connection, ArrowSchema* schema,
                                           duckdb_arrow_converted_schema* converted);
duckdb_error_data duckdb_data_chunk_from_arrow(duckdb_connection connection, ArrowArray* array,
                                               duckdb_arrow_converted_schema schema, duckdb_data_chunk* chunk);
void duckdb_destroy_arrow_converted_schema(duckdb_arrow_converted_schema* schema);
const char* duckdb_error_data_message(duckdb_error_data error);
void duckdb_destroy_error_data(duckdb_error_data* error);

// Table functions
duckdb_table_function duckdb_create_table_function();
void duckdb_table_function_set_name(duckdb_table_function function, const char* name);
void duckdb_table_function_add_parameter(duckdb_table_function function, duckdb_logical_type type);
void duckdb_table_function_add_named_parameter(duckdb_table_function function, const char* name,
                                               duckdb_logical_type type);
void duckdb_table_function_supports_projection_pushdown(duckdb_table_function function, bool supports);
void duckdb_table_function_set_extra_info(duckdb_table_function function, void* data, duckdb_delete_callback_t destroy);
void duckdb_table_function_set_bind(duckdb_table_function function, void (*bind)(duckdb_bind_info));
void duckdb_table_function_set_init(duckdb_table_function function, void (*init)(duckdb_init_info));
void duckdb_table_function_set_local_init(duckdb_table_function function, void (*init)(duckdb_init_info));
void duckdb_table_function_set_function(duckdb_table_function function,
                                        void (*scan)(duckdb_function_info, duckdb_data_chunk));
duckdb_state duckdb_register_table_function(duckdb_connection connection, duckdb_table_function function);
void duckdb_destroy_table_function(duckdb_table_function* function);
void* duckdb_bind_get_extra_info(duckdb_bind_info info);
duckdb_value duckdb_bind_get_parameter(duckdb_bind_info info, idx_t index);
duckdb_value duckdb_bind_get_named_parameter(duckdb_bind_info info, const char* name);
void duckdb_bind_add_result_column(duckdb_bind_info info, const char* name, duckdb_logical_type type);
void duckdb_bind_set_bind_data(duckdb_bind_info info, void* data, duckdb_delete_callback_t destroy);
void duckdb_bind_set_cardinality(duckdb_bind_info info, idx_t rows, bool is_exact);
void duckdb_bind_set_error(duckdb_bind_info info, const char* message);
void* duckdb_init_get_bind_data(duckdb_init_info info);
idx_t duckdb_init_get_column_count(duckdb_init_info info);
idx_t duckdb_init_get_column_index(duckdb_init_info info, idx_t index);
void duckdb_init_set_init_data(duckdb_init_info info, void* data, duckdb_delete_callback_t destroy);
void duckdb_init_set_max_threads(duckdb_init_info info, idx_t threads);
void duckdb_init_set_error(duckdb_init_info info, const char* message);
void* duckdb_function_get_bind_data(duckdb_function_info info);
void* duckdb_function_get_init_data(duckdb_function_info info);
void* duckdb_function_get_local_init_data(duckdb_function_info info);
void duckdb_function_set_error(duckdb_function_info info, const char* message);
int64_t duckdb_get_int64(duckdb_value value);
char* duckdb_get_varchar(duckdb_value value);
bool duckdb_is_null_value(duckdb_value value);
void duckdb_destroy_value(duckdb_value* value);

// Scalar functions
duckdb_scalar_function duckdb_create_scalar_function();
void duckdb_scalar_function_set_name(duckdb_scalar_function function, const char* name);
void duckdb_scalar_function_add_parameter(duckdb_scalar_function function, duckdb_logical_type type);
void duckdb_scalar_function_set_return_type(duckdb_scalar_function function, duckdb_logical_type type);
void duckdb_scalar_function_set_special_handling(duckdb_scalar_function function);
void duckdb_scalar_function_set_extra_info(duckdb_scalar_function function, void* data,
                                           duckdb_delete_callback_t destroy);
void duckdb_scalar_function_set_bind(duckdb_scalar_function function, void (*bind)(duckdb_bind_info));
void duckdb_scalar_function_set_init(duckdb_scalar_function function, void (*init)(duckdb_init_info));
void duckdb_scalar_function_set_function(duckdb_scalar_function function,
                                         void (*call)(duckdb_function_info, duckdb_data_chunk, duckdb_vector));
duckdb_state duckdb_register_scalar_function(duckdb_connection connection, duckdb_scalar_function function);
void duckdb_destroy_scalar_function(duckdb_scalar_function* function);
duckdb_expression duckdb_scalar_function_bind_get_argument(duckdb_bind_info info, idx_t index);
void duckdb_scalar_function_get_client_context(duckdb_bind_info info, duckdb_client_context* context);
void duckdb_scalar_function_bind_set_error(duckdb_bind_info info, const char* message);
duckdb_logical_type duckdb_expression_return_type(duckdb_expression expression);
bool duckdb_expression_is_foldable(duckdb_expression expression);
duckdb_error_data duckdb_expression_fold(duckdb_client_context context, duckdb_expression expression,
                                         duckdb_value* value);
void duckdb_destroy_expression(duckdb_expression* expression);
void duckdb_scalar_function_init_get_client_context(duckdb_init_info info, duckdb_client_context* context);
void duckdb_scalar_function_init_set_state(duckdb_init_info info, void* state, duckdb_delete_callback_t destroy);
void* duckdb_scalar_function_get_extra_info(duckdb_function_info info);
void* duckdb_scalar_function_get_state(duckdb_function_info info);
void duckdb_scalar_function_set_error(duckdb_function_info info, const char* message);
}
#pragma GCC visibility pop
