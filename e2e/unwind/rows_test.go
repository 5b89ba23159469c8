package unwind_test

import (
	"cmp"
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/format/cfi"
)

var x86Names = strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip")

func registerName(f *elf.File, reg uint64) string {
	switch {
	case f.Machine == elf.EM_X86_64 && reg < uint64(len(x86Names)):
		return x86Names[reg]
	case reg == 31:
		return "sp"
	}
	return fmt.Sprint("x", reg)
}

// cells spells a row as readelf does, by column. It has no entry where readelf prints "u" or "s".
func cells(f *elf.File, row *cfi.Row) map[string]string {
	all := map[string]string{"CFA": "exp"}
	if row.CFA.Kind == cfi.InRegister {
		all["CFA"] = fmt.Sprintf("%s%+d", registerName(f, row.CFA.Reg), row.CFA.Offset)
	}
	for reg, rule := range row.Regs {
		name := registerName(f, uint64(reg))
		if reg == int(row.RA) {
			name = "ra"
		}
		switch rule.Kind {
		case cfi.AtOffset:
			all[name] = fmt.Sprintf("c%+d", rule.Offset)
		case cfi.IsOffset:
			all[name] = fmt.Sprintf("v%+d", rule.Offset)
		case cfi.InRegister:
			all[name] = fmt.Sprint("r", rule.Reg)
		case cfi.AtExpression:
			all[name] = "exp"
		case cfi.IsExpression:
			all[name] = "vexp"
		}
	}
	return all
}

// A printedRow is a row as readelf prints it.
type printedRow struct {
	start, end uint64
	cells      map[string]string
}

var vectorColumn = regexp.MustCompile(`^(v|z|xmm)\d+$`)

func hex(s string) uint64 {
	n, _ := strconv.ParseUint(s, 16, 64)
	return n
}

func parseRows(lines []string) (rows []printedRow) {
	for i := 1; i < len(lines); i++ {
		columns := strings.Fields(lines[0])
		// A rule that names a register is followed by that name in brackets.
		fields := slices.DeleteFunc(strings.Fields(lines[i]), func(s string) bool { return s[0] == '(' })
		row := printedRow{start: hex(fields[0]), cells: map[string]string{}}
		for c := 1; c < len(fields); c++ {
			if fields[c] != "u" && fields[c] != "s" && !vectorColumn.MatchString(columns[c]) {
				row.cells[columns[c]] = fields[c]
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// printedFunctions returns the rows of about the given number of a file's FDEs.
func printedFunctions(t *testing.T, path, section string, most int) (functions [][]printedRow) {
	out, _ := harness.NewSession(t).Run(harness.Need(t, "readelf"), "--debug-dump=no-follow-links",
		"--debug-dump=frames-interp", path)
	_, out, _ = strings.Cut(out, "Contents of the "+section+" section")
	out, _, _ = strings.Cut(out, "Contents of the")
	entries, initial := strings.Split(out, "\n\n"), map[string][]printedRow{}
	for i, entry := range entries {
		lines := strings.Split(strings.TrimSpace(entry), "\n")
		switch head := strings.Fields(lines[0]); {
		case len(head) > 3 && head[3] == "CIE":
			initial["cie="+head[0]] = parseRows(lines[1:])
		case len(head) == 6 && head[3] == "FDE" && i%(len(entries)/most+1) == 0:
			start, end, _ := strings.Cut(strings.TrimPrefix(head[5], "pc="), "..")
			rows := parseRows(lines[1:])
			if len(rows) == 0 {
				rows = []printedRow{{start: hex(start), cells: initial[head[4]][0].cells}}
			}
			for next, r := hex(end), len(rows)-1; r >= 0; r-- {
				rows[r].end, next = next, min(next, rows[r].start)
			}
			functions = append(functions, slices.DeleteFunc(rows, func(r printedRow) bool { return r.start >= r.end }))
		}
	}
	return functions
}

func openELF(t *testing.T, path string) *elf.File {
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func section(t *testing.T, f *elf.File, name string) cfi.Section {
	s := f.Section(name)
	if s == nil {
		t.Fatalf("there is no %s", name)
	}
	data, err := s.Data()
	if err != nil {
		t.Fatal(err)
	}
	return cfi.Section{Data: data, Addr: s.Addr}
}

func library(t *testing.T, compiler, name string) string {
	out, _ := harness.NewSession(t).Run(harness.Need(t, compiler), "-print-file-name="+name)
	return strings.TrimSpace(out)
}

// nodeCode returns the file that holds V8: node itself, or the library that it loads.
func nodeCode(t *testing.T) string {
	node := harness.Need(t, "node")
	loaded, _ := harness.NewSession(t).Run(harness.Need(t, "ldd"), node)
	return cmp.Or(regexp.MustCompile(`/\S*libnode\S*`).FindString(loaded), node)
}

func compareRows(t *testing.T, f *elf.File, functions [][]printedRow, table *cfi.Table, least int) {
	compared := 0
	for _, want := range slices.Concat(functions...) {
		for _, addr := range []uint64{want.start, want.end - 1} {
			row := new(cfi.Row)
			if err := table.Find(addr, row); err != nil {
				t.Fatalf("at %#x: %v", addr, err)
			}
			if got := cells(f, row); fmt.Sprint(got) != fmt.Sprint(want.cells) {
				t.Fatalf("at %#x: got %v, but readelf has %v", addr, got, want.cells)
			}
			compared++
		}
	}
	t.Logf("%d addresses agree", compared)
	if compared < least {
		t.Errorf("want at least %d", least)
	}
}

func TestRowsAgreeWithReadelf(t *testing.T) {
	for name, find := range map[string]func(*testing.T) string{
		"libc":            func(t *testing.T) string { return library(t, "gcc", "libc.so.6") },
		"libstdc++":       func(t *testing.T) string { return library(t, "g++", "libstdc++.so.6") },
		"node":            nodeCode,
		"arm64 libc":      func(t *testing.T) string { return library(t, "aarch64-linux-gnu-gcc", "libc.so.6") },
		"arm64 libstdc++": func(t *testing.T) string { return library(t, "aarch64-linux-gnu-g++", "libstdc++.so.6") },
	} {
		t.Run(name, func(t *testing.T) {
			path := find(t)
			f, functions := openELF(t, path), printedFunctions(t, path, ".eh_frame", 3000)
			frames := section(t, f, ".eh_frame")
			compareRows(t, f, functions, cfi.EHFrame(frames, section(t, f, ".eh_frame_hdr")), 10_000)
			compareRows(t, f, functions, cfi.EHFrame(frames, cfi.Section{}), 10_000)
		})
	}
	t.Run("debug_frame", func(t *testing.T) {
		f := openELF(t, harness.Jitscope)
		compareRows(t, f, printedFunctions(t, harness.Jitscope, ".debug_frame", 2000),
			cfi.DebugFrame(section(t, f, ".debug_frame").Data), 5000)
	})
}
