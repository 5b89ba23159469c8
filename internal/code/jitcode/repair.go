package jitcode

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/runtimes"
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

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// repairEntries finds each entry by the address that starts it, and restores
// file names from the names of loads.
func (c *Code) repairEntries(body []byte) (entries []jitdump.DebugEntry) {
	cursor := binread.New(body, binread.Order(c.Source.Header.BigEndian))
	cursor.U64()
	own, previous := runtimes.Parse(c.Name()).File, ""
	for left := cursor.U64(); left > 0; left-- {
		e := jitdump.DebugEntry{Addr: cursor.U64(), Line: int32(cursor.U32()), Discriminator: int32(cursor.U32())}
		rest := body[cursor.Offset():]
		length := c.nameLength(rest, own, left == 1)
		if !cursor.OK() || !c.near(e.Addr) || length < 0 {
			// What follows is unknown, so the last good entry must not cover it.
			if n := len(entries); n > 0 {
				entries = append(entries, jitdump.DebugEntry{Addr: entries[n-1].Addr + 1})
			}
			break
		}
		cursor.Bytes(uint64(length + 1))
		switch name := string(rest[:length]); {
		case name == "\xff":
			e.File = previous
		case isText(name):
			e.File = name
		case keyOf(name) == keyOf(own):
			e.File = own
		case c.Source.Header.Pad != v8Pad && !strings.ContainsFunc(name, unicode.IsControl):
			e.File = name // a path in another encoding
		default:
			if e.File = c.Source.script(keyOf(name)); e.File == "" {
				e.Line = 0
			}
		}
		entries, previous = append(entries, e), e.File
	}
	return entries
}

// nameLength returns the length of the file name that starts b, or -1.
func (c *Code) nameLength(b []byte, own string, last bool) int {
	endsAt := func(n int) bool {
		if n < 0 || n >= len(b) || b[n] != 0 {
			return false
		}
		if next := b[n+1:]; !last {
			return len(next) > entrySize && c.near(binread.Order(c.Source.Header.BigEndian).U64(next))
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

// script returns the only script of the dump that fits key, or "".
func (s *Source) script(key scriptKey) string {
	s.scriptsOnce.Do(func() {
		s.scripts = map[scriptKey]string{}
		for i := range s.Codes {
			file := runtimes.Parse(s.Codes[i].Name()).File
			if strings.HasPrefix(file, "node:") {
				continue // these are never overwritten
			}
			if other, seen := s.scripts[keyOf(file)]; !seen {
				s.scripts[keyOf(file)] = file
			} else if other != file {
				s.scripts[keyOf(file)] = ""
			}
		}
	})
	return s.scripts[key]
}
