package procfs

// Children returns the pids of each process's children.
func Children() map[int32][]int32 {
	const parentField = 1
	children := map[int32][]int32{}
	names, _ := Names("/proc") // Without it, no child is known.
	for _, name := range names {
		pid := int32(number(name, 10))
		if pid == 0 {
			continue
		}
		if parent, err := statField(pid, parentField); err == nil {
			children[int32(parent)] = append(children[int32(parent)], pid)
		}
	}
	return children
}
