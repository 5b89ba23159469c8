// Spins in a thread, in a coroutine, and in a signal handler with a stack of its own.
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>

#define KEEP __attribute__((noipa))

static volatile unsigned sink;
static char spare_stack[1 << 16];

KEEP void spin(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
    for (int i = 0; i < 100000; i++) sink = sink * 31 + 1;
  }
}

KEEP void *in_thread(void *result) {
  spin();
  return result;
}

KEEP void in_coroutine(void) {
  spin();
  sink++;
}

KEEP void in_handler(int number) {
  spin();
  sink += number;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);

  stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
  ucontext_t self, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = stack;
  coroutine.uc_link = &self;
  makecontext(&coroutine, in_coroutine, 0);
  swapcontext(&self, &coroutine);

  sigaltstack(&stack, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
}
