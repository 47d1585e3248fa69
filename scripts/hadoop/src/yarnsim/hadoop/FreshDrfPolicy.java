package yarnsim.hadoop;

import java.net.URL;
import java.net.URLClassLoader;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSContext;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.Schedulable;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.SchedulingPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.DominantResourceFairnessPolicy;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Hadoop's DRF policy counts the resource types once, when its class is loaded. So that runs with different counts
 * can share a process, the comparator comes from a copy of that class for each count.
 */
final class FreshDrfPolicy extends DominantResourceFairnessPolicy {
  private static final Map<Integer, FreshDrfPolicy> BY_RESOURCE_COUNT = new HashMap<>();

  private final SchedulingPolicy copy;

  private FreshDrfPolicy() {
    try {
      Class<?> loadedAgain = new CopyLoader().loadClass(DominantResourceFairnessPolicy.class.getName());
      copy = (SchedulingPolicy) loadedAgain.getConstructor().newInstance();
    } catch (ReflectiveOperationException exception) {
      throw new IllegalStateException(exception);
    }
  }

  /** Makes it the policy that an allocation file's "drf" stands for. */
  @SuppressWarnings("unchecked")
  static void install() {
    var instances = (Map<Class<?>, SchedulingPolicy>) new PrivateField(SchedulingPolicy.class, "instances").get(null);
    int count = ResourceUtils.getNumberOfCountableResourceTypes();
    instances.put(DominantResourceFairnessPolicy.class,
        BY_RESOURCE_COUNT.computeIfAbsent(count, unused -> new FreshDrfPolicy()));
  }

  @Override
  public Comparator<Schedulable> getComparator() {
    return copy.getComparator();
  }

  @Override
  public void initialize(FSContext context) {
    copy.initialize(context);
  }

  /** Loads the policy and its nested classes from Hadoop's jar, and shares every other class. */
  private static final class CopyLoader extends URLClassLoader {
    private static final Class<?> ORIGINAL = DominantResourceFairnessPolicy.class;

    CopyLoader() {
      super(new URL[] {ORIGINAL.getProtectionDomain().getCodeSource().getLocation()}, ORIGINAL.getClassLoader());
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (!name.startsWith(ORIGINAL.getName())) {
        return super.loadClass(name, resolve);
      }
      Class<?> loaded = findLoadedClass(name);
      return loaded == null ? findClass(name) : loaded;
    }
  }
}
