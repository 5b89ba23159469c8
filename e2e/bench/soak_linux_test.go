package bench_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/jitscope/jitscope/e2e/harness"
)

var (
	soakTime = flag.Duration("soak", 20*time.Minute, "how long BenchmarkSoak runs; a window is a twentieth of that")
	soakLoad = flag.Int("load", 5, "the percent of a core that each service of BenchmarkSoak uses")
)

// A service is a program under a jitscope of its own.
type service struct {
	name     string
	recorder *exec.Cmd
	said     bytes.Buffer
	// readings has one for the middle of each window.
	readings []reading
}

type reading struct {
	at                   time.Time
	ownCPU, serviceCPU   time.Duration
	megabytes, peak      int
	descriptors, spooled int
}

// BenchmarkSoak records three services side by side at 99 Hz, as a user without privileges.
func BenchmarkSoak(b *testing.B) {
	const windows = 20
	s, every := harness.NewSession(b), *soakTime/windows
	// That user may not be able to read the originals.
	s.Run("sh", "-c", `cp "$0"/[sS]ervice.* . && chmod 755 .. && chmod 777 .`, harness.Root("e2e/bench/workloads"))
	s.Run(harness.Need(b, "javac"), "Service.java")
	s.Run("cp", "-a", filepath.Dir(filepath.Dir(harness.Need(b, "py313/bin/python"))), "python")
	services := []*service{
		startService(b, s, "Node", every, harness.Need(b, "node"), "service.js"),
		startService(b, s, "Python", every, "python/bin/python", "service.py"),
		startService(b, s, "Java", every, harness.Need(b, "java"), "Service"),
	}
	start := time.Now()
	for i := range windows + 1 {
		time.Sleep(time.Until(start.Add(time.Duration(i)*every + every/2)))
		for _, v := range services {
			v.readings = append(v.readings, readRecorder(b, v.recorder.Process.Pid))
			fmt.Println(v.name, i, v.describe(max(i-1, 0), i))
		}
	}
	heading("Service", "At", "Its CPU", "jitscope's CPU", "MB", "Peak MB", "Descriptors", "Spool MB",
		"Samples", "Lost")
	for _, v := range services {
		_ = v.recorder.Process.Signal(syscall.SIGTERM)
		_ = v.recorder.Wait() // Its status is that of the service, which the signal ends.
		fmt.Print(&v.said)
		samples, lost := v.count(b, s)
		for _, i := range []int{windows / 10, windows} {
			row(append(append([]string{v.name, fmt.Sprint(time.Duration(i) * every)}, v.describe(i-1, i)...),
				fmt.Sprint(samples), lost)...)
		}
	}
}

func startService(b *testing.B, s *harness.Session, name string, every time.Duration, command ...string) *service {
	const nobody = 65534
	s.Run("mkdir", "-m", "777", name)
	v := &service{name: name}
	v.recorder = exec.Command(harness.Jitscope, append(append([]string{
		"record", "-q", "-F", "99", "--every", every.String(), "-o", name + "/{time}.jitpack", "--",
	}, command...), fmt.Sprint(*soakLoad))...)
	v.recorder.Dir, v.recorder.Stderr = s.Dir, &v.said
	v.recorder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		v.recorder.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if err := v.recorder.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if v.recorder.ProcessState == nil {
			_ = syscall.Kill(-v.recorder.Process.Pid, syscall.SIGKILL)
		}
	})
	return v
}

// describe gives the CPU time between two readings as shares of a core, and the rest at the second.
func (v *service) describe(from, to int) []string {
	a, z := v.readings[from], v.readings[to]
	share := func(used time.Duration) string {
		return fmt.Sprintf("%.2f%%", 100*used.Seconds()/max(z.at.Sub(a.at).Seconds(), 1))
	}
	return []string{
		share(z.serviceCPU - a.serviceCPU), share(z.ownCPU - a.ownCPU), fmt.Sprint(z.megabytes), fmt.Sprint(z.peak),
		fmt.Sprint(z.descriptors), fmt.Sprintf("%.1f", float64(z.spooled)/1e6),
	}
}

// count reads all windows as one profile.
func (v *service) count(b *testing.B, s *harness.Session) (samples int, lost string) {
	var summary struct {
		Samples  int
		Program  []struct{ Function string }
		Warnings []struct{ Code, Message string }
	}
	text, _ := s.Run(harness.Jitscope, "convert", "--json", v.name)
	if err := json.Unmarshal([]byte(text), &summary); err != nil || len(summary.Program) == 0 {
		b.Fatalf("%s has no named functions: %v", v.name, err)
	}
	var losses []string
	for _, w := range summary.Warnings {
		if w.Code == "lost-samples" {
			losses = append(losses, w.Message)
		}
	}
	if strings.Contains(v.said.String(), "window-lost") {
		losses = append(losses, "whole windows")
	}
	if len(losses) == 0 {
		return summary.Samples, "none"
	}
	return summary.Samples, strings.Join(losses, "; ")
}

func readRecorder(b *testing.B, pid int) reading {
	r := reading{at: time.Now(), ownCPU: cpuOf(b, fmt.Sprint(pid))}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &r.megabytes)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &r.peak)
	}
	r.megabytes, r.peak = r.megabytes>>10, r.peak>>10
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	r.descriptors = len(links)
	for _, link := range links {
		target, _ := os.Readlink(link)
		if info, err := os.Stat(link); err == nil && strings.HasSuffix(target, " (deleted)") {
			r.spooled += int(info.Size())
		}
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 &&
			fields[1] == fmt.Sprint(pid) {
			r.serviceCPU += cpuOf(b, filepath.Base(filepath.Dir(path)))
		}
	}
	return r
}

// cpuOf reads a process's CPU clock, which is finer than the ticks in /proc.
func cpuOf(b *testing.B, process string) time.Duration {
	const exactClock = 2
	pid, _ := strconv.Atoi(process)
	clock := uintptr(^pid<<3 | exactClock)
	var used syscall.Timespec
	_, _, err := syscall.Syscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&used)), 0)
	if err != 0 {
		b.Fatalf("process %d has ended: %v", pid, err)
	}
	return time.Duration(used.Nano())
}
