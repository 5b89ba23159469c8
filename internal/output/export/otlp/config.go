// Package otlp sends a profile to an OpenTelemetry collector, as OTLP over HTTP.
//
// Header values are secrets. No error or warning from here holds one, even if the server repeats it.
package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	// DefaultMaxRequestSize is far below the specification's 20 MiB. Pyroscope takes bursts
	// of 2 MB, and counts them after it has written out each sample's stack.
	DefaultMaxRequestSize = 1 << 20

	profilesPath   = "v1development/profiles"
	defaultTimeout = 10 * time.Second
)

// Config says where and how to send.
type Config struct {
	// MaxRequestSize bounds a request's body, before compression.
	MaxRequestSize int
	// Version is jitscope's.
	Version string
	// Warnings tells of the settings that were ignored.
	Warnings []model.Diagnostic

	endpoint   *url.URL
	header     http.Header
	secrets    []string
	attributes map[string]string
	timeout    time.Duration // 0 for none
	json, gzip bool
	tls        *tls.Config
}

// An environment looks variables up.
type environment func(string) string

// option returns an exporter's setting, and the variable that gave it. That for profiles wins.
func (env environment) option(name string) (value, variable string) {
	for _, variable = range []string{"OTEL_EXPORTER_OTLP_PROFILES_" + name, "OTEL_EXPORTER_OTLP_" + name} {
		value = strings.TrimSpace(env(variable))
		if value != "" {
			break
		}
	}
	return value, variable
}

// Configure reads the standard variables. An endpoint, if given, overrides theirs.
func Configure(endpoint string, getenv func(string) string) (*Config, error) {
	env := environment(getenv)
	c := &Config{
		MaxRequestSize: DefaultMaxRequestSize, header: http.Header{}, attributes: map[string]string{},
		timeout: defaultTimeout,
	}
	if err := cmp.Or(c.readEndpoint(endpoint, env), c.readHeaders(env), c.readTLS(env)); err != nil {
		return nil, err
	}
	switch protocol, variable := env.option("PROTOCOL"); strings.ToLower(protocol) {
	case "", "http/protobuf":
	case "http/json":
		c.json = true
	default:
		if endpoint == "" && strings.EqualFold(protocol, "grpc") {
			return nil, fmt.Errorf("%s asks for gRPC, and jitscope sends over HTTP; "+
				"give the collector's HTTP address (usually port 4318) with --otlp", variable)
		}
		c.ignore(variable, "http/protobuf or http/json")
	}
	switch compression, variable := env.option("COMPRESSION"); strings.ToLower(compression) {
	case "", "none":
	case "gzip":
		c.gzip = true
	default:
		c.ignore(variable, "gzip or none")
	}
	if timeout, variable := env.option("TIMEOUT"); timeout != "" {
		if ms, err := strconv.ParseUint(timeout, 10, 40); err == nil {
			c.timeout = time.Duration(ms) * time.Millisecond
		} else {
			c.ignore(variable, "a whole number of milliseconds")
		}
	}
	attributes, err := parsePairs(env("OTEL_RESOURCE_ATTRIBUTES"))
	if err != nil {
		c.ignore("OTEL_RESOURCE_ATTRIBUTES", "key=value pairs with commas between them: "+err.Error())
	}
	for _, a := range attributes {
		c.attributes[a.key] = a.value
	}
	if name := strings.TrimSpace(env("OTEL_SERVICE_NAME")); name != "" {
		c.attributes["service.name"] = name
	}
	return c, nil
}

func (c *Config) ignore(variable, valid string) {
	c.Warnings = append(c.Warnings, model.Diagnostic{
		Code: "otlp-setting", Message: variable + " was ignored", Fix: "set it to " + valid,
	})
}

