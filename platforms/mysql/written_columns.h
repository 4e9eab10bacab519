// What the server's columns can store. It rounds, pads, trims and respells much without a word, so that is checked
// here.
#pragma once

#include "dalang/platform/table_write.h"
#include "table.h"

namespace dalang::mysql {

/// For CheckedWrite::StoredType.
std::optional<Type> stored_type(const Type& type);

/// What follows the name in CREATE TABLE, for a CreateRows. A table that is replaced passes on its indexes, and the
/// declarations of the columns that keep their types.
std::string table_definition(const CheckedWrite& write, const Server& server);
/// Whether a CreateRows leaves the definition of its existing table as it is.
bool keeps_definition(const CheckedWrite& write);

/// Throws QueryError if a column that the write stores takes no values from us.
void check_writable(const CheckedWrite& write, const MysqlTable& table);
/// Throws DataError unless each value of a converted batch would read back the same.
void check_values(const CheckedWrite& write, const MysqlTable& table, const Batch& converted);

}  // namespace dalang::mysql
