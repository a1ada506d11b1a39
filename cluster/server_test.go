package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/nettest"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func loneTask(address string) Config {
	return Config{Cluster: Spec{"worker": {address}}, Job: "worker"}
}

func loneServer(t *testing.T, secure *tls.Config) *Server {
	t.Helper()
	leaktest.Watch(t)
	config := loneTask("127.0.0.1:0")
	config.TLS = secure
	s, err := NewServer(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { statustest.Want(t, s.Close(), status.OK) })
	return s
}

func peerOf(t *testing.T, s *Server, secure *tls.Config) rpc.Peer {
	dialer := rpc.NewDialer(secure)
	t.Cleanup(dialer.Close)
	return dialer.Peer(s.Addr())
}

func TestServersThatCannotStart(t *testing.T) {
	taken := loneServer(t, nil).Addr()
	_, err := NewServer(loneTask(taken))
	statustest.Want(t, err, status.Unavailable, "can't listen on "+taken)
	_, err = NewServer(Config{Cluster: Spec{"worker": {taken}}, Job: "ps"})
	statustest.Want(t, err, status.InvalidArgument, `no job "ps"`, "worker")
	_, err = NewServer(Config{Cluster: Spec{"worker": {taken}}, Job: "worker", Task: 1})
	statustest.Want(t, err, status.InvalidArgument, "no task 1")
	_, port, _ := net.SplitHostPort(taken)
	_, err = NewServer(loneTask(":" + port))
	statustest.Want(t, err, status.InvalidArgument, "has no host")
	_, err = NewServer(loneTask(taken), WithFileAccess(filepath.Join(t.TempDir(), "absent")))
	statustest.Want(t, err, status.NotFound, "absent")
}

func TestCloseTellsOfAListenerThatFailed(t *testing.T) {
	listener := nettest.Listen(t)
	statustest.Want(t, listener.Close(), status.OK)
	s, err := NewServer(loneTask("127.0.0.1:0"), WithListener(listener))
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{s.Wait(t.Context()), s.Close(), s.Close()} {
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
}

func TestShutdownWaitsForCallsInFlight(t *testing.T) {
	s := loneServer(t, nil)
	peer := peerOf(t, s, nil)
	connection, err := grpc.NewClient("passthrough:///"+s.Addr(), grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close() //nolint:errcheck // Only a test's.
	watch, err := health.NewHealthClient(connection).Watch(t.Context(), &health.HealthCheckRequest{})
	if err != nil {
		t.Fatal(err)
	}
	if state, err := watch.Recv(); state.GetStatus() != health.HealthCheckResponse_SERVING {
		t.Fatalf("got %v, %v", state, err)
	}

	// Of two calls with one id, the second is refused, which shows that the first is in flight.
	devices, _ := rpc.GetStatus.Call(t.Context(), peer, &cpb.GetStatusRequest{})
	key := rendezvous.Key{Sender: "a", Receiver: "b", Name: "c",
		Incarnation: devices.GetDeviceAttributes()[0].GetIncarnation()}
	ended := make(chan error)
	for range 2 {
		go func() {
			_, err := rpc.RecvTensor.Call(t.Context(), peer,
				&cpb.RecvTensorRequest{RendezvousKey: key.String(), RequestId: 5})
			ended <- err
		}()
	}
	statustest.Want(t, <-ended, status.Aborted, "twice")

	ctx, giveUp := context.WithCancel(t.Context())
	down := make(chan error)
	go func() { down <- s.Shutdown(ctx) }()
	if state, err := watch.Recv(); state.GetStatus() != health.HealthCheckResponse_NOT_SERVING {
		t.Errorf("got %v, %v", state, err)
	}
	time.Sleep(150 * time.Millisecond) // An idle server would have closed by now.
	_, err = rpc.CreateContext.Call(t.Context(), peer, &cpb.CreateContextRequest{})
	statustest.Want(t, err, status.Unavailable, "shutting down")
	giveUp()
	statustest.Want(t, <-down, status.Cancelled, "in flight")
	statustest.Want(t, <-ended, status.Unavailable)
}

// selfSigned returns the TLS of a cluster whose one certificate is its own authority.
func selfSigned(t *testing.T) *tls.Config {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
		IsCA: true, BasicConstraintsValid: true}
	certificate, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	write := func(kind string, content []byte) string {
		name := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	certFile, keyFile := write("CERTIFICATE", certificate), write("PRIVATE KEY", key)
	_, err := MutualTLS(certFile, keyFile, keyFile)
	statustest.Want(t, err, status.InvalidArgument, "no certificate")
	config, err := MutualTLS(certFile, keyFile, certFile)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestMutualTLSAdmitsOnlyTheClustersOwn(t *testing.T) {
	ours, foreign := selfSigned(t), selfSigned(t)
	foreign.RootCAs = ours.RootCAs
	s := loneServer(t, ours)
	for name, c := range map[string]struct {
		tls  *tls.Config
		want status.Code
	}{
		"a member": {ours, status.OK}, "plain text": {nil, status.Unavailable},
		"no certificate":      {&tls.Config{RootCAs: ours.RootCAs}, status.Unavailable},
		"another certificate": {foreign, status.Unavailable},
	} {
		_, err := rpc.GetStatus.Call(t.Context(), peerOf(t, s, c.tls), &cpb.GetStatusRequest{})
		if status.CodeOf(err) != c.want {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
