package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type debugServer struct {
	*httptest.Server
	asked atomic.Int32
}

func newDebugServer(t *testing.T, handle http.HandlerFunc) *debugServer {
	s := &debugServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.asked.Add(1)
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func servePath(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }

func useServers(t *testing.T, urls ...string) (cache string) {
	cache = t.TempDir()
	t.Setenv("DEBUGINFOD_URLS", strings.Join(urls, " "))
	t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
	t.Setenv("DEBUGINFOD_TIMEOUT", "0")
	t.Setenv("DEBUGINFOD_MAXSIZE", "")
	return cache
}

func newClient(ctx context.Context, t *testing.T) *Debuginfod {
	d := NewDebuginfod(ctx, false)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// fetch accepts only what servePath sends.
func fetch(d *Debuginfod, kind Kind, id byte) (content string, err error) {
	_, err = d.Find(Request{Kind: kind, BuildID: []byte{0xab, id}}, func(f *File) error {
		b, _ := io.ReadAll(f.Reader())
		content = string(b)
		if !strings.HasPrefix(content, "/buildid/") {
			return fs.ErrInvalid
		}
		return nil
	})
	return content, err
}

func TestDebuginfodTriesServersInTurnAndCaches(t *testing.T) {
	empty, full := newDebugServer(t, http.NotFound), newDebugServer(t, servePath)
	useServers(t, empty.URL, strings.TrimPrefix(full.URL, "http://")+"/")
	for range 2 {
		for kind, want := range map[Kind]string{
			DebugFile: "/buildid/ab01/debuginfo", Binary: "/buildid/ab01/executable",
		} {
			if got, err := fetch(newClient(t.Context(), t), kind, 1); got != want || err != nil {
				t.Errorf("%q, %v", got, err)
			}
		}
	}
	if _, err := fetch(newClient(t.Context(), t), Source, 1); !errors.Is(err, fs.ErrNotExist) ||
		full.asked.Load() != 2 {
		t.Errorf("%v after %d requests", err, full.asked.Load())
	}
}

func TestDebuginfodRemembersAMissOnlyForTheSameServers(t *testing.T) {
	empty := newDebugServer(t, http.NotFound)
	useServers(t, empty.URL)
	for range 2 {
		if _, err := fetch(newClient(t.Context(), t), DebugFile, 1); !errors.Is(err, fs.ErrNotExist) ||
			empty.asked.Load() != 1 {
			t.Errorf("%v after %d requests", err, empty.asked.Load())
		}
	}
	t.Setenv("DEBUGINFOD_URLS", newDebugServer(t, servePath).URL)
	if _, err := fetch(newClient(t.Context(), t), DebugFile, 1); err != nil {
		t.Error(err)
	}
}

func TestDebuginfodWorksWithoutACache(t *testing.T) {
	useServers(t, newDebugServer(t, servePath).URL)
	t.Setenv("DEBUGINFOD_CACHE_PATH", filepath.Join(os.DevNull, "cache"))
	if _, err := fetch(newClient(t.Context(), t), DebugFile, 1); err != nil {
		t.Error(err)
	}
}

func TestDebuginfodKeepsNothingOfABadAnswer(t *testing.T) {
	for want, handle := range map[string]http.HandlerFunc{
		"503":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"not the one": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"larger than": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 300<<10)) },
		"EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "99")
			servePath(w, r)
		},
	} {
		cache := useServers(t, strings.Replace(newDebugServer(t, handle).URL, "//", "//me:secret@", 1))
		t.Setenv("DEBUGINFOD_MAXSIZE", "200000")
		_, err := fetch(newClient(t.Context(), t), DebugFile, 1)
		if !errors.As(err, new(*ServerError)) || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, got %v", want, err)
		}
		if left, _ := filepath.Glob(filepath.Join(cache, "*", "*")); left != nil {
			t.Errorf("%s left %v", want, left)
		}
	}
}

func TestDebuginfodGivesUpOnASilentServer(t *testing.T) {
	for _, startsToAnswer := range []bool{false, true} {
		silent := newDebugServer(t, func(w http.ResponseWriter, r *http.Request) {
			if startsToAnswer {
				servePath(w, r)
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		})
		useServers(t, silent.URL)
		t.Setenv("DEBUGINFOD_TIMEOUT", "0.1")
		d := newClient(t.Context(), t)
		for id := range byte(3) {
			if _, err := fetch(d, DebugFile, id); err == nil || !strings.Contains(err.Error(), "timed out") ||
				silent.asked.Load() > 1 {
				t.Errorf("%v after %d requests", err, silent.asked.Load())
			}
		}
	}
}

func TestDebuginfodStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	useServers(t, newDebugServer(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).URL)
	if _, err := fetch(newClient(ctx, t), DebugFile, 1); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestDebuginfodShowsNoToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for _, form := range []string{
		"http://TOKEN@%s", "http://u:TOKEN@%s", "http://%s/?key=TOKEN", "http://%s/TOKEN/", "http://u:TOKEN/x@%s",
	} {
		useServers(t, fmt.Sprintf(form, host))
		if _, err := fetch(newClient(t.Context(), t), DebugFile, 1); err == nil ||
			strings.Contains(err.Error(), "TOKEN") {
			t.Errorf("%s: got %v", form, err)
		}
	}
}

func TestDebuginfodRetriesAndSendsTheUsersHeaders(t *testing.T) {
	var server *debugServer
	server = newDebugServer(t, func(w http.ResponseWriter, r *http.Request) {
		if server.asked.Load() < 3 || r.Header.Get("X-Team") != "blue" {
			w.WriteHeader(http.StatusBadGateway)
		}
		servePath(w, r)
	})
	headers := filepath.Join(useServers(t, server.URL), "headers")
	t.Setenv("DEBUGINFOD_HEADERS_FILE", headers)
	t.Setenv("DEBUGINFOD_TIMEOUT", "")
	_ = os.WriteFile(headers, []byte("\r\nx-team: blue\r\n"), 0o600)
	d := newClient(t.Context(), t)
	if _, err := fetch(d, DebugFile, 1); err != nil || d.patience != 90*time.Second {
		t.Errorf("%v, with a patience of %v", err, d.patience)
	}
}

func TestDebuginfodReadsAFolder(t *testing.T) {
	dir := t.TempDir()
	_ = os.MkdirAll(dir+"/buildid/ab01", 0o700)
	_ = os.WriteFile(dir+"/buildid/ab01/debuginfo", []byte("/buildid/local"), 0o600)
	useServers(t, "file://"+dir)
	if got, err := fetch(newClient(t.Context(), t), DebugFile, 1); got != "/buildid/local" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestDebuginfodFetchesNothingThatMustBeVerified(t *testing.T) {
	signed, plain := newDebugServer(t, servePath), newDebugServer(t, http.NotFound)
	useServers(t, "ima:enforcing", signed.URL, "ima:ignore", plain.URL)
	_, err := fetch(newClient(t.Context(), t), DebugFile, 1)
	if !errors.Is(err, errUnverified) || signed.asked.Load() != 0 || plain.asked.Load() != 1 {
		t.Errorf("%v after %d and %d requests", err, signed.asked.Load(), plain.asked.Load())
	}
}
