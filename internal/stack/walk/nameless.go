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
	addr   uint64
	bytes  []byte
	starts []int
}

func (b *ruleBook) findFunctions(rules *binaryRules) *namelessCode {
	object, code := rules.object, &namelessCode{}
	text := object.ELF.Section(".text")
	if text.Size > maxNameless {
		return code
	}
	code.addr = text.Addr
	code.bytes, _ = object.SectionData(text) // What is unreadable has no functions.
	var known []int
	for _, addr := range slices.Concat(object.FunctionStarts(), storedPointers(rules)) {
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
	// The loader runs some code from outside .text, in every library.
	if text := rules.object.ELF.Section(".text"); text == nil || addr-text.Addr >= text.Size {
		return nil
	}
	if rules.nameless == nil {
		rules.nameless = b.findFunctions(rules)
	}
	code := rules.nameless
	if addr-code.addr >= uint64(len(code.bytes)) {
		return nil
	}
	next, _ := slices.BinarySearch(code.starts, int(addr-code.addr)+1)
	if next == 0 {
		return nil
	}
	start, end := code.starts[next-1], len(code.bytes)
	if next < len(code.starts) {
		end = code.starts[next]
	}
	key := code.addr + uint64(start)
	if rules.layouts[key] == nil {
		rules.layouts[key] = b.arch.ReadCode(code.bytes[start:end])
	}
	rule := rules.layouts[key].Rule(addr - key)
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
