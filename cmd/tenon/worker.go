package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
)

type workerFlags struct {
	job, spec, listen    string
	task, threads        int
	cert, key, authority string
	folders              []string
	limits               limitFlag
	drain                time.Duration
	level                slog.Level
}

func newWorkerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve one task of a TensorFlow cluster",
		Long: `Serve one task of a TensorFlow cluster, for clients in Go or Python.

What the flags don't give is read from TF_CONFIG. The worker listens only on its
own address in the cluster. Anyone who can connect can run any op, so keep the
port private, or use TLS. On SIGTERM it finishes the calls in flight, and exits.`,
		Example: `  tenon worker --cluster '{"worker": ["127.0.0.1:2222"]}'
  tenon worker --job ps --task 0 --allow-files /data/checkpoints \
    --cluster '{"ps": ["10.0.0.1:2222"], "worker": ["10.0.0.2:2222"]}'
  tenon worker --tls-cert task.pem --tls-key task.key --tls-ca ca.pem  # with TF_CONFIG`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE:           func(*cobra.Command, []string) error { return f.check() },
		RunE:              work(func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.spec, "cluster", "", "each job's addresses, as `JSON` in the form of TF_CONFIG's cluster")
	flags.StringVar(&f.job, "job", "", "this task's job, by `NAME` (default: the only one)")
	flags.IntVar(&f.task, "task", 0, "this task's index `N` in its job (default: the only one)")
	flags.StringVar(&f.listen, "listen", "", "listen on `HOST:PORT` in place of the task's address, as behind a NAT")
	flags.StringArrayVar(&f.folders, "allow-files", nil,
		"let ops read and write in `DIR`; repeatable; \"\" for nowhere (default: the temporary folder)")
	flags.StringVar(&f.cert, "tls-cert", "", "this task's certificate `FILE`, for mutual TLS")
	flags.StringVar(&f.key, "tls-key", "", "the `FILE` of that certificate's key")
	flags.StringVar(&f.authority, "tls-ca", "", "the `FILE` of the authority that signs every peer's certificate")
	flags.IntVar(&f.threads, "threads", 0, "use at most `N` threads for one op (default: the CPUs)")
	f.limits.add(flags)
	flags.DurationVar(&f.drain, "drain", 25*time.Second, "how long to wait for calls in flight after SIGTERM")
	flags.TextVar(&f.level, "log-level", slog.LevelInfo, "`LEVEL`: debug, which tells of failed calls, info or error")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key", "tls-ca")
	return cmd
}

func (f *workerFlags) check() error {
	switch {
	case f.spec == "" && os.Getenv("TF_CONFIG") == "":
		return errors.New("the cluster is missing; give --cluster, or set TF_CONFIG")
	case f.threads < 0:
		return fmt.Errorf("--threads is %d; want 0 or more", f.threads)
	case f.drain < 0:
		return fmt.Errorf("--drain is %v; want 0 or more", f.drain)
	}
	return nil
}

func (f *workerFlags) config(given func(flag string) bool) (config cluster.Config, err error) {
	if f.spec == "" {
		config, err = cluster.FromEnv()
	} else {
		config.Cluster, err = cluster.ParseSpec(f.spec)
		err = status.Annotate(err, "--cluster")
	}
	if err != nil {
		return config, err
	}
	knowsTask := given("task") || config.Job != "" && (f.job == "" || f.job == config.Job)
	if given("task") {
		config.Task = f.task
	} else if !knowsTask {
		config.Task = 0
	}
	switch {
	case f.job != "":
		config.Job = f.job
	case config.Job == "" && len(config.Cluster) > 1:
		return config, status.Errorf(status.InvalidArgument, "the cluster has several jobs; choose one with --job")
	case config.Job == "":
		config.Job = slices.Collect(maps.Keys(config.Cluster))[0]
	}
	if !knowsTask && len(config.Cluster[config.Job]) > 1 {
		return config, status.Errorf(status.InvalidArgument, "job %q has several tasks; choose one with --task",
			config.Job)
	}
	if given("tls-cert") {
		config.TLS, err = cluster.MutualTLS(f.cert, f.key, f.authority)
	}
	return config, err
}

func (f *workerFlags) serve(cmd *cobra.Command) error {
	config, err := f.config(cmd.Flags().Changed)
	if err != nil {
		return err
	}
	folders := []string{os.TempDir()}
	if cmd.Flags().Changed("allow-files") {
		folders = slices.DeleteFunc(f.folders, func(folder string) bool { return folder == "" })
	} else if _, err := os.Stat(folders[0]); err != nil {
		folders = nil // A bare container has no temporary folder.
	}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: f.level}))
	options := []cluster.ServerOption{
		cluster.WithFileAccess(folders...), cluster.WithThreads(f.threads), cluster.WithLogger(logger),
		cluster.WithLimits(eager.Limits(f.limits)),
	}
	if f.listen != "" {
		listener, err := net.Listen("tcp", f.listen)
		if err != nil {
			return status.Errorf(status.Unavailable, "--listen: %w", err)
		}
		options = append(options, cluster.WithListener(listener))
	}
	server, err := cluster.NewServer(config, options...)
	if err != nil {
		return err
	}
	defer server.Close() //nolint:errcheck // Wait gives the same error.
	if err := server.Wait(cmd.Context()); err != nil {
		return err
	}
	logger.Info("draining", "limit", f.drain)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), f.drain)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		logger.Warn("ended any calls that were still in flight")
	}
	return nil
}
