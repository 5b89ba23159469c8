package debuginfo_test

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// A place is a frame as both sides can give it. The outermost has no name:
// jitscope takes that from the symbol table, and addr2line from DWARF.
type place struct{ function, file, line string }

func ourPlaces(frames []harness.Frame) (places []place) {
	for _, f := range frames {
		p := place{file: f.File, line: fmt.Sprint(f.Line)}
		if f.Inlined {
			p.function = f.Symbol
		}
		places = append(places, p)
	}
	return places
}

// addr2line returns the places of each address, from the leaf.
func addr2line(t testing.TB, s *harness.Session, tool, binary string, addrs []uint64) (stacks [][]place) {
	t.Helper()
	var input strings.Builder
	for _, addr := range addrs {
		fmt.Fprintf(&input, "%#x\n", addr)
	}
	cmd := s.Command(harness.Need(t, tool), "-a", "-f", "-i", "-e", binary)
	cmd.Stdin = strings.NewReader(input.String())
	for _, answer := range strings.Split("\n"+string(must(cmd.Output())(t)), "\n0x")[1:] {
		var places []place
		for lines := strings.Split(answer, "\n")[1:]; len(lines) >= 2; lines = lines[2:] {
			position, _, _ := strings.Cut(lines[1], " (discriminator")
			file, line, _ := strings.Cut(position, ":")
			places = append(places, place{lines[0], path.Clean(file), strings.Replace(line, "?", "0", 1)})
		}
		places[len(places)-1].function = ""
		stacks = append(stacks, places)
	}
	return stacks
}

func samePlace(ours, theirs place) bool {
	switch {
	case ours.line == "0" && theirs.line == "0":
		theirs.file = ours.file // without a line, addr2line falls back on the symbol table's file
	case !path.IsAbs(ours.file) && strings.HasSuffix(theirs.file, "/"+ours.file):
		theirs.file = ours.file // it puts a relative folder of compilation in front of itself
	}
	return ours == theirs
}

// compare checks the samples of a binary against what GNU's addr2line reads from
// original. LLVM's settles any difference, because GNU's has faults: it loses inlined
// calls of Clang's DWARF 5 and of split DWARF, gives an inlined function without a symbol
// its caller's name, and in 2.40 takes the wrong file at the start of a DWARF 5 sequence.
func compare(t *testing.T, s *harness.Session, binary, original string, addrs []uint64, minInlined int) {
	t.Helper()
	stacks, warnings := convert(t, s, recordAt(t, binary, addrs))
	gnu := addr2line(t, s, "addr2line", original, addrs)
	if warnings != "" || len(stacks) != len(addrs) || len(gnu) != len(addrs) || len(addrs) < 2000 {
		t.Fatalf("%d addresses, %d samples, %d answers\n%s", len(addrs), len(stacks), len(gnu), warnings)
	}
	var inlined, withLines, wrong int
	var disputed []uint64
	var disputedAt []int
	for i, frames := range stacks {
		if frames[0].Inlined {
			inlined++
		}
		if frames[0].Line > 0 {
			withLines++
		}
		if !slices.EqualFunc(ourPlaces(frames), gnu[i], samePlace) {
			disputed, disputedAt = append(disputed, addrs[i]), append(disputedAt, i)
		}
	}
	for n, llvm := range addr2line(t, s, "llvm-addr2line", original, disputed) {
		i := disputedAt[n]
		ours := ourPlaces(stacks[i])
		if !slices.EqualFunc(ours, llvm, samePlace) {
			wrong++
			if wrong <= 3 {
				t.Errorf("%#x:\nours %v\nGNU  %v\nLLVM %v", addrs[i], ours, gnu[i], llvm)
			}
		}
	}
	t.Logf("%d addresses, %d with lines, %d inlined; %d differ from GNU's, and %d from LLVM's too", len(addrs),
		withLines, inlined, len(disputed), wrong)
	if inlined < minInlined || withLines < len(addrs)/2 {
		t.Error("too few addresses have lines or inlined calls")
	}
}

