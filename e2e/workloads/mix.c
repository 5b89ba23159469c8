/* The native method of Server.java. */
__attribute__((noinline)) long stir(long rounds) {
    volatile long x = 0;
    while (rounds-- > 0) x += rounds;
    return x;
}

long Java_Server_mix(void *env, void *type, long rounds) { return stir(rounds) + (env == type); }
