// Counts primes for args[0] milliseconds: Main -> CountPrimes -> IsPrime.
using System;
using System.Runtime.CompilerServices;

static class Primes {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool IsPrime(int n) {
        for (int d = 2; d * d <= n; d++) {
            if (n % d == 0) return false;
        }
        return true;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CountPrimes(int from, int to) {
        int count = 0;
        for (int n = from; n < to; n++) {
            if (IsPrime(n)) count++;
        }
        return count;
    }

    static void Main(string[] args) {
        long deadline = Environment.TickCount64 + int.Parse(args[0]);
        for (int from = 100_000_000; Environment.TickCount64 < deadline; from += 20) {
            CountPrimes(from, from + 20);
        }
    }
}
