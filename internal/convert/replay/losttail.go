package replay

// outdated reports whether a dump's code at an address has been replaced by code that
// the dump lacks. A killed runtime loses the end of its dump, but its map goes on.
func (r *replayer) outdated(p *process, c placedCode, addr uint64) bool {
	if !p.pastDump {
		return false
	}
	code, log := r.codeOf(c)
	if log.Source.Damage == nil {
		return false
	}
	now, link := r.findInMaps(p, addr)
	if now == nil {
		return false
	}
	name := code.Name()
	return now.Name() != name && link.log.Map.Lists(c.base, name)
}

// noteLostTail is called once a process has come to the last event of a dump.
func (r *replayer) noteLostTail(p *process, d *dumpCursor) {
	if d.log.Source.Damage != nil {
		p.pastDump, p.id = true, r.cache.newSpace()
	}
}
