// How a database and an engine on the JVM exchange rows around this process, without knowing each other.
//
// Each side's Platform also derives from JdbcDatabase or JdbcEngine. The receiver finds that in conversions_from(),
// and makes an edge of the offer. At run time the sender leaves a JdbcQuery or JdbcStorable, which the receiver finds
// in StageIo::remote. If anything is in the way then, the receiver declines, and the job is planned without the edge.
#pragma once

#include <map>
#include <memory>

#include "dalang/platform/channel.h"
#include "dalang/platform/remote_rows.h"

namespace DALANG_API dalang {

/// The type in which values of one of ours cross JDBC, so that no driver, calendar or time zone can alter them.
/// A date, a time or a timestamp is the number that a batch has for it, also if it is infinite. All else is a Boolean,
/// a signed integer of 16 to 64 bits, a float, a decimal, text or bytes. Nothing for a type that cannot cross.
inline std::optional<Type> jdbc_type(const Type& type) {
  switch (type.id()) {
    case TypeId::Boolean:
    case TypeId::Float:
    case TypeId::Double:
    case TypeId::Decimal:
    case TypeId::Blob:
      return type;
    case TypeId::Int8:
    case TypeId::UInt8:
    case TypeId::Int16:
      return TypeId::Int16;
    case TypeId::Null:
    case TypeId::UInt16:
    case TypeId::Int32:
    case TypeId::Date:
      return TypeId::Int32;
    case TypeId::UInt32:
    case TypeId::Int64:
    case TypeId::Time:
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return TypeId::Int64;
    case TypeId::UInt64:
    case TypeId::Int128:
      return Type::decimal(Type::kMaxDecimalWidth, 0);
    case TypeId::Text:
    case TypeId::Json:
    case TypeId::Enum:
    case TypeId::Uuid:
      return TypeId::Text;
    default:
      return std::nullopt;
  }
}

struct JdbcLogin {
  std::string driver;  ///< Its class.
  std::string url;     ///< With all options but the password.
  /// It must reach no message, log or plan text. Empty if there is none.
  std::string password;
};

/// A direct edge, as far as the side that does not make it knows it.
struct JdbcOffer {
  Channel channel;  ///< Where the rows are. The offering platform's conversions() lead there from its output.
  /// The offering side's share. Nothing if it cannot give this data.
  std::function<std::optional<Cost>(const Shipment&)> cost;
  double connections = 1;  ///< How many can work at once.
  bool preferred = false;  ///< For Conversion::preferred.
};

// From a database to an engine.

/// One reading of a JdbcQuery. While it lasts, its snapshot can be joined and its connections are set aside.
/// Unless finish() was called, its destructor ends the engine's sessions on the database.
class JdbcRead {
 public:
  virtual ~JdbcRead() = default;
  /// `rows` is how many the engine got, if it knows.
  virtual void finish(std::optional<int64_t> rows) = 0;

  JdbcLogin login;
  /// Statements that each connection runs first, in the transaction of its query. They join the job's snapshot.
  std::string setup;
  /// A SELECT with the columns c0, c1… of their jdbc_type(), and perhaps others after them. It fails where reading the
  /// rows through this process would.
  std::string query;
  /// Conditions on its columns, of which each row meets one. All may be read at once, and each any number of times.
  std::vector<std::string> parts;
};

/// A fragment that its database has not run.
class JdbcQuery : public RemoteRows {
 public:
  /// Waits while another reading has the database's connections. Throws SourceError if `engine` cannot be let in.
  virtual std::unique_ptr<JdbcRead> open(const std::string& engine, const std::stop_token& stop) const = 0;
};

class JdbcDatabase {
 public:
  virtual ~JdbcDatabase() = default;
  /// Nothing unless the platform of this name may have the database's credentials.
  virtual std::optional<JdbcOffer> offer_reads(const std::string& engine) = 0;
};

// From an engine to a database.

/// An empty table that the database has made, and will drop. It has the columns c0, c1… of the rows' jdbc_type(), and
/// an INTEGER called `part`.
struct JdbcTable {
  JdbcLogin login;
  std::string name;        ///< Qualified and quoted.
  size_t connections = 1;  ///< How many may add rows at once. One more may look at the table.
};

/// Rows that an engine has, and can put into a database.
class JdbcStorable : public RemoteRows {
 public:
  /// The name of its platform.
  virtual std::string engine() const = 0;
  /// Adds the rows to the table, and gives their number. All rows of one `part` go in one transaction. A part may be
  /// added more than once, as by a task that is tried again: the database takes one of the copies.
  virtual int64_t store(const JdbcTable& table, const std::stop_token& stop) const = 0;
};

class JdbcEngine {
 public:
  virtual ~JdbcEngine() = default;
  /// The rows that it leaves in the offer's channel are JdbcStorable.
  virtual std::optional<JdbcOffer> offer_writes() = 0;
};

}  // namespace DALANG_API dalang
