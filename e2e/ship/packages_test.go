//go:build linux

package ship_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

var packaged = []string{
	"/usr/bin/jitscope", "/usr/include/jitlog.h", "/usr/share/doc/jitscope/docs/commands.md",
	"/usr/share/doc/jitscope/copyright", "/usr/share/man/man1/jitscope.1.gz",
	"/usr/share/man/man1/jitscope-record.1.gz",
	"/usr/share/bash-completion/completions/jitscope", "/jitscope.fish", "/_jitscope",
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %q", pattern, paths)
	}
	return paths[0]
}

func TestRelease(t *testing.T) {
	s := harness.NewSession(t)
	dpkg, rpm := harness.Need(t, "dpkg-deb"), harness.Need(t, "rpm")
	inClone(t, `packaging/build "$OUT"`, "OUT="+s.Dir)
	sums, _ := s.Run("sha256sum", "--check", "SHA256SUMS")
	if n := strings.Count(sums, ": OK"); n != 6 {
		t.Errorf("%d files have a checksum:\n%s", n, sums)
	}
	for _, arch := range []struct {
		deb, rpm string
		machine  elf.Machine
	}{{"amd64", "x86_64", elf.EM_X86_64}, {"arm64", "aarch64", elf.EM_AARCH64}} {
		requireStatic(t, only(t, s.Path("jitscope-*-linux-"+arch.deb)), arch.machine)
		deb := only(t, s.Path("*_"+arch.deb+".deb"))
		files, _ := s.Run(dpkg, "--contents", deb)
		contains(t, files, packaged...)
		s.Run(dpkg, "--extract", deb, arch.deb)
		requireStatic(t, s.Path(arch.deb+"/usr/bin/jitscope"), arch.machine)
		files, _ = s.Run(rpm, "--query", "--list", "--package", only(t, s.Path("*."+arch.rpm+".rpm")))
		contains(t, files, packaged...)
	}
	t.Run("man pages", func(t *testing.T) { checkManPages(t, s.Path("amd64/usr/share/man/man1")) })
	t.Run("installed", func(t *testing.T) { checkInstalled(t, only(t, s.Path("*_"+runtime.GOARCH+".deb"))) })
	t.Run("rpm", func(t *testing.T) { checkRPMs(t, s.Dir) })
}

// checkRPMs installs each into a root of its own. Both binaries must then read a pack alike.
func checkRPMs(t *testing.T, dir string) {
	if os.Geteuid() != 0 {
		harness.Missing(t, "rpm needs root to install")
	}
	s, pack := harness.NewSession(t), harness.Root("internal", "output", "pack", "testdata", "version1.jitpack")
	var outputs []string
	for _, arch := range []string{"x86_64", "aarch64"} {
		s.Run(harness.Need(t, "rpm"), "--root", s.Path(arch), "--install", "--ignorearch",
			only(t, filepath.Join(dir, "*."+arch+".rpm")))
		got, _ := s.Run(harness.Need(t, "qemu-"+arch), s.Path(arch+"/usr/bin/jitscope"),
			"convert", pack, "-q", "-o", "-", "--format", "jsonl")
		contains(t, got, `"kind":"jit"`)
		outputs = append(outputs, got)
	}
	if outputs[0] != outputs[1] {
		t.Errorf("the pack gives %d bytes on x86-64, and %d others on arm64", len(outputs[0]), len(outputs[1]))
	}
}

func checkManPages(t *testing.T, dir string) {
	s := harness.NewSession(t)
	pages, _ := filepath.Glob(filepath.Join(dir, "*"))
	all := ""
	for _, page := range pages {
		const render = `gzip -dc "$1" | "$0" -man -ww -Tascii -P-cbou`
		text, complaints := s.Run("sh", "-c", render, harness.Need(t, "groff"), page)
		if complaints != "" {
			t.Errorf("%s: %s", page, complaints)
		}
		all += text
	}
	contains(t, all, "jitscope-record(1)", "-F, --frequency HZ", "--fail-above PERCENT", "--version")
}

// checkInstalled changes the system, so it runs only in CI.
func checkInstalled(t *testing.T, deb string) {
	if os.Getenv("CI") != "true" || os.Geteuid() != 0 {
		harness.Missing(t, "this test installs a package: it needs root and CI=true")
	}
	const installed, nobody = "/usr/bin/jitscope", 65534
	if _, err := os.Stat(installed); err == nil {
		t.Fatal("jitscope is installed already, and this test would remove it")
	}
	s := harness.NewSession(t)
	t.Cleanup(func() {
		if out, err := exec.Command("dpkg", "--purge", "jitscope").CombinedOutput(); err != nil {
			t.Errorf("removing the package: %v\n%s", err, out)
		}
		if _, err := os.Stat(installed); err == nil {
			t.Error("the binary is still there")
		}
	})
	s.Run("dpkg", "--install", deb)

	must(t, os.Chmod(filepath.Dir(s.Dir), 0o755))
	must(t, os.Chown(s.Dir, nobody, nobody))
	must(t, os.WriteFile(s.Path("sum.py"), []byte("def squares(n):\n    return sum(i * i for i in range(n))\n"+
		"squares(6_000_000)\n"), 0o644))
	s.Env = []string{"PATH=/usr/bin:/bin"}
	asUser := func(line string) string {
		cmd := s.Command("bash", "-c", line)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		return string(out)
	}
	commit := strings.TrimSpace(inClone(t, "git rev-parse --short=12 HEAD"))
	contains(t, asUser("jitscope --version"), "(commit "+commit)
	contains(t, asUser("jitscope record -- python3 sum.py"), "sum.py:", "profile.html")
	contains(t, asUser("jitscope convert profile.jitpack -o - --format folded"), "squares")
	contains(t, asUser(". /usr/share/bash-completion/completions/jitscope && complete -p jitscope"), "jitscope")
}
