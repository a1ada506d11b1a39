package main

// #include "tenon.h"
import "C"

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/sessions"
)

// partialRuns finds partial runs by the text of their handles, which callers may copy.
var (
	partialRuns     sync.Map
	partialRunCount atomic.Uint64
)

func startPartial(session *sessions.Session, ends sessions.Ends, handle **C.char) error {
	storeInC(required(handle), nil)
	partial, err := session.Start(context.Background(), ends)
	if err != nil {
		return err
	}
	name := fmt.Sprint("partial run ", partialRunCount.Add(1))
	partialRuns.Store(name, partial)
	*handle = cString(name)
	return nil
}

// continuePartial leaves out the targets, since all those of the setup run in any case.
func continuePartial(session *sessions.Session, handle *C.char, ends sessions.Ends, values []*dense.Tensor,
	results []*C.TF_Tensor,
) error {
	found, _ := partialRuns.Load(goString(handle))
	partial, ok := found.(*sessions.Partial)
	if !ok || partial.Session() != session {
		return invalidf("the session has no partial run with the handle %q", goString(handle))
	}
	fetched, err := partial.Run(context.Background(), ends.Feeds, values, ends.Fetches)
	if err != nil {
		return err
	}
	return giveTensors(fetched, results)
}

//export TF_SessionPRunSetup
func TF_SessionPRunSetup(session *C.TF_Session, feeds *C.const_TF_Output, nFeeds C.int, fetches *C.const_TF_Output,
	nFetches C.int, targets *C.const_operation_pointer, nTargets C.int, handle **C.const_char, s *C.TF_Status,
) {
	run(s, func() error {
		return startPartial(sessionOf(session), sessions.Ends{
			Feeds: graphOutputs(feeds, nFeeds), Fetches: graphOutputs(fetches, nFetches),
			Targets: constantNodes(targets, nTargets),
		}, handle)
	})
}

//export TF_SessionPRun
func TF_SessionPRun(session *C.TF_Session, handle *C.const_char, feeds *C.const_TF_Output,
	values *C.const_tensor_pointer, nFeeds C.int, fetches *C.const_TF_Output, results **C.TF_Tensor, nFetches C.int,
	targets *C.const_operation_pointer, nTargets C.int, s *C.TF_Status,
) {
	run(s, func() error {
		out := clearedResults(results, nFetches)
		ends := sessions.Ends{Feeds: graphOutputs(feeds, nFeeds), Fetches: graphOutputs(fetches, nFetches)}
		return continuePartial(sessionOf(session), handle, ends, fedValues(values, nFeeds), out)
	})
}

//export TF_PRunSetup
func TF_PRunSetup(session *C.TF_DeprecatedSession, feeds **C.const_char, nFeeds C.int, fetches **C.const_char,
	nFetches C.int, targets **C.const_char, nTargets C.int, handle **C.const_char, s *C.TF_Status,
) {
	run(s, func() error {
		ends := endsNamed(session, sliceOf(feeds, nFeeds), sliceOf(fetches, nFetches), sliceOf(targets, nTargets))
		return startPartial(sessionOf(session), ends, handle)
	})
}

//export TF_PRun
func TF_PRun(session *C.TF_DeprecatedSession, handle *C.const_char, feeds **C.const_char, values **C.TF_Tensor,
	nFeeds C.int, fetches **C.const_char, results **C.TF_Tensor, nFetches C.int, targets **C.const_char, nTargets C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		out := clearedResults(results, nFetches)
		ends := endsNamed(session, sliceOf(feeds, nFeeds), sliceOf(fetches, nFetches), sliceOf(targets, nTargets))
		return continuePartial(sessionOf(session), handle, ends, fedValues(values, nFeeds), out)
	})
}

//export TF_DeletePRunHandle
func TF_DeletePRunHandle(handle *C.const_char) {
	defer guard(nil)
	if partial, ok := partialRuns.LoadAndDelete(goString(handle)); ok {
		partial.(*sessions.Partial).Close()
	}
	free(handle)
}
