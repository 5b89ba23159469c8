package pack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

const (
	formatName    = "jitpack"
	formatVersion = 2
	manifestName  = "manifest.json"
)

type manifest struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Private marks a pack that was written with --keep-private.
	Private bool `json:"private,omitempty"`
	// NoSource marks one that was written with --no-source.
	NoSource   bool        `json:"noSource,omitempty"`
	Recording  recording   `json:"recording"`
	Kernel     *kernel     `json:"kernel,omitempty"`
	Modules    []module    `json:"modules"`
	Processes  []process   `json:"processes"`
	Threads    []thread    `json:"threads,omitempty"`
	Feeds      []feed      `json:"feeds,omitempty"`
	Sources    []source    `json:"sources"`
	SourceMaps []sourceMap `json:"sourceMaps,omitempty"`
}

type recording struct {
	Entry string `json:"entry"`
	// Sites is the entry with the table of sites.
	Sites string `json:"sites,omitempty"`
	// Start and End are the times of the first and the last sample.
	Start    uint64    `json:"start,omitempty,string"`
	End      uint64    `json:"end,omitempty,string"`
	Lost     uint64    `json:"lost,omitempty"`
	Warnings []warning `json:"warnings,omitempty"`
	// These say what the stacks were walked from, which decides the advice for truncated ones.
	Chain    bool   `json:"chain,omitempty"`
	CopySize uint32 `json:"copySize,omitempty"`
	// Damage says, in version 1, what was unreadable in the original.
	Damage []string `json:"damage,omitempty"`
}

// A content is an entry of the archive, or the reason why there is none.
type content struct {
	Entry   string   `json:"entry,omitempty"`
	Missing *absence `json:"missing,omitempty"`
}

type kernel struct {
	BuildID string `json:"buildId,omitempty"`
	content
	Anchor     text     `json:"anchor,omitempty"`
	AnchorAddr address  `json:"anchorAddress,omitzero"`
	Regions    []region `json:"regions,omitempty"`
}

type region struct {
	Path      text    `json:"path"`
	Module    text    `json:"module,omitempty"`
	Generated text    `json:"generated,omitempty"`
	Start     address `json:"start"`
	End       address `json:"end"`
	Base      address `json:"base"`
}

type module struct {
	Path    text   `json:"path"`
	BuildID string `json:"buildId,omitempty"`
	content
	moduleParts
	// Private marks a file that some users could not read.
	Private bool `json:"private,omitempty"`
}

type moduleParts struct {
	// Debug and Lines are the entries of a reduced debug file, in version 1, and of a lineTable.
	Debug    string    `json:"debug,omitempty"`
	Lines    string    `json:"lines,omitempty"`
	Warnings []warning `json:"warnings,omitempty"`
	// Omitted holds the ranges of code that are zeros in the module's entry.
	Omitted []span `json:"omitted,omitempty"`
}

// A span is the bytes of a file from one offset up to another.
type span [2]uint64

type process struct {
	PID      int32     `json:"pid"`
	Name     text      `json:"name,omitempty"`
	Start    uint64    `json:"start,omitempty,string"`
	End      uint64    `json:"end,omitempty,string"`
	Parent   *int      `json:"parent,omitempty"`
	Runtime  string    `json:"runtime,omitempty"`
	Engines  []string  `json:"engines,omitempty"`
	Launched bool      `json:"launched,omitempty"`
	Command  []text    `json:"command,omitempty"`
	Mappings []mapping `json:"mappings"`
	Dumps    []feedUse `json:"dumps"`
	Maps     []feedUse `json:"maps"`
}

type thread struct {
	Process int          `json:"process"`
	TID     int32        `json:"tid"`
	Name    text         `json:"name,omitempty"`
	Earlier []formerName `json:"earlier,omitempty"`
	Start   uint64       `json:"start,omitempty,string"`
	End     uint64       `json:"end,omitempty,string"`
}

