import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.IntUnaryOperator;

/** A service that is busy for args[0] percent of the time, and never stops loading and compiling classes. */
public class Service {
    static volatile int sink;

    public static class Handler implements IntUnaryOperator {
        @Override
        public int applyAsInt(int order) {
            int sum = 0;
            for (int x = 0; x < 20_000; x++) sum = sum * 31 + (x ^ order);
            return Integer.toString(sum).hashCode();
        }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator load(byte[] code) throws ReflectiveOperationException {
            return (IntUnaryOperator) defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        double load = Double.parseDouble(args[0]) / 100;
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        byte[] code;
        try (InputStream in = Service.class.getResourceAsStream("Service$Handler.class")) {
            code = in.readAllBytes();
        }
        IntUnaryOperator handler = null;
        for (int request = 0; ; request++) {
            long start = clock.getCurrentThreadCpuTime();
            if (request % 10 == 0) handler = new Loader().load(code);
            if (request % 500 == 0) System.gc();
            while (clock.getCurrentThreadCpuTime() - start < 20_000_000) sink = handler.applyAsInt(sink);
            Thread.sleep((long) (20 / load - 20));
        }
    }
}
