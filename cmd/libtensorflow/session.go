package main

// #include "tenon.h"
import "C"

import (
	"cmp"
	"context"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/sessions"
)

// sessionObject is what both kinds of session refer to.
type sessionObject struct {
	*sessions.Session
	graph *graphObject
}

// liveSessions has for its keys the sessions that have not been deleted.
var liveSessions sync.Map

// adoptSession returns the C object of a new session, which keeps its graph alive.
func adoptSession[T any](core *sessions.Session, graph *graphObject) *T {
	liveSessions.Store(core, nil)
	return newObject[T](sessionObject{core, graph.retain()})
}

func sessionOf[T C.TF_Session | C.TF_DeprecatedSession](session *T) *sessions.Session {
	return valueOf[sessionObject](session).Session
}

func newSession[T any](graph *graphObject, options *C.TF_SessionOptions) (*T, error) {
	o, err := valueOf[*sessionOptions](options).settle()
	if err != nil {
		return nil, err
	}
	core, err := sessions.New(graph.Graph, o)
	if err != nil {
		return nil, err
	}
	return adoptSession[T](core, graph), nil
}

func deleteSession[T any](session *T) error {
	object, ok := deleteObject(session).(sessionObject)
	if !ok {
		return nil
	}
	liveSessions.Delete(object.Session)
	defer object.graph.release()
	return object.Close()
}

func closeLocalSessions() (err error) {
	for key := range liveSessions.Range {
		if session := key.(*sessions.Session); session.IsLocal() {
			err = cmp.Or(err, session.Close())
		}
	}
	return err
}

func listDevices(session *sessions.Session) (*C.TF_DeviceList, error) {
	devices, err := session.Devices(context.Background())
	if err != nil {
		return nil, err
	}
	return newDeviceList(devices), nil
}

//export TF_NewSession
func TF_NewSession(graph *C.TF_Graph, options *C.const_TF_SessionOptions, s *C.TF_Status) *C.TF_Session {
	return produce(s, func() (*C.TF_Session, error) { return newSession[C.TF_Session](graphOf(graph), options) })
}

//export TF_LoadSessionFromSavedModel
func TF_LoadSessionFromSavedModel(options *C.const_TF_SessionOptions, runOptions *C.const_TF_Buffer,
	folder *C.const_char, tags *C.const_string, nTags C.int, graph *C.TF_Graph, metaGraph *C.TF_Buffer, s *C.TF_Status,
) *C.TF_Session {
	return produce(s, func() (*C.TF_Session, error) {
		ctx, g, forRuns := context.Background(), graphOf(graph), runOptionsIn(runOptions)
		o, err := valueOf[*sessionOptions](options).settle()
		if err = cmp.Or(err, checkEmpty(metaGraph)); err != nil {
			return nil, err
		}
		saved, err := sessions.Read(ctx, goString(folder), append([]string{}, optionalNames(tags, nTags)...))
		if err != nil {
			return nil, err
		}
		core, err := sessions.Load(ctx, g.Graph, saved, o, forRuns)
		if err != nil {
			return nil, err
		}
		if metaGraph != nil {
			err = fillBuffer(metaGraph, saved.MetaGraph)
		}
		return adoptSession[C.TF_Session](core, g), err
	})
}

// checkEmpty refuses, before any work is done, an optional buffer that can't take a result.
func checkEmpty(b *C.TF_Buffer) error {
	if b != nil && b.data != nil {
		return fillBuffer(b, nil)
	}
	return nil
}

func runOptionsIn(b *C.TF_Buffer) *pb.RunOptions {
	if b == nil {
		return nil
	}
	options := new(pb.RunOptions)
	insist(parse(bufferBytes(b), options))
	return options
}

//export TF_CloseSession
func TF_CloseSession(session *C.TF_Session, s *C.TF_Status) {
	run(s, func() error { return sessionOf(session).Close() })
}

//export TF_DeleteSession
func TF_DeleteSession(session *C.TF_Session, s *C.TF_Status) {
	run(s, func() error { return deleteSession(session) })
}

//export TF_ExtendSession
func TF_ExtendSession(session *C.TF_Session, s *C.TF_Status) {
	run(s, func() error { return sessionOf(session).Extend(context.Background()) })
}

//export TF_SessionListDevices
func TF_SessionListDevices(session *C.TF_Session, s *C.TF_Status) *C.TF_DeviceList {
	return produce(s, func() (*C.TF_DeviceList, error) { return listDevices(sessionOf(session)) })
}

