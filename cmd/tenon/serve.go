package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/serving"
	"github.com/tenon-ml/tenon/status"
)

// serveSettings are the flags, with what their files say.
type serveSettings struct {
	*serveFlags
	log         *slog.Logger
	models      []config.Model
	options     []serving.Option
	channel     channelSettings
	tls         *tls.Config
	metricsPath string
	ignored     []string
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	if f.print {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), version())
		return err
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: f.level}))
	s := &serveSettings{serveFlags: f, log: log, ignored: idleFlags(cmd.Flags())}
	if err := s.readFiles(ctx); err != nil {
		return err
	}
	if len(s.ignored) > 0 {
		log.Warn("some settings have no effect in Tenon", "settings", strings.Join(s.ignored, " "))
	}
	server := serving.New(append(s.options, s.flagOptions()...)...)
	defer server.Close() //nolint:errcheck // The work is done.
	// As in TensorFlow Serving the ports open once the models are loaded, since clients and probes wait for that.
	if s.configure(ctx, server, s.startupWait); ctx.Err() != nil {
		return nil
	}
	ports, err := s.listen(server)
	if err != nil {
		return err
	}
	var polling sync.WaitGroup
	if f.configFile != "" && f.configPollSeconds > 0 {
		polling.Go(func() { s.pollConfig(ctx, server) })
	}
	select {
	case <-ctx.Done():
	case err = <-ports.failed:
	}
	stop()
	polling.Wait()
	log.Info("draining", "delay", f.drainDelay, "limit", f.drain)
	if !ports.drain(f.drainDelay, f.drain) {
		log.Warn("ended the requests that were still in flight")
	}
	return err
}

func (s *serveSettings) readFiles(ctx context.Context) (err error) {
	s.models = []config.Model{{Name: s.name, BasePath: s.basePath}}
	if s.configFile != "" {
		var ignored []string
		if s.models, ignored, err = config.ReadModels(ctx, s.configFile); err != nil {
			return status.Annotate(err, "--model_config_file")
		}
		s.ignored = append(s.ignored, ignored...)
	}
	var batching config.BatchingFile
	if s.batchingFile != "" {
		if batching, err = config.ReadBatching(ctx, s.batchingFile); err != nil {
			return status.Annotate(err, "--batching_parameters_file")
		}
		s.limits.Running, s.ignored = cmp.Or(s.limits.Running, batching.Threads), append(s.ignored, batching.Ignored...)
	}
	if batching.PerModel = s.perModelBatching; s.batching {
		s.options = append(s.options, serving.WithBatching(serving.Batching(batching.Batching)))
	}
	if s.monitoringFile != "" {
		if s.metricsPath, err = config.ReadMonitoring(ctx, s.monitoringFile); err != nil {
			return status.Annotate(err, "--monitoring_config_file")
		}
		if s.restPort == 0 {
			s.log.Warn("metrics are served only with --rest_api_port")
		}
	}
	if s.sslFile != "" {
		if s.tls, err = config.ReadTLS(ctx, s.sslFile); err != nil {
			return status.Annotate(err, "--ssl_config_file")
		}
	}
	ignored, err := s.channel.parse(s.channelArguments)
	s.ignored = append(s.ignored, ignored...)
	return status.Annotate(err, "--grpc_channel_arguments")
}

func (s *serveSettings) flagOptions() []serving.Option {
	const none = -1 // To the flags, 0 says that.
	limits := s.limits
	limits.Waiting, limits.TensorBytes = cmp.Or(limits.Waiting, none), s.channel.receive
	limits.RESTTimeout = cmp.Or(time.Duration(s.restMillis)*time.Millisecond, none)
	limits.GRPCTimeout = cmp.Or(time.Duration(s.grpcMillis)*time.Millisecond, none)
	warmups := 0
	if s.warmup {
		warmups = max(s.warmups, 1)
	}
	options := []serving.Option{
		serving.WithLogger(s.log), serving.WithRequestLimits(limits), serving.WithWarmup(warmups),
		serving.WithPolling(time.Duration(s.pollSeconds) * time.Second),
		serving.WithRetries(s.retries, time.Duration(s.retryMicros)*time.Microsecond),
		serving.WithLoadOptions(tenon.WithLogger(s.log), tenon.WithThreads(max(cmp.Or(s.threads, s.sessionThreads), 0)),
			tenon.WithTags(strings.FieldsFunc(s.tags, func(c rune) bool { return c == ',' || c == ' ' })...),
			s.modelLimits.option()),
	}
	when := func(wanted bool, option serving.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	when(s.remoteReloads, serving.WithRemoteReloads())
	when(s.earlyLabels, serving.WithEarlyLabels())
	when(s.tensorContent, serving.WithTensorContent())
	when(s.checkMethods, serving.WithMethodCheck())
	return options
}

// configure serves the models, and waits a while for them to load.
func (s *serveSettings) configure(ctx context.Context, server *serving.Server, wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	models := make([]serving.Model, len(s.models))
	for i, m := range s.models {
		models[i] = serving.Model(m)
	}
	_ = server.Configure(ctx, models...) // The list has been checked, and the server logs each model's faults.
}

// pollConfig applies the file of models whenever what it says changes. One that can't be read changes nothing.
func (s *serveSettings) pollConfig(ctx context.Context, server *serving.Server) {
	ticks, said := time.Tick(time.Duration(s.configPollSeconds)*time.Second), ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		models, _, err := config.ReadModels(ctx, s.configFile)
		if err != nil && err.Error() != said && ctx.Err() == nil {
			s.log.Error("keeping the models as they are", "error", err)
		}
		if said = fmt.Sprint(err); err == nil && !reflect.DeepEqual(models, s.models) {
			s.log.Info("the file of models has changed", "models", len(models))
			s.models = models
			s.configure(ctx, server, 0)
		}
	}
}
