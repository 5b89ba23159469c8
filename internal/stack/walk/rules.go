package walk

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/cfi"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// A ruleBook chooses how to step out of each site, once.
type ruleBook struct {
	arch     *unwind.Arch
	images   *image.Registry
	bySite   []*unwind.Rule
	endings  map[int32]ending
	calls    map[int32]bool
	callCode map[int32][]byte
	binaries map[*image.Binary]*binaryRules // nil for a file that is of no use
	codes    map[*jitcode.Code]*codeRules
}

type binaryRules struct {
	object   *objfile.File
	tables   []func() *cfi.Table // each is read when first needed, and may be nil
	layouts  map[uint64]*unwind.Layout
	nameless *namelessCode // nil until it is needed
	// nearbySearches counts those of a part of the code, which spare the search of all.
	nearbySearches int
	hasSymbols     bool
}

type codeRules struct {
	table  *cfi.Table
	base   uint64 // the table's address for the code
	layout *unwind.Layout
}

func newRuleBook(arch *unwind.Arch, images *image.Registry) *ruleBook {
	return &ruleBook{
		arch: arch, images: images, endings: map[int32]ending{}, calls: map[int32]bool{},
		callCode: map[int32][]byte{},
		binaries: map[*image.Binary]*binaryRules{}, codes: map[*jitcode.Code]*codeRules{},
	}
}

func (b *ruleBook) rule(site int32) *unwind.Rule {
	if int(site) < len(b.bySite) && b.bySite[site] != nil {
		return b.bySite[site]
	}
	return b.choose(site)
}

func (b *ruleBook) choose(site int32) *unwind.Rule {
	b.bySite = append(b.bySite, make([]*unwind.Rule, len(b.images.Sites)-len(b.bySite))...)
	b.bySite[site] = b.arch.FramePointer()
	for _, method := range []func(*image.Site) *unwind.Rule{b.fromDump, b.fromBinary, b.fromCode} {
		if rule := method(&b.images.Sites[site]); rule != nil {
			b.bySite[site] = rule
			break
		}
	}
	return b.bySite[site]
}

func (b *ruleBook) fromTable(t *cfi.Table, addr uint64) *unwind.Rule {
	var row cfi.Row
	if t == nil || t.Find(addr, &row) != nil {
		return nil // the next method gets its turn
	}
	return b.arch.FromRow(&row)
}

func (b *ruleBook) code(code *jitcode.Code) *codeRules {
	c := b.codes[code]
	if c == nil {
		c = &codeRules{}
		if info, ok := code.Unwinding(); ok {
			c.table, c.base = cfi.JITTable(info.Data, info.HeaderSize, code.Addr, code.Size)
		}
		if details := code.Details(); details != nil && details.Table != nil {
			frames := cfi.Section{Data: details.Table.Bytes, Addr: details.Table.Addr}
			c.table, c.base = cfi.EHFrame(frames, cfi.Section{}), code.Addr
		}
		b.codes[code] = c
	}
	return c
}

func (b *ruleBook) fromDump(s *image.Site) *unwind.Rule {
	if s.Code == nil {
		return nil
	}
	c := b.code(s.Code)
	return b.fromTable(c.table, c.base+s.Offset)
}

// locate returns the rules of a site's file, and its address there. Without a usable file, it returns nil.
func (b *ruleBook) locate(s *image.Site) (*binaryRules, uint64) {
	if s.Binary == nil {
		return nil, 0
	}
	rules, seen := b.binaries[s.Binary]
	if !seen {
		object, err := s.Binary.Open()
		if err == nil && object.ELF.Class == elf.ELFCLASS64 && objfile.Arch(object.ELF.Machine) == b.arch.Name {
			rules = &binaryRules{
				object: object, tables: frameTables(s.Binary, object), layouts: map[uint64]*unwind.Layout{},
				hasSymbols: object.HasFullSymbols(),
			}
		}
		b.binaries[s.Binary] = rules
	}
	if rules != nil {
		if addr, mapped := rules.object.Addr(s.FileOffset); mapped {
			return rules, addr
		}
	}
	return nil, 0
}

func (b *ruleBook) fromBinary(s *image.Site) *unwind.Rule {
	rules, addr := b.locate(s)
	if rules == nil {
		return nil
	}
	// The table of an old arm64 vdso steps over the interrupted function.
	if s.Binary.Request.Path == locate.VDSOPath && b.inSigreturn(rules.object, s.FileOffset) {
		return b.arch.SignalFrame()
	}
	for _, table := range rules.tables {
		if rule := b.fromTable(table(), addr); rule != nil || s.Code != nil {
			return rule // no compiler wrote debug data for the code that a runtime announces
		}
	}
	if b.inSigreturn(rules.object, s.FileOffset) {
		return b.arch.SignalFrame()
	}
	// makecontext starts a coroutine with a return address that no call precedes: the first of a function,
	// after padding.
	if (s.Binary.IsCLibrary() || rules.hasSymbols) && b.fromTable(rules.tables[0](), addr+1) != nil {
		if _, named := s.Binary.Source().Symbol(addr); !named {
			return &unwind.Rule{Root: true}
		}
	}
	return nil
}

