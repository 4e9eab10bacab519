// The channels of all platforms, the conversions between them, and the cheapest ways through.
#pragma once

#include <vector>

#include "dalang/platform/channel.h"
#include "optimizer/place/price.h"

namespace dalang {

struct Receiver {
  Channel channel;
  bool repeated = false;  ///< It is read more than once, so what feeds it must be reusable.
  double reads = 1;       ///< How often the conversion that feeds it is paid.
};

struct ConversionTree {
  Price price;
  std::vector<size_t> conversions;  ///< Their positions in the graph.
};

class ConversionGraph {
 public:
  /// The price of a conversion for some data, or nothing if it cannot carry that.
  using Prices = std::function<std::optional<Price>(size_t conversion)>;

  /// The conversions between this process's own channels.
  static std::vector<Conversion> local_conversions();
  /// The conversions must outlive it.
  explicit ConversionGraph(const std::vector<Conversion>& conversions);

  /// The cheapest tree that takes the data from one channel to all receivers, if there is one. It branches only
  /// at reusable channels, and leads through no third platform. Its time is exponential in the number of receivers,
  /// which are platforms, so few.
  std::optional<ConversionTree> minimum_tree(const Channel& from, const std::vector<Receiver>& receivers,
                                             const Prices& prices, bool keep_order) const;

  bool passes(const ConversionTree& tree, const Channel& channel) const;
  /// The conversions by which the tree leads from its start to a receiver, in their order.
  std::vector<size_t> path(const ConversionTree& tree, const Channel& from, const Channel& receiver) const;
  /// Whether none of the conversions leads into this process.
  bool avoids_process(const std::vector<size_t>& conversions) const;

 private:
  size_t index_of(const Channel& channel) const;

  const std::vector<Conversion>& conversions_;
  std::vector<Channel> channels_;
  std::vector<std::pair<size_t, size_t>> ends_;  ///< Of each conversion, in `channels_`.
  std::vector<bool> leaves_;                     ///< Of each: whether it takes rows from their platform.
};

}  // namespace dalang
