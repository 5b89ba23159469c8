import java.io.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;
import java.util.zip.*;

/** Serves its own requests on loopback for some seconds: with a pool, with virtual threads where they exist, and JNI. */
public class Server {
    static volatile long sink;

    static native long mix(long rounds);

    static long digit(long x) {
        return x * 31 % 1000003; // digit
    }

    static long sum(long x) {
        for (int i = 0; i < 20000; i++) x = digit(x + i); // sum
        return x;
    }

    static long sum(String text) {
        return Arrays.stream(text.split(" ")).map(word -> word + sum(word.length())).collect(Collectors.toSet()).size();
    }

    static void answer(Socket socket) {
        try (Socket open = socket) {
            BufferedReader in = new BufferedReader(new InputStreamReader(open.getInputStream()));
            for (String line; (line = in.readLine()) != null; ) {
                ByteArrayOutputStream packed = new ByteArrayOutputStream();
                try (OutputStream zip = new DeflaterOutputStream(packed)) {
                    zip.write(line.getBytes());
                }
                sink += sum(line) + mix(100000);
                open.getOutputStream().write(packed.size());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static ExecutorService lightThreads() {
        try {
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        } catch (ReflectiveOperationException older) {
            return Executors.newCachedThreadPool();
        }
    }

    public static void main(String[] args) throws Exception {
        System.load(new File("libmix.so").getAbsolutePath());
        ExecutorService pool = Executors.newFixedThreadPool(2, task -> new Thread(task, "order-processing-worker"));
        ExecutorService[] executors = {pool, lightThreads()};
        ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int round = 0; round < 30 || System.nanoTime() < end; round++) {
            try (Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort())) {
                Socket accepted = listener.accept();
                executors[round % 2].execute(() -> answer(accepted));
                for (int i = 0; i < 20; i++) {
                    client.getOutputStream().write("the quick brown fox jumps over the lazy dog\n".getBytes());
                    sink += client.getInputStream().read();
                }
            }
            if (round == 10) System.out.println("hot");
        }
        System.exit(0);
    }
}
