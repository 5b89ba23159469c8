package locate

import (
	"path"
	"regexp"
	"slices"
	"strconv"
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

// temporaryDump is JavaScriptCore's name for a dump: a thread, its process, and random letters.
var temporaryDump = regexp.MustCompile(`^jit-\d+-(\d+)-[0-9A-Za-z]{6}$`)

// IsDumpOf reports whether a base name is one that runtimes give to the dump of a process.
func IsDumpOf(base string, pid int32) bool {
	number := strconv.Itoa(int(pid))
	parts := temporaryDump.FindStringSubmatch(base)
	return base == "jit-"+number+".dump" || parts != nil && parts[1] == number
}

// BackingOf tells what lies behind a mapping.
func BackingOf(m *perfdata.Mmap) Backing {
	recorded := m.Path
	base := path.Base(Undeleted(recorded))
	starts := func(prefix string) bool { return strings.HasPrefix(recorded, prefix) }
	switch {
	case strings.HasPrefix(base, "jit-") && (strings.HasSuffix(base, ".dump") || temporaryDump.MatchString(base)):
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
