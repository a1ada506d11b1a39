// Package nettest keeps tests that use the loopback network steady on a busy machine.
package nettest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// Listen listens on a port that the test may close, and then expect to refuse connections or to be free. It lies below
// those that the system hands to outgoing connections, and to other tests that listen on port 0. Until the test ends,
// no other call of Listen gives it out, in any process.
func Listen(t testing.TB) (listener net.Listener) {
	t.Helper()
	var err error
	for range 100 {
		if listener, err = claim(t, fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(20000))); err == nil {
			return listener
		}
	}
	t.Fatal(err)
	return nil
}

// claim holds the UDP port of the same number, as a lock that all processes see and that none leaves behind.
func claim(t testing.TB, address string) (net.Listener, error) {
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = lock.Close() }) // Nothing was sent.
	return net.Listen("tcp", address)
}

// WantAtTimeout is statustest.Want for a call that waits until its timeout, and then says what it waited for. If the
// machine was too busy for the call to get that far, it is made again with a longer one.
func WantAtTimeout(t testing.TB, call func(timeout time.Duration) error, code status.Code, parts ...string) {
	t.Helper()
	var err error
	for timeout, told := 100*time.Millisecond, false; !told && timeout < 10*time.Second; timeout *= 4 {
		err = call(timeout)
		told = status.CodeOf(err) == code
		for _, part := range parts {
			told = told && strings.Contains(fmt.Sprint(err), part)
		}
	}
	statustest.Want(t, err, code, parts...)
}
