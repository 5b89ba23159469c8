package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/otlp"
	"github.com/jitscope/jitscope/internal/output/report"
)

// otlpFlags say where push and record send to.
type otlpFlags struct {
	endpoint string
	maxSize  int
}

func (f *otlpFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.endpoint, "otlp", "", "send to the OpenTelemetry collector at `URL`")
	cmd.Flags().IntVar(&f.maxSize, "max-request-size", otlp.DefaultMaxRequestSize,
		"split what is sent into requests of at most `BYTES`")
}

func (f *otlpFlags) configure() (*otlp.Config, error) {
	config, err := otlp.Configure(f.endpoint, os.Getenv)
	if err != nil {
		return nil, usageError{err}
	}
	if f.maxSize <= 0 {
		return nil, usageError{fmt.Errorf("--max-request-size must be above 0, not %d", f.maxSize)}
	}
	config.MaxRequestSize, config.Version = f.maxSize, version()
	return config, nil
}

func newPush() *cobra.Command {
	var read readFlags
	var send otlpFlags
	cmd := &cobra.Command{
		Use:   "push INPUT --otlp URL",
		Short: "Send a profile to an OpenTelemetry collector",
		Long: `Sends a recording's named stacks as OTLP profiles over HTTP.

URL is the collector's HTTP address. /v1development/profiles is added to it,
unless it ends in /profiles already. Without --otlp, the address comes from
OTEL_EXPORTER_OTLP_ENDPOINT. The other OTEL_EXPORTER_OTLP_* variables,
OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES work as in any exporter.`,
		Example: `  OTEL_SERVICE_NAME=checkout jitscope push profile.jitpack --otlp http://localhost:4318`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := send.configure()
			if err != nil {
				return err
			}
			return read.push(cmd, args[0], config)
		},
	}
	send.register(cmd)
	read.register(cmd)
	return cmd
}

func (f *readFlags) push(cmd *cobra.Command, path string, config *otlp.Config) error {
	warn(cmd, config.Warnings...)
	ctx, stop := interruptible(cmd)
	defer stop()
	result, err := f.read(ctx, cmd, path)
	if err != nil {
		return err
	}
	defer result.Close()
	return f.send(ctx, cmd, result, config, cmd.OutOrStdout())
}

func (f *readFlags) send(
	ctx context.Context, cmd *cobra.Command, result *convert.Result, config *otlp.Config, summaryTo io.Writer,
) error {
	if result.Samples.Len() == 0 {
		return fmt.Errorf("%s: it has no samples to send", result.Input.Name)
	}
	line := f.startProgress(cmd, "Sending")
	receipt, err := config.Push(ctx, otlp.Profile{Profile: result.Profile})
	line.stop()
	warn(cmd, receipt.Warnings...)
	if err != nil || f.quiet {
		return err
	}
	summary := fmt.Sprintf("Sent %s of %s to %s in %s", report.Count(receipt.Samples, "sample", "samples"),
		result.Events[result.Meta.Event].Name, config.Endpoint(), report.Count(receipt.Requests, "request", "requests"))
	if receipt.Rejected > 0 {
		summary += fmt.Sprintf("; it rejected %d of %d profiles", receipt.Rejected, receipt.Profiles)
	}
	_, err = fmt.Fprintln(summaryTo, model.Printable(summary))
	return err
}
