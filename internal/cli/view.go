package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
)

const firefoxProfiler = "https://profiler.firefox.com"

func newView() *cobra.Command {
	var read readFlags
	var port uint16
	cmd := &cobra.Command{
		Use:   "view [INPUT]",
		Short: "Serve a recording to the Firefox Profiler",
		Long: `Serves the profile on loopback, behind a random token, and prints a link to
profiler.firefox.com. Your browser fetches the profile from this machine: nothing
is uploaded. Stop it with Ctrl-C. INPUT defaults to perf.data.`,
		Example: `  jitscope view profile.jitpack
  ssh -t -L 8700:127.0.0.1:8700 server jitscope view --port 8700 perf.data`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return err
			}
			defer listener.Close()
			ctx, stop := interruptible(cmd)
			defer stop()
			profile, err := read.firefoxProfile(ctx, cmd, append(args, "perf.data")[0])
			if err != nil {
				return err
			}
			path := "/" + rand.Text() + "/profile.json.gz"
			address := "http://" + listener.Addr().String() + path
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s/from-url/%s/\n", firefoxProfiler,
				url.QueryEscape(address)); err != nil {
				return err
			}
			if !read.quiet {
				fmt.Fprintf(cmd.ErrOrStderr(), "Open that link. Serving %s until Ctrl-C.\n", address)
			}
			server := &http.Server{Handler: serveProfile(path, profile), ReadHeaderTimeout: 10 * time.Second}
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			if err := server.Serve(listener); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on port `N` of 127.0.0.1 (default: any free one)")
	read.register(cmd)
	return cmd
}

func (f *readFlags) firefoxProfile(ctx context.Context, cmd *cobra.Command, path string) ([]byte, error) {
	format, err := convert.FormatNamed("firefox")
	if err != nil {
		return nil, err
	}
	result, err := f.read(ctx, cmd, path)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var profile bytes.Buffer
	err = result.Write(ctx, &profile, format.Compressed())
	return profile.Bytes(), err
}

// serveProfile answers only at path, which other users and other sites cannot guess.
func serveProfile(path string, profile []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Path), []byte(path)) != 1 {
			http.NotFound(w, r)
			return
		}
		header := w.Header()
		header.Set("Access-Control-Allow-Origin", firefoxProfiler)
		header.Set("Cache-Control", "no-store")
		switch r.Method {
		case http.MethodGet, http.MethodHead:
			header.Set("Content-Type", "application/gzip") // the profiler unpacks it
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(profile))
		case http.MethodOptions:
			header.Set("Access-Control-Allow-Methods", "GET, HEAD")
			header.Set("Access-Control-Allow-Private-Network", "true")
			w.WriteHeader(http.StatusNoContent)
		default:
			header.Set("Allow", "GET, HEAD, OPTIONS")
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}
}
