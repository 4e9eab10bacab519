// The direct edges to and from a server, and what they cost. A user's setting can take an edge away. Whatever else is
// in its way shows when the stage runs, which then says why it declines.
#pragma once

#include "dalang/platform/direct.h"
#include "pool.h"

namespace dalang::postgres {

/// A fragment that has not run, for one other server. That reads it in a snapshot of its own, so just once.
inline Channel foreign_channel(const Source& source) { return {source.name, "postgres_fdw", false}; }
/// The same for an engine that joins the job's snapshot.
inline Channel jdbc_channel(const Source& source) { return {source.name, "jdbc", true}; }
/// A table that an engine has filled.
inline Channel staging_channel(const Source& source) { return {source.name, "jdbc_staging", false}; }

/// What a server declines if it cannot get the rows of that platform directly.
inline std::string direct_feature(const std::string& producer) { return "direct reads of " + producer; }

/// From the server's output to the channels in which it leaves queries.
std::vector<Conversion> leaving_conversions(const Source& source, const Rates& rates);
std::vector<Conversion> foreign_conversions(const Source& producer, const Source& consumer, Pool& consumer_pool);
std::optional<JdbcOffer> jdbc_read_offer(const std::string& engine, const Source& source, Pool& pool);
std::vector<Conversion> staging_conversions(const std::string& name, JdbcEngine& engine, const Source& source,
                                            Pool& pool);

}  // namespace dalang::postgres
