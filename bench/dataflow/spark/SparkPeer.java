import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.StringTokenizer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * The jobs of jobs.h on Spark's local mode, as RDD operators with lambdas. The command line and the output are those
 * of harness.h, and sgd also takes sampler=bernoulli or sampler=indexed.
 */
public final class SparkPeer {
  private static final int CORES = Runtime.getRuntime().availableProcessors();
  private static final int FEATURES = 8;

  private record Point(double x, double y) implements Serializable {}

  /** A sum of points or gradients. Adding in place spares an allocation for each record. */
  private static final class Sum implements Serializable {
    final double[] values;
    long count = 1;

    Sum(double... values) {
      this.values = values;
    }

    Sum add(Sum other) {
      for (int i = 0; i < values.length; i++) values[i] += other.values[i];
      count += other.count;
      return this;
    }

    double mean(int index) {
      return values[index] / count;
    }
  }

  private final JavaSparkContext spark;
  private final Map<String, String> arguments = new HashMap<>();

  private SparkPeer(JavaSparkContext spark, List<String> words) {
    this.spark = spark;
    for (String word : words) {
      String[] parts = word.split("=", 2);
      arguments.put(parts[0], parts[1]);
    }
  }

  public static void main(String[] words) throws IOException {
    SparkConf settings =
        new SparkConf()
            .setAppName("dataflow benchmark")
            .setMaster("local[" + CORES + "]")
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.driver.bindAddress", "127.0.0.1")
            .set("spark.ui.enabled", "false")
            // Nothing crosses a network, so compressing would only cost time.
            .set("spark.shuffle.compress", "false")
            .set("spark.broadcast.compress", "false")
            // Few large splits, so that counts are combined before they are shuffled.
            .set("spark.hadoop.fs.local.block.size", Long.toString(1L << 40));
    try (JavaSparkContext spark = new JavaSparkContext(settings)) {
      SparkPeer peer = new SparkPeer(spark, Arrays.asList(words).subList(1, words.length));
      switch (words[0]) {
        case "word-count" -> peer.runWordCount();
        case "k-means" -> peer.runKMeans();
        case "sgd" -> peer.runSgd();
        default -> throw new IllegalArgumentException("unknown job " + words[0]);
      }
    }
  }

  private void runWordCount() throws IOException {
    timeRuns(
        () ->
            spark
                .textFile(text("input"), CORES)
                .flatMap(line -> words(line).iterator())
                .mapToPair(word -> new Tuple2<>(word, 1L))
                .reduceByKey(Long::sum)
                .collect(),
        SparkPeer::wordCountAnswer);
  }

  private static List<String> words(String line) {
    List<String> words = new ArrayList<>(20);
    StringTokenizer tokens = new StringTokenizer(line, " \t");
    while (tokens.hasMoreTokens()) words.add(tokens.nextToken());
    return words;
  }

  private static Map<String, ?> wordCountAnswer(List<Tuple2<String, Long>> counts) {
    long words = 0;
    long checksum = 0;
    for (Tuple2<String, Long> entry : counts) {
      long hash = 0xcbf29ce484222325L;
      for (byte unit : entry._1().getBytes(StandardCharsets.UTF_8)) hash = (hash ^ (unit & 0xff)) * 0x100000001b3L;
      words += entry._2();
      checksum += hash * entry._2();
    }
    BigInteger unsigned = new BigInteger(Long.toUnsignedString(checksum));
    return Map.of("distinct", counts.size(), "words", words, "checksum", unsigned);
  }

  private void runKMeans() throws IOException {
    JavaRDD<Point> points = hold(read(2).map(row -> new Point(row[0], row[1])));
    double[][] initial = read(2).take(count("clusters")).toArray(double[][]::new);
    timeRuns(() -> kMeans(points, initial, count("iterations")), centroids -> Map.of("centroids", centroids));
  }

  private static double[][] kMeans(JavaRDD<Point> points, double[][] initial, int iterations) {
    double[][] centroids = initial.clone();
    for (int iteration = 0; iteration < iterations; iteration++) {
      double[] flat = Arrays.stream(centroids).flatMapToDouble(Arrays::stream).toArray();
      points
          .mapToPair(point -> new Tuple2<>(nearest(point, flat), new Sum(point.x(), point.y())))
          .reduceByKey(Sum::add)
          .collectAsMap()
          .forEach((cluster, sum) -> centroids[cluster] = new double[] {sum.mean(0), sum.mean(1)});
    }
    return centroids;
  }

