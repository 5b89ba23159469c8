package erlang

import (
	"bytes"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// BeamAsm announces the header of each function apart from its body, under this suffix.
const (
	prologueSuffix  = "-CodeInfoPrologue"
	longestPrologue = 64
	// entryOffset is where a header has the jump at which calls enter. Those of the emulator's own code end there.
	entryOffset = 0x28
)

// standIn counts a header as its function's first instruction. The header is mostly data, and has no lines.
// Its only code that runs often is the entry, where no frame has been built yet.
func standIn(addr uint64, at func(uint64) jitcode.Finding) uint64 {
	header := at(addr)
	if header.Code == nil || header.Code.Size <= entryOffset || header.Code.Size > longestPrologue {
		return addr
	}
	function, isHeader := strings.CutSuffix(header.Code.Name(), prologueSuffix)
	if !isHeader {
		return addr
	}
	start := header.Base + header.Code.Size
	if body := at(start); body.Code != nil && body.Code.Name() == function {
		return start
	}
	return addr
}

// On x86-64, Erlang functions run on the stack of their Erlang process. To call C, they move the stack pointer to the
// start of the scheduler's registers, which lie on the thread's stack and which rbx points into.
// Each of these instructions ends in a signed byte.
const (
	enterRuntime = "\x48\x8d\x63" // lea rsp, [rbx+n]
	leaveRuntime = "\x49\x8b\x65" // mov rsp, [r13+n]
	saveEntry    = "\x48\x89\x53" // mov [rbx+n], rdx
)

// entrySavers are the stubs that get the address of the calling instruction in rdx, and keep it among the
// scheduler's registers until they return, to yield or to raise an error there. Under any other stub,
// that word is left over from an earlier call.
var entrySavers = []string{
	"global::call_light_bif_shared", "global::i_length_body_shared", "global::i_length_guard_shared",
}

// gateway takes the layout from the stub's own instructions, since it changes between releases.
func gateway(code *jitcode.Code, offset uint64) (g runtimes.Gateway, found bool) {
	name := strings.TrimPrefix(code.Name(), "$")
	if name == "global::process_main" {
		return runtimes.Gateway{Root: true}, true
	}
	instructions, _ := code.Bytes() // A map has none, and then nothing is known.
	before := instructions[:min(offset, uint64(len(instructions)))]
	entered := bytes.LastIndex(before, []byte(enterRuntime))
	isWhole := entered >= 0 && entered+len(enterRuntime) < len(before)
	if !isWhole || bytes.Contains(before[entered:], []byte(leaveRuntime)) {
		return g, false
	}
	saved := bytes.Index(before[:entered], []byte(saveEntry))
	if saved >= 0 && slices.Contains(entrySavers, name) {
		slot, stack := int8(before[saved+len(saveEntry)]), int8(before[entered+len(enterRuntime)])
		g.Caller = uint64(max(int(slot)-int(stack), 0))
	}
	return g, true
}
