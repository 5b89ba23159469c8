package otlp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

func add(t *testing.T, q *Queue, windows int) {
	p := profile(t)
	for range windows {
		if err := q.Add(p); err != nil {
			t.Fatal(err)
		}
	}
}

// lastOf returns the message of the last warning with a code.
func lastOf(warnings chan model.Diagnostic, code string) (message string) {
	for len(warnings) > 0 {
		if d := <-warnings; d.Code == code {
			message = d.Message
		}
	}
	return message
}

func TestWindowsWaitForTheCollectorWithinTheBound(t *testing.T) {
	var isUp atomic.Bool
	var taken atomic.Int32
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isUp.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		taken.Add(1)
	}))
	defer s.Close()
	c, p := configure(t, s.URL), profile(t)
	defer func(old int) { maxQueued = old }(maxQueued)
	_ = c.eachRequest(&p, time.Now(), func(r request) error {
		maxQueued = 3*len(r.body) + 100
		return nil
	})
	warnings := make(chan model.Diagnostic, 100)
	q := c.NewQueue(func(d model.Diagnostic) { warnings <- d })
	add(t, q, 10)
	isUp.Store(true)
	if totals := q.Close(t.Context()); totals != (Totals{Sent: 3, Dropped: 7, Samples: 9000}) || taken.Load() != 3 {
		t.Errorf("%+v, and the collector took %d", totals, taken.Load())
	}
	if said := lastOf(warnings, "otlp-dropped"); !strings.HasPrefix(said, "7 windows have been dropped") {
		t.Errorf("the last warning is %q", said)
	}
}

func TestARefusedWindowDoesNotHoldUpTheNext(t *testing.T) {
	s := serve(t, answer(http.StatusBadRequest, nil))
	warnings := make(chan model.Diagnostic, 100)
	q := configure(t, s.URL).NewQueue(func(d model.Diagnostic) { warnings <- d })
	add(t, q, 2)
	totals := q.Close(t.Context())
	if said := lastOf(warnings, "otlp-dropped"); totals.Sent != 1 || !strings.Contains(said, "400") {
		t.Errorf("%+v, and the warning %q", totals, said)
	}
}

func TestClosingGivesUpOnACollectorThatIsDown(t *testing.T) {
	s := serve(t, answer(http.StatusServiceUnavailable, nil, "Retry-After", "3000"))
	warnings := make(chan model.Diagnostic, 100)
	q := configure(t, s.URL).NewQueue(func(d model.Diagnostic) { warnings <- d })
	add(t, q, 2)
	if d := <-warnings; d.Code != "otlp-waiting" {
		t.Errorf("the first warning is %v", d)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	totals := q.Close(ctx)
	if said := lastOf(warnings, "otlp-dropped"); totals != (Totals{Dropped: 2}) || !strings.Contains(said, "503") {
		t.Errorf("%+v, and the warning %q", totals, said)
	}
}
