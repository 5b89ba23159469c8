package procfs

// IsFork reports whether a process still runs the program from which it was forked.
func IsFork(pid int32) bool {
	const flagsField, forkedWithoutExec = 6, 0x40
	flags, err := statField(pid, flagsField)
	return err == nil && flags&forkedWithoutExec != 0
}

// ForkedFrom returns the process that a process is a copy of, or 0 if that has ended or runs another program now.
func ForkedFrom(pid int32) int32 {
	const parentField, stackField = 1, 25
	parent, _ := statField(pid, parentField) // It is 0 after an error, as are the next two.
	stack, _ := statField(pid, stackField)
	parentStack, _ := statField(int32(parent), stackField)
	// Each exec puts the stack at a new, random address.
	if !IsFork(pid) || stack == 0 || stack != parentStack {
		return 0
	}
	return int32(parent)
}
