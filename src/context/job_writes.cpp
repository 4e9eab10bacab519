#include "context/job_writes.h"

#include <fmt/format.h>

#include <algorithm>

#include "context/read_only.h"
#include "dalang/platform/table_write.h"
#include "dalang/text.h"

namespace dalang {

JobWrites::JobWrites(std::vector<WriteTarget> targets, const ContextState& context, const JobEnvironment& job,
                     const SqlViews& views, ScriptTransaction* script, bool applies)
    : context_(context),
      targets_(std::move(targets)),
      transactions_(script != nullptr ? script->begun() : Transactions()) {
  {
    // These end before any write begins, which their locks could hold up.
    std::optional<JobSessions> sessions;
    const auto catalogs = [&] {
      if (!sessions) sessions.emplace(context, job, AvoidedFeatures(), transactions_);
      return sessions->catalogs();
    };
    for (WriteTarget& target : targets_) locate(target, context, views, catalogs);
  }
  for (const WriteTarget& target : targets_) {
    if (target.source == nullptr) continue;
    refuse_read_only_source(*target.source, target.given, context);
    if (script != nullptr) script->check_source(target.source->name, target.given);
    if (transactions_.contains(target.source->name)) continue;
    Transaction& begun = begin(target, job);
    if (script == nullptr) begun.serve_one_job();
    if (!applies) begun.serve_dry_run();
  }
  if (script != nullptr && applies) script->adopt(transactions_);
}

Transaction& JobWrites::begin(const WriteTarget& target, const JobEnvironment& job) {
  std::shared_ptr<Transaction> transaction = target.source->instance->begin(job);
  if (!transaction) {
    refuse_write(target.given, fmt::format("the source {} has no tables that take writes. Write a file instead.",
                                           printable(target.source->name)));
  }
  return *transactions_.emplace(target.source->name, std::move(transaction)).first->second;
}

std::vector<std::string> JobWrites::sources() const {
  std::vector<std::string> names;
  for (const auto& [name, transaction] : transactions_) names.push_back(name);
  return names;
}

bool JobWrites::has_database_to_itself(const WriteTarget& target) const {
  return std::ranges::count(targets_, target.source, &WriteTarget::source) == 1 &&
         std::ranges::count(context_.instances, target.source->identity(), &RegisteredInstance::identity) == 1;
}

}  // namespace dalang
