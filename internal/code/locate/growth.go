package locate

import (
	"bufio"
	"fmt"
	"io"
)

// GrowthSuffix follows a kept map's name in that of the file with its Growth.
const GrowthSuffix = ".times"

// growthHeader is the first line of such a file. Each further line has the fields of one Growth.
const growthHeader = "jitscope map times 1"

// Growth says that a file reached a size between two times on the recording's clock.
type Growth struct {
	Earliest, Latest uint64
	Size             int64
}

// EncodeGrowth returns the content of a GrowthSuffix file.
func EncodeGrowth(growth []Growth) []byte {
	text := []byte(growthHeader + "\n")
	for _, g := range growth {
		text = fmt.Appendln(text, g.Earliest, g.Latest, g.Size)
	}
	return text
}

// decodeGrowth returns the growth of a file of some size, or nil if a line does not fit it.
func decodeGrowth(src io.Reader, size int64) (growth []Growth) {
	lines := bufio.NewScanner(src)
	if !lines.Scan() || lines.Text() != growthHeader {
		return nil
	}
	var last Growth
	for lines.Scan() {
		var g Growth
		_, err := fmt.Sscanln(lines.Text(), &g.Earliest, &g.Latest, &g.Size)
		inOrder := last.Earliest <= g.Earliest && g.Earliest <= g.Latest && last.Latest <= g.Latest
		if err != nil || !inOrder || g.Size <= last.Size || g.Size > size {
			return nil
		}
		growth = append(growth, g)
		last = g
	}
	return growth
}

// readGrowth returns what the recorder kept beside a map, if anything.
func readGrowth(m *File) []Growth {
	f, _, err := OpenRegular(m.Path+GrowthSuffix, false)
	if err != nil {
		return nil
	}
	defer f.Close()
	return decodeGrowth(f, m.Size)
}
