package v8

import (
	"os"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// isUnknownNode reports whether a program is a Node whose memory cannot be read. It cannot tell that of a wrapper.
func isUnknownNode(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	program, err := objfile.Open(f, info.Size())
	if err != nil {
		return false
	}
	symbols := program.Addresses(majorSymbol, minorSymbol)
	if len(symbols) < 2 {
		needed, _ := program.ELF.ImportedLibraries() // A static program has none.
		isUnknown := func(name string) bool { return strings.HasPrefix(name, "libnode.") && !isKnownLibrary(name) }
		return slices.ContainsFunc(needed, isUnknown)
	}
	major, _ := program.ReadAddr(symbols[majorSymbol], 4) // The lengths tell.
	minor, _ := program.ReadAddr(symbols[minorSymbol], 4)
	if len(major) < 4 || len(minor) < 4 {
		return false
	}
	_, isKnown := layouts[version{uint64(binread.Little.U32(major)), uint64(binread.Little.U32(minor))}]
	return !isKnown
}

func isKnownLibrary(name string) bool {
	for _, l := range layouts {
		if l.library == name {
			return true
		}
	}
	return false
}
