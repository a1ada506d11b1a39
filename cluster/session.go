package cluster

import (
	"context"
	"crypto/tls"

	"github.com/tenon-ml/tenon/internal/sessions"
	"github.com/tenon-ml/tenon/internal/sessions/target"
	"github.com/tenon-ml/tenon/session"
)

// OnServer makes a session run on the server at grpc://host:port, which may be Tenon's or TensorFlow's, and on the
// devices of that server's cluster. Nothing is dialled before the session is used. With a nil config, calls are in
// plain text.
func OnServer(grpcTarget string, config *tls.Config) session.Option {
	return session.Option(sessions.NewOption(func(o *sessions.Options) error {
		server, err := target.Parse(grpcTarget, config)
		o.Connect = server.Connect
		return err
	}))
}

// Reset drops the variables, tables and queues that sessions have left in some containers of a server's cluster, or
// for none in the default one. Its arguments are those of [OnServer].
func Reset(ctx context.Context, grpcTarget string, config *tls.Config, containers ...string) error {
	server, err := target.Parse(grpcTarget, config)
	if err != nil {
		return err
	}
	return server.Reset(ctx, nil, containers)
}
