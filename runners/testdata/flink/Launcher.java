import org.apache.beam.runners.flink.FlinkJobServerDriver;

/** The driver's own main needs the Google module that pom.xml leaves out. */
public class Launcher {
  public static void main(String[] args) {
    FlinkJobServerDriver.fromParams(args).run();
  }
}
