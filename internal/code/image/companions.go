package image

import (
	"bytes"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// companions is the debuginfo.Files of a file with DWARF.
type companions struct {
	*debugData
	of           debugFile
	splitMissing sync.Once // a program can have thousands of such files
}

func anyFile(*objfile.File) bool { return true }

func (c *companions) Shared() *objfile.File {
	link, id := c.of.object.SharedLink()
	if len(id) == 0 {
		return nil
	}
	r := locate.Request{Kind: locate.DebugFile, Path: c.of.path, Link: link, BuildID: id}
	found, problem := c.find(r, func(other *objfile.File) bool {
		ownLink, ownID := other.SharedLink()
		return bytes.Equal(other.BuildID, id) || ownLink == "" && bytes.Equal(ownID, id)
	}, anyFile)
	if found.object == nil && problem.Code == "" {
		problem = model.Diagnostic{
			Code: "missing-debug-file", Path: link, Message: "it was not found, so some inlined functions are left out",
			Fix: "install the whole debug package, or put the file in a folder given with --symbol-dir",
		}
	}
	c.report(problem)
	return found.object
}

func (c *companions) Bundle(accept func(*objfile.File) bool) {
	binary := c.binary.file.Path
	_, problem := c.find(locate.Request{
		Kind: locate.DebugFile, Path: binary, Link: path.Base(binary) + ".dwp",
	}, anyFile, accept)
	c.report(problem)
}

func (c *companions) Split(name string, accept func(*objfile.File) bool) {
	r := locate.Request{Kind: locate.DebugFile, Path: c.binary.file.Path, Link: name}
	if found, _ := c.find(r, anyFile, accept); found.object == nil {
		c.splitMissing.Do(func() {
			c.report(model.Diagnostic{
				Code: "missing-debug-file", Path: c.binary.Request.Path,
				Message: "some of its .dwo files were not found or are of another build, so inlined functions " +
					"are left out",
				Fix: "put them, or " + c.binary.Name + ".dwp, in a folder given with --symbol-dir",
			})
		})
	}
}

var keptNames = map[string]string{"libc.so.6": "libc", "ld-linux-x86-64.so.2": "ld", "ld-linux-aarch64.so.1": "ld"}

// Kept implements debuginfo.Keeper. The C library and its loader are in every profile, and to unpack their debug
// data is a tenth of a short conversion. Only the system's own files are kept, so no other can pass for them later.
func (c *companions) Kept(section string, size uint64) (*io.SectionReader, func([]byte)) {
	isSystems := strings.HasPrefix(path.Clean(c.of.path), locate.SystemDebugDir+"/")
	name := keptNames[c.binary.Name]
	if name == "" || !isSystems || len(c.of.object.BuildID) == 0 || size > locate.MaxMemo {
		return nil, nil
	}
	memo := locate.NewMemo(name+section, c.of.object.BuildID)
	if content := memo.Open(); content != nil && uint64(content.Size()) == size {
		return content, nil
	}
	if !memo.CanStore() {
		return nil, nil
	}
	return nil, memo.Store
}
