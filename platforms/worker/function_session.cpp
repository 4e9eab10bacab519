#include "function_session.h"

#include <fmt/format.h>

#include "dalang/dataflow/travel.h"
#include "dalang/text.h"

namespace dalang::worker {

FunctionSession::FunctionSession(ProcessPool& pool, JobEnvironment job)
    : kind_(kPlatform), pool_(&pool), job_(std::move(job)), fusion_("") {}

FunctionSession::FunctionSession(std::string host, OpenChain open, JobEnvironment job)
    : kind_(std::move(host)), open_(std::move(open)), job_(std::move(job)), fusion_(kind_) {}

WorkerTimes FunctionSession::times() const {
  const Configuration& settings = job_.settings;
  return {.start = settings.duration("worker.start_timeout"),
          .silence = settings.duration("worker.timeout"),
          .idle = settings.duration("worker.idle_timeout")};
}

std::vector<Field> FunctionSession::result_fields(const Function& function) {
  const WorkerTimes limits = times();
  const ProcessPool::Lease worker = pool_->lease(*function.program, nullptr, limits);
  ArrowIpc& ipc = ArrowIpc::get();  // It loads while the process starts.
  WireMessage request{
      .type = "describe", .functions = {function.call}, .parts = {SharedBytes::of(function.call.payload)}};
  for (const auto& fields : function.inputs) request.parts.push_back(ipc.write_stream(fields, {}));
  worker->greet(limits, job_.stop);
  const WireMessage done = worker->ask(request, request.functions, limits, job_.stop);
  if (done.parts.size() != 1) worker->reject(R"(the answer to "describe" must have one part)");
  try {
    return ipc.read_stream(done.parts[0]).fields;
  } catch (const DataError& error) {
    throw QueryError(fmt::format("{} sent wrong fields for {}: {}", worker->title(), printable(function.call.label),
                                 printable(error.what())));
  }
}

std::optional<std::string> FunctionSession::refusal(const Node& node) {
  if (node.is<Reuse>() || node.is<Input>() || fusion_.function_of(node) != nullptr) return std::nullopt;
  const auto* extension = node.as<Extension>();
  if (extension == nullptr) return "it runs no relational operators";
  if (pool_ == nullptr) return "it has no function of this language";
  return why_not_in_workers(*extension->op);
}

std::vector<Conversion> FunctionSession::conversions() {
  const auto send = [this](const Shipment& shipment) { return costs_.of_sending(shipment); };
  const auto fetch = [this](const Shipment& shipment) { return costs_.of_fetching(shipment); };
  return {{Channel::output_of(kind_), Channel::stream(), true, fetch, rates()},
          {Channel::stream(), Channel::input_of(kind_), true, send, rates()},
          {Channel::table(), Channel::input_of(kind_), true, send, rates()}};
}

std::vector<std::string> FunctionSession::chains(const Fragment& fragment) {
  std::vector<std::string> lines;
  for (const FusedFunctions& fused : fusion_.chains(fragment.root)) {
    std::vector<std::string> labels;
    for (const Link& link : fused.links) labels.push_back(link.call.label);
    lines.push_back((pool_ != nullptr ? fused.functions[0]->program->name : kind_) + ": " + join(labels, " -> "));
  }
  return lines;
}

size_t FunctionSession::begin(const std::vector<const Fragment*>& fragments) {
  runners_.clear();
  for (const Fragment* fragment : fragments) {
    const auto make_venue = [&](const FusedFunctions& fused) {
      return pool_ != nullptr ? pooled_venue(*pool_, times(), fused, fragment->repeated) : host_venue(open_, fused);
    };
    const auto row_ns = [this](const Node& node) { return costs_.row_ns(node); };
    runners_[fragment] = std::make_unique<FragmentRunner>(*fragment, fusion_, make_venue, row_ns, job_.storage);
  }
  for (const auto& [fragment, runner] : runners_) runner->prepare();
  return fragments.size();
}

void FunctionSession::run(const Fragment& fragment, StageIo& io) {
  std::unique_ptr<FragmentRunner>& runner = runners_.at(&fragment);
  runner->run(io);
  if (!fragment.repeated) runner.reset();  // Its broadcasts may be large.
}

}  // namespace dalang::worker
