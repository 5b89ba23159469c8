package unwind_test

import (
	hexadecimal "encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

// recordingOf turns what selfsample.c printed into the recording that perf would have made.
// It also counts the samples whose link register holds a signature.
func recordingOf(t *testing.T, printed, sysroot string) (path string, signed int) {
	r := testkit.New(t)
	r.Info.Arch = "aarch64"
	r.Event.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
	r.Event.Flags |= perfdata.FlagExcludeCallchainUser
	r.Event.RegsUser, r.Event.StackUser = 1<<33-1, 16384
	for i, line := range strings.Split(strings.TrimSpace(printed), "\n") {
		fields := strings.Fields(line)
		if fields[0] == "map" {
			if _, err := os.Stat(sysroot + fields[4]); err == nil {
				fields[4] = sysroot + fields[4]
			}
			r.Map(0, testkit.PID, hex(fields[1]), hex(fields[2]), fields[4], hex(fields[3]))
			continue
		}
		s := perfdata.Sample{PID: testkit.PID, TID: testkit.PID, Time: testkit.At(float64(i)), RegsABI: 2}
		for _, field := range fields[1:34] {
			s.Regs = append(s.Regs, hex(field))
		}
		s.IP = s.Regs[32]
		if s.Regs[30]>>48 != 0 {
			signed++
		}
		s.Stack, _ = hexadecimal.DecodeString(fields[34])
		r.Sample(perfdata.ModeUser, &s)
	}
	return r.Save(), signed
}

func TestARM64UnderQEMU(t *testing.T) {
	const compiler = "aarch64-linux-gnu-gcc"
	// After the handler come the signal frame, and then the C library within raise.
	inHandler := regexp.MustCompile(
		`^((((leaf )?wrapped )?large )?variable )?on_signal \? (\S+ ){1,3}interrupted main (\S+ ){1,2}_start$`)
	for name, flags := range map[string]string{
		"frame records":    "-static",
		"no frame records": "-fomit-frame-pointer",
		"signed returns":   "-static -mbranch-protection=standard",
		"second key":       "-fomit-frame-pointer -mbranch-protection=pac-ret+leaf+b-key",
		"no tables":        noTables + "-static -fomit-frame-pointer -mbranch-protection=standard",
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewSession(t)
			sysroot := filepath.Dir(filepath.Dir(library(t, compiler, "libc.so.6")))
			// Translated one at a time, any instruction can be interrupted.
			s.Env = []string{"QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1"}
			printed, _ := s.Run(harness.Need(t, "qemu-aarch64"), "-cpu", "max,pauth-impdef=on", "-L", sysroot,
				build(t, s, compiler, "selfsample.c", flags))
			recording, signed := recordingOf(t, printed, sysroot)
			if strings.Contains(flags, "branch-protection") && signed == 0 {
				t.Error("no return address was signed")
			}
			places := map[string]bool{}
			for _, sample := range s.Convert(recording, "--no-lines") {
				switch stack, leaf := spell(&sample), sample.Frames[0]; {
				case inHandler.MatchString(stack):
					places[leaf.Offset] = true
				case sample.Truncated || !sample.Holds("main", "_start") ||
					strings.Contains(" leaf wrapped large variable on_signal ", " "+leaf.Symbol+" "):
					t.Errorf("at %s: %s", leaf.Offset, stack)
				}
			}
			t.Logf("%d different instructions", len(places))
			if len(places) < 20 {
				t.Error("too few were sampled")
			}
		})
	}
}
