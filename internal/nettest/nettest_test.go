package nettest

import (
	"net"
	"testing"
)

func TestAClosedPortStaysItsTests(t *testing.T) {
	first := Listen(t)
	address := first.Addr().String()
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := claim(t, address); err == nil {
		t.Fatal("the port was given out twice")
	}
	again, err := net.Listen("tcp", address)
	if err == nil {
		err = again.Close()
	}
	if err != nil {
		t.Error(err)
	}
}
