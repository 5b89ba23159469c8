package hotspot

// A flag is one of the VM's -XX options.
type flag struct {
	addr uint64
	// isDefault is set if nobody has given it a value.
	isDefault bool
}

// readFlags returns the VM's options by name. It is empty for a VM that does not describe them.
func (v *vm) readFlags(t *tables) map[string]flag {
	const originBits = 0xf
	class := "JVMFlag"
	if t.sizes[class] == 0 {
		class = "Flag"
	}
	flags := map[string]flag{}
	first, count := v.get(0, t.optional(class+"::flags")), v.get(0, t.optional(class+"::numFlags"))
	name, addr, state := t.optional(class+"::_name"), t.optional(class+"::_addr"), t.optional(class+"::_flags")
	for i := range min(count, maxEntries) {
		entry := first + i*t.sizes[class]
		flags[v.CString(v.get(entry, name), maxName)] = flag{
			addr: v.get(entry, addr), isDefault: state.exists() && v.get(entry, state)&originBits == 0,
		}
	}
	return flags
}

func (v *vm) isOn(f flag) bool { return f.addr != 0 && v.Uint(f.addr, 1) == 1 }
