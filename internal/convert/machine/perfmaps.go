package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
)

// A perfMap is a process's map, which is looked for when first needed.
type perfMap struct {
	owner   *Process
	tried   bool
	feed    *image.Feed // nil if there is no map
	written time.Time
}

// A pidMap is the map file of a pid, which several programs may have had in turn.
type pidMap struct {
	catalog *jitcode.Catalog
	user    *perfMap // the latest program with code in it
}

// open returns the map's feed if it can be read, or nil.
func (m *perfMap) open() *image.Feed {
	if !m.tried {
		m.tried = true
		m.feed, m.written = m.owner.findMap()
	}
	if m.feed == nil || m.feed.Err != nil {
		return nil
	}
	return m.feed
}

// use notes that a program has code in its map. The file is then not that of an earlier one.
func (m *perfMap) use() {
	switch file := m.owner.machine.maps[m.owner.PID]; {
	case file.user == nil || file.user == m:
		file.user = m
	case file.user.owner.Number < m.owner.Number:
		file.user.feed.Superseded = true
		file.user = m
	default:
		m.feed.Superseded = true
	}
}

// retryMap looks again after a dump has shown where the process writes, and its inner pid.
func (p *Process) retryMap() {
	for _, l := range p.layers {
		if m := l.perfMap; m != nil && m.owner == p && m.tried && m.feed == nil {
			m.tried = false
			p.space = p.machine.cache.newSpace()
		}
	}
}

func (p *Process) findMap() (_ *image.Feed, written time.Time) {
	m, name := p.machine, fmt.Sprintf("perf-%d.map", p.PID)
	request := locate.Request{Kind: locate.PerfMap, Path: "/tmp/" + name, PID: p.PID, Started: m.date(p.Start)}
	for _, dump := range p.Feeds {
		if dump.Request.Kind == locate.Dump && dump.Program == p.Program {
			dir, base := path.Split(dump.Request.Path)
			inner, _, _ := strings.Cut(strings.TrimPrefix(base, "jit-"), ".")
			// The inner pid's name has no folder: in this machine's /tmp it would be another process's.
			request.Aliases = append(request.Aliases, dir+name, "perf-"+inner+".map")
		}
	}
	file, err := m.images.Files.Find(request, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, written
	}
	feed := &image.Feed{Request: request, Program: p.Program, Err: err}
	if refusal, ok := errors.AsType[locate.Refusal](err); ok {
		feed.Request.Path = refusal.Path
	}
	if err == nil {
		feed.Request.Path, written = file.Path, file.ModTime
		if known := m.maps[p.PID]; known == nil || known.catalog.Path != file.Path {
			m.maps[p.PID] = &pidMap{catalog: jitcode.ReadMap(p.translated(file))}
		}
		feed.Catalog = m.maps[p.PID].catalog
	}
	m.images.AddFeed(feed)
	return feed, written
}

// translated returns a perf map for a log that the runtime wrote in its place. When that grew says
// nothing, since logs are buffered.
func (p *Process) translated(file *locate.File) *locate.File {
	if p.Runtime == nil || p.Runtime.TranslateMap == nil {
		return file
	}
	if lines := p.Runtime.TranslateMap(file.Reader()); lines != nil {
		return locate.InMemory(file.Path, lines)
	}
	return file
}
