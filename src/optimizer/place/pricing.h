// From the resources that platforms state to prices: through calibration, what was learned, and the objective.
#pragma once

#include "optimizer/optimizer.h"
#include "optimizer/place/price.h"

namespace dalang {

struct Charge {
  Work work = Work::Compute;
  double calibrated_ms = 0;  ///< Before what was learned corrects it.
  Price price;

  Charge operator*(double times) const { return {work, calibrated_ms * times, price * times}; }
};

class Pricing {
 public:
  /// The platforms must outlive it.
  Pricing(const std::vector<PlatformChoice>& platforms, CostModel objective);

  /// All that the platforms and this process have.
  const std::vector<Conversion>& conversions() const { return conversions_; }
  /// The platform that does a conversion's work, or nothing for this process.
  std::optional<size_t> owner(size_t conversion) const { return edges_[conversion].owner; }
  /// Whether that work is done for the stage that gives the rows, and not for one that takes them.
  bool is_producers(size_t conversion) const { return edges_[conversion].is_producers; }
  /// Whether it has its producer's query run anew each time that it is taken. Only a cluster keeps rows for others.
  bool runs_query(size_t conversion) const { return edges_[conversion].runs_query; }

  Charge of_start(size_t platform) const;
  /// The fixed part of each run of a stage.
  Charge of_run(size_t platform) const;
  Charge of_method(size_t platform, const Node& node, const Method& method, double rows) const;
  /// Nothing when the conversion cannot carry the data.
  std::optional<Charge> of_conversion(size_t conversion, const Shipment& shipment) const;

 private:
  struct Edge {
    std::optional<size_t> owner;
    bool is_producers = false;
    bool runs_query = false;
  };

  void add_own_conversions(size_t platform);
  void add_direct_conversions(size_t platform, const PlatformChoice& producer);
  Charge charge(std::optional<size_t> platform, Usage usage) const;
  Cost calibrated(size_t platform, Work work, Cost cost) const;

  const std::vector<PlatformChoice>& platforms_;
  CostModel objective_;
  std::vector<Rates> rates_;
  std::vector<Conversion> conversions_;
  std::vector<Edge> edges_;  ///< By conversion.
};

}  // namespace dalang
