#include "learning/recollection.h"

#include <algorithm>

#include "dalang/native/kernel.h"
#include "dalang/plan/packing.h"
#include "learning/function_identity.h"
#include "learning/hashing.h"

namespace dalang {
namespace {

/// An answer nearer to the guess than this factor does not change the guesses above it enough to matter.
constexpr double kCorrection = 1.5;
/// Less time than this in fewer calls than that is mostly the clock's own.
constexpr double kLeastTimedNs = 100'000;
constexpr int64_t kLeastTimedCalls = 10'000;
constexpr double kLeastCallNs = 0.1;

uint64_t key_of(Sighting::Kind kind, uint64_t signature) { return hash_pair(static_cast<uint64_t>(kind), signature); }

bool is_certain(const Cardinality& rows) { return rows.low == rows.high && rows.confidence >= 1; }

}  // namespace

Observation Recollection::recall(const NodePtr& node, const Cardinality& guess) {
  const auto* extension = node->as<Extension>();
  if (extension != nullptr && node->inputs.empty()) signatures_.add_source(*extension->op, guess.expected);
  if (const auto* held = node->as<Held>(); held != nullptr && held->id > 0) {
    is_replanning_ = true;
    signatures_.add_held(*held, finished_[{ids_of(held->columns), guess.expected}]);
  }
  Observation seen;
  if (extension != nullptr && calls_user_function(*extension->op) && !node->inputs.empty()) {
    seen.call_ns = recall_call(node);
  }
  const SignedNode& known = signatures_.of(node);
  if (!follows(known.provenance)) return seen;
  // A projection or a sort has the signature of its input, and its guess is already that one's answer.
  auto question = questions_.find(known.rows.exact);
  if (question == questions_.end()) question = questions_.emplace(known.rows.exact, ask(node, guess)).first;
  const bool knows_better = known.provenance.informed || (known.provenance.repeated && is_replanning_);
  if (!knows_better && !is_certain(guess)) seen.rows = question->second.answer;
  return seen;
}

/// A later plan of a loop is for some of its iterations only.
bool Recollection::follows(const Provenance& provenance) const {
  return provenance.named && !(provenance.repeated && has_run_);
}

Recollection::Question Recollection::ask(const NodePtr& node, const Cardinality& guess) {
  const SignedNode& known = signatures_.of(node);
  const Provenance& provenance = known.provenance;
  Question question{guess};
  if (is_certain(guess) || !gives_rows_) return question;
  // This job's own counts have just proved an estimate wrong, which may have been one from the log.
  if (provenance.informed) return question;

  Circumstances present{.guess = guess, .size = provenance.size, .repeated = provenance.repeated, .now = now_};
  if (const auto past = log_.find(key_of(Sighting::Kind::Rows, known.rows.exact), now_)) {
    present.same_statistics = log_.has_stamp(*past, provenance.stamp);
    question.answer = rows_from_count(*past, present);
    uses_.counts |= question.answer.has_value();
  } else if (const auto share = from_share(node)) {
    question.answer = share;
    uses_.counts = true;
  } else if (known.rows.shape != known.rows.exact && !provenance.repeated) {
    // A guess over corrected inputs has lost their error, so it must not borrow the ratio of one that had it.
    question.ratio_key = key_of(Sighting::Kind::Ratio, hash_pair(known.rows.shape, corrected_));
    if (const auto others = log_.find(*question.ratio_key, now_)) question.answer = rows_from_ratio(*others, present);
    uses_.ratios |= question.answer.has_value();
  }
  if (question.answer && rows_apart(question.answer->expected, guess.expected) > kCorrection) {
    corrected_ += known.rows.shape;
  }
  return question;
}

/// A function in the middle of a stage has no count of its own, since the stage may not be given all its input.
std::optional<Cardinality> Recollection::from_share(const NodePtr& node) {
  const auto* extension = node->as<Extension>();
  const auto keys = extension != nullptr ? functions_.find(extension->op.get()) : functions_.end();
  if (keys == functions_.end() || !keys->second.share) return std::nullopt;
  const auto past = log_.find(*keys->second.share, now_);
  const auto input = questions_.find(signatures_.of(node->inputs[0]).rows.exact);
  if (!past || input == questions_.end()) return std::nullopt;
  return rows_from_share(*past, input->second.belief(), now_);
}

std::optional<double> Recollection::recall_call(const NodePtr& node) {
  const Extension& extension = *node->as<Extension>();
  const CustomOperator& op = *extension.op;
  if (op.find<Packing>() != nullptr) return std::nullopt;
  const auto [keys, is_new] = functions_.try_emplace(&op);
  if (is_new) {
    const SignedNode& known = signatures_.of(node);
    // The code of a pointer or a std::function does not say what it calls. Without a name, only its place does.
    const bool needs_place = op.stays_because && extension.hints.name.empty();
    keys->second.call = key_of(Sighting::Kind::Call, needs_place ? known.rows.shape : function_identity(extension));
    // An operator without an estimator gives as many rows as it takes.
    const auto* kernel = op.find<native::Kernel>();
    const bool streams = kernel != nullptr ? std::holds_alternative<native::Transform>(kernel->body)
                                           : op.order != CustomOperator::Order::None;
    if (streams && op.estimate && follows(known.provenance)) {
      keys->second.share = key_of(Sighting::Kind::Share, known.rows.exact);
    }
  }
  const auto past = log_.find(keys->second.call, now_);
  uses_.calls |= past.has_value();
  return past ? std::optional(past->value) : std::nullopt;
}

void Recollection::observe(const OptimizedPlan& plan, const std::vector<StageFigures>& figures) {
  const auto& stages = plan.placed.stages;
  for (size_t i = 0; i < stages.size(); ++i) {
    const StageFigures& did = figures[i];
    observe_functions(did);
    const NodePtr& origin = plan.origins[i].recalled;
    const auto rows = static_cast<double>(did.rows);
    if (const auto loop = stages[i].loop) {
      const bool is_whole = did.complete && figures[*loop].complete && did.runs > 0;
      if (origin && is_whole) observe_rows(origin, rows / static_cast<double>(did.runs), true);
      continue;
    }
    if (origin) observe_rows(origin, rows, did.complete);
    if (origin && did.complete) finished_[{ids_of(stages[i].fragment.root->columns), rows}] = origin;
  }
  has_run_ = true;
}

void Recollection::observe_rows(const NodePtr& node, double rows, bool complete) {
  const SignedNode& known = signatures_.of(node);
  const Provenance& provenance = known.provenance;
  const auto asked = questions_.find(known.rows.exact);
  if (asked == questions_.end() || !follows(provenance) || is_certain(asked->second.guess)) return;
  const Question& question = asked->second;
  const double guess = question.guess.expected;
  const uint64_t key = key_of(Sighting::Kind::Rows, known.rows.exact);
  const Sighting seen{complete ? Sighting::Kind::Rows : Sighting::Kind::AtLeast,
                      key,
                      rows,
                      provenance.opaque,
                      guess,
                      provenance.size,
                      provenance.stamp};
  if (!complete) {
    if (rows > question.belief().expected) sightings_.emplace(key, seen);
    return;
  }
  sightings_[key] = seen;
  if (const auto ratio = question.ratio_key) {
    sightings_[*ratio] = {Sighting::Kind::Ratio, *ratio, (rows + 1) / (guess + 1), provenance.opaque};
  }
}

void Recollection::observe_functions(const StageFigures& figures) {
  for (const auto& [node, did] : figures.functions) {
    const CustomOperator* op = node->as<Extension>()->op.get();
    const auto keys = functions_.find(op);
    if (keys == functions_.end() || did.rows_in == 0) continue;
    const auto& [call, share] = keys->second;
    const auto calls = static_cast<double>(did.rows_in);
    if (did.ns >= kLeastTimedNs || did.rows_in >= kLeastTimedCalls) {
      sightings_[call] = {Sighting::Kind::Call, call, std::max(did.ns / calls, kLeastCallNs)};
    }
    if (share && figures.complete) {
      // Having seen none is not knowing that there are none.
      sightings_[*share] = {Sighting::Kind::Share, *share, std::max(static_cast<double>(did.rows_out), 0.5) / calls,
                            true};
    }
  }
}

std::vector<Sighting> Recollection::sightings() const {
  std::vector<Sighting> all;
  for (const auto& [key, seen] : sightings_) all.push_back(seen);
  return all;
}

}  // namespace dalang
