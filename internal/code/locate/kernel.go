package locate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"strings"
)

// Machine is what a recording says about the machine that made it.
type Machine struct{ OSRelease, Arch, Hostname string }

// HostArch returns this machine's architecture as uname -m spells it.
func HostArch() string {
	if name, ok := map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "i686"}[runtime.GOARCH]; ok {
		return name
	}
	return runtime.GOARCH
}

func (h *Host) tryRunningKernel(r Request, accept func(*File) error) (*File, error) {
	f, err := h.fromRunningKernel(r)
	if err == nil {
		err = accept(f)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// fromRunningKernel serves this kernel's symbols or vdso if the recording is of this kernel.
// The caller's accept checks the boot, by the anchor, and the vdso's build id.
func (h *Host) fromRunningKernel(r Request) (*File, error) {
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		return nil, fs.ErrNotExist
	}
	var recorded Machine
	if h.Machine != nil {
		recorded = h.Machine()
	}
	running := strings.TrimSpace(string(release))
	if recorded.OSRelease != "" && recorded.OSRelease != running {
		return nil, fmt.Errorf("the recording is of kernel %s, and this machine runs %s", recorded.OSRelease, running)
	}
	if recorded.Arch != "" && recorded.Arch != HostArch() {
		return nil, fmt.Errorf("the recording is of an %s machine", recorded.Arch)
	}
	if h.origin() == otherMachine && len(r.BuildID) == 0 {
		return nil, fmt.Errorf("%w, and has no build id to check this one's kernel by", ErrOtherMachine)
	}
	if r.Kind == VDSO {
		if recorded.OSRelease == "" && len(r.BuildID) == 0 {
			return nil, errors.New("the recording does not say which kernel it is of")
		}
		return ownVDSO()
	}
	notes, err := os.ReadFile("/sys/kernel/notes")
	if err == nil && !bytes.Contains(notes, bytes.TrimRight(r.BuildID, "\x00")) {
		return nil, errors.New("the recording is of another build of the kernel")
	}
	sameBuild := err == nil && len(r.BuildID) > 0
	f, err := os.Open("/proc/kallsyms")
	if err != nil {
		return nil, err
	}
	h.pool.keep(f)
	symbols := &File{ReaderAt: f, Size: math.MaxInt64, Path: f.Name(), SameBuild: sameBuild}
	if boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		symbols.Memo = NewMemo("kernel-symbols-1", append(boot, notes...))
	}
	return symbols, nil
}

func ownVDSO() (*File, error) {
	maps, err := os.Open("/proc/self/maps")
	if err != nil {
		return nil, err
	}
	defer maps.Close()
	for lines := bufio.NewScanner(maps); lines.Scan(); {
		var start, end int64
		if !strings.HasSuffix(lines.Text(), " [vdso]") {
			continue
		}
		if _, err := fmt.Sscanf(lines.Text(), "%x-%x", &start, &end); err != nil {
			return nil, err
		}
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil, err
		}
		content := make([]byte, end-start)
		_, err = memory.ReadAt(content, start)
		return InMemory("[vdso]", content), errors.Join(err, memory.Close())
	}
	return nil, fs.ErrNotExist
}
