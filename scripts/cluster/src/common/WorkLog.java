package yarnsim.cluster;

import java.io.FileWriter;
import java.io.IOException;
import java.io.Writer;

/** The file to which every task adds when it was ready, started its work and ended it. */
final class WorkLog {
    static final String PATH = System.getProperty("yarnsim.work.log");

    private WorkLog() {}

    /** A task is named STAGE.INDEX.ATTEMPT, all three numbers. */
    static void note(String event, String task) throws IOException {
        String container = System.getenv("CONTAINER_ID");
        try (Writer log = new FileWriter(PATH, true)) {
            log.write(System.currentTimeMillis() + " " + container + " " + task + " " + event + "\n");
        }
    }

    static void sleepAs(String task, long millis) throws IOException, InterruptedException {
        note("started", task);
        Thread.sleep(millis);
        note("ended", task);
    }
}
