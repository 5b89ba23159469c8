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
	"strings"
	"sync"
	"time"

	"github.com/jitscope/jitscope/internal/atomicfile"
)

const (
	defaultPatience = 90 * time.Second
	// leastProgress is what a server must send within each period of patience.
	leastProgress  = 100 << 10
	defaultMaxSize = 16 << 30
	defaultRetries = 2
	// missLifetime is how long servers are believed that they lack a file.
	missLifetime = 10 * time.Minute
)

var errTooLarge = errors.New("its file is larger")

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
	retries  int
	headers  http.Header
	offline  bool
	client   http.Client

	mu        sync.Mutex
	down      map[string]error // servers that are not asked again
	pool      pool
	temporary string // the cache, where the usual one cannot be written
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
	held := &heldFile{pool: &d.pool, path: path, info: info, file: file}
	f := &File{ReaderAt: held, Size: info.Size(), Path: path, ModTime: info.ModTime()}
	if accept != nil {
		if err := accept(f); err != nil {
			_ = file.Close()
			return nil, err
		}
	}
	d.pool.add(held)
	return f, nil
}

func (d *Debuginfod) fetch(server, name, path string, accept func(*File) error) (*File, error) {
	d.mu.Lock()
	err := d.down[server]
	d.mu.Unlock()
	if err != nil {
		return nil, err
	}
	reached, err := d.retry(server+"/buildid/"+name, path)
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

// retry downloads again after a failure that may pass. It does not wait twice for a server that times out.
func (d *Debuginfod) retry(address, path string) (reached bool, err error) {
	ctx, cancel := context.WithCancelCause(d.ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.patience, func() { cancel(fmt.Errorf("it timed out after %v", d.patience)) })
	defer watchdog.Stop()
	for range 1 + d.retries {
		reached, err = d.download(ctx, address, path, watchdog)
		if err != nil && ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTooLarge) {
			break
		}
	}
	return reached, err
}

// download also reports whether the server answered at all.
func (d *Debuginfod) download(
	ctx context.Context, address, path string, watchdog *time.Timer,
) (reached bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.User == nil && strings.Contains(address, "@") {
		return false, errors.New("its URL is malformed")
	}
	request.Header = d.headers.Clone()
	response, err := d.client.Do(request)
	if err != nil {
		return false, errors.Unwrap(err) // This drops the URL, which may hold a token.
	}
	defer response.Body.Close()
	tooLarge := fmt.Errorf("%w than %d bytes (DEBUGINFOD_MAXSIZE)", errTooLarge, d.maxSize)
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
func (d *Debuginfod) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.client.CloseIdleConnections()
	return errors.Join(d.pool.close(), os.RemoveAll(d.temporary))
}
