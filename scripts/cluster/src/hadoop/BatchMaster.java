package yarnsim.cluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.PreemptionContract;
import org.apache.hadoop.yarn.api.records.PreemptionMessage;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** The AM of the kind {@code batch}. Its arguments are a file for its progress, its answer to warnings, and stages. */
public final class BatchMaster {
    private static final long HEARTBEAT_MILLIS = 1000;

    private record Task(Stage stage, int index) {
        String name() {
            return stage.index() + "." + index;
        }
    }

    private record Waiting(Task task, ContainerRequest request) {}

    private record Running(Task task, long memoryMb) {}

    private final AMRMClient<ContainerRequest> resourceManager = AMRMClient.createAMRMClient();
    private final NMClient nodeManagers = NMClient.createNMClient();
    private final Path progressFile;
    private final boolean releases;
    private final List<Stage> stages;
    private final Set<String> finished = new HashSet<>();
    private final Set<Stage> begun = new HashSet<>();
    private final List<Waiting> waiting = new ArrayList<>();
    /** In the order of their launch. */
    private final Map<ContainerId, Running> running = new LinkedHashMap<>();
    private final Queue<ContainerId> failedLaunches = new ConcurrentLinkedQueue<>();
    private final Map<Task, Integer> launches = new LinkedHashMap<>();

    private BatchMaster(String[] arguments) throws IOException {
        progressFile = Path.of(arguments[0]);
        releases = arguments[1].equals("release");
        stages = Stage.parseAll(arguments, 2);
        if (Files.exists(progressFile)) {
            finished.addAll(Files.readAllLines(progressFile));
        }
    }

    public static void main(String[] arguments) throws Exception {
        new BatchMaster(arguments).run();
        System.exit(0);
    }

    private void run() throws IOException, YarnException, InterruptedException {
        YarnConfiguration conf = new YarnConfiguration();
        resourceManager.init(conf);
        resourceManager.start();
        nodeManagers.init(conf);
        nodeManagers.start();
        resourceManager.registerApplicationMaster("localhost", -1, "");
        while (!stages.stream().allMatch(this::isDone)) {
            askForReadyStages();
            hear(resourceManager.allocate(0));
            if (!stages.stream().allMatch(this::isDone)) {
                Thread.sleep(HEARTBEAT_MILLIS);
            }
        }
        resourceManager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    }

    private List<Task> unfinishedTasks(Stage stage) {
        return IntStream.range(0, stage.tasks())
                .mapToObj(index -> new Task(stage, index))
                .filter(task -> !finished.contains(task.name()))
                .toList();
    }

    private boolean isDone(Stage stage) {
        return unfinishedTasks(stage).isEmpty();
    }

    private void askForReadyStages() {
        for (Stage stage : stages) {
            if (stage.after().stream().map(stages::get).allMatch(this::isDone) && begun.add(stage)) {
                unfinishedTasks(stage).forEach(this::askFor);
            }
        }
    }

    private void askFor(Task task) {
        Stage stage = task.stage();
        ContainerRequest request = new ContainerRequest(Resource.newInstance(stage.memoryMb(), stage.vcores()),
                null, null, Priority.newInstance(stage.priority()), stage.index());
        resourceManager.addContainerRequest(request);
        waiting.add(new Waiting(task, request));
    }

    private void hear(AllocateResponse response) throws IOException {
        for (ContainerStatus status : response.getCompletedContainersStatuses()) {
            Running ended = running.remove(status.getContainerId());
            if (ended != null && status.getExitStatus() == 0) {
                finished.add(ended.task().name());
                Files.write(progressFile, List.of(ended.task().name()), StandardOpenOption.CREATE,
                        StandardOpenOption.APPEND);
            } else if (ended != null) {
                askFor(ended.task());
            }
        }
        while (!failedLaunches.isEmpty()) {
            release(failedLaunches.remove());
        }
        response.getAllocatedContainers().forEach(this::use);
        if (releases && response.getPreemptionMessage() != null) {
            answer(response.getPreemptionMessage());
        }
    }

    private void use(Container container) {
        for (Waiting next : waiting) {
            if (next.task().stage().index() == container.getAllocationRequestId()) {
                waiting.remove(next);
                resourceManager.removeContainerRequest(next.request());
                running.put(container.getId(), new Running(next.task(), container.getResource().getMemorySize()));
                launch(container, next.task());
                return;
            }
        }
        resourceManager.releaseAssignedContainer(container.getId());
    }

    private void launch(Container container, Task task) {
        int attempt = launches.merge(task, 1, Integer::sum) - 1;
        // The NodeManager puts the command in double quotes, where an unescaped date would be taken at once.
        String note = "echo \\$(date +%s%3N) $CONTAINER_ID " + task.name() + "." + attempt;
        String log = " >>" + WorkLog.PATH;
        String command = note + " started" + log + " && sleep " + task.stage().millis() / 1000.0 + " && " + note
                + " ended" + log;
        ContainerLaunchContext context =
                ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(command), null, null, null);
        // A call to a failed node is retried for minutes, which must not hold up the heartbeats.
        new Thread(() -> {
            try {
                nodeManagers.startContainer(container, context);
            } catch (IOException | YarnException failure) {
                failure.printStackTrace();
                failedLaunches.add(container.getId());
            }
        }).start();
    }

    /** Gives up what the warning names, or if it may choose, the containers with the least work to lose. */
    private void answer(PreemptionMessage warning) {
        if (warning.getStrictContract() != null) {
            warning.getStrictContract().getContainers().forEach(named -> release(named.getId()));
        }
        PreemptionContract negotiable = warning.getContract();
        if (negotiable == null) {
            return;
        }
        long owedMb = negotiable.getResourceRequest().stream()
                .map(owed -> owed.getResourceRequest())
                .mapToLong(owed -> owed.getCapability().getMemorySize() * owed.getNumContainers())
                .sum();
        List<ContainerId> oldestFirst = new ArrayList<>(running.keySet());
        while (owedMb > 0 && !oldestFirst.isEmpty()) {
            ContainerId newest = oldestFirst.remove(oldestFirst.size() - 1);
            owedMb -= running.get(newest).memoryMb();
            release(newest);
        }
    }

    private void release(ContainerId container) {
        Running released = running.remove(container);
        if (released != null) {
            resourceManager.releaseAssignedContainer(container);
            askFor(released.task());
        }
    }
}
