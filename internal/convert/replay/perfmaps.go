package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
)

// A mapLink is a process's perf map, which is looked for when first needed.
type mapLink struct {
	owner *process
	tried bool
	log   *image.Log // nil if there is no map
}

// A pidMap is the map file of a pid, which several programs may have had in turn.
type pidMap struct {
	parsed *jitcode.Map
	user   *mapLink // the latest program with code in it
}

func (r *replayer) findInMaps(p *process, addr uint64) (*jitcode.Code, *mapLink) {
	for _, link := range p.maps {
		if !link.tried {
			r.openMap(link)
		}
		if link.log != nil && link.log.Map != nil {
			if code := link.log.Map.Find(addr); code != nil {
				return code, link
			}
		}
	}
	return nil, nil
}

// useMap notes that a program has code in its map. The file is then not that of an earlier one.
func (r *replayer) useMap(link *mapLink) *image.Log {
	switch m := r.maps[link.owner.pid]; {
	case m.user == nil || m.user == link:
		m.user = link
	case m.user.owner.row < link.owner.row:
		m.user.log.Superseded, m.user = true, link
	default:
		link.log.Superseded = true
	}
	return link.log
}

// retryMap looks again after a dump has shown where the process writes, and its inner pid.
func (r *replayer) retryMap(p *process) {
	if own := p.maps[0]; own.tried && own.log == nil {
		own.tried, p.id = false, r.cache.newSpace()
	}
}

func (r *replayer) openMap(link *mapLink) {
	link.tried = true
	p := link.owner
	name := fmt.Sprintf("perf-%d.map", p.pid)
	request := locate.Request{Kind: locate.PerfMap, Path: "/tmp/" + name, PID: p.pid, Started: r.wallTime(p.start)}
	for _, dump := range p.program.Logs {
		if dump.Request.Kind == locate.Dump && dump.Program == p.program {
			dir, base := path.Split(dump.Request.Path)
			inner, _, _ := strings.Cut(strings.TrimPrefix(base, "jit-"), ".")
			// The inner pid's name has no folder: in this machine's /tmp it would be another process's.
			request.Aliases = append(request.Aliases, dir+name, "perf-"+inner+".map")
		}
	}
	file, err := r.images.Files.Find(request, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	link.log = &image.Log{Request: request, Program: p.program, Err: err}
	r.images.AddLog(link.log)
	if err != nil {
		return
	}
	m := r.maps[p.pid]
	if m == nil || m.parsed.File.Path != file.Path {
		m = &pidMap{parsed: jitcode.ReadMap(file)}
		r.maps[p.pid] = m
	}
	link.log.Map, link.log.Source = m.parsed, m.parsed.Source
}