func (c *Config) readEndpoint(given string, env environment) error {
	origin := "--otlp"
	if given == "" {
		given, origin = env.option("ENDPOINT")
		if given == "" {
			return errors.New("say where to send the profile: give --otlp URL, or set OTEL_EXPORTER_OTLP_ENDPOINT")
		}
	}
	u, err := url.Parse(given)
	// The URL may hold a password, so it is not repeated.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return fmt.Errorf("%s must be an http or https URL, such as http://localhost:4318", origin)
	}
	if whole := origin == "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT" ||
		origin == "--otlp" && strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), "/profiles"); !whole {
		u = u.JoinPath(profilesPath)
	}
	if !strings.HasPrefix(u.Path, "/") {
		u.Path = "/" + u.Path
	}
	if u.User != nil {
		password, _ := u.User.Password()
		basic := http.Request{Header: c.header}
		basic.SetBasicAuth(u.User.Username(), password)
		c.hide(c.header.Get("Authorization"), password)
	}
	c.hide(u.RawQuery)
	u.User, c.endpoint = nil, u
	return nil
}

// Endpoint returns the URL that requests go to, without the parts that can hold a secret.
func (c *Config) Endpoint() string {
	return (&url.URL{Scheme: c.endpoint.Scheme, Host: c.endpoint.Host, Path: c.endpoint.Path}).String()
}

type pair struct{ key, value, encoded string }

// parsePairs reads "key=value,key=value", with percent escapes. Its errors quote nothing.
func parsePairs(list string) (pairs []pair, err error) {
	for i, item := range strings.Split(list, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, encoded, ok := strings.Cut(item, "=")
		key, keyErr := url.PathUnescape(strings.TrimSpace(key))
		encoded = strings.TrimSpace(encoded)
		value, valueErr := url.PathUnescape(encoded)
		switch {
		case keyErr != nil || valueErr != nil:
			return nil, fmt.Errorf("item %d has a bad percent escape (write %% as %%25)", i+1)
		case !ok || key == "":
			return nil, fmt.Errorf("item %d is not of the form key=value", i+1)
		}
		pairs = append(pairs, pair{key, value, encoded})
	}
	return pairs, nil
}

func (c *Config) readHeaders(env environment) error {
	list, variable := env.option("HEADERS")
	headers, err := parsePairs(list)
	if err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	for i, h := range headers {
		if strings.ContainsFunc(h.key, func(r rune) bool {
			return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
		}) ||
			strings.ContainsFunc(h.value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
			return fmt.Errorf("%s: item %d has a character that a header cannot hold", variable, i+1)
		}
		c.header.Set(h.key, h.value)
		c.hide(h.value, h.encoded)
	}
	return nil
}

// hide notes secrets, also as a server may quote them, and each word of them: the token of "Bearer TOKEN".
func (c *Config) hide(secrets ...string) {
	for _, s := range secrets {
		c.secrets = append(append(c.secrets, s, strings.Trim(strconv.Quote(s), `"`), url.QueryEscape(s)),
			strings.Fields(s)...)
	}
	c.secrets = slices.DeleteFunc(c.secrets, func(s string) bool { return s == "" })
	slices.SortFunc(c.secrets, func(a, b string) int { return len(b) - len(a) })
}

// redact makes text from the network fit to print.
func (c *Config) redact(text string) string {
	const longest = 500
	var pairs []string
	for _, secret := range c.secrets {
		pairs = append(pairs, secret, "[hidden]")
	}
	text = strings.Join(strings.Fields(strings.NewReplacer(pairs...).Replace(text)), " ")
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}

func (c *Config) readTLS(env environment) error {
	c.tls = &tls.Config{}
	if path, variable := env.option("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
		c.tls.RootCAs = x509.NewCertPool()
		if !c.tls.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("%s: %s holds no PEM certificate", variable, path)
		}
	}
	certificate, certificateVariable := env.option("CLIENT_CERTIFICATE")
	key, keyVariable := env.option("CLIENT_KEY")
	if certificate == "" && key == "" {
		return nil
	}
	if certificate == "" || key == "" {
		return fmt.Errorf("%s and %s must be set together", certificateVariable, keyVariable)
	}
	identity, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		return fmt.Errorf("%s and %s: %w", certificateVariable, keyVariable, err)
	}
	c.tls.Certificates = []tls.Certificate{identity}
	return nil
}