  /** The centroids' coordinates alternate, x then y. */
  private static int nearest(Point point, double[] centroids) {
    int best = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int i = 0; i < centroids.length; i += 2) {
      double dx = point.x() - centroids[i];
      double dy = point.y() - centroids[i + 1];
      double distance = dx * dx + dy * dy;
      if (distance < least) {
        least = distance;
        best = i;
      }
    }
    return best / 2;
  }

  /** A labelled point is its features, then its label. */
  private void runSgd() throws IOException {
    JavaRDD<double[]> points = hold(read(FEATURES + 1));
    long total = points.count();
    double fraction = (double) count("sample") / total;
    IntFunction<JavaRDD<double[]>> sampler =
        switch (text("sampler")) {
          case "bernoulli" -> seed -> points.sample(false, fraction, seed);
          case "indexed" -> indexedSampler(points, fraction);
          default -> throw new IllegalArgumentException("unknown sampler " + text("sampler"));
        };
    timeRuns(
        () -> sgd(sampler, count("iterations"), Double.parseDouble(text("rate"))),
        weights -> Map.of("weights", weights, "loss", sumLoss(points, weights) / total));
  }

  /** Spark's own sample walks over every point. This one holds each partition as a list, and draws positions in it. */
  private static IntFunction<JavaRDD<double[]>> indexedSampler(JavaRDD<double[]> points, double fraction) {
    JavaRDD<List<double[]>> partitions = hold(points.glom());
    return seed ->
        partitions.mapPartitionsWithIndex(
            (index, lists) -> {
              List<double[]> all = lists.next();
              return new SplittableRandom((long) seed * CORES + index)
                  .ints(Math.round(all.size() * fraction), 0, all.size())
                  .mapToObj(all::get)
                  .toList()
                  .iterator();
            },
            false);
  }

  private static double[] sgd(IntFunction<JavaRDD<double[]>> sampler, int iterations, double rate) {
    double[] weights = new double[FEATURES];
    for (int iteration = 0; iteration < iterations; iteration++) {
      Sum sum = sampler.apply(iteration).map(point -> gradient(weights, point)).reduce(Sum::add);
      for (int i = 0; i < FEATURES; i++) weights[i] -= rate / Math.sqrt(iteration + 1) * sum.mean(i);
    }
    return weights;
  }

  private static Sum gradient(double[] weights, double[] point) {
    double error = 1 / (1 + Math.exp(-dot(weights, point))) - point[FEATURES];
    double[] gradient = new double[FEATURES];
    for (int i = 0; i < FEATURES; i++) gradient[i] = error * point[i];
    return new Sum(gradient);
  }

  private static double sumLoss(JavaRDD<double[]> points, double[] weights) {
    return points.mapToDouble(point -> Math.log1p(Math.exp((1 - 2 * point[FEATURES]) * dot(weights, point)))).sum();
  }

  private static double dot(double[] weights, double[] point) {
    double sum = 0;
    for (int i = 0; i < FEATURES; i++) sum += weights[i] * point[i];
    return sum;
  }

  /** The input's rows of doubles. Each task reads its own: a parallelized list would be serialized for every job. */
  private JavaRDD<double[]> read(int width) {
    String path = text("input");
    long rows = new File(path).length() / (width * Double.BYTES);
    return spark
        .parallelize(IntStream.range(0, CORES).boxed().toList(), CORES)
        .flatMap(part -> readRows(path, width, rows * part / CORES, rows * (part + 1) / CORES).iterator());
  }

  private static List<double[]> readRows(String path, int width, long begin, long end) throws IOException {
    long rowBytes = (long) width * Double.BYTES;
    try (FileChannel file = FileChannel.open(Path.of(path))) {
      DoubleBuffer values =
          file.map(FileChannel.MapMode.READ_ONLY, begin * rowBytes, (end - begin) * rowBytes)
              .order(ByteOrder.nativeOrder())
              .asDoubleBuffer();
      double[][] rows = new double[(int) (end - begin)][width];
      for (double[] row : rows) values.get(row);
      return Arrays.asList(rows);
    }
  }

  /** Brings the records into memory now, before any clock starts. */
  private static <T> JavaRDD<T> hold(JavaRDD<T> records) {
    records.cache().count();
    return records;
  }

  private <T> void timeRuns(Supplier<T> job, Function<T, Map<String, ?>> describe) throws IOException {
    for (int run = 0; run < count("runs"); run++) {
      System.gc();
      long start = System.nanoTime();
      T result = job.get();
      double ms = (System.nanoTime() - start) / 1e6;
      System.out.println(new ObjectMapper().writeValueAsString(Map.of("ms", ms, "answer", describe.apply(result))));
    }
  }

  private String text(String name) {
    if (!arguments.containsKey(name)) throw new IllegalArgumentException("missing argument " + name + "=VALUE");
    return arguments.get(name);
  }

  private int count(String name) {
    return Integer.parseInt(text(name));
  }
}
