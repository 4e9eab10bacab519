// What Spark and gRPC report, as one readable error.
#pragma once

#include <mutex>
#include <set>

#include "transport.h"

namespace dalang::spark {

/// One exception of the chain that Spark threw.
struct FailureCause {
  std::string message;
  std::string error_class{};
  std::string sql_state{};
  std::string java_class{};
};

/// The texts that no message may show. Many threads may use it.
class Secrets {
 public:
  void add(const std::string& secret);
  /// Adds the values of those whose names say that they are secret.
  void add_among(const std::map<std::string, std::string>& options);
  std::string hidden_in(std::string text) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> secrets_;
};

/// `causes` are outermost first, and at least one.
[[noreturn]] void throw_failure(std::vector<FailureCause> causes, const Secrets& secrets);
/// For a call that failed before it reached Spark's own code.
[[noreturn]] void throw_call_error(const RpcStatus& status, const ClientOptions& options, const Secrets& secrets);
/// Why a connection was lost or not made, in a few words.
std::string reason_for_loss(const RpcStatus& status, const Secrets& secrets);

}  // namespace dalang::spark
