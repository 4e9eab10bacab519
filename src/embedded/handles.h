// Owners for the objects of DuckDB's C API.
#pragma once

#include <string>
#include <utility>

#include "dalang/error.h"
#include "embedded/duckdb_c.h"

namespace dalang::embedded {

template <class T, void (*Destroy)(T*)>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T raw) : raw_(raw) {}
  Handle(Handle&& other) noexcept : raw_(std::exchange(other.raw_, T{})) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() { Destroy(&raw_); }

  T get() const { return raw_; }
  T* address() { return &raw_; }

 private:
  T raw_{};
};

using ArrowOptions = Handle<duckdb_arrow_options, duckdb_destroy_arrow_options>;
using Chunk = Handle<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using ClientContext = Handle<duckdb_client_context, duckdb_destroy_client_context>;
using Config = Handle<duckdb_config, duckdb_destroy_config>;
using ConvertedSchema = Handle<duckdb_arrow_converted_schema, duckdb_destroy_arrow_converted_schema>;
using LogicalType = Handle<duckdb_logical_type, duckdb_destroy_logical_type>;
using Pending = Handle<duckdb_pending_result, duckdb_destroy_pending>;
using Prepared = Handle<duckdb_prepared_statement, duckdb_destroy_prepare>;
using RawConnection = Handle<duckdb_connection, duckdb_disconnect>;
using RawDatabase = Handle<duckdb_database, duckdb_close>;
using Result = Handle<duckdb_result, duckdb_destroy_result>;
using Statements = Handle<duckdb_extracted_statements, duckdb_destroy_extracted>;

/// Copies and frees a string that DuckDB allocated. Null is the empty string.
inline std::string take_text(const char* text) {
  std::string copy = text != nullptr ? text : "";
  duckdb_free(const_cast<char*>(text));
  return copy;
}

inline RawConnection connect_to(duckdb_database database) {
  RawConnection connection;
  if (duckdb_connect(database, connection.address()) != duckdb_state::Success) {
    throw InternalError("cannot connect to the embedded DuckDB");
  }
  return connection;
}

}  // namespace dalang::embedded
