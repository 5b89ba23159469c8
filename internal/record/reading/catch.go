package reading

import "github.com/jitscope/jitscope/internal/runtimes"

func (p *process) isTeller() bool {
	if p == nil {
		return false
	}
	_, ok := p.reader.(runtimes.Teller)
	return ok
}

// Catch is called as soon as possible after a sample. It has the thread's frames read
// if they are not on its stack, and reports whether that is so. The times are on the samples' clock.
func (f *Follower) Catch(pid, tid int32, sampled, now uint64) bool {
	p := f.living[pid]
	if !p.isTeller() {
		return false
	}
	p.memory.Forget()
	p.reader.(runtimes.Teller).Catch(tid, sampled, now)
	return true
}
