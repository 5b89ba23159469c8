package hotspot

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/format/binread"
)

const (
	mostThreads = 1 << 16
	// A thread's name is among the first fields of its object.
	threadFields = 256
	stringFields = 32
)

// A threadList finds the names of Java's threads. It follows only pointers whose target has the right class.
type threadList struct {
	*vm
	list, length, array, next   field
	osThread, tid, threadObject field
	// These expand a 32-bit pointer.
	objects, classes compression
	isCompact        bool // The class is in an object's first word.

	byTID map[int32]uint64
	round int
	// refresh reads the compressions.
	refresh func()
}

type compression struct {
	isOn        bool
	base, shift uint64
}

func newThreadList(v *vm, t *tables, flags map[string]flag) *threadList {
	l := &threadList{
		vm: v, list: t.optional("ThreadsSMRSupport::_java_thread_list", "Threads::_thread_list"),
		length: t.optional("ThreadsList::_length"), array: t.optional("ThreadsList::_threads"),
		next: t.optional("JavaThread::_next"), osThread: t.optional("Thread::_osthread", "JavaThread::_osthread"),
		tid: t.optional("OSThread::_thread_id"), threadObject: t.optional("JavaThread::_threadObj"),
		isCompact: v.isOn(flags["UseCompactObjectHeaders"]),
	}
	// The heap is placed only after the first stubs are made, so these are read with the list.
	l.refresh = func() {
		read := func(class, old, option string) compression {
			part := func(name string) uint64 {
				return v.get(0, t.optional(class+"::"+name, class+"::"+old+"."+name, "Universe::"+old+"."+name))
			}
			// A VM without the option always compresses.
			return compression{flags[option].addr == 0 || v.isOn(flags[option]), part("_base"), part("_shift") % 64}
		}
		l.objects = read("CompressedOops", "_narrow_oop", "UseCompressedOops")
		l.classes = read("CompressedKlassPointers", "_narrow_klass", "UseCompressedClassPointers")
	}
	return l
}

func (l *threadList) tidOf(thread uint64) int32 {
	return int32(l.get(l.get(thread, l.osThread), l.tid))
}

// find returns a JavaThread, or 0 for one of the VM's own.
func (l *threadList) find(tid int32, round int) uint64 {
	if thread := l.byTID[tid]; thread != 0 && l.tidOf(thread) == tid {
		return thread
	}
	if l.round == round {
		return 0
	}
	l.refresh()
	l.round, l.byTID = round, map[int32]uint64{}
	list := l.get(0, l.list)
	if l.array.exists() {
		for i := range min(l.get(list, l.length), mostThreads) {
			thread := l.Word(l.get(list, l.array) + 8*i)
			l.byTID[l.tidOf(thread)] = thread
		}
		return l.byTID[tid]
	}
	for thread, n := list, 0; thread != 0 && n < mostThreads; thread, n = l.get(thread, l.next), n+1 {
		l.byTID[l.tidOf(thread)] = thread
	}
	return l.byTID[tid]
}

func (l *threadList) headerSize() uint64 {
	switch {
	case l.isCompact:
		return 8
	case l.classes.isOn:
		return 12
	}
	return 16
}

func (l *threadList) classOf(object uint64) string {
	const compactShift = 42
	class := l.Word(object + 8)
	if l.isCompact {
		class = l.classes.base + l.Word(object)>>compactShift<<l.classes.shift
	} else if l.classes.isOn {
		class = l.classes.base + l.Uint(object+8, 4)<<l.classes.shift
	}
	return l.symbol(l.get(class, l.className))
}

// member returns the first object of one of the classes that an object refers to, or 0.
func (l *threadList) member(object, reach uint64, classes ...string) uint64 {
	size := uint64(8)
	if l.objects.isOn {
		size = 4
	}
	for at := (l.headerSize() + size - 1) / size * size; at < reach; at += size {
		target := l.Uint(object+at, int(size))
		if target != 0 && l.objects.isOn {
			target = l.objects.base + target<<l.objects.shift
		}
		if target != 0 && slices.Contains(classes, l.classOf(target)) {
			return target
		}
	}
	return 0
}

func (l *threadList) name(tid int32, shortName string, round int) string {
	thread := l.find(tid, round)
	if thread == 0 || tid == 0 {
		return ""
	}
	object := l.Word(thread + l.threadObject.at)
	if l.threadObject.typeName == "OopHandle" {
		object = l.Word(object)
	}
	text := l.member(object, threadFields, "java/lang/String")
	array := l.member(text, stringFields, "[B", "[C")
	if text == 0 || array == 0 {
		return ""
	}
	length, start := l.Uint(array+l.headerSize(), 4), array+l.headerSize()+4
	if l.headerSize() == 16 && l.Uint(start, 4) == 0 {
		start += 4 // Older VMs pad the length.
	}
	if l.classOf(array) == "[C" {
		return fromUTF16(l.Bytes(start, 2*min(length, maxName)))
	}
	return fromBytes(l.Bytes(start, min(length, maxName)), shortName)
}

func fromUTF16(b []byte) string {
	var units []uint16
	for ; len(b) >= 2; b = b[2:] {
		units = append(units, binread.Little.U16(b))
	}
	return string(utf16.Decode(units))
}

// fromBytes decodes Latin-1 or UTF-16. The kernel's start of the name tells which, and ASCII needs no telling.
func fromBytes(b []byte, shortName string) string {
	var latin []rune
	isASCII := true
	for _, c := range b {
		latin = append(latin, rune(c))
		isASCII = isASCII && c >= ' ' && c < utf8.RuneSelf
	}
	const surelyKept = 6
	start := shortName[:min(len(shortName), surelyKept)]
	for _, name := range []string{string(latin), fromUTF16(b)} {
		if start != "" && strings.HasPrefix(name, start) && !strings.Contains(name, "\x00") {
			return name
		}
	}
	if isASCII {
		return string(b)
	}
	return ""
}

// roles has the starts of the names of the VM's own threads.
var roles = map[string][]string{
	"collector": {
		"GC Thread#", "GC task thread", "Gang worker", "G1 ", "ParGC Thread", "CMS ", "Concurrent Mark", "ZWorker",
		"ZDriver", "ZDirector", "ZStat", "ZUnmapper", "ZUncommitter", "XWorker", "XDriver", "Shenandoah",
	},
	"compiler": {"C1 CompilerThre", "C2 CompilerThre", "C1 Comp..", "C2 Comp..", "JVMCI", "Sweeper thread"},
	"runtime": {
		"VM Thread", "VM Periodic Tas", "Service Thread", "Signal Dispatch", "Monitor Deflati", "Reference Handl",
		"Notification Th", "Attach Listener", "JFR ",
	},
}

func threadRole(name string) string {
	for role, starts := range roles {
		if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) }) {
			return role
		}
	}
	return ""
}
