#include "cluster.h"

#include <fmt/format.h>

#include <random>

#include "costs.h"
#include "dalang/platform/modules.h"
#include "settings.h"

namespace dalang::spark {

std::shared_ptr<Client> make_client(const ClientOptions& options) {
  static const auto kMake =
      reinterpret_cast<ClientMaker>(module_entry("libdalang_spark.so", "dalang_spark_client", "Spark"));
  std::shared_ptr<Client> client;
  kMake(options, client);
  return client;
}

std::shared_ptr<ClusterSession> Cluster::session(const ClientOptions& options, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  auto known = session_;
  lock.unlock();
  if (known && known->options == options && known->client->is_alive(stop)) return known;
  lock.lock();
  // Another job may have replaced it meanwhile. Those that still have the old one go on with that.
  if (session_ == known || session_->options != options) {
    session_ = std::make_shared<ClusterSession>(options, make_client(options));
  }
  return session_;
}

SparkJob::SparkJob(Cluster& cluster, JobEnvironment environment, EmbeddedDatabase& database)
    : cluster_(cluster),
      environment_(std::move(environment)),
      database_(database),
      options_(client_options(environment_.settings)),
      known_width_(cluster.width) {}

Rates SparkJob::built_in_rates() const {
  return cluster_rates(is_local(), environment_.settings.count("threads"), known_width_);
}

Rates SparkJob::rates() const {
  Rates rates = built_in_rates();
  rates.cores = calibration_.cores.value_or(rates.cores);
  rates.round_trip_ms = calibration_.round_trip_ms.value_or(rates.round_trip_ms);
  rates.network_ns_per_byte = calibration_.network_ns_per_byte.value_or(rates.network_ns_per_byte);
  return rates;
}

std::string SparkJob::unique_name() {
  std::random_device random;
  return fmt::format("dalang_{:08x}{:08x}{:08x}", random(), random(), random());
}

ClusterSession& SparkJob::session() {
  const std::lock_guard lock(mutex_);
  if (!session_) session_ = cluster_.session(options_, environment_.stop);
  return *session_;
}

void* SparkJob::memory_of(std::type_index type, const std::function<std::shared_ptr<void>()>& make) {
  ClusterSession& own = session();
  const std::lock_guard lock(own.mutex);
  auto& memory = own.memory[type];
  if (!memory) memory = make();
  return memory.get();
}

}  // namespace dalang::spark
