package held

import (
	"encoding/binary"
	"io"
	"os"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// maxBuildID is what a mapping's record has room for.
const maxBuildID = 20

func buildID(f io.ReaderAt, size int64) []byte {
	object, err := objfile.Open(f, size)
	if err != nil || len(object.BuildID) > maxBuildID {
		return nil
	}
	return object.BuildID
}

// KernelBuildID returns the running kernel's build id, or nil.
func KernelBuildID() []byte {
	notes, _ := os.ReadFile("/sys/kernel/notes") // without it there are no notes
	const header, gnuBuildID = 12, 3
	for o := binary.NativeEndian; len(notes) >= header; {
		nameSize, size := uint64(o.Uint32(notes)), uint64(o.Uint32(notes[4:]))
		start := header + (nameSize+3)&^3
		if start+size > uint64(len(notes)) {
			break
		}
		if o.Uint32(notes[8:]) == gnuBuildID && string(notes[header:header+nameSize]) == "GNU\x00" {
			return notes[start : start+size]
		}
		notes = notes[min(start+(size+3)&^3, uint64(len(notes))):]
	}
	return nil
}