func TestSystemBinariesAgreeWithAddr2line(t *testing.T) {
	t.Run("libc", func(t *testing.T) {
		t.Parallel()
		s := harness.NewSession(t)
		libc := systemLibrary(t, s, "libc.so.6")
		compare(t, s, libc, libc, spread(functions(t, debugFileOf(t, s, libc, "libc6-dbg")), 8000), 1000)
	})
	t.Run("libstdc++", func(t *testing.T) {
		t.Parallel()
		s := harness.NewSession(t)
		found, _ := filepath.Glob("/usr/lib/*/debug/libstdc++.so.6")
		if len(found) == 0 {
			harness.Missing(t, "libstdc++6-12-dbg is not installed")
		}
		compare(t, s, found[0], found[0], spread(functions(t, found[0]), 5000), 0)
	})
	t.Run("node", func(t *testing.T) {
		t.Parallel()
		s, node := harness.NewSession(t), harness.Need(t, "node")
		// Only the libraries that node links in have DWARF.
		described := withDWARF(t, node)
		if len(described) == 0 {
			harness.Missing(t, "this build of node has no DWARF")
		}
		compare(t, s, node, node, spread(described, 4000), 100)
	})
	t.Run("CPython", func(t *testing.T) {
		t.Parallel()
		s, python := harness.NewSession(t), harness.Need(t, "py313/bin/python3.13")
		compare(t, s, python, python, spread(functions(t, python), 3000), 1000)
	})
}

func TestCompilersAgreeWithAddr2line(t *testing.T) {
	for name, steps := range map[string][]string{
		"dwz": {
			gcc, "cp app twin", "dwz -m shared.dwz app twin", "objcopy --compress-debug-sections=zstd app",
		},
		"dwz for DWARF 5": {gcc, "cp app twin", "dwz -5 -m shared.dwz app twin"},
		"split DWARF 5":   {"g++ -g -gsplit-dwarf"},
		"split DWARF 4 in one file": {
			"g++ -gdwarf-4 -gsplit-dwarf", "llvm-dwp -e app -o app.dwp", "cp app.dwp original.dwp",
			"rm app-shapes.dwo app-tally.dwo",
		},
		"Clang split DWARF 5 in one file": {
			"clang++-14 -gdwarf-5 -gsplit-dwarf", "llvm-dwp -e app -o app.dwp", "cp app.dwp original.dwp",
			"rm shapes.dwo tally.dwo",
		},
		"DWARF 4": {
			"g++ -gdwarf-4" + dropUnused, "objcopy --compress-debug-sections=zlib-gnu app",
		},
		"DWARF 5":           {gcc, "objcopy --compress-debug-sections=zlib app"},
		"DWARF 2":           {"g++ -gdwarf-2 -no-pie -fuse-ld=gold" + dropUnused},
		"64-bit DWARF":      {"g++ -g -gdwarf64 -fuse-ld=mold"},
		"LTO":               {gccLTO},
		"type units":        {"g++ -g -fdebug-types-section"},
		"arm64":             {"aarch64-linux-gnu-g++ -g"},
		"Clang DWARF 5":     {clang},
		"Clang DWARF 4 LTO": {"clang++-14 -gdwarf-4 -flto -fuse-ld=lld"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSession(t)
			buildShapes(t, s, steps[0])
			run(t, s, "cp app original")
			for _, step := range steps[1:] {
				run(t, s, step)
			}
			compare(t, s, s.Path("app"), s.Path("original"), spread(functions(t, s.Path("app")), 4000), 1000)
		})
	}
	t.Run("Rust", func(t *testing.T) {
		t.Parallel()
		s := harness.NewSession(t)
		buildRust(t, s, "-O -g")
		compare(t, s, s.Path("app"), s.Path("app"), spread(functions(t, s.Path("app")), 5000), 1000)
	})
}
