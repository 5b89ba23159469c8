package otlp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	collector "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	maxResponse    = 4 << 20
	longestBackoff = 5 * time.Second
	protobufType   = "application/x-protobuf"
	jsonType       = "application/json"
)

// firstBackoff is a variable for tests.
var firstBackoff = 250 * time.Millisecond

// Receipt says what the collector took. Each process's part of a request is one profile.
type Receipt struct {
	Requests, Profiles, Samples int
	// Rejected counts the profiles among them that it then dropped.
	Rejected int
	Warnings []model.Diagnostic
}

type client struct {
	*Config
	http    http.Client
	receipt Receipt
}

var errAllRejected = errors.New("the collector rejected every profile")

func (c *Config) newClient() *client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: c.tls.Clone(), ForceAttemptHTTP2: true,
		IdleConnTimeout: 30 * time.Second,
	}
	return &client{Config: c, http: http.Client{Transport: transport, CheckRedirect: sameServer}}
}

// Push sends a profile. With an error, the receipt tells what was sent before it.
func (c *Config) Push(ctx context.Context, p Profile) (Receipt, error) {
	s := c.newClient()
	defer s.http.CloseIdleConnections()
	err := c.eachRequest(&p, time.Now(), func(r request) error { return s.send(ctx, r) })
	switch r := &s.receipt; {
	case err != nil && r.Samples > 0:
		err = fmt.Errorf("%s: %w (%d of %d samples had been sent)", c.Endpoint(), err, r.Samples,
			p.Events[p.Meta.Event].Samples)
	case err != nil:
		err = fmt.Errorf("%s: %w", c.Endpoint(), err)
	case r.Rejected > 0 && r.Rejected == r.Profiles:
		err = fmt.Errorf("%s: %w", c.Endpoint(), errAllRejected)
	}
	return s.receipt, err
}

// sameServer follows a redirect only if it keeps the body, and takes the headers to no other server.
func sameServer(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; len(via) > 5 || next.Method != http.MethodPost || next.URL.Scheme != first.Scheme ||
		next.URL.Host != first.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// A transient failure is worth another try, after at least wait.
type transient struct {
	error
	wait time.Duration
}

// send delivers one request. The timeout covers all tries together.
func (c *client) send(parent context.Context, r request) error {
	ctx := parent
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(parent, c.timeout)
		defer cancel()
	}
	if c.gzip {
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		if _, err := z.Write(r.body); cmp.Or(err, z.Close()) != nil {
			return errors.New("the request could not be compressed")
		}
		r.body = packed.Bytes()
	}
	last := transient{error: errors.New("it did not answer")}
	for backoff := firstBackoff; ctx.Err() == nil; backoff = min(2*backoff, longestBackoff) {
		var failure transient
		if err := c.try(ctx, r); !errors.As(err, &failure) {
			return err
		}
		if ctx.Err() != nil {
			break
		}
		last = failure
		wait := max(failure.wait, backoff*3/4+rand.N(backoff/2))
		if deadline, limited := ctx.Deadline(); limited && time.Until(deadline) < wait {
			break
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	if err := parent.Err(); err != nil {
		return err
	}
	return fmt.Errorf("%w; gave up within the timeout of %v (OTEL_EXPORTER_OTLP_TIMEOUT)", last, c.timeout)
}

func (c *client) try(ctx context.Context, r request) error {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), bytes.NewReader(r.body))
	if err != nil {
		return c.networkFailure(err)
	}
	post.Header, post.Host = c.header.Clone(), cmp.Or(c.header.Get("Host"), post.Host)
	post.Header.Set("User-Agent", cmp.Or(c.header.Get("User-Agent"), "jitscope/"+c.Version))
	post.Header.Set("Content-Type", protobufType)
	if c.json {
		post.Header.Set("Content-Type", jsonType)
	}
	post.Header.Del("Content-Encoding")
	if c.gzip {
		post.Header.Set("Content-Encoding", "gzip")
	}
	response, err := c.http.Do(post)
	if err != nil {
		return c.networkFailure(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse+1))
	switch {
	case len(body) > maxResponse:
		return fmt.Errorf("it answered %d with more than %d MiB", response.StatusCode, maxResponse>>20)
	case response.StatusCode/100 != 2:
		return c.refusal(response, body)
	case err != nil: // it has the data, so another try would count it twice
		return fmt.Errorf("its answer broke off: %s", c.redact(err.Error()))
	}
	return c.accept(r, response.Header.Get("Content-Type"), body)
}

