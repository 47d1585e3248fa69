package yarnsim.cluster;

import java.util.Arrays;
import java.util.List;

/** A stage of the scenario. {@code after} holds the indices of the stages that it waits for. */
record Stage(int index, int tasks, long millis, int memoryMb, int vcores, int priority, List<Integer> after) {
    /** Reads arguments that are each a stage's numbers, in the order of the fields, with commas between. */
    static List<Stage> parseAll(String[] arguments, int from) {
        return Arrays.stream(arguments).skip(from).map(Stage::parse).toList();
    }

    private static Stage parse(String text) {
        List<Integer> numbers = Arrays.stream(text.split(",")).map(Integer::valueOf).toList();
        return new Stage(numbers.get(0), numbers.get(1), numbers.get(2), numbers.get(3), numbers.get(4),
                numbers.get(5), numbers.subList(6, numbers.size()));
    }
}
