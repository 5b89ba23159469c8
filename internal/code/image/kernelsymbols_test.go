package image

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
)

const kernelStart, moduleStart = 0xffffffff9a200000, 0xffffffffc0100000

// A runningKernel lists its symbols as /proc/kallsyms does.
type runningKernel struct {
	boot, function, inModule string
	start                    uint64
}

func (runningKernel) Close() error { return nil }

func (k runningKernel) Find(_ locate.Request, accept func(*locate.File) error) (*locate.File, error) {
	list := fmt.Sprintf("%016x A per_cpu\n%016x T _text\n%016x t %s\n%016x T _etext\n%016x t %s\t[disk]\n",
		0, k.start, k.start+0x100, k.function, k.start+0x200, uint64(moduleStart), k.inModule)
	f := locate.InMemory("kallsyms", []byte(list))
	f.Memo = locate.NewMemo("kernel", []byte(k.boot))
	return f, accept(f)
}

func (k runningKernel) names() string {
	kernel := &Kernel{files: k}
	kernel.Identify(nil, "_text", kernelStart)
	own, _ := kernel.Lookup(&Site{Offset: kernelStart + 0x110, Region: &Region{Start: kernelStart, End: moduleStart}})
	module, _ := kernel.Lookup(&Site{
		Offset: moduleStart + 1, Region: &Region{Module: "disk", Start: moduleStart, End: moduleStart + 0x100},
	})
	return fmt.Sprintf("%s+%x %s", own.Name, own.Size, module.Name)
}

func TestKernelSymbolsAreKeptForOneBoot(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", home)
	t.Setenv("HOME", home)
	t.Setenv("LocalAppData", home)
	dir, _ := os.UserCacheDir()
	path := filepath.Join(dir, "jitscope", "kernel")
	for _, run := range []struct {
		runningKernel
		want string
	}{
		{runningKernel{"a", "first", "read", kernelStart}, "first+100 read"},
		{runningKernel{"a", "unread", "write", kernelStart}, "first+100 write"},
		{runningKernel{"a", "hidden", "write", 0}, "+0 "},
		{runningKernel{"b", "second", "read", kernelStart}, "second+100 read"},
	} {
		if got := run.names(); got != run.want {
			t.Errorf("%+v gives %q", run, got)
		}
	}
	kept, err := os.ReadFile(path)
	if err != nil || bytes.Contains(kept, binary.LittleEndian.AppendUint32(nil, kernelStart&0xffffffff)[2:]) {
		t.Fatalf("it keeps %q, %v", kept, err)
	}
	renamed := bytes.ReplaceAll(kept, []byte("sec"), []byte("oth"))
	for _, damaged := range [][]byte{kept[:5], kept[:len(kept)-1], renamed} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := (runningKernel{"b", "second", "read", kernelStart}).names(); got != "second+100 read" {
			t.Errorf("after damage: %q", got)
		}
	}
}
