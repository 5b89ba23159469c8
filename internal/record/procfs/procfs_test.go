package procfs

import (
	"reflect"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

func TestStatus(t *testing.T) {
	got := parseStatus("Name:\tmy: app\nState:\tZ " +
		"(zombie)\nTgid:\t900\nUid:\t1\t2\t3\t4\nGroups:\t\nNStgid:\t900\t7\t1\n" +
		"NSpgid:\t80\t0\t0\nThreads:\t2\nSigCgt:\t0000000000000004\nSeccomp:\t2\n")
	want := Status{
		State: 'Z', PID: 900, InnerPID: 1, Group: 80, Threads: 2, UIDs: []uint32{1, 2, 3, 4}, Caught: 4, Seccomp: true,
	}
	if !reflect.DeepEqual(got, want) || !got.Alive() {
		t.Errorf("got %+v, want %+v, alive through its other thread", got, want)
	}
}

func TestMappings(t *testing.T) {
	got := parseMappings(9,
		"1000-3000 r-xp 00002000 fe:01 77       /my app/a\\012b (deleted)\n4000-5000 rwxs 00000000 00:00 0 "+
			"\n6000-7000 r-xp 00000000 00:00 0   [anon:v8]\n")
	want := []perfdata.Mmap{
		{
			PID: 9, TID: 9, Addr: 0x1000, Size: 0x2000, Offset: 0x2000, Major: 0xfe, Minor: 1, Inode: 77, Prot: 5,
			Flags: 2, Path: "/my app/a\nb (deleted)",
		},
		{PID: 9, TID: 9, Addr: 0x4000, Size: 0x1000, Prot: 7, Flags: 1, Path: "//anon"},
		{PID: 9, TID: 9, Addr: 0x6000, Size: 0x1000, Prot: 5, Flags: 2, Path: "//anon"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
