package yarnsim.hadoop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;

/** Hadoop's node labels, set as an administrator would with {@code yarn rmadmin}. */
final class Partitions {
  private final List<NodeLabel> labels = new ArrayList<>();

  /** The first partition is that of the nodes without a label. */
  Partitions(JsonNode partitions) {
    for (JsonNode partition : partitions) {
      labels.add(
          NodeLabel.newInstance(partition.required("label").asText(), partition.required("exclusive").asBoolean()));
    }
  }

  /** The label expression for a message's number of a partition; null leaves the choice to Hadoop. */
  String expression(JsonNode partition) {
    return partition.isInt() ? labels.get(partition.asInt()).getName() : null;
  }

  void install(RMContext context, Configuration yarnSite) throws IOException {
    if (labels.size() > 1) {
      yarnSite.setBoolean(YarnConfiguration.NODE_LABELS_ENABLED, true);
    }
    RMNodeLabelsManager manager = new RMNodeLabelsManager();
    manager.setRMContext(context);
    manager.init(yarnSite);
    context.setNodeLabelManager(manager);
    if (labels.size() > 1) {
      manager.addToCluserNodeLabels(labels.subList(1, labels.size()));
    }
  }

  /** The host counts as labelled long before it registers, so the scheduler hears of no change. */
  void labelHost(RMContext context, NodeId node, JsonNode joining) throws IOException {
    String label = expression(joining.path("partition"));
    if (label != null && !label.isEmpty()) {
      RMNodeLabelsManager manager = context.getNodeLabelManager();
      NodeId host = NodeId.newInstance(node.getHost(), RMNodeLabelsManager.WILDCARD_PORT);
      manager.setRMContext(null);
      manager.replaceLabelsOnNode(Map.of(host, Set.of(label)));
      manager.setRMContext(context);
    }
  }
}
