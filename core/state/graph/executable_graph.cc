#include "core/state/graph/executable_graph.h"

#include <algorithm>
#include <utility>

namespace cuvet {
namespace {

using Step = GraphLayout::Step;

// The driver pairs nodes by their edges, so where the edges agree it pairs them by position.
bool IsAlike(const GraphLayout& a, const GraphLayout& b) {
  return a.topology == b.topology &&
         std::ranges::equal(a.steps, b.steps, [](const Step& x, const Step& y) {
           return std::ranges::equal(x.subgraphs, y.subgraphs, IsAlike);
         });
}

void TakeParameters(GraphLayout& old, GraphLayout& fresh) {
  for (size_t i = 0; i < old.steps.size(); ++i) {
    Step& step = old.steps[i];
    step.item.node = std::move(fresh.steps[i].item.node);
    for (size_t j = 0; j < step.subgraphs.size(); ++j) {
      TakeParameters(step.subgraphs[j], fresh.steps[i].subgraphs[j]);
    }
  }
}

void CollectItems(const GraphLayout& layout, bool is_conditional,
                  std::vector<GraphContents::Item>& items) {
  for (const Step& step : layout.steps) {
    if (step.item.node != nullptr && step.is_enabled) {
      items.emplace_back(step.item).is_conditional = is_conditional;
    }
    for (const GraphLayout& subgraph : step.subgraphs) {
      CollectItems(subgraph, is_conditional || step.item.is_conditional, items);
    }
  }
}

}  // namespace

ExecutableGraph::ExecutableGraph(GraphLayout layout) : layout_(std::move(layout)) {}

void ExecutableGraph::Name(GraphLayout& layout) {
  for (Step& step : layout.steps) {
    steps_[step.origin] = &step;
    for (GraphLayout& subgraph : step.subgraphs) Name(subgraph);
  }
}

Step* ExecutableGraph::FindStep(CUgraphNode node) {
  if (!std::exchange(is_named_, true)) Name(layout_);
  const auto step = steps_.find(node);
  return step != steps_.end() ? step->second : nullptr;
}

void ExecutableGraph::Replace(GraphLayout& old, GraphLayout fresh) {
  if (IsAlike(old, fresh)) return TakeParameters(old, fresh);
  steps_.clear();
  is_named_ = true;
  has_lost_enabling_ |= has_disabled_;
  old = std::move(fresh);
}

void ExecutableGraph::Update(GraphLayout layout) {
  Replace(layout_, std::move(layout));
  has_lost_parameters_ = false;
}

void ExecutableGraph::UpdateChild(CUgraphNode node, GraphLayout layout) {
  Step* step = FindStep(node);
  if (step != nullptr && step->subgraphs.size() == 1) {
    Replace(step->subgraphs.front(), std::move(layout));
  } else {
    has_lost_parameters_ = true;
  }
}

void ExecutableGraph::Set(CUgraphNode node, SharedNode parameters) {
  if (Step* step = FindStep(node)) {
    step->item.node = std::move(parameters);
  } else {
    has_lost_parameters_ = true;
  }
}

void ExecutableGraph::Enable(CUgraphNode node, bool enable) {
  has_disabled_ |= !enable;
  if (Step* step = FindStep(node)) {
    step->is_enabled = enable;
  } else {
    has_lost_enabling_ |= !enable;
  }
}

std::vector<GraphContents::Item> ExecutableGraph::Items() const {
  std::vector<GraphContents::Item> items;
  items.reserve(layout_.steps.size());
  CollectItems(layout_, /*is_conditional=*/false, items);
  if (has_lost_parameters_ || has_lost_enabling_) {
    std::erase_if(items, [](const GraphContents::Item& item) {
      return !std::holds_alternative<GraphNode::Allocates>(item.node->work) &&
             !std::holds_alternative<GraphNode::Frees>(item.node->work);
    });
  }
  return items;
}

}  // namespace cuvet
