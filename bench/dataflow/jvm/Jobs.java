import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.StringTokenizer;

/** The records of jobs.h and the work on one of them, which the JVM peers share. */
final class Jobs {
  /** A labelled point is so many features, then its label. */
  static final int FEATURES = 8;

  record Point(double x, double y) implements Serializable {}

  /** A sum of points or gradients. Adding in place spares an allocation for each record. */
  static final class Sum implements Serializable {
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

  static List<String> words(String line) {
    List<String> words = new ArrayList<>(20);
    StringTokenizer tokens = new StringTokenizer(line, " \t");
    while (tokens.hasMoreTokens()) words.add(tokens.nextToken());
    return words;
  }

  /** The centroids' coordinates alternate, x then y. */
  static int nearest(Point point, double[] centroids) {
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

  static Sum gradient(double[] weights, double[] point) {
    double error = 1 / (1 + Math.exp(-dot(weights, point))) - point[FEATURES];
    double[] gradient = new double[FEATURES];
    for (int i = 0; i < FEATURES; i++) gradient[i] = error * point[i];
    return new Sum(gradient);
  }

  static double[] descend(double[] weights, Sum gradients, double rate, int iteration) {
    double[] next = weights.clone();
    for (int i = 0; i < FEATURES; i++) next[i] -= rate / Math.sqrt(iteration + 1) * gradients.mean(i);
    return next;
  }

  static double loss(double[] weights, double[] point) {
    return Math.log1p(Math.exp((1 - 2 * point[FEATURES]) * dot(weights, point)));
  }

  private static double dot(double[] weights, double[] point) {
    double sum = 0;
    for (int i = 0; i < FEATURES; i++) sum += weights[i] * point[i];
    return sum;
  }
}
