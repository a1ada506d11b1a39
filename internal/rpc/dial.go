package rpc

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenon-ml/tenon/status"
)

// Windows are fixed, since estimating them costs a ping for each small call.
const (
	streamWindow     = 16 << 20
	connectionWindow = 64 << 20
	socketBuffer     = 256 << 10
)

func transport(config *tls.Config) credentials.TransportCredentials {
	if config == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(config)
}

// Dialer keeps a connection for each address that is called. It is safe for concurrent use.
type Dialer struct {
	tls *tls.Config

	mu          sync.Mutex
	connections map[string]*connection // Nil once closed.
}

type connection struct {
	*grpc.ClientConn
	users int // Calls in flight, and the Dialer while it offers this connection.
}

// NewDialer returns a Dialer that speaks TLS, or plain text if config is nil. It never uses a proxy.
func NewDialer(config *tls.Config) *Dialer {
	return &Dialer{tls: config, connections: map[string]*connection{}}
}

// Close ends the connections, and fails calls in flight and later ones.
func (d *Dialer) Close() {
	d.mu.Lock()
	connections := d.connections
	d.connections = nil
	d.mu.Unlock()
	for _, c := range connections {
		_ = c.Close() // It fails only if it is closed already.
	}
}

// Peer is a task that can be called. A call to one that is down fails at once, with UNAVAILABLE, and is not retried.
type Peer struct {
	dialer  *Dialer
	address string
}

// Peer returns the task at host:port. Nothing is dialled before the first call.
func (d *Dialer) Peer(address string) Peer { return Peer{d, address} }

// Address returns the peer's host:port.
func (p Peer) Address() string { return p.address }

func (p Peer) acquire() (*connection, error) {
	d := p.dialer
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.connections == nil {
		return nil, status.Errorf(status.Cancelled, "the connection to %s has been closed", p.address)
	}
	c := d.connections[p.address]
	// A connection that has failed would back off, and miss a task that has just been restarted.
	if c == nil || c.GetState() == connectivity.TransientFailure {
		fresh, err := p.dial()
		if err != nil {
			return nil, status.Errorf(status.InvalidArgument, "can't call the address %q: %w", p.address, err)
		}
		if c != nil {
			c.leave()
		}
		c = &connection{fresh, 1}
		d.connections[p.address] = c
	}
	c.users++
	return c, nil
}

func (p Peer) release(c *connection) {
	p.dialer.mu.Lock()
	defer p.dialer.mu.Unlock()
	c.leave()
}

func (c *connection) leave() {
	if c.users--; c.users == 0 {
		_ = c.Close() // It fails only if it is closed already.
	}
}

func (p Peer) dial() (*grpc.ClientConn, error) {
	if _, _, err := net.SplitHostPort(p.address); err != nil {
		return nil, err
	}
	// Go's dialer probes an idle connection, and so finds a host that has vanished. TensorFlow would punish pings.
	connect := func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", p.address)
	}
	return grpc.NewClient("passthrough:///task", grpc.WithContextDialer(connect), grpc.WithAuthority(p.address),
		grpc.WithTransportCredentials(transport(p.dialer.tls)), grpc.WithNoProxy(), grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithReadBufferSize(socketBuffer), grpc.WithWriteBufferSize(socketBuffer),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
}

// Call sends a request and waits for the response.
func (m Method[Request, Response]) Call(ctx context.Context, p Peer, request *Request) (*Response, error) {
	c, err := p.acquire()
	if err != nil {
		return nil, err
	}
	defer p.release(c)
	response := new(Response)
	if err := c.Invoke(ctx, string(m), request, response); err != nil {
		return nil, fromWire(err)
	}
	return response, nil
}

// CallWhenUp is Call for a request that may be repeated, to a task that may not have started. It tries again for as
// long as the answer is UNAVAILABLE, and returns that error if ctx's deadline passes.
func (m Method[Request, Response]) CallWhenUp(ctx context.Context, p Peer, request *Request) (*Response, error) {
	var absent error
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		response, err := m.Call(ctx, p, request)
		switch code := status.CodeOf(err); {
		case code == status.DeadlineExceeded && absent != nil:
			return nil, absent
		case code != status.Unavailable:
			return response, err
		}
		absent = err
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
