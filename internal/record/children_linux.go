package record

import (
	"fmt"
	"os"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/procfs"
)

// A child is a descendant that ran before the recording.
type child struct{ pid, parent int32 }

// followChildren attaches to the descendants that exist already. Later ones inherit their parents' events,
// so the search is repeated for those that were forked before their parent had any.
func (a *attachment) followChildren() {
	const maxPasses = 4
	family := slices.Clone(a.pids)
	seen := map[int32]bool{int32(os.Getpid()): true}
	for _, pid := range family {
		seen[pid] = true
	}
	for pass, before := 0, 0; pass < maxPasses && len(family) > before; pass++ {
		before = len(family)
		children := procfs.Children()
		for i := 0; i < len(family); i++ {
			for _, pid := range children[family[i]] {
				if !seen[pid] && a.followChild(pid) {
					family = append(family, pid)
					a.children = append(a.children, child{pid, family[i]})
				}
				seen[pid] = true
			}
		}
	}
}

func (a *attachment) followChild(pid int32) (followed bool) {
	if status, _ := procfs.ReadStatus(pid); !status.Alive() {
		return false
	}
	_, err := procfs.Mappings(pid, pid)
	if err == nil {
		err = a.sampler.Attach(pid)
	}
	if err == nil {
		_, _ = a.adopt(pid) // It may just have ended.
		return true
	}
	if status, _ := procfs.ReadStatus(pid); status.Alive() {
		a.Warn(model.Diagnostic{
			Code: "child-not-sampled", Fix: "run jitscope with sudo, or raise ulimit -n if files ran out",
			Message: fmt.Sprintf("process %d (%s) is not sampled: %v", pid, procfs.Name(pid), err),
		})
	}
	return false
}
