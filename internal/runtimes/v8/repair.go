package v8

import (
	"bytes"
	"strings"
	"sync"
	"unicode"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/jitdump"
)

// Node 20 overwrites this many bytes at the start of a script's name in each
// line entry, with bytes that may be NUL. The length and the rest survive.
const overwritten = 16

const entrySize = 16

type scriptKey struct {
	length int
	tail   string
}

func keyOf(name string) scriptKey { return scriptKey{len(name), name[min(overwritten, len(name)):]} }

// A repairer restores the file names in one dump's line tables from the names of its loads.
type repairer struct {
	order binread.Order
	// scripts has the only script that fits each key, or "".
	scripts func() map[scriptKey]string
}

func newRepairer(dump *jitcode.Catalog) jitcode.Repairer {
	return &repairer{
		order:   binread.Order(dump.BigEndian),
		scripts: sync.OnceValue(func() map[scriptKey]string { return scriptsOf(dump) }),
	}
}

func fileOf(c *jitcode.Code) string {
	name, _ := parse(c.Name())
	return name.File
}

// Repair finds each entry by the address that starts it.
func (r *repairer) Repair(c *jitcode.Code, body []byte) (entries []jitdump.DebugEntry) {
	cursor := binread.New(body, r.order)
	cursor.U64()
	own, previous := fileOf(c), ""
	for left := cursor.U64(); left > 0; left-- {
		e := jitdump.DebugEntry{Addr: cursor.U64(), Line: int32(cursor.U32()), Discriminator: int32(cursor.U32())}
		rest := body[cursor.Offset():]
		length := r.nameLength(c, rest, own, left == 1)
		if !cursor.OK() || !c.IsNear(e.Addr) || length < 0 {
			return jitcode.EndEarly(entries)
		}
		cursor.Bytes(uint64(length + 1))
		switch name := string(rest[:length]); {
		case name == "\xff":
			e.File = previous
		case jitcode.IsText(name):
			e.File = name
		case keyOf(name) == keyOf(own):
			e.File = own
		case own == "" && !strings.ContainsFunc(name, unicode.IsControl):
			e.File = name // The code is not V8's, and this is a path in another encoding.
		default:
			e.File = r.scripts()[keyOf(name)]
			if e.File == "" {
				e.Line = 0
			}
		}
		entries = append(entries, e)
		previous = e.File
	}
	return entries
}

// nameLength returns the length of the file name that starts b, or -1.
func (r *repairer) nameLength(c *jitcode.Code, b []byte, own string, last bool) int {
	endsAt := func(n int) bool {
		if n < 0 || n >= len(b) || b[n] != 0 {
			return false
		}
		if next := b[n+1:]; !last {
			return len(next) > entrySize && c.IsNear(r.order.U64(next))
		}
		return len(b)-n <= 8 && len(bytes.Trim(b[n:], "\x00")) == 0
	}
	if own != "" && endsAt(len(own)) && keyOf(string(b[:len(own)])) == keyOf(own) {
		return len(own)
	}
	for n := range min(len(b), overwritten) {
		if endsAt(n) {
			return n
		}
	}
	if n := bytes.IndexByte(b[min(len(b), overwritten):], 0); n >= 0 && endsAt(overwritten+n) {
		return overwritten + n
	}
	return -1
}

func scriptsOf(dump *jitcode.Catalog) map[scriptKey]string {
	scripts := map[scriptKey]string{}
	for i := range dump.Codes {
		file := fileOf(&dump.Codes[i])
		if strings.HasPrefix(file, builtIn) {
			continue // These are never overwritten.
		}
		if other, seen := scripts[keyOf(file)]; !seen {
			scripts[keyOf(file)] = file
		} else if other != file {
			scripts[keyOf(file)] = ""
		}
	}
	return scripts
}
