package main

// #include "tenon.h"
import "C"

import (
	"time"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/remote"
	"github.com/tenon-ml/tenon/internal/tfe"
	"github.com/tenon-ml/tenon/status"
)

func millisecondsOf(n C.int64_t) time.Duration {
	return time.Duration(min(max(n, 0), 1<<40)) * time.Millisecond
}

// changeCluster parses a ServerDef for change, and then notes the name that c has.
func changeCluster(c *C.TFE_Context, data []byte, change func(*tfe.Context, *pb.ServerDef) error) error {
	server := new(pb.ServerDef)
	if err := parse(data, server); err != nil {
		return err
	}
	err := change(contextOf(c), server)
	c.task = lastingName(contextOf(c).Task())
	return err
}

//export TFE_ContextSetServerDefWithTimeoutAndRetries
func TFE_ContextSetServerDefWithTimeoutAndRetries(c *C.TFE_Context, keepAlive C.int, data *C.const_void,
	length C.size_t, timeout C.int64_t, retries C.int, s *C.TF_Status, clearOthers C.bool,
) {
	run(s, func() error {
		joining := tfe.Joining{
			Config:  remote.Config{KeepAlive: time.Duration(max(keepAlive, 0)) * time.Second, Evict: bool(clearOthers)},
			Timeout: millisecondsOf(timeout), Retries: int(retries),
		}
		return changeCluster(c, bytesAt(data, length), func(c *tfe.Context, server *pb.ServerDef) error {
			return c.Join(server, joining)
		})
	})
}

//export TFE_ContextSetServerDefWithTimeout
func TFE_ContextSetServerDefWithTimeout(c *C.TFE_Context, keepAlive C.int, data *C.const_void, length C.size_t,
	timeout C.int64_t, s *C.TF_Status, clearOthers C.bool,
) {
	defer guard(s)
	TFE_ContextSetServerDefWithTimeoutAndRetries(c, keepAlive, data, length, timeout, 0, s, clearOthers)
}

//export TFE_ContextSetServerDef
func TFE_ContextSetServerDef(c *C.TFE_Context, keepAlive C.int, data *C.const_void, length C.size_t, s *C.TF_Status) {
	defer guard(s)
	TFE_ContextSetServerDefWithTimeout(c, keepAlive, data, length, 0, s, false)
}

//export TFE_ContextUpdateServerDefWithTimeout
func TFE_ContextUpdateServerDefWithTimeout(c *C.TFE_Context, _ C.int, data *C.const_void, length C.size_t,
	timeout C.int64_t, s *C.TF_Status,
) {
	run(s, func() error {
		return changeCluster(c, bytesAt(data, length), func(c *tfe.Context, server *pb.ServerDef) error {
			return c.Update(server, millisecondsOf(timeout))
		})
	})
}

//export TFE_ContextUpdateServerDef
func TFE_ContextUpdateServerDef(c *C.TFE_Context, keepAlive C.int, data *C.const_void, length C.size_t,
	s *C.TF_Status,
) {
	defer guard(s)
	TFE_ContextUpdateServerDefWithTimeout(c, keepAlive, data, length, 0, s)
}

//export TFE_ContextCheckAlive
func TFE_ContextCheckAlive(c *C.TFE_Context, task *C.const_char, s *C.TF_Status) C.bool {
	return produce(s, func() (C.bool, error) {
		alive, err := contextOf(c).Alive(goString(task))
		return C.bool(alive), err
	})
}

//export TFE_EnableCollectiveOps
func TFE_EnableCollectiveOps(c *C.TFE_Context, data *C.const_void, length C.size_t, s *C.TF_Status) {
	run(s, func() error { return changeCluster(c, bytesAt(data, length), (*tfe.Context).EnableCollectives) })
}

//export TFE_AbortCollectiveOps
func TFE_AbortCollectiveOps(c *C.TFE_Context, cause *C.TF_Status) {
	defer guard(nil)
	err := errorOf(required(cause))
	if err == nil {
		err = status.Errorf(status.Aborted, "collectives were aborted, with no reason given")
	}
	contextOf(c).AbortCollectives(err)
}

//export TFE_CollectiveOpsCheckPeerHealth
func TFE_CollectiveOpsCheckPeerHealth(c *C.TFE_Context, task *C.const_char, timeout C.int64_t, s *C.TF_Status) {
	run(s, func() error { return contextOf(c).CheckPeer(goString(task), millisecondsOf(timeout)) })
}
