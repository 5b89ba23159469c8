package pypy

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// section is the part of PyPy's log that has the addresses.
const section = "jit-backend-addr"

const (
	loopTag   = "Loop "
	bridgeTag = "bridge out of Guard "
)

// translate returns a perf map for a log, or nil if the file is none. An entry of the log reads:
//
//	[1b253d5917b9] {jit-backend-addr
//	Loop 1 (hot;hot.py:1-3~#12 FOR_ITER) has address 0x7f00a7b to 0x7f00cc0 (bootstrap 0x7f009f0)
//	       gc table: 0x7f00970
//	            end: 0x7f00ea3
func translate(log io.Reader) []byte {
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 1<<20)
	if !lines.Scan() || !strings.Contains(lines.Text(), "] {jit-") {
		return nil
	}
	perfMap := []byte{}
	var name string
	var start uint64
	for lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		if at := strings.LastIndex(line, " has address "); at >= 0 {
			name, start = line[:at], 0
			continue
		}
		key, value, _ := strings.Cut(line, ": 0x")
		addr, err := strconv.ParseUint(value, 16, 64)
		switch {
		case err != nil:
		case key == "function" || key == "jump target":
			start = addr
		case key == "end" && start != 0 && addr > start && name != "":
			perfMap = fmt.Appendf(perfMap, "%x %x %s\n", start, addr-start, withoutPattern(name))
			name = ""
		}
	}
	return perfMap
}

// withoutPattern drops what PyPy says of a loop that is in no Python function, since that can quote the program's data.
func withoutPattern(name string) string {
	if parsed, _ := parse(name); parsed.Managed || !strings.HasPrefix(name, loopTag) {
		return name
	}
	number, about, _ := strings.Cut(name, " (")
	if end := strings.IndexAny(about, " :;([)"); end >= 0 {
		about = about[:end]
	}
	return number + " (" + about + ")"
}

var (
	loopTier   = model.Tier{Name: "loop", Level: model.Optimized}
	bridgeTier = model.Tier{Name: "bridge", Level: model.Optimized}
)

// parse reads "Loop 1 (hot;hot.py:1-3~#12 FOR_ITER)", where the lines are the function's first and the loop's,
// and "bridge out of Guard 0x7f00070". The log does not say which loop a guard is in.
func parse(symbol string) (runtimes.Name, bool) {
	if strings.HasPrefix(symbol, bridgeTag) {
		return runtimes.Name{Function: "PyPy bridge", Tier: bridgeTier, Managed: true}, true
	}
	head, about, _ := strings.Cut(symbol, " (")
	if tag, _, numbered := runtimes.CutNumber(head, ' '); !numbered || tag+" " != loopTag {
		return runtimes.Name{}, false
	}
	place, _, inPython := strings.Cut(about, "~#")
	function, lines, _ := strings.Cut(place, ";")
	first, _, _ := runtimes.CutNumber(lines, '-')
	file, line, placed := runtimes.CutNumber(first, ':')
	if !inPython || !placed {
		return runtimes.Name{Function: "PyPy loop (" + about, Tier: loopTier}, true
	}
	return runtimes.Name{Function: function, File: file, Line: line, Tier: loopTier, Managed: true}, true
}
