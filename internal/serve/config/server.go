package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"math"
	"strings"
	"time"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
)

// Batching is serving.Batching, which describes the fields.
type Batching struct {
	MaxRows  int
	Wait     time.Duration
	Sizes    []int
	PerModel bool
}

// BatchingFile is what a file of batching parameters says.
type BatchingFile struct {
	Batching
	// Threads is how many batches may run at once, or 0.
	Threads int
	// Ignored names the settings that have no effect.
	Ignored []string
}

// ReadBatching reads a file for --batching_parameters_file.
func ReadBatching(ctx context.Context, name string) (f BatchingFile, err error) {
	var p spb.BatchingParameters
	if err := read(ctx, name, &p); err != nil {
		return f, err
	}
	number := func(field string, given bool, value, least int64) int {
		if given && (value < least || value > math.MaxInt32) && err == nil {
			err = invalid("%s: %s is %d; want %d to %d", name, field, value, least, math.MaxInt32)
		}
		return int(value)
	}
	f.MaxRows = number("max_batch_size", p.MaxBatchSize != nil, p.GetMaxBatchSize().GetValue(), 1)
	if p.GetEnableLargeBatchSplitting().GetValue() && p.MaxExecutionBatchSize != nil {
		f.MaxRows = number("max_execution_batch_size", true, p.GetMaxExecutionBatchSize().GetValue(), 1)
	}
	f.Wait = time.Duration(number("batch_timeout_micros", true, p.GetBatchTimeoutMicros().GetValue(), 0)) *
		time.Microsecond
	f.Threads = number("num_batch_threads", p.NumBatchThreads != nil, p.GetNumBatchThreads().GetValue(), 1)
	for _, size := range p.GetAllowedBatchSizes() {
		f.Sizes = append(f.Sizes, number("one of allowed_batch_sizes", true, size, 1))
	}
	if p.MaxEnqueuedBatches != nil {
		f.Ignored = append(f.Ignored, "max_enqueued_batches")
	}
	if p.GetPadVariableLengthInputs() {
		f.Ignored = append(f.Ignored, "pad_variable_length_inputs")
	}
	if p.ThreadPoolName != nil {
		f.Ignored = append(f.Ignored, "thread_pool_name")
	}
	return f, err
}

// ReadMonitoring reads a file for --monitoring_config_file, and returns the path of the metrics, or "" if they are off.
func ReadMonitoring(ctx context.Context, name string) (string, error) {
	var message spb.MonitoringConfig
	if err := read(ctx, name, &message); err != nil || !message.GetPrometheusConfig().GetEnable() {
		return "", err
	}
	path := cmp.Or(message.GetPrometheusConfig().GetPath(), "/monitoring/prometheus/metrics")
	if !strings.HasPrefix(path, "/") {
		return "", invalid("%s: the path %q must begin with a slash", name, path)
	}
	return path, nil
}

// ReadTLS reads a file for --ssl_config_file.
func ReadTLS(ctx context.Context, name string) (*tls.Config, error) {
	var message spb.SSLConfig
	if err := read(ctx, name, &message); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(message.GetServerCert()), []byte(message.GetServerKey()))
	if err != nil {
		return nil, invalid(`%s: server_cert and server_key must hold the PEM text itself, with \n between lines: %v`,
			name, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	if message.GetClientVerify() {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM([]byte(message.GetCustomCa())) {
			return nil, invalid("%s: client_verify needs the PEM text of the clients' authority in custom_ca", name)
		}
	}
	return config, nil
}
