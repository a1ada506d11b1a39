package main

import (
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/tenon-ml/tenon/status"
)

// channelSettings are what --grpc_channel_arguments says, in the terms of gRPC's C library.
type channelSettings struct {
	receive, send, streams                    int
	ping, pingTimeout, idle, age, grace, calm int // In milliseconds.
	pingsWithoutCalls                         int
}

// parse returns the arguments that have no effect.
func (c *channelSettings) parse(text string) (ignored []string, err error) {
	*c = channelSettings{receive: math.MaxInt32, send: math.MaxInt32, calm: 1, pingsWithoutCalls: 1}
	known := map[string]*int{
		"grpc.max_receive_message_length":              &c.receive,
		"grpc.max_send_message_length":                 &c.send,
		"grpc.max_concurrent_streams":                  &c.streams,
		"grpc.keepalive_time_ms":                       &c.ping,
		"grpc.keepalive_timeout_ms":                    &c.pingTimeout,
		"grpc.keepalive_permit_without_calls":          &c.pingsWithoutCalls,
		"grpc.max_connection_idle_ms":                  &c.idle,
		"grpc.max_connection_age_ms":                   &c.age,
		"grpc.max_connection_age_grace_ms":             &c.grace,
		"grpc.http2.min_ping_interval_without_data_ms": &c.calm,
	}
	for _, argument := range strings.FieldsFunc(text, func(c rune) bool { return c == ',' }) {
		name, value, found := strings.Cut(strings.TrimSpace(argument), "=")
		number, err := strconv.ParseInt(value, 10, 32)
		switch {
		case !found || known[name] != nil && (err != nil || number < -1):
			return nil, status.Errorf(status.InvalidArgument, "want NAME=NUMBER, got %q", argument)
		case known[name] == nil:
			ignored = append(ignored, name)
		case number == -1: // No limit.
			*known[name] = math.MaxInt32
		default:
			*known[name] = int(number)
		}
	}
	return ignored, nil
}

func (c *channelSettings) options() []grpc.ServerOption {
	ms := func(n int) time.Duration { return time.Duration(n) * time.Millisecond }
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(c.receive), grpc.MaxSendMsgSize(c.send), grpc.MaxConcurrentStreams(uint32(c.streams)),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			Time: ms(c.ping), Timeout: ms(c.pingTimeout), MaxConnectionIdle: ms(c.idle), MaxConnectionAge: ms(c.age),
			MaxConnectionAgeGrace: ms(c.grace),
		}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{
			MinTime: ms(max(c.calm, 1)), PermitWithoutStream: c.pingsWithoutCalls != 0,
		}),
	}
}
