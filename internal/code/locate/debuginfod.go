package locate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jitscope/jitscope/internal/atomicfile"
)

const (
	defaultPatience = 15 * time.Second
	// leastProgress is what a server must send within each period of patience.
	leastProgress  = 100 << 10
	defaultMaxSize = 16 << 30
	// missLifetime is how long servers are believed that they lack a file.
	missLifetime = 10 * time.Minute
)

// ServerError says why a debuginfod server gave no usable answer.
type ServerError struct {
	Server string // only its scheme and host, since any other part of a URL can hold a token
	Err    error
}

func (e *ServerError) Error() string { return fmt.Sprintf("debuginfod server %s: %v", e.Server, e.Err) }

// Unwrap returns the cause.
func (e *ServerError) Unwrap() error { return e.Err }

// Debuginfod finds debug files and binaries by build id on debuginfod servers.
// It shares its cache with gdb and the other clients.
type Debuginfod struct {
	ctx      context.Context
	servers  []string
	cache    string
	patience time.Duration
	maxSize  int64
	offline  bool
	client   http.Client

	mu        sync.Mutex
	down      map[string]error // servers that are not asked again
	open      []*os.File
	temporary string // the cache, where the usual one cannot be written
}

// NewDebuginfod is set up by the environment, as other clients are. It returns
// nil if that names no server. If offline, it serves only what is in the cache.
func NewDebuginfod(ctx context.Context, offline bool) *Debuginfod {
	d := &Debuginfod{
		ctx: ctx, offline: offline, cache: os.Getenv("DEBUGINFOD_CACHE_PATH"),
		patience: defaultPatience, maxSize: defaultMaxSize, down: map[string]error{},
	}
	for server := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if strings.HasPrefix(server, "ima:") { // a policy for signatures, and no server
			continue
		}
		if !strings.Contains(server, "://") {
			server = "http://" + server
		}
		d.servers = append(d.servers, strings.TrimRight(server, "/"))
	}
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
	return d
}

// Find implements Locator.
func (d *Debuginfod) Find(r Request, accept func(*File) error) (*File, error) {
	artifact := map[Kind]string{DebugFile: "debuginfo", Binary: "executable"}[r.Kind]
	if artifact == "" || len(r.BuildID) == 0 {
		return nil, fs.ErrNotExist
	}
	name := hex.EncodeToString(r.BuildID) + "/" + artifact
	if d.cache != "" {
		if f, err := d.offer(filepath.Join(d.cache, name), accept); err == nil {
			return f, nil
		}
	}
	if d.offline {
		return nil, fs.ErrNotExist
	}
	path, err := d.placeFor(name)
	if err != nil {
		return nil, err
	}
	miss := path + ".missing"
	asked := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(d.servers, "\n"))))
	if info, err := os.Stat(miss); err == nil && time.Since(info.ModTime()) < missLifetime {
		if content, _ := os.ReadFile(miss); string(content) == asked {
			return nil, fs.ErrNotExist
		}
	}
	failure := fs.ErrNotExist
	for i, server := range d.servers {
		f, err := d.fetch(server, name, path, accept)
		if err == nil {
			return f, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			failure = moreTelling(failure, &ServerError{d.redacted()[i], err})
		}
	}
	if errors.Is(failure, fs.ErrNotExist) {
		_ = os.WriteFile(miss, []byte(asked), 0o600) // without it, the next run only asks again
	}
	return nil, failure
}

// redacted returns each server's scheme and host.
func (d *Debuginfod) redacted() (servers []string) {
	for i, server := range d.servers {
		shown := fmt.Sprintf("number %d in DEBUGINFOD_URLS", i+1)
		// With a slash in a password, the start of that parses as the host.
		if u, err := url.Parse(server); err == nil && (u.User != nil || !strings.Contains(server, "@")) {
			shown = u.Scheme + "://" + u.Host
		}
		servers = append(servers, shown)
	}
	return servers
}

// placeFor makes the folder for a download.
func (d *Debuginfod) placeFor(name string) (path string, err error) {
	path = filepath.Join(d.cache, name)
	if d.cache != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		return path, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.temporary == "" {
		d.temporary, err = os.MkdirTemp("", "jitscope-debuginfod-")
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(d.temporary, name)
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

func (d *Debuginfod) offer(path string, accept func(*File) error) (*File, error) {
	file, info, err := OpenRegular(path, true)
	if err != nil {
		return nil, err
	}
	f := &File{ReaderAt: file, Size: info.Size(), Path: path, ModTime: info.ModTime()}
	if accept != nil {
		if err := accept(f); err != nil {
			_ = file.Close()
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open = append(d.open, file)
	return f, nil
}

func (d *Debuginfod) fetch(server, name, path string, accept func(*File) error) (*File, error) {
	d.mu.Lock()
	err := d.down[server]
	d.mu.Unlock()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(d.ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.patience, func() { cancel(fmt.Errorf("it timed out after %v", d.patience)) })
	defer watchdog.Stop()
	reached, err := d.download(ctx, server+"/buildid/"+name, path, watchdog)
	if err != nil && ctx.Err() != nil {
		reached, err = false, context.Cause(ctx)
	}
	if !reached {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.down[server] = err
	}
	if err != nil {
		return nil, err
	}
	f, err := d.offer(path, accept)
	if err != nil {
		return nil, errors.Join(errors.New("it sent a file that is not the one asked for"), os.Remove(path))
	}
	return f, nil
}

// download also reports whether the server answered at all.
func (d *Debuginfod) download(
	ctx context.Context, address, path string, watchdog *time.Timer,
) (reached bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.User == nil && strings.Contains(address, "@") {
		return false, errors.New("its URL is malformed")
	}
	request.Header.Set("User-Agent", "jitscope")
	response, err := d.client.Do(request)
	if err != nil {
		return false, errors.Unwrap(err) // This drops the URL, which may hold a token.
	}
	defer response.Body.Close()
	tooLarge := fmt.Errorf("its file is larger than %d bytes (DEBUGINFOD_MAXSIZE)", d.maxSize)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return true, fs.ErrNotExist
	case response.StatusCode != http.StatusOK:
		return true, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case response.ContentLength > d.maxSize:
		return true, tooLarge
	}
	return true, atomicfile.Write(ctx, path, 0o600, func(f *os.File) error {
		for size := int64(0); ; watchdog.Reset(d.patience) {
			n, err := io.CopyN(f, response.Body, leastProgress)
			size += n
			switch {
			case size > d.maxSize:
				return tooLarge
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			}
		}
	})
}

// Close implements Locator.
func (d *Debuginfod) Close() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.open {
		err = errors.Join(err, f.Close())
	}
	d.open = nil
	d.client.CloseIdleConnections()
	return errors.Join(err, os.RemoveAll(d.temporary))
}
