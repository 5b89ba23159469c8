package objfile

import (
	"debug/elf"
	"slices"
	"strings"
)

// An architecture has its name from uname -m, and the start of all other names for it.
type architecture struct {
	name, prefix string
	machine      elf.Machine
	// narrow is the 32-bit machine whose programs it runs too.
	narrow elf.Machine
}

var architectures = []architecture{
	{"x86_64", "x86_64", elf.EM_X86_64, elf.EM_386},
	{"aarch64", "aarch64", elf.EM_AARCH64, elf.EM_ARM},
	{"aarch64", "arm64", elf.EM_AARCH64, elf.EM_ARM},
	{name: "arm", prefix: "arm", machine: elf.EM_ARM},
	{name: "i686", prefix: "i", machine: elf.EM_386},
	{name: "riscv64", prefix: "riscv", machine: elf.EM_RISCV},
	{name: "ppc64", prefix: "ppc64", machine: elf.EM_PPC64},
	{name: "s390x", prefix: "s390", machine: elf.EM_S390},
	{name: "loongarch64", prefix: "loongarch", machine: elf.EM_LOONGARCH},
	{name: "mips", prefix: "mips", machine: elf.EM_MIPS},
	{name: "sparc64", prefix: "sparc64", machine: elf.EM_SPARCV9},
}

func findArchitecture(fits func(architecture) bool) architecture {
	if at := slices.IndexFunc(architectures, fits); at >= 0 {
		return architectures[at]
	}
	return architecture{}
}

func architectureOf(name string) architecture {
	return findArchitecture(func(a architecture) bool { return strings.HasPrefix(name, a.prefix) })
}

// Arch returns the architecture as uname -m spells it, or "".
func Arch(m elf.Machine) string {
	return findArchitecture(func(a architecture) bool { return a.machine == m }).name
}

// Machine returns the machine for a name from uname -m, or 0.
func Machine(arch string) elf.Machine { return architectureOf(arch).machine }

// Runnable returns the claimed machine, unless the architecture is known not to run its code.
// Then it is that one's own.
func Runnable(claimed elf.Machine, arch string) elf.Machine {
	a := architectureOf(arch)
	if a.machine == 0 || claimed == 0 || claimed == a.narrow {
		return claimed
	}
	return a.machine
}
