package rpc

import (
	"errors"
	"net"

	"github.com/tenon-ml/tenon/status"
)

// Listen listens on a task's address in its cluster, and so on no other interface.
func Listen(address string) (net.Listener, error) {
	if host, _, _ := net.SplitHostPort(address); host == "" {
		return nil, status.Errorf(status.InvalidArgument,
			"this task's address %q has no host; give the one that other tasks reach it by", address)
	}
	listener, err := net.Listen("tcp", address)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return nil, status.Errorf(status.Unavailable, "can't listen on %s, this task's address in the cluster: %w",
			address, failed.Err)
	}
	return listener, err
}
