package main

// #include "tenon.h"
import "C"

import "github.com/tenon-ml/tenon/internal/tfe"

func cancellationOf(m *C.TFE_CancellationManager) *tfe.Cancellation {
	return valueOf[*tfe.Cancellation](m)
}

//export TFE_NewCancellationManager
func TFE_NewCancellationManager() *C.TFE_CancellationManager {
	defer guard(nil)
	return newObject[C.TFE_CancellationManager](tfe.NewCancellation())
}

//export TFE_DeleteCancellationManager
func TFE_DeleteCancellationManager(m *C.TFE_CancellationManager) {
	defer guard(nil)
	if m != nil {
		cancellationOf(m).Abandon()
		deleteObject(m)
	}
}

//export TFE_CancellationManagerStartCancel
func TFE_CancellationManagerStartCancel(m *C.TFE_CancellationManager) {
	defer guard(nil)
	cancellationOf(m).Cancel()
}

//export TFE_CancellationManagerIsCancelled
func TFE_CancellationManagerIsCancelled(m *C.TFE_CancellationManager) C.bool {
	defer guard(nil)
	return C.bool(cancellationOf(m).Cancelled())
}

//export TFE_CancellationManagerIsCancelling
func TFE_CancellationManagerIsCancelling(m *C.TFE_CancellationManager) C.bool {
	defer guard(nil)
	return C.bool(cancellationOf(m).Cancelling())
}

//export TFE_CancellationManagerGetToken
func TFE_CancellationManagerGetToken(m *C.TFE_CancellationManager) C.TFE_CancellationToken {
	defer guard(nil)
	return C.TFE_CancellationToken(cancellationOf(m).Token())
}

//export TFE_CancellationManagerRegisterCallback
func TFE_CancellationManagerRegisterCallback(m *C.TFE_CancellationManager, token C.TFE_CancellationToken,
	callback *C.const_TFE_CancelCallback, _ *C.const_char,
) C.bool {
	defer guard(nil)
	kept := *required(callback)
	return C.bool(cancellationOf(m).Register(int64(token), func() { C.tenon_call_with(kept.callback, kept.context) }))
}

//export TFE_CancellationManagerDeregisterCallback
func TFE_CancellationManagerDeregisterCallback(m *C.TFE_CancellationManager, token C.TFE_CancellationToken) C.bool {
	defer guard(nil)
	return C.bool(cancellationOf(m).Withdraw(int64(token)))
}

//export TFE_CancellationManagerTryDeregisterCallback
func TFE_CancellationManagerTryDeregisterCallback(m *C.TFE_CancellationManager, token C.TFE_CancellationToken) C.bool {
	defer guard(nil)
	return C.bool(cancellationOf(m).TryWithdraw(int64(token)))
}
