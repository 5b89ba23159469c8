package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"strings"
)

// maxLinks bounds chains of references and of scopes, which damage could make circular.
const maxLinks = 16

// function describes the function that an entry is, or is a copy of.
func (in *Info) function(r reference) *Function {
	if known, ok := in.functions.Load(r); ok {
		return known.(*Function)
	}
	f, declaration, _ := describe(r)
	if f.Linkage == "" && f.Name != "" {
		qualify(&f, declaration)
	}
	in.functions.Store(r, &f)
	return &f
}

// describe merges an entry with those that it completes, and returns the last of them.
func describe(r reference) (f Function, last reference, tag dwarf.Tag) {
	var e entry
	for range maxLinks {
		u := r.unit
		if u == nil || u.tag == 0 {
			break
		}
		last, tag = r, u.readEntry(u.abbrevs(), r.offset, &e)
		if f.Name == "" {
			f.Name = u.text(e[atName], &u.info.entries)
		}
		if f.Linkage == "" {
			f.Linkage = u.text(e[atLinkage], &u.info.entries)
		}
		if f.File == "" {
			f.File = u.file(e[atDeclFile])
		}
		f.Line, f.Column = cmp.Or(f.Line, int32(e[atDeclLine].n)), cmp.Or(f.Column, int32(e[atDeclColumn].n))
		r = u.follow(e[atOrigin])
	}
	return f, last, tag
}

// qualify gives a function its scope. GCC notes no symbol for what is local to a file.
func qualify(f *Function, r reference) {
	for depth := 0; depth < maxLinks && r.unit != nil && r.unit.hasScopes(); depth++ {
		r = r.unit.scopeAround(r.offset)
		if r.unit == nil {
			return
		}
		outer, declaration, tag := describe(r)
		switch {
		case outer.Name != "":
		case tag == dwarf.TagNamespace:
			outer.Name = "(anonymous namespace)"
		case depth > 0 || strings.HasPrefix(f.Name, "operator()"):
			outer.Name = "{lambda}"
		default:
			outer.Name = "{unnamed type}"
		}
		if f.Line == 0 && depth == 0 { // a lambda's place is given on its type
			f.File, f.Line, f.Column = outer.File, outer.Line, outer.Column
		}
		f.Scope, r = outer.Name+"::"+f.Scope, declaration
	}
}
