package check

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// Format is a kind of file.
type Format int

// The formats. A Recording may also be a pack.
const (
	Other Format = iota
	Dump
	Map
	Recording
)

var mapLine = regexp.MustCompile(`(?im)^\x{FEFF}?[ \t]*(0x)?[0-9a-f]+[ \t]+(0x)?[0-9a-f]+[ \t]+\S`)

// Sniff tells a file's format by its start, or by its name where that is too damaged or short to tell.
func Sniff(f *locate.File) Format {
	head := make([]byte, min(f.Size, 64<<10))
	n, _ := f.ReadAt(head, 0) // whoever reads it reports the error
	head = head[:n]
	switch magic := string(head[:min(n, 4)]); {
	case magic == "DTiJ" || magic == "JiTD":
		return Dump
	case bytes.HasPrefix(head, []byte("PERFILE2")) || magic == "2ELI" || magic == "PK\x03\x04":
		return Recording
	case mapLine.Match(head) && bytes.IndexByte(head[:min(n, 16)], 0) < 0:
		return Map
	case strings.HasSuffix(f.Path, ".dump"):
		return Dump
	case strings.HasSuffix(f.Path, ".map"):
		return Map
	}
	return Other
}
