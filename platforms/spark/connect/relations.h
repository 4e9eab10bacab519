// Relations as the protocol's messages, and its types as DDL.
#pragma once

#include "server_session.h"

namespace dalang::spark {

class RelationEncoder {
 public:
  /// The passwords among options go to `secrets`.
  explicit RelationEncoder(Secrets& secrets) : secrets_(secrets) {}

  void encode(const SparkRelation& relation, wire::Relation& to);
  /// A statement that cannot follow WITH.
  void encode_statement(const SparkRelation::Query& statement, wire::Relation& to);

 private:
  using Views = std::vector<std::pair<std::string, const SparkRelation*>>;

  std::string with_clause_text(const SparkRelation::Query& query, Views& views);
  void encode_sql(const std::string& text, const Views& views, wire::Relation& to);

  Secrets& secrets_;
};

/// A type that has no DDL, such as a user's own, is UNKNOWN.
std::string ddl_of(const wire::DataType& type);

}  // namespace dalang::spark
