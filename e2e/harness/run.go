package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

const commandTimeout = 5 * time.Minute

// Jitscope is the path of the binary under test, once Main has built it.
var Jitscope string

// Root returns a path within the repository.
func Root(elements ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(self), "..", ".."}, elements...)...)
}

// Workload returns the path of a file in e2e/workloads.
func Workload(name string) string { return Root("e2e", "workloads", name) }

// Main builds jitscope and runs a package's tests. Call it from TestMain.
func Main(m *testing.M) error {
	dir, err := os.MkdirTemp("", "jitscope-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Some tests run the binary as another user.
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	Jitscope = filepath.Join(dir, "jitscope")
	build := exec.Command("go", "build", "-o", Jitscope, "./cmd/jitscope")
	build.Dir = Root()
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building jitscope: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// Session runs commands in a folder of their own, which is also their home.
type Session struct {
	Dir string
	Env []string // added to the environment
	t   testing.TB
}

// NewSession returns a Session in a fresh folder.
func NewSession(t testing.TB) *Session { return &Session{Dir: t.TempDir(), t: t} }

// Path returns the path of a file in the session's folder.
func (s *Session) Path(name string) string { return filepath.Join(s.Dir, name) }

// Command prepares a command, which is killed if it outlasts the test.
func (s *Session) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = s.Dir, 5*time.Second
	cache := filepath.Join(filepath.Dir(Jitscope), "cache")
	own := []string{"HOME=" + s.Dir, "XDG_CACHE_HOME=" + cache, "PYTHONDONTWRITEBYTECODE=1", "DEBUGINFOD_URLS="}
	cmd.Env = slices.Concat(os.Environ(), own, s.Env)
	return cmd
}

// Run runs a command that must succeed, and returns what it printed.
func (s *Session) Run(program string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, errOut bytes.Buffer
	cmd := s.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil {
		s.t.Fatalf("%v: %v\n%s", cmd, err, errOut.Bytes())
	}
	return out.String(), errOut.String()
}

// Perf records a command with perf, and returns the recording's path. args are
// further flags for perf record, then "--" and the command.
func (s *Session) Perf(args ...string) string {
	s.t.Helper()
	path := s.Path("perf.data")
	s.Run(Need(s.t, "perf"), append([]string{
		"record", "-q", "-N", "-k", "mono", "-e", "cpu-clock", "-o", path,
	}, args...)...)
	return path
}
