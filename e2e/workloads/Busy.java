/** Prints "hot" once grind has been compiled, and runs until it is killed. */
public class Busy {
    static volatile int sink;

    static int grind(int x) {
        for (int i = 0; i < 20_000; i++) x = x * 31 + i;
        return x;
    }

    public static void main(String[] args) {
        for (long round = 0; ; round++) {
            sink = grind(sink);
            if (round == 20_000) System.out.println("hot");
        }
    }
}
