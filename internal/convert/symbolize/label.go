package symbolize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// qualifiers are tried in turn on functions whose labels are still equal.
var qualifiers = []func(*identity) string{
	func(f *identity) string { return cmp.Or(f.file, f.unit) },
	func(f *identity) string { return number(f.line) },
	func(f *identity) string { return number(f.column) },
	parameters,
	func(f *identity) string { return f.signature },
	func(f *identity) string { return f.module },
	func(f *identity) string { return f.kind.String() },
}

// parameters returns "(int)" for the signature "void ns::add(int)".
func parameters(f *identity) string {
	if _, rest, found := strings.Cut(f.signature, f.name+"("); found {
		return "(" + rest
	}
	return ""
}

func number(n int32) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(":%d", n)
}

func baseLabel(f *identity) string {
	switch {
	case f.kind == model.Truncated:
		return "[truncated]"
	case f.name == "" && f.module == "":
		return "[unknown]"
	case f.name == "":
		return "[" + strings.Trim(f.module, "[]") + "]"
	}
	label := f.name
	if strings.HasPrefix(label, "(") && f.file != "" { // such as "(anonymous)", which says nothing alone
		label += " " + f.file + number(f.line)
	}
	if f.tier != "" {
		label += " [" + f.tier + "]"
	}
	return label
}

// label gives each function its name, and as much more as tells it from the others.
func (t *tables) label() {
	first, groups := make(map[string]int32, len(t.identities)), map[int32][]int{}
	for i, f := range t.identities {
		label := baseLabel(f)
		t.p.Functions[i].Label = label
		if head, seen := first[label]; !seen {
			first[label] = int32(i)
		} else if groups[head] == nil {
			groups[head] = []int{int(head), i}
		} else {
			groups[head] = append(groups[head], i)
		}
	}
	for _, group := range groups {
		t.qualify(group, "", 0)
	}
}

func (t *tables) qualify(group []int, sofar string, step int) {
	if len(group) == 1 || step == len(qualifiers) {
		for n, i := range group {
			if n > 0 {
				t.p.Functions[i].Label += fmt.Sprintf(" #%d", n+1)
			}
			if strings.HasPrefix(sofar, "(") {
				t.p.Functions[i].Label += sofar
			} else if sofar != "" {
				t.p.Functions[i].Label += " (" + sofar + ")"
			}
		}
		return
	}
	of := func(i int) string { return qualifiers[step](t.identities[i]) }
	if !slices.ContainsFunc(group, func(i int) bool { return of(i) != of(group[0]) }) {
		t.qualify(group, sofar, step+1)
		return
	}
	parts := map[string][]int{}
	for _, i := range group {
		parts[of(i)] = append(parts[of(i)], i)
	}
	for text, part := range parts {
		switch {
		case text == "":
			text = sofar
		case text[0] == ':':
			text = cmp.Or(sofar, t.identities[part[0]].file+lineBeforeColumn(t.identities[part[0]], step)) + text
		case sofar != "":
			text = sofar + ", " + text
		}
		t.qualify(part, text, step+1)
	}
}

func lineBeforeColumn(f *identity, step int) string {
	const columnStep = 2
	if step == columnStep {
		return number(f.line)
	}
	return ""
}
