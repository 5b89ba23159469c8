package convert_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

// hangAfter is far above the time that these small inputs take, even on a busy machine.
const hangAfter = 30 * time.Second

// survive runs jitscope, which must end by itself with status 0 or 1 and print only plain text.
func survive(t *testing.T, s *harness.Session, meanwhile func(), args ...string) string {
	t.Helper()
	var out bytes.Buffer
	cmd := s.Command(harness.Jitscope, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(hangAfter, func() { _ = cmd.Process.Kill() }).Stop()
	if meanwhile != nil {
		meanwhile()
	}
	_ = cmd.Wait()
	control := func(r rune) bool { return r < ' ' && r != '\n' }
	if status := cmd.ProcessState.ExitCode(); status < 0 || status > 1 || bytes.ContainsFunc(out.Bytes(), control) {
		t.Fatalf("%v: %v\n%.3000s", args, cmd.ProcessState, &out)
	}
	return out.String()
}

func damaged(random *rand.Rand, original []byte) []byte {
	b := slices.Clone(original)
	for range 1 + random.IntN(20) {
		// Headers and the sections after the records are small, but the most sensitive.
		at := random.IntN(len(b))
		if edge := random.IntN(min(len(b), 2048)); random.IntN(4) == 0 {
			at = []int{edge, len(b) - 1 - edge}[random.IntN(2)]
		}
		end := min(at+1+random.IntN(64), len(b))
		switch kind := random.IntN(40); {
		case kind == 0:
			b = b[:at+1]
		case kind == 1:
			b = slices.Delete(b, at+1, end)
		case kind == 2:
			b = slices.Insert(b, at, slices.Clone(b[at:end])...)
		case kind < 10:
			copy(b[at:end], bytes.Repeat([]byte{byte(-(kind % 2))}, 64))
		default:
			b[at] = byte(random.Uint32())
		}
	}
	return b
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	// A file that is newer than the recording would be refused unread.
	if os.WriteFile(path, content, 0o700) != nil || os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)) != nil {
		t.Fatalf("cannot write %s", path)
	}
}

func TestDamagedCopiesOfARealRecording(t *testing.T) {
	for seed, stacks := range []string{"-g", "--call-graph=dwarf,2048"} {
		t.Run(stacks, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSession(t)
			recording := s.Perf(stacks, "-F", "499", "--all-user", "--", harness.Need(t, "node"), "--perf-prof",
				"--perf-prof-unwinding-info", harness.Workload("primes.js"), "100")
			dumps, _ := filepath.Glob(s.Path("jit-*.dump"))
			paths := []string{recording, dumps[0]}
			originals := [][]byte{read(t, recording), read(t, dumps[0])}
			random, named := rand.New(rand.NewPCG(uint64(seed), 0)), 0
			const copies = 100
			for i := range copies {
				write(t, paths[i%2], damaged(random, originals[i%2]))
				write(t, paths[1-i%2], originals[1-i%2])
				_ = os.Chtimes(recording, time.Time{}, time.Now())
				output := []string{"p.json.gz", "p.pb.gz", "p.jsonl", "p.html", "p.jitpack"}[i/2%5]
				if strings.Contains(survive(t, s, nil, "convert", "-o", output), "primes.js") {
					named++
				}
			}
			if named < copies/2 {
				t.Errorf("only %d of %d damaged copies still name the program's functions", named, copies)
			}
		})
	}
}

func TestABinaryThatIsNoLongerThere(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Need(t, "gcc"), "-O2", "-g", "-o", "sieve", harness.Workload("sieve.c"))
	s.Perf("--call-graph=dwarf,2048", "--all-user", "--", "./sieve", "200")
	path := s.Path("sieve")
	original, random := read(t, path), rand.New(rand.NewPCG(7, 0))
	for range 40 {
		write(t, path, damaged(random, original))
		survive(t, s, nil, "convert", "-o", "p.html", "-o", "p.jitpack")
	}
	for delay := range 10 {
		write(t, path, original)
		survive(t, s, func() {
			time.Sleep(time.Duration(delay*delay) * time.Millisecond)
			_ = os.Truncate(path, 1024)
		}, "convert", "-o", "p.html", "-o", "p.jitpack")
	}
	for kind, replace := range map[string]func() error{
		"FIFO":      func() error { return syscall.Mkfifo(path, 0o600) },
		"directory": func() error { return os.Mkdir(path, 0o700) },
		"device":    func() error { return os.Symlink("/dev/zero", path) },
	} {
		if os.Remove(path) != nil || replace() != nil {
			t.Fatalf("cannot make a %s", kind)
		}
		if out := survive(t, s, nil, "convert"); !strings.Contains(out, "not a regular file") {
			t.Errorf("%s: %s", kind, out)
		}
	}
}

func TestInterruptLeavesNoOutput(t *testing.T) {
	s := harness.NewSession(t)
	cmd := s.Command(harness.Jitscope, "convert", "-", "-o", "p.folded")
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start jitscope")
	}
	// More than a pipe holds, so the command is reading once this returns.
	if _, err := input.Write(make([]byte, 1<<20)); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Process.Signal(os.Interrupt)
	_, failed := cmd.Wait().(*exec.ExitError) //nolint:errorlint // Wait does not wrap it
	if left, _ := os.ReadDir(s.Dir); !failed || cmd.ProcessState.ExitCode() != 1 || len(left) > 0 {
		t.Errorf("%v, and left %v", cmd.ProcessState, left)
	}
}
