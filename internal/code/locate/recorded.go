package locate

import (
	"path"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/format/perfdata"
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

// BackingOf tells what lies behind a mapping.
func BackingOf(m *perfdata.Mmap) Backing {
	recorded := m.Path
	base := path.Base(Undeleted(recorded))
	starts := func(prefix string) bool { return strings.HasPrefix(recorded, prefix) }
	switch {
	case strings.HasPrefix(base, "jit-") && strings.HasSuffix(base, ".dump"):
		return ByDump
	case slices.Contains(kernelPages, recorded):
		return ByKernel
	case starts("/memfd:") && (m.IsPrivate() || len(m.BuildID) > 0):
		return ByFile // A runtime shares a memfd between two views of its code, but a loader copies from it.
	case !starts("/") || slices.ContainsFunc(memoryPrefixes, starts):
		return ByMemory
	}
	return ByFile
}
