package v8

import (
	"bytes"
	"crypto/sha256"
	"strings"
	"unicode/utf16"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
)

// The limits on the texts that are kept for their source maps: in units for one, and in bytes for a process.
const (
	maxMappedScript = 16 << 20
	maxMappedTotal  = 256 << 20
)

// inlineMark is the start of an inline source map, in strings of one and of two bytes a unit.
var inlineMark = func() [3][]byte {
	const mark = "# sourceMappingURL=data:"
	return [3][]byte{1: []byte(mark), 2: []byte(strings.Join(strings.Split(mark, ""), "\x00"))}
}()

// A markFinder looks for inlineMark in the runs of a text.
type markFinder struct {
	found bool
	// seam holds the end of the runs so far, since the mark may lie across two.
	seam []byte
}

func (f *markFinder) add(run []byte, width int) {
	mark := inlineMark[width]
	f.seam = append(f.seam, run[:min(len(run), len(mark))]...)
	f.found = f.found || bytes.Contains(f.seam, mark) || bytes.Contains(run, mark)
	if len(run) > len(mark) {
		f.seam = append(f.seam[:0], run[len(run)-len(mark):]...)
	}
	f.seam = f.seam[max(len(f.seam)-len(mark), 0):]
}

// mappedTexts says which texts a library has kept. A test runner loads one again for each of its tests.
type mappedTexts struct {
	seen  map[[sha256.Size]byte]bool
	total int
	// blank is set if no text may be kept, but only positions.
	blank bool
}

// keepMapped notes the text of a script with an inline source map, which may be in no file.
func (l *library) keepMapped(o object, s *script) {
	if !s.hasMap || s.name == "" || s.size > maxMappedScript || s.lineOffset > 0 || l.mapped.total > maxMappedTotal {
		return
	}
	units := make([]uint16, 0, s.size)
	whole := l.eachUnit(l.field(o, scriptSource), func(run []byte, width int) {
		for at := 0; at < len(run); at += width {
			units = append(units, unitAt(run, at, width))
		}
	})
	// A map counts from the end of the loader's wrapper. Jest gives that wrapper's length with the wrong sign.
	s.columnOffset = min(s.columnOffset, -s.columnOffset)
	if !whole || -int(s.lineOffset) >= len(s.starts) {
		return
	}
	wrapper := int(s.starts[-s.lineOffset])
	if s.lineOffset == 0 {
		wrapper = -int(s.columnOffset)
	}
	text := string(utf16.Decode(units[min(wrapper, len(units)):]))
	sum := sha256.Sum256([]byte(s.name + "\x00" + text))
	if l.mapped.seen[sum] {
		return
	}
	if l.mapped.seen == nil {
		l.mapped.seen = map[[sha256.Size]byte]bool{}
	}
	l.mapped.seen[sum], l.mapped.total = true, l.mapped.total+len(text)
	kept := []byte(text)
	if l.mapped.blank {
		kept = sourcemap.Blank(kept)
	}
	if kept != nil {
		l.journal.AddScript(facts.Script{File: s.name, Text: kept})
	}
}
