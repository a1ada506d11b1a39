package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-ml/tenon/serving"
	"github.com/tenon-ml/tenon/vfs"
)

// serveFlags are those of tensorflow_model_server, and a few more in their style.
type serveFlags struct {
	modelLimits                                  limitFlag
	name, basePath, configFile, tags             string
	host, socket, channelArguments               string
	port, restPort                               int
	sslFile, monitoringFile, batchingFile        string
	pollSeconds, configPollSeconds               int
	retries, warmups, threads, sessionThreads    int
	retryMicros, restMillis, grpcMillis          int64
	batching, perModelBatching, warmup, restTLS  bool
	earlyLabels, tensorContent, checkMethods     bool
	cors, grpcHealth, remoteReloads, alts, print bool
	limits                                       serving.RequestLimits
	startupWait, drainDelay, drain               time.Duration
	level                                        slog.Level
}

// The flags that manifests carry, and that mean nothing to Tenon.
var (
	idleSwitches = []string{
		"flush_filesystem_caches", "remove_unused_fields_from_bundle_metagraph", "prefer_tflite_model",
		"xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled", "enable_profiler", "skip_initialize_tpu",
	}
	idleSettings = []string{
		"rest_api_num_threads", "grpc_max_threads", "num_load_threads", "num_unload_threads",
		"tensorflow_inter_op_parallelism", "tensorflow_session_config_file", "platform_config_file",
		"per_process_gpu_memory_fraction", "num_tflite_pools", "num_tflite_interpreters_per_pool",
		"thread_pool_factory_config_file", "mixed_precision",
	}
)

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve models with TensorFlow Serving's REST and gRPC APIs",
		Long: `Serve models with TensorFlow Serving's REST and gRPC APIs.

A base path holds a SavedModel's folder for each version, named by its number.
Every flag of tensorflow_model_server is accepted, and those without effect are
logged. Without --model_name the name is $MODEL_NAME, and without
--model_base_path the path is $MODEL_BASE_PATH/NAME.

Anyone who can connect can call the models, and over gRPC replace them unless
--allow_remote_reload=false. On SIGTERM it finishes the requests in flight.`,
		Example: `  tenon serve --model_name=digits --model_base_path=models/digits --rest_api_port=8501
  tenon serve --model_config_file=models.config --host=127.0.0.1`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE:           func(cmd *cobra.Command, _ []string) error { return f.check(cmd.Flags()) },
		RunE:              work(func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.addModelFlags(flags)
	f.addPortFlags(flags)
	f.addRequestFlags(flags)
	for _, name := range idleSwitches {
		flags.Bool(name, false, "")
		flags.Lookup(name).Hidden = true
	}
	for _, name := range idleSettings {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if _, err := strconv.ParseBool(args[0]); err == nil {
		return fmt.Errorf("%q stands alone; write --FLAG=%[1]s", args[0])
	}
	return fmt.Errorf("want only flags, got %q; the folder of a model's versions goes after --model_base_path", args[0])
}

func (f *serveFlags) addModelFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.name, "model_name", "", "the model's `NAME` in requests (default \"default\")")
	flags.StringVar(&f.basePath, "model_base_path", "", "the `FOLDER` or URL of its versions")
	flags.StringVar(&f.configFile, "model_config_file", "", "a `FILE` that lists models, in place of those two")
	flags.IntVar(&f.configPollSeconds, "model_config_file_poll_wait_seconds", 0, "read it again every `N` seconds")
	flags.IntVar(&f.pollSeconds, "file_system_poll_wait_seconds", 1, "look for versions every `N` seconds; 0 for once")
	flags.IntVar(&f.retries, "max_num_load_retries", 5, "try an unchanged version that failed `N` more times")
	flags.Int64Var(&f.retryMicros, "load_retry_interval_micros", 60e6, "wait `N` microseconds between tries")
	flags.BoolVar(&f.earlyLabels, "allow_version_labels_for_unavailable_models", false,
		"let a new label point at a version that is not loaded")
	flags.BoolVar(&f.remoteReloads, "allow_remote_reload", true, "let gRPC's clients replace the list of models")
	flags.StringVar(&f.tags, "saved_model_tags", "serve", "the `TAGS` of the graph, with commas between")
	flags.BoolVar(&f.warmup, "enable_model_warmup", true, "run a version's warm-up requests before serving it")
	flags.IntVar(&f.warmups, "num_request_iterations_for_warmup", 1, "run each of them `N` times")
	flags.IntVar(&f.threads, "tensorflow_intra_op_parallelism", 0,
		"use at most `N` threads for a run (default: the CPUs)")
	f.modelLimits.add(flags)
	flags.IntVar(&f.sessionThreads, "tensorflow_session_parallelism", 0, "an older name for that `N`")
}

