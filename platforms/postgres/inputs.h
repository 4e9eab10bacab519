// The channels through which rows come into the server.
#pragma once

#include "connection.h"
#include "dalang/platform/platform.h"
#include "dialect.h"
#include "held_rows.h"
#include "pool.h"

namespace dalang::postgres {

/// The server plans best with these, since it can analyze them.
inline Channel temp_table_channel(const Source& source) { return {source.name, "temp_table", true}; }
/// A parameter for each column. It needs no privilege and writes nothing, but is held whole on both sides.
inline Channel arrays_channel(const Source& source) { return {source.name, "arrays", true}; }

/// Arrays are offered for so many estimated bytes, and declined at twice as many real ones.
constexpr size_t kArrayBytes = 32 << 20;

bool takes_temp_tables(const Source& source, const Server& server);
/// The channel that an input really takes. The optimizer prices a lasting input as if it were sent once, but arrays
/// would travel with each run, so such an input gets a table wherever it can.
Channel channel_taken(const FragmentInput& input, const Source& source, const Server& server);
Fragment with_channels_taken(Fragment fragment, const Source& source, const Server& server);

/// With an input's slot after it, the name of that input's temporary table.
constexpr auto kInputTablePrefix = "pg_temp.dalang_input_";

std::string create_table_sql(const std::string& name, const FragmentInput& input);
/// The statements that give the server statistics on such a table.
std::vector<std::string> analyze_sql(const std::string& name);
/// Runs the statements `before`, which make the table ready, and copies the rows into it. Gives their number.
int64_t copy_into(const std::string& table, const std::string& before, const FragmentInput& input, BatchReader& reader,
                  Connection& connection, const Source& source, const Patience& patience);
/// The names of the fragment's temporary tables.
std::vector<std::string> input_tables(const Fragment& fragment, const Source& source);
/// Creates and fills the fragment's temporary tables. They are analyzed with the connection's next query.
/// `written` is the table that the stage writes, if any.
void fill_tables(const Fragment& fragment, StageIo& io, Connection& connection, const PostgresDialect& dialect,
                 Pool& pool, const std::string& written = {});

/// Reads an input that travels as arrays, and sorts it by the keys of its join.
HeldRows hold_input(const Fragment& fragment, size_t slot, BatchReader& reader, const Source& source);
HeldInputs hold_inputs(const Fragment& fragment, StageIo& io, const Source& source);

}  // namespace dalang::postgres