// clearedResults returns a caller's array for results, all NULL.
func clearedResults(first **C.TF_Tensor, n C.int) []*C.TF_Tensor {
	results := sliceOf(first, n)
	for i := range results {
		storeInC(&results[i], nil)
	}
	return results
}

func fedValues[P ~*C.TF_Tensor](first *P, n C.int) []*dense.Tensor {
	return mapEach(sliceOf(first, n), func(t P) *dense.Tensor {
		value, err := borrowTensor(t)
		insist(err)
		return value
	})
}

func runSession(session *sessions.Session, options *C.TF_Buffer, ends sessions.Ends, values []*dense.Tensor,
	results []*C.TF_Tensor, metadata *C.TF_Buffer,
) error {
	var report *pb.RunMetadata
	if metadata != nil {
		report = new(pb.RunMetadata)
		insist(checkEmpty(metadata))
	}
	fetched, err := session.Run(context.Background(), ends, values, runOptionsIn(options), report)
	if err == nil && metadata != nil {
		err = fillBufferWith(metadata, report)
	}
	if err != nil {
		return err
	}
	return giveTensors(fetched, results)
}

//export TF_SessionRun
func TF_SessionRun(session *C.TF_Session, options *C.const_TF_Buffer, feeds *C.const_TF_Output,
	values *C.const_tensor_pointer, nFeeds C.int, fetches *C.const_TF_Output, results **C.TF_Tensor, nFetches C.int,
	targets *C.const_operation_pointer, nTargets C.int, metadata *C.TF_Buffer, s *C.TF_Status,
) {
	run(s, func() error {
		out := clearedResults(results, nFetches)
		ends := sessions.Ends{
			Feeds: graphOutputs(feeds, nFeeds), Fetches: graphOutputs(fetches, nFetches),
			Targets: constantNodes(targets, nTargets),
		}
		return runSession(sessionOf(session), options, ends, fedValues(values, nFeeds), out, metadata)
	})
}

//export TF_NewDeprecatedSession
func TF_NewDeprecatedSession(options *C.const_TF_SessionOptions, s *C.TF_Status) *C.TF_DeprecatedSession {
	return produce(s, func() (*C.TF_DeprecatedSession, error) {
		graph := newGraphObject(new(graphdef.Graph))
		defer graph.release()
		return newSession[C.TF_DeprecatedSession](graph, options)
	})
}

//export TF_CloseDeprecatedSession
func TF_CloseDeprecatedSession(session *C.TF_DeprecatedSession, s *C.TF_Status) {
	run(s, func() error { return sessionOf(session).Close() })
}

//export TF_DeleteDeprecatedSession
func TF_DeleteDeprecatedSession(session *C.TF_DeprecatedSession, s *C.TF_Status) {
	run(s, func() error { return deleteSession(session) })
}

//export TF_DeprecatedSessionListDevices
func TF_DeprecatedSessionListDevices(session *C.TF_DeprecatedSession, s *C.TF_Status) *C.TF_DeviceList {
	return produce(s, func() (*C.TF_DeviceList, error) { return listDevices(sessionOf(session)) })
}

//export TF_ExtendGraph
func TF_ExtendGraph(session *C.TF_DeprecatedSession, data *C.const_void, length C.size_t, s *C.TF_Status) {
	run(s, func() error {
		_, err := importInto(sessionOf(session).Graph(), bytesAt(data, length), graphdef.ImportOptions{Open: true})
		return err
	})
}

// endsNamed ends the guarded call if the session's graph lacks one of the names.
func endsNamed(session *C.TF_DeprecatedSession, feeds, fetches, targets []*C.char) sessions.Ends {
	ends, err := sessionOf(session).Resolve(sessions.Request{
		Feeds: mapEach(feeds, goString), Fetches: mapEach(fetches, goString), Targets: mapEach(targets, goString),
	})
	insist(err)
	return ends
}

//export TF_Run
func TF_Run(session *C.TF_DeprecatedSession, options *C.const_TF_Buffer, feeds **C.const_char, values **C.TF_Tensor,
	nFeeds C.int, fetches **C.const_char, results **C.TF_Tensor, nFetches C.int, targets **C.const_char, nTargets C.int,
	metadata *C.TF_Buffer, s *C.TF_Status,
) {
	run(s, func() error {
		out := clearedResults(results, nFetches)
		ends := endsNamed(session, sliceOf(feeds, nFeeds), sliceOf(fetches, nFetches), sliceOf(targets, nTargets))
		return runSession(sessionOf(session), options, ends, fedValues(values, nFeeds), out, metadata)
	})
}
