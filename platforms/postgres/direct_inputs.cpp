#include "direct_inputs.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "direct_costs.h"
#include "errors.h"
#include "inputs.h"
#include "left_query.h"

namespace dalang::postgres {

void fill_directly(const DirectInput& into, const RemoteRows& rows, StageIo& io) {
  const Source& source = into.dialect.source();
  const auto* query = dynamic_cast<const ForeignQuery*>(&rows);
  const auto* storable = dynamic_cast<const JdbcStorable*>(&rows);
  if (query == nullptr && storable == nullptr) throw InternalError("a server was left rows of an unknown kind");
  const std::string producer = query != nullptr ? query->left.dialect.source().name : storable->engine();
  try {
    require_direct_access(source, into.dialect.server());
    if (!into.dialect.server().allows_temp_tables) throw SourceError("its role cannot create temporary tables.");
    into.connection.defer(create_table_sql(into.table, into.input));
    if (query != nullptr) {
      fill_through_fdw(into, *query);
    } else {
      fill_through_staging(into, *storable);
    }
  } catch (const Cancelled&) {
    throw;
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    if (io.stop.stop_requested()) throw Cancelled();
    const auto* declined = dynamic_cast<const Declined*>(&error);
    if (declined != nullptr && declined->platform != source.name) throw;
    // What a transaction has written is lost with its connection, so no other plan can help.
    if (!into.connection.is_open()) throw;
    const std::string reason = fmt::format(
        "The rows of {} pass through this process, because {} cannot get them through {}: {}", quote_name(producer),
        quote_name(source.name), query != nullptr ? "postgres_fdw" : "JDBC", error.what());
    if (io.remark) io.remark(reason);
    throw Declined(source.name, direct_feature(producer), reason);
  }
}

}  // namespace dalang::postgres