func (b *ruleBook) inSigreturn(object *objfile.File, offset uint64) bool {
	code, err := object.Read(offset-unwind.SigreturnReach, 2*unwind.SigreturnReach)
	return err == nil && b.arch.InSigreturn(code, unwind.SigreturnReach)
}

func (b *ruleBook) inUnreadVDSO(site int32) bool {
	binary := b.images.Sites[site].Binary
	return binary != nil && binary.Request.Path == locate.VDSOPath && b.whyNoRule(site) == model.CutMissingFile
}

func (b *ruleBook) fromCode(s *image.Site) *unwind.Rule {
	if details := s.Code.Details(); details != nil && len(details.Notes) > 0 {
		return nil // Its runtime steps out of it.
	}
	if s.Code != nil {
		c := b.code(s.Code)
		if c.layout == nil {
			code := s.Feed.Runtimes.KnownCode(s.Code.Name(), b.arch.Name, s.Code.Size)
			if code == nil {
				code, _ = s.Code.Bytes() // without any, the layout has no rules
			}
			c.layout = b.arch.ReadCode(code)
		}
		return c.layout.Rule(s.Offset)
	}
	rules, addr := b.locate(s)
	if rules == nil {
		return nil
	}
	symbol, named := s.Binary.Source().Symbol(addr)
	if !named {
		return b.fromNamelessCode(rules, addr)
	}
	if isFragment(symbol.Name) {
		return nil
	}
	if rules.layouts[symbol.Addr] == nil {
		code, _ := rules.object.ReadAddr(symbol.Addr, min(symbol.Size, unwind.MaxCode))
		rules.layouts[symbol.Addr] = b.arch.ReadCode(code)
	}
	return rules.layouts[symbol.Addr].Rule(addr - symbol.Addr)
}

// whyNoRule explains why a site has only the frame pointer to go by.
func (b *ruleBook) whyNoRule(site int32) model.Cut {
	s := &b.images.Sites[site]
	switch {
	case s.Anonymous:
		return model.CutUnnamedCode
	case s.Kind == model.JIT && s.Feed.Catalog.NamesOnly:
		return model.CutMapOnly
	case s.Kind == model.JIT:
		return model.CutRuntimeLimit
	}
	if rules, _ := b.locate(s); s.Kind == model.Native && rules == nil {
		if _, err := s.Binary.Open(); !errors.Is(err, objfile.ErrNotELF) {
			return model.CutMissingFile
		}
	}
	return model.CutNoUnwindInfo
}

// threadStarts are the outermost functions of C libraries and of Go. Their tables need not say so.
var threadStarts = []string{
	"_start", "_dl_start_user", "_dlstart", "clone", "__clone", "clone3", "__clone3", "thread_start", "start_thread",
	"__libc_start_call_main", "__libc_start_main", "__libc_start_main_impl", "libc_start_main_stage2",
	"__start_context", "__startcontext",
	"runtime.goexit", "runtime.mstart", "runtime.clone", "runtime.rt0_go",
}

func isThreadStart(symbol string) bool {
	name, _, _ := strings.Cut(symbol, "@")
	return slices.Contains(threadStarts, strings.TrimSuffix(name, ".abi0"))
}

// An ending says what it means if a stack ends at a site.
type ending uint8

const (
	mayEnd       ending = iota // nothing is known
	startsThread               // the stack is whole
	goesOn                     // there are further frames
)

func (b *ruleBook) ending(site int32) ending {
	e, seen := b.endings[site]
	if !seen {
		e = b.findEnding(site)
		b.endings[site] = e
	}
	return e
}

func (b *ruleBook) findEnding(site int32) ending {
	const entryCode = 128 // the entry of a stripped file is no longer than this
	s, rule := &b.images.Sites[site], b.rule(site)
	rules, addr := b.locate(s)
	if rule.Root {
		return startsThread
	}
	if rules == nil || s.Code != nil {
		return mayEnd
	}
	switch symbol, named := s.Binary.Source().Symbol(addr); {
	case isThreadStart(symbol.Name), !named && rule.Method != unwind.Table && addr-rules.object.ELF.Entry < entryCode:
		return startsThread
	case !named && s.Binary.IsCLibrary() && b.arch.EndsInFirstCall(b.codeBefore(s)):
		return startsThread
	case rule.Method == unwind.Table && (named || !s.Binary.IsCLibrary()):
		return goesOn
	}
	return mayEnd
}
