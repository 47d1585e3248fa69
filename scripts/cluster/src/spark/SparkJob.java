package yarnsim.cluster;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** One Spark job whose tasks sleep. Its arguments are stages that form a tree, with a shuffle along each edge. */
public final class SparkJob {
    private SparkJob() {}

    public static void main(String[] arguments) {
        List<Stage> stages = Stage.parseAll(arguments, 0);
        Stage last = stages.stream()
                .filter(stage -> stages.stream().noneMatch(other -> other.after().contains(stage.index())))
                .findAny()
                .orElseThrow();
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            outputOf(spark, stages, last, 0).count();
        }
    }

    /** Each task writes one record for each task of the next stage. */
    private static JavaPairRDD<Integer, Integer> outputOf(
            JavaSparkContext spark, List<Stage> stages, Stage stage, int readers) {
        HashPartitioner partitioner = new HashPartitioner(stage.tasks());
        JavaPairRDD<Integer, Integer> input = stage.after().stream()
                .map(parent -> outputOf(spark, stages, stages.get(parent), stage.tasks()).partitionBy(partitioner))
                .reduce(JavaPairRDD::union)
                .orElseGet(() -> spark.parallelizePairs(
                        Collections.nCopies(stage.tasks(), new Tuple2<>(0, 0)), stage.tasks()));
        int index = stage.index();
        long millis = stage.millis();
        return input.mapPartitionsToPair(records -> {
            records.forEachRemaining(fetched -> {});
            TaskContext task = TaskContext.get();
            WorkLog.sleepAs(index + "." + task.partitionId() + "." + task.taskAttemptId(), millis);
            return IntStream.range(0, readers).mapToObj(reader -> new Tuple2<>(reader, 0)).iterator();
        });
    }
}
