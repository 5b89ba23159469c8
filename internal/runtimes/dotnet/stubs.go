package dotnet

import (
	"regexp"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
)

// stubName matches "stub<12> Allocate<FixupPrecode>". The number and the first word depend on the version.
var stubName = regexp.MustCompile(`^(?:stub(?:<\d+>)? \w+|Generate\w+Stub)<(?:Generate)?(.+)>$`)

// stubKind returns what sort of stub a symbol names, such as "ResolveStub".
func stubKind(symbol string) (kind string, isStub bool) {
	if !strings.HasPrefix(symbol, "stub") && !strings.HasPrefix(symbol, "Generate") {
		return "", false
	}
	parts := stubName.FindStringSubmatch(symbol)
	if parts == nil {
		return "", false
	}
	return parts[1], true
}

// The resolve stub finds the target of an interface call that has seen several classes.
// On x86-64 the runtime announces it with the size of a smaller kind of stub. These are offsets in it.
const (
	announcedSize = 0x18
	afterPop      = 0x43 // Up to here, one register is on the stack.
	secondPush    = 0x59 // From here it is again, on the way to the runtime's own lookup.
	thirdPush     = 0x64 // From here there are two, for as long as one jump takes.
	// withOnePush is an announced instruction at which one register is on the stack.
	withOnePush = 0x15
)

// standIn puts the rest of a resolve stub at an announced instruction with the same frame.
func standIn(addr uint64, at func(uint64) jitcode.Finding) uint64 {
	if at(addr).Found() {
		return addr
	}
	for back := uint64(announcedSize); back < thirdPush+announcedSize; back += announcedSize {
		stub := at(addr - back)
		if stub.Code == nil {
			continue
		}
		kind, _ := stubKind(stub.Code.Name())
		switch offset := addr - stub.Base; {
		case kind != "ResolveStub" || stub.Code.Size != announcedSize || offset >= thirdPush:
			return addr
		case offset >= afterPop && offset < secondPush:
			return stub.Base
		}
		return stub.Base + withOnePush
	}
	return addr
}
