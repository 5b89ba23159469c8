package debuginfo_test

import (
	"debug/elf"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/testkit"
)

// labels returns the functions of a recording as the views tell them apart.
func labels(t *testing.T, s *harness.Session, recording string, flags ...string) []string {
	t.Helper()
	s.Run(harness.Jitscope, append([]string{"convert", recording, "-q", "-o", "out.folded"}, flags...)...)
	found := map[string]bool{}
	for line := range strings.Lines(string(must(os.ReadFile(s.Path("out.folded")))(t))) {
		for _, label := range strings.Split(line[:strings.LastIndex(line, " ")], ";")[1:] {
			found[label] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func expectLabels(t *testing.T, all []string, pattern string, want int) {
	t.Helper()
	matches := regexp.MustCompile(pattern).MatchString
	if got := slices.DeleteFunc(slices.Clone(all), func(l string) bool { return !matches(l) }); len(got) != want {
		t.Errorf("want %d functions like %s, got %q", want, pattern, got)
	}
}

func TestCopiesOfAFunctionAreOne(t *testing.T) {
	for _, compiler := range []string{gcc, gccLTO, clang} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSession(t)
			buildShapes(t, s, compiler)
			recording := recordAt(t, s.Path("app"), named(t, s.Path("app"), ""))
			stacks, _ := convert(t, s, recording)
			all := labels(t, s, recording)
			for _, name := range []string{"scramble", "fold", "(anonymous namespace)::Mixer::stir"} {
				for _, inlined := range []bool{false, true} {
					if !slices.ContainsFunc(stacks, func(f []harness.Frame) bool {
						return f[0].Function == name && f[0].Inlined == inlined
					}) {
						t.Errorf("no frame of %s has inlined=%v", name, inlined)
					}
				}
				expectLabels(t, all, "^"+regexp.QuoteMeta(name), 1)
			}
			expectLabels(t, all, `^main( |\.|$)`, 1)
			expectLabels(t, all, `^helper`, 2)
			expectLabels(t, all, `^helper \(/.*/(shapes|tally)\.cc\)$`, 2)
			expectLabels(t, all, `^geometry::Polygon<[35]>::area$`, 2)
			expectLabels(t, all, `^main::.*::operator\(\)`, 2)
			expectLabels(t, all, `^_Z`, 0)

			all = labels(t, s, recording, "--no-lines")
			expectLabels(t, all, `^helper`, 2)
			expectLabels(t, all, `^tally`, 1)
			expectLabels(t, all, `^std::vector<.*>::push_back`, 0)
		})
	}
}

func TestRustNames(t *testing.T) {
	for _, flags := range []string{"-O -g", "-O -g -Csymbol-mangling-version=v0"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSession(t)
			buildRust(t, s, flags)
			all := labels(t, s, recordAt(t, s.Path("app"), spread(functions(t, s.Path("app")), 5000)))
			expectLabels(t, all, `^<?words::Counter>?::add$`, 1)
			expectLabels(t, all, `^words::main$`, 1)
			expectLabels(t, all, `^_R|^_ZN|::h[0-9a-f]{16}|\$LT\$|\.llvm\.`, 0)
		})
	}
}

func TestLinkersLayoutsAndStubs(t *testing.T) {
	for _, command := range []string{
		"gcc -pie", "gcc -no-pie", "gcc -Wl,-z,now", "gcc -fcf-protection -Wl,-z,ibtplt", "gcc -fuse-ld=gold",
		"gcc -fuse-ld=lld", "gcc -fuse-ld=lld -no-pie", "gcc -fuse-ld=mold", "gcc -fuse-ld=mold -no-pie -Wl,-z,now",
		"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -no-pie -mbranch-protection=standard -Wl,-z,force-bti",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSession(t)
			run(t, s, command+" -O2 -o app", source("calls.c"))
			// The only call in this function that leaves the program is to rand.
			listing := run(t, s, "llvm-objdump --disassemble-symbols=hidden app")
			call := regexp.MustCompile(`\t(?:callq?|bl)\t0x([0-9a-f]+)`).FindStringSubmatch(listing)
			if call == nil {
				t.Fatalf("no call in\n%s", listing)
			}
			stub, hidden := must(strconv.ParseUint(call[1], 16, 64))(t), named(t, s.Path("app"), "hidden")
			stacks, _ := convert(t, s, recordAt(t, s.Path("app"), []uint64{
				stub, stub + 4, hidden[0], hidden[len(hidden)-1],
			}))
			for i, want := range []string{"rand@plt", "rand@plt", "hidden", "hidden"} {
				if got := stacks[i][0].Symbol; got != want {
					t.Errorf("sample %d is in %q, want %s", i, got, want)
				}
			}
		})
	}
}

func TestVDSO(t *testing.T) {
	s := harness.NewSession(t)
	run(t, s, "gcc -O2 -o dump", source("vdso.c"))
	s.Run(s.Path("dump"), "vdso.so")
	symbols := must(openELF(t, s.Path("vdso.so")).DynamicSymbols())(t)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return strings.HasSuffix(s.Name, "_clock_gettime") })
	if i < 0 {
		t.Fatal("the vdso has no clock_gettime")
	}
	// The file is not named in the recording, so jitscope has to take the running kernel's.
	r := testkit.New(t)
	r.Info.OSRelease, r.Info.Arch = strings.TrimSpace(run(t, s, "uname -r")), strings.TrimSpace(run(t, s, "uname -m"))
	r.Start(0, testkit.PID)
	r.Map(1, testkit.PID, 0x7ff0_0000_0000, 0x4000, "[vdso]", 0)
	r.Hit(2, testkit.PID, 0x7ff0_0000_0000+symbols[i].Value)
	if stacks, warnings := convert(t, s, r.Save()); stacks[0][0].Symbol != symbols[i].Name || warnings != "" {
		t.Errorf("want %s, got %+v\n%s", symbols[i].Name, stacks[0], warnings)
	}
}

func TestRecordedProgram(t *testing.T) {
	for _, linker := range []string{"-pie", "-no-pie", "-fuse-ld=lld", "-fuse-ld=mold"} {
		t.Run(linker, func(t *testing.T) {
			s := harness.NewSession(t)
			debugFileOf(t, s, systemLibrary(t, s, "libc.so.6"), "libc6-dbg")
			run(t, s, "gcc -O1 -g -fno-omit-frame-pointer -o app "+linker, source("calls.c"))
			seen := map[string]bool{}
			for _, sample := range s.Convert(s.Perf("-F", "5000", "-g", "--", "./app", "1500000")) {
				seen["inlined call"] = seen["inlined call"] || sample.Holds("inner", "hidden", "main")
				for _, f := range sample.Frames {
					seen["vdso"] = seen["vdso"] || f.Module == "[vdso]" && f.Kind == "native"
					seen["local function of libc"] = seen["local function of libc"] ||
						f.Symbol == "__libc_start_call_main" && f.Line > 0
					if f.Symbol == "inner" && (!f.Inlined || f.File != source("calls.c") || f.Line != 7) {
						t.Fatalf("wrong frame %+v", f)
					}
				}
			}
			for _, want := range []string{"inlined call", "vdso", "local function of libc"} {
				if !seen[want] {
					t.Errorf("no sample has the %s", want)
				}
			}
		})
	}
}
