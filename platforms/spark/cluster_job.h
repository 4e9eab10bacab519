// What all parts of the platform share during one job.
#pragma once

#include <typeindex>

#include "client.h"
#include "dalang/platform/plugin.h"

namespace dalang::spark {

constexpr const char* kKind = "spark";

/// Many threads may use it.
class ClusterJob {
 public:
  virtual ~ClusterJob() = default;

  virtual const JobEnvironment& environment() const = 0;
  virtual EmbeddedDatabase& database() = 0;
  /// The context's session. Planning never asks for it, but for a table that only Spark has.
  Client& client() { return *shared_client(); }
  /// The same, for what outlives the job.
  virtual std::shared_ptr<Client> shared_client() = 0;
  /// What is known of the cluster without asking it, with what calibration has measured.
  virtual Rates rates() const = 0;
  /// A name that no other job, of any process, is given. It is a plain identifier that starts with `dalang_`.
  virtual std::string unique_name() = 0;
  /// Whether the server is on this machine's loopback.
  virtual bool is_local() const = 0;
  /// Whether an earlier plan for the job declined the feature.
  bool avoids(const std::string& feature) const { return environment().avoided.contains(feature); }

  /// What a part remembers from job to job, for as long as the Spark session lasts. It is made on first use, and is
  /// one for each type. It connects, as client() does. The part guards it against other threads.
  template <class T>
  T& remembered() {
    return *static_cast<T*>(memory_of(typeid(T), [] { return std::shared_ptr<void>(std::make_shared<T>()); }));
  }

 private:
  virtual void* memory_of(std::type_index type, const std::function<std::shared_ptr<void>()>& make) = 0;
};

}  // namespace dalang::spark
