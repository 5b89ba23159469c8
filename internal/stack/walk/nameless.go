package walk

import (
	"debug/elf"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// maxNameless bounds the code that is searched for functions. musl has a tenth of it.
const maxNameless = 8 << 20

// namelessCode is a file's code with the functions that were found in it. Alpine's
// C library needs this: it has no tables, no frame pointers, and only its exports as symbols.
type namelessCode struct {
	addr    uint64
	bytes   []byte
	starts  []int
	layouts map[int]*unwind.Layout // by start
}

// findFunctions searches the code from one address up to another.
func (b *ruleBook) findFunctions(rules *binaryRules, from, to uint64) *namelessCode {
	code := &namelessCode{addr: from, layouts: map[int]*unwind.Layout{}}
	if to-from > maxNameless {
		return code
	}
	code.bytes, _ = rules.object.ReadAddr(from, to-from) // What is unreadable has no functions.
	var known []int
	for _, addr := range slices.Concat(rules.object.FunctionStarts(), storedPointers(rules)) {
		if addr-code.addr < uint64(len(code.bytes)) {
			known = append(known, int(addr-code.addr))
		}
	}
	code.starts = b.arch.FindStarts(code.bytes, known)
	return code
}

// storedPointers returns the addresses that the loader puts into a file's data, such as those of callbacks.
func storedPointers(rules *binaryRules) (addrs []uint64) {
	const relaSize, addendAt = 24, 16
	for _, section := range rules.object.ELF.Sections {
		if section.Type != elf.SHT_RELA || section.Size > maxNameless {
			continue
		}
		entries, _ := rules.object.SectionData(section) // What is unreadable has no pointers.
		for ; len(entries) >= relaSize; entries = entries[relaSize:] {
			addrs = append(addrs, rules.object.Order.U64(entries[addendAt:]))
		}
	}
	return addrs
}

// fromNamelessCode reads the function that was found around an address.
func (b *ruleBook) fromNamelessCode(rules *binaryRules, addr uint64) *unwind.Rule {
	text := rules.object.ELF.Section(".text")
	// The loader runs some code from outside .text, in every library.
	if text == nil || addr-text.Addr >= text.Size || text.Size > maxNameless {
		return nil
	}
	// A file with tables has only a few gaps in them, and their callers are mostly close by.
	const reach, coveredBytes, mostNearby = 8 << 10, 16, 8
	frames := rules.object.ELF.Section(".eh_frame")
	if frames != nil && frames.Size > text.Size/coveredBytes && rules.nearbySearches < mostNearby {
		rules.nearbySearches++
		from, to := addr-min(addr-text.Addr, reach), min(addr+reach, text.Addr+text.Size)
		if rule := b.findFunctions(rules, from, to).rule(b.arch, addr); rule != nil {
			return rule
		}
	}
	if rules.nameless == nil {
		rules.nameless = b.findFunctions(rules, text.Addr, text.Addr+text.Size)
	}
	return rules.nameless.rule(b.arch, addr)
}

func (c *namelessCode) rule(arch *unwind.Arch, addr uint64) *unwind.Rule {
	if addr-c.addr >= uint64(len(c.bytes)) {
		return nil
	}
	offset := int(addr - c.addr)
	next, _ := slices.BinarySearch(c.starts, offset+1)
	if next == 0 {
		return nil
	}
	start, end := c.starts[next-1], len(c.bytes)
	if next < len(c.starts) {
		end = c.starts[next]
	}
	if c.layouts[start] == nil {
		c.layouts[start] = arch.ReadCode(c.bytes[start:end])
	}
	rule := c.layouts[start].Rule(uint64(offset - start))
	if rule != nil {
		rule.Unsure = true
	}
	return rule
}

// codeBefore returns the bytes of a file that end with a caller's site, or nil.
func (b *ruleBook) codeBefore(s *image.Site) []byte {
	rules, _ := b.locate(s)
	if rules == nil {
		return nil
	}
	code, _ := rules.object.Read(s.FileOffset+1-unwind.LongestCall, unwind.LongestCall) // It is nil after an error.
	return code
}

// followsCall reports whether a site can be a caller's. Only a file's code is at hand to disprove it.
func (b *ruleBook) followsCall(site int32) bool {
	follows, seen := b.calls[site]
	if !seen {
		code := b.codeBefore(&b.images.Sites[site])
		follows = code == nil || b.arch.EndsInCall(code) || b.rule(site).Signal
		b.calls[site] = follows
	}
	return follows
}
