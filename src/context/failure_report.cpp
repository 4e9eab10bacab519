// How an error shows in a report.
#include <new>

#include "dalang/error.h"
#include "dalang/report.h"

namespace dalang {
namespace {

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

/// Programs read these words, so none is ever changed.
const char* kind_of(const std::exception& error) {
  if (is<Cancelled>(error)) return "interrupted";
  if (is<TimedOut>(error)) return "timeout";
  if (is<TransientError>(error)) return "transient";
  if (is<SourceError>(error)) return "source";
  if (is<AssertionFailed>(error)) return "assertion";
  if (is<DataError>(error)) return "data";
  if (is<QueryError>(error)) return "query";
  if (is<UsageError>(error)) return "usage";
  if (is<FunctionError>(error)) return "function";
  return is<std::bad_alloc>(error) ? "memory" : "other";
}

}  // namespace

void record_failure(const std::exception& error, Report& report) {
  report.status = is<Cancelled>(error) ? Report::Status::Interrupted : Report::Status::Failed;
  report.error =
      is<std::bad_alloc>(error) ? "out of memory. Lower memory.limit, so that data spills sooner." : error.what();
  report.error_kind = kind_of(error);
  report.retryable = is<Cancelled>(error) || is<TimedOut>(error) || is<TransientError>(error);
}

}  // namespace dalang
