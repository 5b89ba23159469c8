package record

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/kallsyms"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/held"
)

func (s *session) describe() perfdata.Info {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only on a bad pointer
	info := perfdata.Info{
		Hostname: unix.ByteSliceToString(name.Nodename[:]), OSRelease: unix.ByteSliceToString(name.Release[:]),
		Arch: unix.ByteSliceToString(name.Machine[:]), Version: "jitscope " + s.Version,
		WallTime: uint64(s.wall.UnixNano()), ClockTime: s.clock, Command: []string{"jitscope", "record"},
	}
	for _, pid := range s.PIDs {
		info.Command = append(info.Command, "-p", fmt.Sprint(pid))
	}
	// These tell a reader that the recording shows only a part of the run.
	if s.Delay > 0 {
		info.Command = append(info.Command, "--delay", s.Delay.String())
	}
	if s.Toggles != nil {
		info.Command = append(info.Command, "--paused")
	}
	if s.Every > 0 {
		info.Command = append(info.Command, "--every", s.Every.String())
	}
	if len(s.Command) > 0 {
		info.Command = append(append(info.Command, "--"), s.Command...)
	}
	info.Execs = s.files.Execs.All()
	if id := held.KernelBuildID(); id != nil {
		info.BuildIDs = map[string][]byte{perfdata.KernelPath: id}
	}
	return info
}

// mapKernel writes the mappings of the kernel's image and modules.
func mapKernel(e *perfdata.Encoder) {
	anchor, addr := kernelAnchor()
	if addr == 0 {
		return
	}
	e.Mmap(0, perfdata.Mmap{
		PID: -1, Addr: addr, Size: ^addr, Offset: addr, Prot: perfdata.ProtExec, Path: perfdata.KernelPath + anchor,
	})
	modules, _ := os.ReadFile("/proc/modules") // a kernel may have none
	for line := range strings.Lines(string(modules)) {
		m := perfdata.Mmap{PID: -1, Prot: perfdata.ProtExec}
		var name, skip string
		if _, err := fmt.Sscan(line, &name, &m.Size, &skip, &skip, &skip, &m.Addr); err == nil && m.Addr != 0 {
			m.Path = "[" + name + "]"
			e.Mmap(0, m)
		}
	}
}

func kernelAnchor() (name string, addr uint64) {
	f, err := os.Open("/proc/kallsyms")
	if err != nil {
		return "", 0
	}
	defer f.Close()
	return kallsyms.Start(f)
}