func (c *client) networkFailure(err error) error {
	if withURL := new(*url.Error); errors.As(err, withURL) {
		err = (*withURL).Err
	}
	operation := new(*net.OpError)
	if errors.As(err, operation) && (*operation).Op == "dial" { // nothing in it came from the server
		return transient{error: err}
	}
	failure := errors.New(c.redact(err.Error()))
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w; name the certificate to trust in OTEL_EXPORTER_OTLP_CERTIFICATE", failure)
	case errors.Is(err, http.ErrSchemeMismatch), *operation != nil && (*operation).Op == "remote error":
		return failure
	case strings.Contains(err.Error(), "malformed HTTP"):
		return errors.New("it does not speak HTTP; a collector takes gRPC on port 4317, and HTTP on 4318")
	}
	return transient{error: failure}
}

var advice = map[int]string{
	http.StatusUnauthorized: "; set the credentials in OTEL_EXPORTER_OTLP_HEADERS",
	http.StatusForbidden:    "; check the credentials in OTEL_EXPORTER_OTLP_HEADERS",
	http.StatusNotFound: "; a collector needs a profiles pipeline, and " +
		"--feature-gates=service.profilesSupport",
	http.StatusRequestEntityTooLarge: "; lower --max-request-size",
}

// limits has the advice for each of Pyroscope's limits, by a part of its refusal.
var limits = []struct{ sign, advice string }{
	{"outside of ingestion window", "; Pyroscope takes none older than an hour, unless reject_older_than is raised"},
	{"max_profile_stacktrace_samples", "; raise that limit in Pyroscope, or lower --max-request-size"},
	{"max_profile_size_byte", "; raise that limit in Pyroscope, or lower --max-request-size"},
	{"push rate limit", "; raise Pyroscope's ingestion_rate_mb and ingestion_burst_size_mb, or send less"},
}

func (c *client) refusal(response *http.Response, body []byte) error {
	code := response.StatusCode
	message := strings.TrimSpace(fmt.Sprintf("it answered %d %s", code, http.StatusText(code)))
	if detail := c.redact(explanation(response.Header.Get("Content-Type"), body)); detail != "" {
		message += ": " + detail
	}
	for _, limit := range limits {
		if bytes.Contains(body, []byte(limit.sign)) {
			message += limit.advice
		}
	}
	if code/100 == 3 {
		message += "; only a redirect that keeps the request, on the same server, is followed"
	}
	if !slices.Contains([]int{
		http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}, code) {
		return errors.New(message + advice[code])
	}
	var wait time.Duration
	after := strings.TrimSpace(response.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		wait = time.Until(date)
	}
	if wait > 0 {
		message += fmt.Sprintf(", and asked to wait %v", wait.Round(time.Second))
	}
	return transient{errors.New(message), wait}
}

// explanation returns the message of a google.rpc.Status, or the text that a proxy sent in its place.
func explanation(contentType string, body []byte) string {
	var status struct{ Message string }
	switch {
	case strings.HasPrefix(contentType, protobufType):
		const messageField = 2
		for len(body) > 0 {
			field, kind, size := protowire.ConsumeField(body)
			if size < 0 {
				break
			}
			if field == messageField && kind == protowire.BytesType {
				status.Message, _ = protowire.ConsumeString(body[protowire.SizeTag(field):])
			}
			body = body[size:]
		}
	case json.Unmarshal(body, &status) == nil && status.Message != "":
	case utf8.Valid(body) && !strings.HasPrefix(contentType, "text/html"):
		return string(body)
	}
	return status.Message
}

// accept notes a delivered request. One that is partly rejected must not be sent again.
func (c *client) accept(r request, contentType string, body []byte) (err error) {
	var response collector.ExportProfilesServiceResponse
	switch {
	case len(body) == 0:
	case strings.HasPrefix(contentType, "text/html"):
		return errors.New("it answered with a web page, so it is no OTLP receiver")
	case strings.HasPrefix(contentType, jsonType):
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, &response)
	default:
		err = proto.Unmarshal(body, &response)
	}
	partial, receipt := response.GetPartialSuccess(), &c.receipt
	receipt.Requests = receipt.Requests + 1
	receipt.Profiles = receipt.Profiles + r.profiles
	receipt.Samples = receipt.Samples + r.samples
	warning := model.Diagnostic{
		Code: "otlp-partial", Path: c.Endpoint(), Fix: "see the collector's log; the request was not sent again",
	}
	switch reason := c.redact(partial.GetErrorMessage()); {
	case err != nil:
		warning.Message = "it took the request, but its answer is not OTLP, so it may be no collector"
	case partial.GetRejectedProfiles() > 0:
		receipt.Rejected += int(min(partial.GetRejectedProfiles(), int64(r.profiles)))
		warning.Message = fmt.Sprintf("it rejected %d of the request's profiles: %s", partial.GetRejectedProfiles(),
			cmp.Or(reason, "it gave no reason"))
	case reason != "":
		warning.Message = "it took everything, but warns: " + reason
	default:
		return nil
	}
	if !slices.Contains(receipt.Warnings, warning) {
		receipt.Warnings = append(receipt.Warnings, warning)
	}
	return nil
}
