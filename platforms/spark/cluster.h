// A context's Spark session, and each job's view of it.
#pragma once

#include <atomic>
#include <mutex>

#include "client_options.h"
#include "cluster_job.h"

namespace dalang::spark {

/// Loads the module. The client connects on first use.
std::shared_ptr<Client> make_client(const ClientOptions& options);

/// A client, with what the platform's parts remember of its session.
struct ClusterSession {
  ClientOptions options;
  std::shared_ptr<Client> client;
  std::mutex mutex{};
  std::map<std::type_index, std::shared_ptr<void>> memory{};
};

/// Many threads may use it.
class Cluster {
 public:
  /// The session of the last job, or a new one if that has ended or has other options.
  std::shared_ptr<ClusterSession> session(const ClientOptions& options, const std::stop_token& stop);

  /// How many tasks it could run at once when a job last began there, or 0 if none has.
  std::atomic<int64_t> width = 0;

 private:
  std::mutex mutex_;
  std::shared_ptr<ClusterSession> session_;
};

class SparkJob final : public ClusterJob {
 public:
  SparkJob(Cluster& cluster, JobEnvironment environment, EmbeddedDatabase& database);

  const JobEnvironment& environment() const override { return environment_; }
  EmbeddedDatabase& database() override { return database_; }
  std::shared_ptr<Client> shared_client() override { return session().client; }
  Rates rates() const override;
  std::string unique_name() override;
  bool is_local() const override { return options_.address.is_loopback; }

  const ClientOptions& options() const { return options_; }
  /// As Platform::rates(): without calibration.
  Rates built_in_rates() const;
  void note_calibration(const Calibration& calibration) { calibration_ = calibration; }
  void note_width(int64_t width) { cluster_.width = width; }

 private:
  ClusterSession& session();
  void* memory_of(std::type_index type, const std::function<std::shared_ptr<void>()>& make) override;

  Cluster& cluster_;
  const JobEnvironment environment_;
  EmbeddedDatabase& database_;
  const ClientOptions options_;
  const int64_t known_width_;  ///< Fixed, so that all of the job's plans are priced alike.
  Calibration calibration_;
  std::mutex mutex_;
  std::shared_ptr<ClusterSession> session_;
};

}  // namespace dalang::spark