type formerName struct {
	Until uint64 `json:"until,string"`
	Name  text   `json:"name"`
}

type mapping struct {
	Module int      `json:"module"`
	Time   uint64   `json:"time,omitempty,string"`
	Start  address  `json:"start"`
	End    address  `json:"end"`
	Offset address  `json:"offset"`
	Bias   *address `json:"bias,omitempty"`
}

// A feed is an image.Feed. Its entry is a jitdump; with NamesOnly, a perf map; with Facts, a file of those.
type feed struct {
	Kind    string `json:"kind"`
	Path    text   `json:"path"`
	PID     int32  `json:"pid"`
	Time    uint64 `json:"time,omitempty,string"`
	Process *int   `json:"process,omitempty"`
	// Runtime is that of its process. Grammar is the runtime that parses its names first.
	Runtime string `json:"runtime,omitempty"`
	Grammar string `json:"grammar,omitempty"`
	content
	NamesOnly bool   `json:"namesOnly,omitempty"`
	Facts     bool   `json:"facts,omitempty"`
	Summary   string `json:"summary,omitempty"`
	// These say what was wrong with the original.
	Damage     text    `json:"damage,omitempty"`
	Untimed    text    `json:"untimed,omitempty"`
	Superseded bool    `json:"superseded,omitempty"`
	Cut        []int32 `json:"cut,omitempty"`
}

// A feedUse is a jitdump or a perf map that a process has.
type feedUse struct {
	Path text  `json:"path"`
	PID  int32 `json:"pid"`
	Feed *int  `json:"feed,omitempty"`
	// In version 1, Started tells apart the programs that had a pid, and so a map's name, in turn.
	Started time.Time `json:"started,omitzero"`
	content
}

type source struct {
	Path text `json:"path"`
	content
	// Modified marks a file that was written to after the program had read it.
	Modified bool `json:"modified,omitempty"`
	// Public marks one that all users could read.
	Public bool `json:"public,omitempty"`
}

// An address is a hexadecimal string, since many JSON readers round large numbers.
type address uint64

func (a address) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%#x", uint64(a)), nil }

func (a *address) UnmarshalText(b []byte) error {
	n, err := strconv.ParseUint(string(b), 0, 64)
	*a = address(n)
	return err
}

// A text is a string, or {"base64": ...} if it is not UTF-8, which JSON would mangle.
type text string

type rawText struct {
	Bytes []byte `json:"base64"`
}

func (t text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(rawText{[]byte(t)})
}

func (t *text) UnmarshalJSON(b []byte) error {
	if n := len(b) - 1; b[0] == '"' && bytes.IndexByte(b, '\\') < 0 {
		*t = text(b[1:n]) // the usual case, which needs no second decoder
		return nil
	}
	if b[0] != '{' {
		return json.Unmarshal(b, (*string)(t))
	}
	var raw rawText
	err := json.Unmarshal(b, &raw)
	*t = text(raw.Bytes)
	return err
}

// An absence is why a file could not be used when the pack was written. As an
// error it leads to the same warning wherever the pack is read.
type absence struct {
	Reason  string `json:"reason"`
	Message text   `json:"message"`
}

var reasons = []struct {
	name string
	err  error
}{
	{"not-found", fs.ErrNotExist},
	{"other-build", image.ErrOtherBuild},
	{"not-elf", objfile.ErrNotELF},
	{"cut-off", io.ErrUnexpectedEOF},
}

func missing(err error) content {
	a := &absence{Reason: "refused", Message: text(err.Error())}
	for _, r := range reasons {
		if errors.Is(err, r.err) {
			a.Reason = r.name
			break
		}
	}
	return content{Missing: a}
}

func (a *absence) Error() string { return string(a.Message) }

func (a *absence) Unwrap() error {
	for _, r := range reasons {
		if r.name == a.Reason {
			return r.err
		}
	}
	return nil
}
