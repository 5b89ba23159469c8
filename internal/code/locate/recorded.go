package locate

import (
	"path"
	"slices"
	"strings"
)

// VDSOPath is how a recording names the code that the kernel maps into every process.
const VDSOPath = "[vdso]"

// deletedMark is what the kernel adds to the path of a file that has lost its name.
const deletedMark = " (deleted)"

// Undeleted returns the path that a recorded file had while it had one.
func Undeleted(recorded string) string { return strings.TrimSuffix(recorded, deletedMark) }

// Backing says what lies behind a mapping.
type Backing uint8

// The backings.
const (
	ByFile   Backing = iota
	ByMemory         // where a runtime can generate code
	ByKernel         // such as the vdso
	ByDump           // the mapping only announces a jitdump
)

var (
	memoryPrefixes = []string{"//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV"}
	kernelPages    = []string{VDSOPath, "[vsyscall]", "[uprobes]"}
)

// BackingOf tells what lies behind a mapping by its recorded path.
func BackingOf(recorded string) Backing {
	base := path.Base(Undeleted(recorded))
	starts := func(prefix string) bool { return strings.HasPrefix(recorded, prefix) }
	switch {
	case strings.HasPrefix(base, "jit-") && strings.HasSuffix(base, ".dump"):
		return ByDump
	case slices.Contains(kernelPages, recorded):
		return ByKernel
	case !starts("/") || slices.ContainsFunc(memoryPrefixes, starts):
		return ByMemory
	}
	return ByFile
}
