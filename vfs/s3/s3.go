// Package s3 lets Tenon use Amazon S3, and stores that speak its protocol. Importing it makes s3://BUCKET/KEY a name
// of package vfs:
//
//	import _ "github.com/tenon-ml/tenon/vfs/s3"
//
// The first use of such a name reads AWS's usual configuration and looks for credentials, unless [Configure] has said
// otherwise. Nothing happens before that. A bucket's region is found by itself.
package s3

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

var registered objects.Store

func init() {
	Configure()
	_ = vfs.Register("s3", &registered) // A program that has a file system of its own for the scheme keeps that.
}

// Configure sets how s3:// is reached from now on, in place of any earlier options. Open files carry on as they were.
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
	client    *sdk.Client
	endpoint  string
	anonymous bool
	attempts  int
}

// WithClient uses a client, with its credentials, region and endpoint, in place of making one.
func WithClient(client *sdk.Client) Option { return Option{func(o *options) { o.client = client }} }

// WithEndpoint sends requests to another server, such as "http://127.0.0.1:9000", with the bucket in the path.
// AWS_ENDPOINT_URL_S3 does the same.
func WithEndpoint(url string) Option { return Option{func(o *options) { o.endpoint = url }} }

// WithoutCredentials looks for no credentials and signs nothing, which suits public buckets.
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
		return newService(o.client), nil
	}
	settings := []func(*config.LoadOptions) error{config.WithLogger(logging.Nop{})}
	if o.anonymous {
		settings = append(settings, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, settings...)
	if err != nil {
		return nil, status.Errorf(status.FailedPrecondition, "reading AWS's configuration: %w", err)
	}
	client := sdk.NewFromConfig(loaded, func(c *sdk.Options) {
		if endpoint := cmp.Or(o.endpoint, aws.ToString(c.BaseEndpoint)); endpoint != "" {
			c.BaseEndpoint, c.UsePathStyle = &endpoint, true
			_, err = objects.ParseEndpoint(endpoint)
		}
	})
	return newService(client), err
}
