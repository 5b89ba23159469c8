// Package qemu describes QEMU's translator, and reads which of the guest's functions its code stands for.
package qemu

import (
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// System describes the emulator of whole machines. Its guest's symbols are in no file that the host knows of.
var System = &runtimes.Runtime{
	Name:         "QEMU system",
	Binaries:     []string{"qemu-system", "qemu-kvm"},
	Switch:       "start QEMU 8 or later with -jitdump, which lists the guest's addresses",
	MostlyNative: true,
	Infer:        infer,
}

// Runtime describes the emulator of one program.
var Runtime = &runtimes.Runtime{
	Name:         "QEMU",
	Binaries:     []string{"qemu"},
	Switch:       "use jitscope record, which names the guest's functions; or run QEMU 8 or later with QEMU_JITDUMP=1",
	MostlyNative: true,
	SetUp:        &setUp,
	Command:      runtimes.Command{Valued: "-L -cpu -E -U -B -R"},
	NewReader:    newReader,
	OpenCode:     runtimes.OpenFacts,
	Infer:        infer,
}

// The guest shares QEMU's descriptors. If it closes the dump's, the dump goes into the next file that it opens.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if !l.JITLogs && !l.Unread {
			return nil
		}
		return []runtimes.Setting{{Name: "QEMU_JITDUMP", Value: "1"}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		_, set := l.Lookup("QEMU_JITDUMP")
		return runtimes.FilesIf(set || l.Mentions("-jitdump"), runtimes.Dump)
	},
}

// All translated code runs in one frame, which the code that enters it has built.
const returnSlot, savedFP = 0x4b8, 8

// infer implements runtimes.Inference. The callers are QEMU's own, since the guest's are on the guest's stack.
func infer(c runtimes.Clues) (step runtimes.Step, isOwn bool) {
	if c.Arch() != unwind.X8664 {
		return step, false
	}
	frame, _ := c.Frame()
	caller, found := runtimes.CallerAt(c, frame.SP+returnSlot, savedFP)
	if !found {
		return runtimes.Step{Cut: model.CutRuntimeLimit}, true
	}
	return runtimes.Step{Caller: caller}, true
}
