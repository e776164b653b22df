import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.*;

/**
 * Shares FILE MB VCORES ROUNDS times the Fair Scheduler's division of steady shares, for an allocation file and a cluster
 * of that size. It prints the median nanoseconds of a warm round, then the sums of the shares in MB and in vcores.
 */
public class Shares {
  static final long WARM_UP_NANOS = 3_000_000_000L;

  public static void main(String[] args) throws Exception {
    QueueManager queues = scheduler(args[0], Resource.newInstance(Long.parseLong(args[1]), Integer.parseInt(args[2]))).getQueueManager();
    Method divide = FSParentQueue.class.getDeclaredMethod("recomputeSteadyShares");
    divide.setAccessible(true);
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NANOS; ) divide.invoke(queues.getRootQueue());
    long[] nanos = new long[Integer.parseInt(args[3])];
    for (int i = 0; i < nanos.length; i++) {
      long start = System.nanoTime();
      divide.invoke(queues.getRootQueue());
      nanos[i] = System.nanoTime() - start;
    }
    Arrays.sort(nanos);
    long memory = 0, vcores = 0;
    for (FSQueue queue : queues.getQueues()) {
      memory += queue.getSteadyFairShare().getMemorySize();
      vcores += queue.getSteadyFairShare().getVirtualCores();
    }
    System.out.println(nanos[nanos.length / 2] + " " + memory + " " + vcores);
    System.exit(0); // The scheduler leaves a timer thread running.
  }

  /** The scheduler has one node, and is never started, so it neither updates nor listens. */
  static FairScheduler scheduler(String file, Resource cluster) {
    YarnConfiguration conf = new YarnConfiguration();
    conf.set("yarn.scheduler.fair.allocation.file", file);
    RMNodeLabelsManager labels = new RMNodeLabelsManager();
    labels.init(conf);
    FairScheduler scheduler = new FairScheduler();
    RMContextImpl context = new RMContextImpl();
    context.setYarnConfiguration(conf);
    context.setNodeLabelManager(labels);
    context.setQueuePlacementManager(new PlacementManager());
    context.setScheduler(scheduler);
    scheduler.setRMContext(context);
    scheduler.init(conf);
    String host = "127.0.0.1";
    scheduler.handle(new NodeAddedSchedulerEvent(
        new RMNodeImpl(NodeId.newInstance(host, 1), context, host, 1, 2, new NodeBase(host, "/rack"), cluster, "")));
    return scheduler;
  }
}
