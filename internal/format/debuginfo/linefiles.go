package debuginfo

import (
	"path"
	"strings"
	"sync"
)

// A lineHeader says how a unit's line program is encoded, and which files it numbers.
type lineHeader struct {
	format
	start, end              uint64 // of the program in .debug_line
	step                    uint64 // the size of the smallest instruction
	lineBase                int8
	lineRange, firstSpecial uint8
	operands                []byte // for each standard opcode, how many

	dirs []value
	mu   sync.Mutex
	// files are numbered from 0. Before version 5, the first is no file.
	files []sourceFile
}

type sourceFile struct {
	name value
	dir  uint64
	path string // once it has been asked for
}

// readLineHeader returns nil if the unit has no usable lines.
func (u *unit) readLineHeader() *lineHeader {
	if !u.root[atStmtList].present() {
		return nil
	}
	s, offset := &u.info.lines, u.root[atStmtList].n
	h := &lineHeader{format: u.format}
	c := s.cursor(offset, 32)
	var length uint64
	length, h.offsetSize = c.length()
	h.end = offset + uint64(c.pos) + length
	h.version = uint16(c.fixed(2))
	if h.version >= 5 {
		c.skip(2) // the sizes of addresses and segments
	}
	size := c.fixed(h.offsetSize)
	origin := offset + uint64(c.pos)
	h.start = origin + size
	if c.short || h.version < 2 || h.version > 5 || length > s.size || size > length || h.start > h.end ||
		h.end > s.size {
		s.damaged(offset, "an unreadable header")
		return nil
	}
	c = s.cursor(origin, size)
	h.step = uint64(c.u8())
	if h.version >= 4 {
		c.skip(1) // operations in an instruction
	}
	c.skip(1) // whether rows start as statements
	h.lineBase, h.lineRange, h.firstSpecial = int8(c.u8()), c.u8(), c.u8()
	h.operands = append([]byte{0}, c.bytes(uint64(h.firstSpecial-1))...)
	if h.version >= 5 {
		for _, dir := range h.readFiles(&c, origin) {
			h.dirs = append(h.dirs, dir.name)
		}
		h.files = h.readFiles(&c, origin)
	} else {
		h.readOldFiles(&c, origin)
	}
	if c.short || h.lineRange == 0 || h.firstSpecial == 0 {
		s.damaged(offset, "an unreadable header")
		return nil
	}
	return h
}

// readFiles reads a list of folders or files of DWARF 5.
func (h *lineHeader) readFiles(c *cursor, origin uint64) (files []sourceFile) {
	const contentPath, contentDir = 1, 2
	type column struct {
		content uint64
		form    form
	}
	columns := make([]column, c.u8())
	for i := range columns {
		columns[i] = column{c.uleb(), form(c.uleb())}
	}
	count := min(c.uleb(), uint64(len(c.data)))
	for files = make([]sourceFile, 0, min(count, 1024)); count > 0 && !c.short; count-- {
		var f sourceFile
		for _, col := range columns {
			switch v := c.value(h.format, col.form, h.size(col.form)); col.content {
			case contentPath:
				f.name = v
				if v.form == formString {
					f.name.n += origin
				}
			case contentDir:
				f.dir = v.n
			}
		}
		files = append(files, f)
	}
	return files
}

func (h *lineHeader) readOldFiles(c *cursor, origin uint64) {
	h.dirs, h.files = []value{{}}, []sourceFile{{}}
	for start := c.pos; len(c.text()) > 0; start = c.pos {
		h.dirs = append(h.dirs, value{formString, origin + uint64(start)})
	}
	for h.readOldFile(c, origin) {
		continue
	}
}

func (h *lineHeader) readOldFile(c *cursor, origin uint64) bool {
	name := value{formString, origin + uint64(c.pos)}
	if len(c.text()) == 0 {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.files = append(h.files, sourceFile{name: name, dir: c.uleb()})
	c.uleb() // its time
	c.uleb() // its size
	return true
}

// file returns the path of the file with a number, or "".
func (u *unit) file(number value) string {
	if !number.present() {
		return ""
	}
	u = u.home
	h := u.header()
	if h == nil {
		return ""
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if number.n >= uint64(len(h.files)) {
		return ""
	}
	f := &h.files[number.n]
	if f.path != "" {
		return f.path
	}
	name := u.text(f.name, &u.info.lines)
	if name == "" {
		return ""
	}
	if f.dir < uint64(len(h.dirs)) {
		name = under(u.text(h.dirs[f.dir], &u.info.lines), name)
	}
	if h.version < 5 || f.dir != 0 { // otherwise that was the compiler's folder already
		dir := u.text(u.root[atCompDir], &u.info.entries)
		if dir == "" && len(h.dirs) > 0 {
			dir = u.text(h.dirs[0], &u.info.lines)
		}
		name = under(dir, name)
	}
	f.path = clean(name)
	return f.path
}

func under(dir, name string) string {
	if dir == "" || path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// clean gives a header one path, by whatever way units came to include it.
func clean(name string) string {
	cleaned := path.Clean(name)
	// A compiler run from /bin reaches its headers through the link from /lib to /usr/lib.
	if strings.HasPrefix(cleaned, "/include/") && strings.Contains(name, "/lib/gcc/") {
		return "/usr" + cleaned
	}
	return cleaned
}
