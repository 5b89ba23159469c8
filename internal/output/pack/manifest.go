// Package pack writes and reads .jitpack archives: a recording with all that it
// takes to convert it on another machine. An open pack is a locate.Locator, so
// it goes through the same pipeline as the files that it stands for.
//
// The format is frozen, and docs/packs.md describes it. A field may be added
// if readers that ignore it stay right; any other change needs a new version.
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
	formatVersion = 1
	manifestName  = "manifest.json"
)

type manifest struct {
	Format    string    `json:"format"`
	Version   int       `json:"version"`
	Recording recording `json:"recording"`
	Kernel    *kernel   `json:"kernel,omitempty"`
	Modules   []module  `json:"modules"`
	Processes []process `json:"processes"`
	Sources   []source  `json:"sources"`
}

type recording struct {
	Entry string `json:"entry"`
	// Damage says what was unreadable in the original, since the copy is sound.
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
}

type module struct {
	Path    text   `json:"path"`
	BuildID string `json:"buildId,omitempty"`
	content
	moduleParts
}

type moduleParts struct {
	// Debug and Lines are the entries of a reduced debug file, and of a lineTable.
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
	Mappings []mapping `json:"mappings"`
	Dumps    []log     `json:"dumps"`
	Maps     []log     `json:"maps"`
}

type mapping struct {
	Module int      `json:"module"`
	Time   uint64   `json:"time,omitempty,string"`
	Start  address  `json:"start"`
	End    address  `json:"end"`
	Offset address  `json:"offset"`
	Bias   *address `json:"bias,omitempty"`
}

// A log is a jitdump or a perf map.
type log struct {
	Path text  `json:"path"`
	PID  int32 `json:"pid"`
	// Started tells apart the programs that had a pid, and so a map's name, in turn.
	Started time.Time `json:"started,omitzero"`
	content
}

type source struct {
	Path text `json:"path"`
	content
	// Modified marks a file that was written to after the recording.
	Modified bool `json:"modified,omitempty"`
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
