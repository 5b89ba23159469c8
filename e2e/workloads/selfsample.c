// An arm64 program that samples itself, for an emulator without perf events. It prints
// "map ADDRESS SIZE OFFSET PATH" for its code, and "sample REGISTERS... STACK" in hex.
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define KEEP __attribute__((noipa))
enum { SAMPLES = 400, REGISTERS = 33, MOST_STACK = 16384 };

static struct {
  unsigned long regs[REGISTERS], size;
  unsigned char stack[MOST_STACK];
} samples[SAMPLES];
static volatile int taken;
static volatile unsigned sink;
static unsigned long stack_top, signal_return;

static void take_sample(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  mcontext_t *m = &((ucontext_t *)context)->uc_mcontext;
  if (taken == SAMPLES) return;
  memcpy(samples[taken].regs, m->regs, sizeof m->regs);
  samples[taken].regs[31] = m->sp;
  samples[taken].regs[32] = m->pc;
  samples[taken].size = stack_top - m->sp < MOST_STACK ? stack_top - m->sp : MOST_STACK;
  memcpy(samples[taken].stack, (void *)m->sp, samples[taken].size);
  taken++;
}

KEEP unsigned leaf(unsigned x) { return x * 31 + 1; }

// It returns early for most arguments, so its prologue comes after a branch.
KEEP unsigned wrapped(unsigned x) { return x % 4 ? x + 1 : leaf(x) + leaf(x + 1); }

KEEP unsigned large(unsigned x) {
  volatile unsigned room[1200];
  room[x % 1200] = wrapped(x);
  return room[x % 1200];
}

KEEP unsigned variable(unsigned x) {
  volatile unsigned room[x % 7 + 1];
  room[0] = large(x);
  return room[0];
}

KEEP void on_signal(int number) {
  signal_return = (unsigned long)__builtin_return_address(0);
  for (int i = 0; i < 20000; i++) sink = variable(sink + number);
}

KEEP void interrupted(void) {
  raise(SIGUSR1);
  sink++;
}

static int print_maps(struct dl_phdr_info *object, size_t size, void *self) {
  (void)size;
  for (const ElfW(Phdr) *p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++) {
    if (p->p_type == PT_LOAD && p->p_flags & PF_X) {
      printf("map %lx %lx %lx %s\n", object->dlpi_addr + p->p_vaddr, p->p_memsz, p->p_offset, *object->dlpi_name ? object->dlpi_name : (char *)self);
    }
  }
  return 0;
}

int main(int argc, char **argv) {
  (void)argc;
  stack_top = (unsigned long)argv;
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
  signal(SIGUSR1, on_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  while (taken < SAMPLES) interrupted();
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  dl_iterate_phdr(print_maps, argv[0]);
  printf("map %lx 10 0 [vdso]\n", signal_return - 4);
  for (int i = 0; i < SAMPLES; i++) {
    static char text[2 * MOST_STACK + 1];
    printf("sample");
    for (int r = 0; r < REGISTERS; r++) printf(" %lx", samples[i].regs[r]);
    for (unsigned long at = 0; at < 2 * samples[i].size; at++) text[at] = "0123456789abcdef"[samples[i].stack[at / 2] >> (at % 2 ? 0 : 4) & 15];
    printf(" %.*s\n", (int)(2 * samples[i].size), text);
  }
}
