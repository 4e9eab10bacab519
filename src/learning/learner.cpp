#include "learning/learner.h"

namespace dalang {

class Learner::State {};
void reset_learning(const Configuration& /*settings*/) {}
Learner::Learner(const Configuration& /*settings*/) {}
Learner::~Learner() = default;
void Learner::advise(OptimizerOptions& /*options*/) {}
void Learner::observe(const OptimizedPlan& /*plan*/, const std::vector<StageFigures>& /*figures*/) {}
void Learner::save() {}
void Learner::describe(Report& /*report*/) const {}

}  // namespace dalang
