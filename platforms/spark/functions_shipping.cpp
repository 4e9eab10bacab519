#include "functions_shipping.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "dalang/text.h"

namespace dalang::spark {

class ExecutorSupplies {
 public:
  /// The file of the package that an outfit of this version was sent as, if there was one.
  std::optional<std::string> package_of(const std::optional<std::string>& version) const {
    const std::scoped_lock lock(mutex_);
    const auto found = version ? packages_.find(*version) : packages_.end();
    return found != packages_.end() ? std::optional(found->second) : std::nullopt;
  }

  void note(const std::optional<std::string>& version, const std::string& package) {
    const std::scoped_lock lock(mutex_);
    has_hosted_ = true;
    if (version) packages_[*version] = package;
  }

  bool has_hosted() const { return has_hosted_; }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> packages_;
  std::atomic<bool> has_hosted_ = false;
};

std::shared_ptr<ExecutorSupplies> make_executor_supplies() { return std::make_shared<ExecutorSupplies>(); }

namespace {

/// Spark starts a Python for each session, which imports PySpark and pyarrow.
constexpr double kPythonStartMs = 1500;
/// To pack a byte, to have Spark pass it to an executor, and to unpack it there.
constexpr double kPackageByteNs = 12;
constexpr double kPackedShare = 0.35;
/// A wrong guess costs one job more.
constexpr const char* kLikeliestPython = "3.12";

struct ExecutorsPython {
  std::mutex mutex;
  std::string version;  ///< Empty until a trial has passed.
};

/// What follows `start` in one of the failure's messages, as far as it has these characters.
std::optional<std::string> quoted_after(const SparkFailure& failure, std::string_view start, const char* characters) {
  for (const std::string& message : failure.causes) {
    const size_t found = message.find(start);
    if (found == std::string::npos) continue;
    const size_t first = found + start.size();
    return message.substr(first, message.find_first_not_of(characters, first) - first);
  }
  return std::nullopt;
}

bool mentions(const SparkFailure& failure, std::string_view text) {
  return quoted_after(failure, text, "").has_value();
}

/// PySpark's worker runs nothing unless it is told its own version, and only its refusal tells what that is.
std::string try_python(Client& client, std::string guess, const std::stop_token& stop) {
  for (bool is_first = true;; is_first = false) {
    try {
      client.collect(python_trial(guess), [](const SharedBytes& /*rows*/) {}, {stop});
      return guess;
    } catch (const Error& error) {
      const SparkFailure* failure = failure_of(error);
      if (failure == nullptr) throw;
      constexpr std::string_view kStart = "functions cannot run on Spark's executors: ";
      if (auto version = quoted_after(*failure, "Python in worker has different version: ", "0123456789.")) {
        if (!is_first) throw Error(fmt::format("{}some have Python {} and some {}.", kStart, guess, *version));
        guess = *std::move(version);
      } else if (mentions(*failure, "No module named 'pyarrow'") || mentions(*failure, "PyArrow >=")) {
        throw Error(
            fmt::format("{}their Python {} has no pyarrow, which passes the rows. Install it there.", kStart, guess));
      } else if (mentions(*failure, "Cannot run program")) {
        throw Error(
            fmt::format("{}they have no Python, which hosts every worker. Install one with pyarrow, and name "
                        "it in PYSPARK_PYTHON where the Connect server starts.",
                        kStart));
      } else {
        throw;
      }
    }
  }
}

std::string python_version(ClusterJob& job, const std::string& likely, const std::stop_token& stop) {
  auto& python = job.remembered<ExecutorsPython>();
  const std::scoped_lock lock(python.mutex);
  if (python.version.empty())
    python.version = try_python(job.client(), likely.empty() ? kLikeliestPython : likely, stop);
  return python.version;
}

}  // namespace

WorkerShipping::Needs& WorkerShipping::needs_of(const worker::Function& function) {
  const auto known = std::ranges::find_if(
      needs_, [&](const Needs& needs) { return worker::is_same_program(*needs.program, *function.program); });
  Needs& needs = known != needs_.end() ? *known : needs_.emplace_back(Needs{function.program});
  if (needs.functions.insert(&function).second && needs.program->outfit) {
    needs.calls.push_back(function.call);
    needs.outfit.reset();
    needs.shipped.reset();
  }
  return needs;
}

const worker::Outfit& WorkerShipping::outfit_of(Needs& needs, const std::stop_token& stop) {
  if (!needs.outfit) needs.outfit = worker::outfit_of(*needs.program, needs.calls, stop);
  return *needs.outfit;
}

void WorkerShipping::expect(const worker::Function& function) {
  const std::scoped_lock lock(mutex_);
  needs_of(function);
}

double WorkerShipping::expected_start_ms(Needs& needs) {
  const double start_ms = needs.program->start_ms + (supplies_->has_hosted() ? 0 : kPythonStartMs);
  try {
    const worker::Outfit& outfit = outfit_of(needs, job_.environment().stop);
    if (supplies_->package_of(worker::outfit_version(outfit))) return 0;
    const double byte_ns = kPackageByteNs + kPackedShare * job_.rates().network_ns_per_byte;
    return start_ms + static_cast<double>(worker::outfit_bytes(outfit)) * byte_ns / 1e6;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return start_ms;  // It matters only if the worker is sent, and is reported then.
  }
}

double WorkerShipping::start_ms(const worker::Function& function) {
  const std::scoped_lock lock(mutex_);
  Needs& needs = needs_of(function);
  if (!needs.start_ms) needs.start_ms = expected_start_ms(needs);
  return needs.shipped ? 0 : *needs.start_ms / static_cast<double>(needs.functions.size());
}

ShippedWorker WorkerShipping::send(Needs& needs, const std::stop_token& stop) {
  Client& client = job_.client();
  const worker::Outfit& outfit = outfit_of(needs, stop);
  const std::optional<std::string> version = worker::outfit_version(outfit);
  std::optional<std::string> name = supplies_->package_of(version);

  // It is packed while Spark starts its Python.
  std::stop_source needless;
  const std::stop_callback forward(stop, [&] { needless.request_stop(); });
  std::future<worker::Package> packing;
  if (!name || !client.has_artifact("files/" + *name)) {
    const Configuration& settings = job_.environment().settings;
    packing = std::async(std::launch::async, [&] {
      return worker::Package(outfit, settings.text("temp.directory"), static_cast<int>(settings.count("threads")),
                             needless.get_token());
    });
  }
  std::string python;
  try {
    python = python_version(job_, outfit.python_version, stop);
  } catch (...) {
    needless.request_stop();
    throw;
  }
  if (!outfit.python_version.empty() && outfit.python_version != python) {
    throw Error(fmt::format(
        "Python functions cannot run on Spark's executors: they have Python {0}, and this program runs on {1}, whose "
        "pickled code no other version can load. Run it on {0}, or name a Python {1} in PYSPARK_PYTHON where the "
        "Connect server starts.",
        python, outfit.python_version));
  }

  client.add_artifact_bytes("pyfiles/dalang_shim.zip", shim_archive(), stop);
  if (packing.valid()) {
    const worker::Package package = packing.get();
    name = "dalang-worker-" + package.digest();
    client.add_artifact("files/" + *name, package.path(), stop);
  }
  supplies_->note(version, *name);
  return {needs.program, outfit, *name, python};
}

ShippedWorker WorkerShipping::ship(const worker::FusedFunctions& chain, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  for (const worker::Function* function : chain.functions) needs_of(*function);
  Needs& needs = needs_of(*chain.functions[0]);
  if (!needs.shipped) needs.shipped = send(needs, stop);
  return *needs.shipped;
}

}  // namespace dalang::spark
