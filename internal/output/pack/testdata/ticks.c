// The program of version1.jitpack. It uses no library, and calls back into itself through generated code.
//
//   gcc -O2 -g -static -nostdlib -fno-pie -no-pie -fomit-frame-pointer -fno-asynchronous-unwind-tables
//       -ffile-prefix-map=$PWD=/opt/ticks -o ticks ticks.c

typedef unsigned long word;

static inline __attribute__((always_inline)) word mix(word a, word b) {
  return (a * 2654435761u + b) % 1000003;
}

static inline __attribute__((always_inline)) word fold(word n) {
  word sum = 0;
  for (word i = 0; i < n; i++) sum = mix(sum, i);
  return sum;
}

__attribute__((noinline)) word spin(void) {
  volatile word rounds = 8000000;
  return fold(rounds);
}

// push %rbp; mov %rsp,%rbp; call .+0x1c; pop %rbp; ret, and at 0x20 the same around call *%rdi
static const unsigned char code[] = {
    0x55, 0x48, 0x89, 0xe5, 0xe8, 0x17, 0, 0, 0, 0x5d, 0xc3, [0x20] = 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

static inline __attribute__((always_inline)) word enter(volatile unsigned char *page) {
  for (word i = 0; i < sizeof code; i++) page[i] = code[i];
  return ((word(*)(word(*)(void)))page)(spin);
}

__attribute__((noinline, used)) word run(unsigned char *page) {
  return enter(page) + 1;
}

// Maps a page for code at 0x10000000, runs, and exits.
__asm__(".text\n.globl _start\n.type _start,@function\n_start:\n"
        "mov $9,%eax; mov $0x10000000,%edi; mov $4096,%esi; mov $7,%edx; mov $0x32,%r10d; mov $-1,%r8; xor %r9d,%r9d; syscall\n"
        "sub $512,%rsp; mov %rax,%rdi; call run\n"
        "mov $60,%eax; xor %edi,%edi; syscall\n.size _start,.-_start\n");
