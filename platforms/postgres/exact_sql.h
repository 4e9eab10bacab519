#pragma once

#include "write_plan.h"

namespace dalang::postgres {

/// The wire type's name, also for lists of lists.
std::string staged_type(const Type& type);

/// SQL that takes a value to one of a write's columns, or fails with the error that the column cannot hold it. The
/// server by itself would round or cut many values without a word.
class ExactSql {
 public:
  /// It refers to all of these.
  ExactSql(const WritePlan& plan, size_t column, const Source& source, const Server& server);

  /// What CheckedWrite::convert() and WrittenColumn::keeps() do to a value of the rows. It gives the staged_type().
  /// Nothing if the server has declined that before.
  std::optional<std::string> converted(const std::string& value) const;
  /// From the staged type to one that the column takes as it is.
  std::string stored(const std::string& staged) const;

 private:
  /// A value that is not NULL, in another type, and the conditions under which that is exact.
  struct Form {
    std::string value;
    std::vector<std::string> conditions;
  };

  Form form_of(const std::string& value, const Type& from, const Type& to) const;
  Form as_exact_number(const std::string& value, const Type& from, const Type& to) const;
  Form as_float(const std::string& value, const Type& from, const Type& to) const;
  /// The number that a float prints as. It may be NULL if that is beyond the `exact` type.
  std::string digits_of(const std::string& real, const Type& type, const Type& exact) const;
  void add_column_conditions(Form& form, const Type& to) const;
  std::string guarded(const std::string& value, const Type& type, const Form& form) const;

  const CheckedWrite& write_;
  size_t index_;
  const WrittenColumn& column_;
  const Type& type_;
  const Source& source_;
  const Server& server_;
};

}  // namespace dalang::postgres
