//go:build linux

package jitlog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/jitlog"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestModes(t *testing.T) {
	forEach(t, writers, func(t *testing.T, r recipe) {
		for _, c := range []struct {
			mode          jitlog.Mode
			env, variable string
			dump, perfMap bool
		}{
			{mode: jitlog.Off, env: "JITLOG=both"},
			{mode: jitlog.Dump, env: "JITLOG=off", dump: true},
			{mode: jitlog.Map, env: "JITDUMPDIR=/missing", perfMap: true},
			{env: "JITLOG="},
			{env: "JITLOG=0"},
			{env: "JITLOG=off"},
			{env: "JITLOG=1", dump: true},
			{env: "JITLOG=dump", dump: true},
			{env: "JITLOG=map", perfMap: true},
			{env: "JITLOG=Both", dump: true, perfMap: true},
			{env: "JITLOG=dump", variable: "MINE"},
			{env: "MINE=dump", variable: "MINE", dump: true},
		} {
			d := start(t, r.build(t), c.env)
			_ = os.Remove(d.perfMap()) // an earlier process may have had the pid
			expect(t, fmt.Sprint("enabled ", c), d.do("open", 0, c.mode, "", c.variable),
				fmt.Sprint(c.dump || c.perfMap))
			d.define(0, "f", 0x10)
			d.do("load", 0, 0)
			d.do("loadall", 0, 1)
			d.do("move", 0, 0, 0x20)
			d.do("close", 0)
			expect(t, fmt.Sprint("files ", c), [2]bool{exists(d.dump()), exists(d.perfMap())},
				[2]bool{c.dump, c.perfMap})
		}
		d := start(t, r.build(t), "JITLOG=dumb")
		d.fail("open", 0, jitlog.FromEnv, "", "")
		d.fail("open", 0, 5, "", "")
	})
}

func TestDirectoryAndPrivacy(t *testing.T) {
	forEach(t, writers, func(t *testing.T, r recipe) {
		d := start(t, append([]string{"sh", "-c", `umask 0; exec "$0"`}, r.build(t)...), "JITDUMPDIR=")
		name := filepath.Base(d.dump())
		must(t, os.Mkdir(d.Path("chosen"), 0o755))
		d.open(0, jitlog.Both)
		d.do("open", 1, jitlog.Dump, "chosen", "")
		for _, path := range []string{"/tmp/" + name, d.Path("chosen/" + name), d.perfMap()} {
			info, err := os.Stat(path)
			must(t, err)
			expect(t, path, info.Mode(), 0o600)
		}
		d = start(t, r.build(t))
		other := t.TempDir()
		d.do("open", 0, jitlog.Dump, other, "")
		expect(t, "the option beats $JITDUMPDIR", exists(filepath.Join(other, filepath.Base(d.dump()))) &&
			!exists(d.dump()), true)
	})
}

func TestPlantedFilesAreRefused(t *testing.T) {
	plants := map[string]func(victim, path string) error{
		"symbolic link": os.Symlink,
		"dangling link": func(victim, path string) error { return os.Symlink(victim+".new", path) },
		"hard link":     os.Link,
		"FIFO":          func(_, path string) error { return syscall.Mkfifo(path, 0o600) },
		"directory":     func(_, path string) error { return os.Mkdir(path, 0o700) },
	}
	if os.Geteuid() == 0 {
		plants["another user's"] = func(_, path string) error {
			must(t, os.WriteFile(path, nil, 0o666))
			return os.Chown(path, 65534, 65534)
		}
	}
	eachWriter(t, func(t *testing.T, d *driver) {
		d.define(0, "f", 0x10)
		for mode, path := range map[jitlog.Mode]string{jitlog.Dump: d.dump(), jitlog.Map: d.perfMap()} {
			victim := path + ".victim"
			must(t, os.WriteFile(victim, []byte("precious"), 0o644))
			defer os.Remove(victim)
			for kind, plant := range plants {
				_ = os.Remove(path)
				must(t, plant(victim, path))
				d.fail("open", 0, mode, "", "")
				d.do("load", 0, 0)
				expect(t, kind, read(t, victim), "precious")
				expect(t, kind+" led to a new file", exists(victim+".new"), false)
			}
		}
	})
}

