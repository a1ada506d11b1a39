// Package gcs lets Tenon use Google Cloud Storage. Importing it makes gs://BUCKET/OBJECT a name of package vfs:
//
//	import _ "github.com/tenon-ml/tenon/vfs/gcs"
//
// The first use of such a name looks for Application Default Credentials, unless STORAGE_EMULATOR_HOST names an
// emulator or [Configure] has said otherwise. Nothing happens before that.
package gcs

import (
	"context"

	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

var registered objects.Store

func init() {
	Configure()
	_ = vfs.Register("gs", &registered) // A program that has a file system of its own for the scheme keeps that.
}

// Configure sets how gs:// is reached from now on, in place of any earlier options. Open files carry on as they were.
func Configure(opts ...Option) { registered.Configure(gather(opts)) }

// New returns a file system with options of its own, for [vfs.Register] to give another scheme.
func New(opts ...Option) vfs.FileSystem {
	store := new(objects.Store)
	store.Configure(gather(opts))
	return store
}

// Option changes how the service is reached. A bad one is reported at the first use.
type Option struct{ apply func(*options) }

type options struct {
	client    *storage.Client
	endpoint  string
	anonymous bool
	attempts  int
}

// WithClient uses a client, with its credentials and endpoint, in place of making one. The caller closes it.
func WithClient(client *storage.Client) Option { return Option{func(o *options) { o.client = client }} }

// WithEndpoint sends requests to another server, such as "http://127.0.0.1:4443".
func WithEndpoint(url string) Option { return Option{func(o *options) { o.endpoint = url }} }

// WithoutCredentials looks for no credentials and sends none, which suits public buckets and emulators.
func WithoutCredentials() Option { return Option{func(o *options) { o.anonymous = true }} }

// WithAttempts sets how often in a row a request may fail before the call does. The default is 12.
func WithAttempts(n int) Option { return Option{func(o *options) { o.attempts = n }} }

func gather(opts []Option) (attempts int, connect func(context.Context) (objects.Service, error)) {
	var o options
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return o.attempts, o.connect
}

func (o options) connect(ctx context.Context) (objects.Service, error) {
	if o.client != nil {
		return service{o.client}, nil
	}
	settings := []option.ClientOption{storage.WithJSONReads(), storage.WithDisabledClientMetrics()}
	if o.anonymous {
		settings = append(settings, option.WithoutAuthentication())
	}
	if o.endpoint != "" {
		endpoint, err := objects.ParseEndpoint(o.endpoint)
		if err != nil {
			return nil, err
		}
		if endpoint.Path == "" || endpoint.Path == "/" {
			endpoint.Path = "/storage/v1/"
		}
		settings = append(settings, option.WithEndpoint(endpoint.String()))
	}
	client, err := storage.NewClient(ctx, settings...)
	if err != nil {
		return nil, status.Errorf(status.Unauthenticated, "%w; %s", err, signIn)
	}
	return service{client}, nil
}
