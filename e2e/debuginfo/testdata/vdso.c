// Writes this process's vdso to a file.
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

int main(int argc, char **argv) {
  const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
  FILE *out = argc > 1 && vdso ? fopen(argv[1], "wb") : NULL;
  if (!out) return 1;
  fwrite(vdso, 1, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize, out);
  return fclose(out);
}