func TestFilesOfAnEarlierProcessAreReplaced(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Both)
		d.define(0, "old", 0x10)
		d.do("load", 0, 0)
		d.do("close", 0)
		for _, path := range []string{d.dump(), d.perfMap()} {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
			must(t, os.Chmod(path, 0o644))
		}
		d.open(0, jitlog.Both)
		d.define(0, "new", 0x20)
		d.do("load", 0, 0)
		expect(t, "dump", story(t, d.dump()), "new@20")
		expect(t, "map", read(t, d.perfMap()), "20 4 new\n")
		info, err := os.Stat(d.dump())
		must(t, err)
		expect(t, "mode", info.Mode(), 0o600)
	})
}

func TestAnotherLibrarysFiles(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		must(t, os.WriteFile(d.dump(), []byte("junk that nothing writes to"), 0o644))
		d.open(0, jitlog.Dump)
		d.do("close", 0)
		expect(t, "dump", story(t, d.dump()), "")

		must(t, os.WriteFile(d.dump(), []byte("in use"), 0o644))
		d.do("mark", d.dump())
		d.fail("open", 0, jitlog.Dump, "", "")
		expect(t, "dump in use", read(t, d.dump()), "in use")

		must(t, os.WriteFile(d.perfMap(), []byte("10 4 theirs\n"), 0o644))
		d.open(0, jitlog.Map)
		d.define(0, "ours", 0x20)
		d.do("load", 0, 0)
		expect(t, "map", read(t, d.perfMap()), "10 4 theirs\n20 4 ours\n")
	})
}

// fill logs until a file is full, and checks that the log is still sound and usable.
func fill(t *testing.T, d *driver, path, cause string) {
	d.do("func", 0, "big", 0x10000, strings.Repeat("x", 5000), "", 0)
	d.define(1, "small", 0x20)
	want := ""
	for range 100 {
		if _, ok := d.try("load", 0, 0); !ok {
			break
		}
		want += "big@10000 "
	}
	if why := d.fail("load", 0, 0); !strings.Contains(why, cause) {
		t.Errorf("the error is %q, want %q", why, cause)
	}
	d.do("load", 0, 1)
	expect(t, "dump", story(t, path), want+"small@20")
}

func TestFileSizeLimit(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.do("limit", 12000)
		d.open(0, jitlog.Dump)
		fill(t, d, d.dump(), "too large")

		d.do("limit", 0)
		d.fail("open", 1, jitlog.Dump, t.TempDir(), "")
	})
}

func TestFullAndUnwritableDisks(t *testing.T) {
	forEach(t, writers, func(t *testing.T, r recipe) {
		// The mounts are in a namespace of the driver's own.
		unshare := harness.Need(t, "unshare")
		if harness.NewSession(t).Command(unshare, "-rm", "true").Run() != nil {
			harness.Missing(t, "user namespaces are not allowed")
		}
		const mount = `for o in size=16k ro noexec; do mkdir $o && mount -t tmpfs -o $o tmpfs $o || exit; done; exec "$0"`
		d := start(t, append([]string{unshare, "-rm", "sh", "-c", mount}, r.build(t)...))
		d.define(0, "f", 0x10)
		for _, dir := range []string{"ro", "noexec", "missing", strings.Repeat("long/", 1000)} {
			d.fail("open", 0, jitlog.Dump, dir, "")
			d.do("load", 0, 0)
		}
		d.do("open", 0, jitlog.Dump, "size=16k", "")
		fill(t, d, fmt.Sprintf("/proc/%d/cwd/size=16k/jit-%[1]d.dump", d.pid), "no space")
	})
}
