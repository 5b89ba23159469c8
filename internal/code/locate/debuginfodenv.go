package locate

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var errUnverified = errors.New("ima:enforcing asks for signed files, and jitscope cannot check signatures")

// NewDebuginfod is set up by the environment, as other clients are. It returns
// nil if that names no server. If offline, it serves only what is in the cache.
func NewDebuginfod(ctx context.Context, offline bool) *Debuginfod {
	d := &Debuginfod{
		ctx: ctx, offline: offline, cache: os.Getenv("DEBUGINFOD_CACHE_PATH"), headers: readHeaders(),
		patience: defaultPatience, maxSize: defaultMaxSize, retries: defaultRetries, down: map[string]error{},
	}
	d.addServers(os.Getenv("DEBUGINFOD_URLS"))
	if len(d.servers) == 0 {
		return nil
	}
	if dir, err := os.UserCacheDir(); err == nil && d.cache == "" {
		d.cache = filepath.Join(dir, "debuginfod_client")
	}
	if seconds, err := strconv.ParseFloat(os.Getenv("DEBUGINFOD_TIMEOUT"), 64); err == nil {
		d.patience = 24 * time.Hour
		if seconds > 0 && seconds < d.patience.Seconds() {
			d.patience = time.Duration(seconds * float64(time.Second))
		}
	}
	if size, err := strconv.ParseInt(os.Getenv("DEBUGINFOD_MAXSIZE"), 10, 64); err == nil && size > 0 {
		d.maxSize = size
	}
	if retries, err := strconv.ParseUint(os.Getenv("DEBUGINFOD_RETRY_LIMIT"), 10, 8); err == nil {
		d.retries = int(retries)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.RegisterProtocol("file", http.NewFileTransport(http.Dir("/")))
	d.client = http.Client{Transport: transport, CheckRedirect: checkRedirect}
	return d
}

// checkRedirect keeps a server from pointing at this machine's files.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 10
	if next.URL.Scheme == "file" || len(earlier) == mostRedirects {
		return errors.New("it redirects to a file, or too often")
	}
	return nil
}

func (d *Debuginfod) addServers(list string) {
	enforcing := false
	for server := range strings.FieldsSeq(list) {
		// A policy for signatures holds for the servers after it.
		if policy, ok := strings.CutPrefix(server, "ima:"); ok {
			enforcing = policy == "enforcing"
			continue
		}
		switch {
		case strings.HasPrefix(server, "/"):
			server = "file://" + server
		case !strings.Contains(server, "://"):
			server = "http://" + server
		}
		server = strings.TrimSuffix(strings.TrimRight(server, "/"), "/buildid")
		d.servers = append(d.servers, server)
		if enforcing {
			d.down[server] = errUnverified // Other clients trust what is in the cache.
		}
	}
}

func readHeaders() http.Header {
	headers := http.Header{"User-Agent": {"jitscope"}}
	text, _ := os.ReadFile(os.Getenv("DEBUGINFOD_HEADERS_FILE")) // Without it, there are no more.
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			headers.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return headers
}
