// Package rpc carries TensorFlow's cluster protocol over gRPC. It knows the services' names and how to move tensors
// and errors, but nothing of what the calls mean.
//
// Every error is one of package status, with the code and message that the other side gave. A message is sent from
// the memory of its large byte fields, perhaps after the call has returned, so those must never change.
package rpc

import (
	"math/rand/v2"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
)

// Method is the path of a call with one request and one response.
type Method[Request, Response any] string

// The names of the services.
const (
	EagerService  = "tensorflow.eager.EagerService"
	WorkerService = "tensorflow.WorkerService"
	MasterService = "tensorflow.MasterService"

	eager  = "/" + EagerService + "/"
	worker = "/" + WorkerService + "/"
	master = "/" + MasterService + "/"

	streamingEnqueue = eager + "StreamingEnqueue"
)

// The methods of EagerService, but for StreamingEnqueue, which Peer.OpenStream calls.
const (
	CreateContext Method[cpb.CreateContextRequest, cpb.CreateContextResponse] = eager + "CreateContext"
	UpdateContext Method[cpb.UpdateContextRequest, cpb.UpdateContextResponse] = eager + "UpdateContext"
	CloseContext  Method[cpb.CloseContextRequest, cpb.CloseContextResponse]   = eager + "CloseContext"
	KeepAlive     Method[cpb.KeepAliveRequest, cpb.KeepAliveResponse]         = eager + "KeepAlive"
	Enqueue       Method[cpb.EnqueueRequest, cpb.EnqueueResponse]             = eager + "Enqueue"
	WaitQueueDone Method[cpb.WaitQueueDoneRequest, cpb.WaitQueueDoneResponse] = eager + "WaitQueueDone"

	RunComponentFunction Method[cpb.RunComponentFunctionRequest, cpb.RunComponentFunctionResponse] = eager +
		"RunComponentFunction"
)

// The methods of WorkerService.
const (
	GetStatus        Method[cpb.GetStatusRequest, cpb.GetStatusResponse]               = worker + "GetStatus"
	RecvTensor       Method[cpb.RecvTensorRequest, cpb.RecvTensorResponse]             = worker + "RecvTensor"
	MarkRecvFinished Method[cpb.MarkRecvFinishedRequest, cpb.MarkRecvFinishedResponse] = worker + "MarkRecvFinished"
	RecvBuf          Method[cpb.RecvBufRequest, Buffer]                                = worker + "RecvBuf"
	CompleteGroup    Method[cpb.CompleteGroupRequest, cpb.CompleteGroupResponse]       = worker + "CompleteGroup"
	CompleteInstance Method[cpb.CompleteInstanceRequest, cpb.CompleteInstanceResponse] = worker + "CompleteInstance"
	RegisterGraph    Method[cpb.RegisterGraphRequest, cpb.RegisterGraphResponse]       = worker + "RegisterGraph"
	DeregisterGraph  Method[cpb.DeregisterGraphRequest, cpb.DeregisterGraphResponse]   = worker + "DeregisterGraph"
	RunGraph         Method[cpb.RunGraphRequest, cpb.RunGraphResponse]                 = worker + "RunGraph"
	CleanupGraph     Method[cpb.CleanupGraphRequest, cpb.CleanupGraphResponse]         = worker + "CleanupGraph"
	CleanupAll       Method[cpb.CleanupAllRequest, cpb.CleanupAllResponse]             = worker + "CleanupAll"

	CreateWorkerSession Method[cpb.CreateWorkerSessionRequest, cpb.CreateWorkerSessionResponse] = worker +
		"CreateWorkerSession"
	DeleteWorkerSession Method[cpb.DeleteWorkerSessionRequest, cpb.DeleteWorkerSessionResponse] = worker +
		"DeleteWorkerSession"
)

// The methods of MasterService.
const (
	CreateSession   Method[cpb.CreateSessionRequest, cpb.CreateSessionResponse]     = master + "CreateSession"
	ExtendSession   Method[cpb.ExtendSessionRequest, cpb.ExtendSessionResponse]     = master + "ExtendSession"
	PartialRunSetup Method[cpb.PartialRunSetupRequest, cpb.PartialRunSetupResponse] = master + "PartialRunSetup"
	RunStep         Method[cpb.RunStepRequest, cpb.RunStepResponse]                 = master + "RunStep"
	CloseSession    Method[cpb.CloseSessionRequest, cpb.CloseSessionResponse]       = master + "CloseSession"
	ListDevices     Method[cpb.ListDevicesRequest, cpb.ListDevicesResponse]         = master + "ListDevices"
	Reset           Method[cpb.ResetRequest, cpb.ResetResponse]                     = master + "Reset"
	MakeCallable    Method[cpb.MakeCallableRequest, cpb.MakeCallableResponse]       = master + "MakeCallable"
	RunCallable     Method[cpb.RunCallableRequest, cpb.RunCallableResponse]         = master + "RunCallable"
	ReleaseCallable Method[cpb.ReleaseCallableRequest, cpb.ReleaseCallableResponse] = master + "ReleaseCallable"
)

// NewID returns a random number other than 0, for a request, a step, a context or an incarnation.
func NewID() int64 {
	for {
		if id := int64(rand.Uint64()); id != 0 {
			return id
		}
	}
}
