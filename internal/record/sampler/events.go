package sampler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

var aliases = map[string]string{
	"cpu-cycles": "cycles", "branch-instructions": "branches", "faults": "page-faults", "cs": "context-switches",
	"migrations": "cpu-migrations", "idle-cycles-frontend": "stalled-cycles-frontend",
	"idle-cycles-backend": "stalled-cycles-backend",
}

// EventNames lists the events that can be sampled.
func EventNames() []string {
	software := perfdata.GenericEvents[perfdata.TypeSoftware]
	return slices.Concat(perfdata.GenericEvents[perfdata.TypeHardware], software[:slices.Index(software, "dummy")])
}

// ParseEvent reads an event as perf spells it, with ":u" for user code only.
func ParseEvent(text string) (*perfdata.Event, error) {
	name, userOnly := strings.CutSuffix(text, ":u")
	if alias, ok := aliases[name]; ok {
		name = alias
	}
	for kind, names := range perfdata.GenericEvents {
		if config := slices.Index(names, name); config >= 0 && slices.Contains(EventNames(), name) {
			event := &perfdata.Event{Name: name, Attr: perfdata.Attr{Type: uint32(kind), Config: uint64(config)}}
			if userOnly {
				event.Flags = perfdata.FlagExcludeKernel
			}
			return event, nil
		}
	}
	return nil, fmt.Errorf("there is no event %q; choose one of %s", text, strings.Join(EventNames(), ", "))
}

// DeniedError says why the kernel does not let this user sample, and what would change that.
type DeniedError struct{ Cause, Fix string }

func (e *DeniedError) Error() string { return "sampling is denied: " + e.Cause + "; fix: " + e.Fix }

// A standing is what decides whether a process may sample.
type standing struct {
	paranoid int
	// privileged is set if it has CAP_SYS_ADMIN outside any user namespace.
	// Where the sysctl can be above 2, nothing less gets past it.
	privileged bool
	seccomp    bool
}

// denial tells the causes apart. The sysctl answers EACCES, or EPERM on some distributions, and seccomp EPERM
// or ENOSYS.
func (s standing) denial(isEACCES, isENOSYS bool) *DeniedError {
	const lowerIt = "sudo sysctl kernel.perf_event_paranoid=2"
	bySysctl := s.paranoid > 2 && !s.privileged
	switch {
	case s.seccomp && (!isEACCES || !bySysctl):
		fix := "start the container with --cap-add PERFMON or --security-opt seccomp=unconfined, or record it " +
			"from the host with -p"
		if bySysctl {
			fix += "; on the host, also run " + lowerIt
		}
		return &DeniedError{"a seccomp profile, such as a container's, blocks perf_event_open", fix}
	case isENOSYS:
		return &DeniedError{
			"this kernel or sandbox has no perf_event_open", "use a kernel built with CONFIG_PERF_EVENTS=y",
		}
	case bySysctl:
		return &DeniedError{
			fmt.Sprintf("the sysctl kernel.perf_event_paranoid is %d", s.paranoid),
			"run " + lowerIt + " on the host, or run jitscope there with sudo; CAP_PERFMON is not enough",
		}
	}
	return &DeniedError{
		"a security module, such as SELinux or AppArmor, refuses perf_event_open",
		"allow perf events in its policy (the audit log names the rule), or run jitscope with sudo",
	}
}