func (f *serveFlags) addPortFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.host, "host", "", "listen only on this `ADDRESS` (default: every interface)")
	flags.IntVar(&f.port, "port", 8500, "the `PORT` for gRPC; 0 for none")
	flags.StringVar(&f.socket, "grpc_socket_path", "", "serve gRPC on a Unix socket at this `PATH` too")
	flags.IntVar(&f.restPort, "rest_api_port", 0, "the `PORT` for REST, metrics, /healthz and /readyz (default: none)")
	flags.StringVar(&f.sslFile, "ssl_config_file", "", "a `FILE` with the key and certificates for TLS on gRPC")
	flags.BoolVar(&f.restTLS, "rest_api_tls", false, "use them for REST too")
	flags.BoolVar(&f.alts, "use_alts_credentials", false, "")
	flags.Lookup("use_alts_credentials").Hidden = true
	flags.BoolVar(&f.cors, "rest_api_enable_cors_support", false, "let web pages of any origin call REST")
	flags.StringVar(&f.channelArguments, "grpc_channel_arguments", "", "gRPC's settings, as `NAME=N,NAME=N`")
	flags.BoolVar(&f.grpcHealth, "enable_grpc_healthcheck_service", false, "serve grpc.health.v1.Health")
	flags.StringVar(&f.monitoringFile, "monitoring_config_file", "", "a `FILE` that turns Prometheus metrics on")
	flags.DurationVar(&f.startupWait, "startup_wait", 30*time.Second,
		"the longest to wait for the models before listening")
	flags.DurationVar(&f.drainDelay, "drain_delay", 0,
		"how long to go on taking requests after SIGTERM, while not ready")
	flags.DurationVar(&f.drain, "drain", 25*time.Second, "how long to wait for requests in flight after that")
	flags.TextVar(&f.level, "log_level", slog.LevelInfo,
		"`LEVEL`: debug, which tells of failed requests, info or error")
	flags.BoolVar(&f.print, "version", false, "print the version")
}

func (f *serveFlags) addRequestFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.batching, "enable_batching", false, "merge concurrent requests")
	flags.StringVar(&f.batchingFile, "batching_parameters_file", "", "a `FILE` that says how")
	flags.BoolVar(&f.perModelBatching, "enable_per_model_batching_parameters", false,
		"prefer a version's own batching_params.pbtxt")
	flags.Int64Var(&f.restMillis, "rest_api_timeout_in_ms", 30e3, "end a REST request after `N` ms; 0 for never")
	flags.Int64Var(&f.grpcMillis, "grpc_timeout_in_ms", 600e3, "end a gRPC call after `N` ms; 0 for never")
	flags.IntVar(&f.limits.BodyBytes, "rest_api_max_body_bytes", 256<<20, "refuse a REST body of over `N` bytes")
	flags.IntVar(&f.limits.Running, "max_running_requests", 0,
		"let each model run `N` at once (default: twice the CPUs)")
	flags.IntVar(&f.limits.Waiting, "max_waiting_requests", 1024, "let `N` more wait, and refuse the rest with 429")
	flags.BoolVar(&f.tensorContent, "enable_serialization_as_tensor_content", false, "reply in tensor_content")
	flags.BoolVar(&f.checkMethods, "enable_signature_method_name_check", false, "check signatures' method_name")
}

func (f *serveFlags) check(flags *pflag.FlagSet) (err error) {
	f.name = cmp.Or(f.name, os.Getenv("MODEL_NAME"), "default")
	if base := os.Getenv("MODEL_BASE_PATH"); f.basePath == "" && base != "" {
		f.basePath = vfs.Join(base, f.name)
	}
	within := func(name string, value, least, most int64) {
		if err == nil && (value < least || value > most) {
			err = fmt.Errorf("--%s is %v; want %d to %d", name, flags.Lookup(name).Value, least, most)
		}
	}
	within("port", int64(f.port), 0, math.MaxUint16)
	within("rest_api_port", int64(f.restPort), 0, math.MaxUint16)
	within("file_system_poll_wait_seconds", int64(f.pollSeconds), math.MinInt32, math.MaxInt32)
	within("model_config_file_poll_wait_seconds", int64(f.configPollSeconds), math.MinInt32, math.MaxInt32)
	within("load_retry_interval_micros", f.retryMicros, math.MinInt32, math.MaxInt64/1000)
	within("rest_api_timeout_in_ms", f.restMillis, math.MinInt32, math.MaxInt32)
	within("grpc_timeout_in_ms", f.grpcMillis, math.MinInt32, math.MaxInt32)
	within("rest_api_max_body_bytes", int64(f.limits.BodyBytes), 1, math.MaxInt/8)
	within("max_running_requests", int64(f.limits.Running), 0, math.MaxInt32)
	within("max_waiting_requests", int64(f.limits.Waiting), 0, math.MaxInt32)
	switch {
	case err != nil || f.print:
		return err
	case f.basePath == "" && f.configFile == "":
		return errors.New("there is nothing to serve; give --model_base_path or --model_config_file")
	case f.port == 0 && f.restPort == 0 && f.socket == "":
		return errors.New("there is nowhere to listen; give --port, --rest_api_port or --grpc_socket_path")
	case f.port != 0 && f.port == f.restPort:
		return fmt.Errorf("--port and --rest_api_port are both %d; give each its own", f.port)
	case (f.batchingFile != "" || f.perModelBatching) && !f.batching:
		return errors.New("batching parameters need --enable_batching")
	case f.restTLS && f.sslFile == "":
		return errors.New("--rest_api_tls needs --ssl_config_file")
	case f.alts:
		return errors.New("--use_alts_credentials is not supported; use --ssl_config_file")
	}
	return nil
}

// idleFlags returns those that were given and have no effect.
func idleFlags(flags *pflag.FlagSet) (idle []string) {
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Hidden {
			idle = append(idle, "--"+flag.Name)
		}
	})
	return idle
}
