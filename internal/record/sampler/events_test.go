package sampler

import (
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

func TestParseEvent(t *testing.T) {
	e, err := ParseEvent("faults:u")
	if err != nil || e.Name != "page-faults" || e.Type != perfdata.TypeSoftware || e.Config != 2 ||
		e.Flags != perfdata.FlagExcludeKernel {
		t.Errorf("got %+v, %v", e, err)
	}
	for _, name := range []string{"", "dummy", "cycles:k", "sched:sched_switch"} {
		if _, err := ParseEvent(name); err == nil {
			t.Errorf("%q is taken for an event", name)
		}
	}
}

func TestDenialNamesItsCauseAndFix(t *testing.T) {
	for _, test := range []struct {
		standing
		errno, cause, fix string
	}{
		{standing{paranoid: 3}, "EACCES", "perf_event_paranoid is 3", "sysctl kernel.perf_event_paranoid=2"},
		{
			standing{paranoid: 4, seccomp: true}, "EACCES", "perf_event_paranoid is 4",
			"sysctl kernel.perf_event_paranoid=2",
		},
		{standing{paranoid: 3}, "EACCES", "perf_event_paranoid is 3", "CAP_PERFMON is not enough"},
		{standing{paranoid: 2, seccomp: true}, "EPERM", "seccomp", "--cap-add PERFMON"},
		{standing{paranoid: 4, seccomp: true}, "EPERM", "seccomp", "also run sudo sysctl"},
		{standing{paranoid: 2, seccomp: true}, "ENOSYS", "seccomp", "seccomp=unconfined"},
		{standing{paranoid: 2}, "ENOSYS", "has no perf_event_open", "CONFIG_PERF_EVENTS"},
		{standing{paranoid: 3, privileged: true}, "EACCES", "security module", "policy"},
	} {
		if got := test.denial(test.errno == "EACCES", test.errno == "ENOSYS"); !strings.Contains(got.Cause,
			test.cause) || !strings.Contains(got.Fix, test.fix) {
			t.Errorf("%+v: %v", test, got)
		}
	}
}
