package reading

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A file has the facts of all programs that had one pid.
type file struct {
	path string
	// journal is nil while no program has the pid.
	journal *jitcode.Journal
	// content takes the place of the file under Options.Windows.
	content []byte
	written bool
	// failed is set if a reader has given up, and broken if the file lacks a part.
	failed, broken bool
}

func (f *Follower) fileOf(pid int32) *file {
	if f.files[pid] == nil {
		f.files[pid] = &file{path: filepath.Join(f.Folder, runtimes.FactsName(pid))}
	}
	found := f.files[pid]
	if found.journal == nil && found.written {
		found.resume()
	}
	found.journal, found.failed = jitcode.NewJournal(found.journal), false
	return found
}

// resume serves a pid that is used again.
func (f *file) resume() {
	var err error
	content := f.content
	if content == nil {
		content, err = os.ReadFile(f.path)
	}
	if err == nil {
		f.journal, err = jitcode.ResumeJournal(content)
	}
	f.broken = f.broken || err != nil
}

// release frees the memory of a process that has ended.
func (f *file) release() {
	f.journal.Discard()
	f.journal = nil
}

// save appends what is new, so that a recorder that is killed leaves its facts too.
func (f *Follower) save(p *process) {
	file := p.file
	if file.broken || len(file.journal.Codes) == 0 {
		return
	}
	encoded := file.journal.Take()
	if len(encoded) == 0 {
		return
	}
	if f.Windows {
		file.content = append(file.content, encoded...)
	} else if err := appendTo(file.path, encoded); err != nil {
		file.broken = true
		f.warn(model.Diagnostic{
			Code: "spool-failed", Message: "later code has no names: " + err.Error(),
			Fix: "free some space, or put the recording on another disk with TMPDIR or -o NAME.data",
		})
	}
	file.written = true
}

func appendTo(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
