/** Usage: Stages ROUNDS. A round costs the same in each stage. check makes ROUNDS, and the others 80. */
public class Stages {
    static long sink;

    static void parse(int rounds) {
        for (int i = 0; i < rounds * 8000; i++) sink = (sink * 31 + i) % 1000003;
    }

    static void check(int rounds) {
        for (int i = 0; i < rounds * 8000; i++) sink = (sink * 37 + i) % 1000003;
    }

    static void emit(int rounds) {
        for (int i = 0; i < rounds * 8000; i++) sink = (sink * 41 + i) % 1000003;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 200; i++) {
            parse(50);
            check(Integer.parseInt(args[0]));
            emit(30);
        }
    }
}
