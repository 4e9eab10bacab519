// A job's platform for functions, in workers or in a host.
#pragma once

#include "fragment_runner.h"
#include "function_costs.h"

namespace dalang::worker {

inline constexpr const char* kPlatform = "worker";

class FunctionSession final : public Session, Platform {
 public:
  FunctionSession(ProcessPool& pool, JobEnvironment job);
  FunctionSession(std::string host, OpenChain open, JobEnvironment job);

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return this; }

  const JobEnvironment& job() const { return job_; }
  /// Asks a process for the fields of a function's result. Not for a host.
  std::vector<Field> result_fields(const Function& function);

 private:
  std::string name() const override { return kind_; }
  std::string kind() const override { return kind_; }
  std::optional<std::string> refusal(const Node& node) override;
  void foresee(const Nodes& extensions) override { costs_.foresee(extensions); }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    return {{.cost = costs_.of(node, estimates)}};
  }
  Rates rates() override { return costs_.rates(); }
  std::vector<Conversion> conversions() override;
  std::string describe(const Fragment& /*fragment*/) override { return ""; }
  std::vector<std::string> chains(const Fragment& fragment) override;
  size_t begin(const std::vector<const Fragment*>& fragments) override;
  void end() override { runners_.clear(); }
  void run(const Fragment& fragment, StageIo& io) override;

  WorkerTimes times() const;

  EmptyCatalog catalog_;
  const std::string kind_;
  ProcessPool* const pool_ = nullptr;  ///< Null for a host.
  const OpenChain open_;
  const JobEnvironment job_;
  const Fusion fusion_;
  FunctionCosts costs_{fusion_, pool_};
  std::map<const Fragment*, std::unique_ptr<FragmentRunner>> runners_;
};

}  // namespace dalang::worker
