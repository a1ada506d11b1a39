package gcs

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
)

const signIn = `run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS`

// explain gives an error of the SDK its code, and says what to do.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) {
		return status.Errorf(status.NotFound, "%w", err)
	}
	if refusal, ok := errors.AsType[*auth.Error](err); ok && !refusal.Temporary() {
		return advise(status.Unauthenticated, refusal.Error())
	}
	if reply, ok := errors.AsType[*googleapi.Error](err); ok {
		return advise(objects.CodeOfHTTP(reply.Code), cmp.Or(reply.Message, http.StatusText(reply.Code)))
	}
	if reply, ok := grpcstatus.FromError(err); ok { // The client that a user gives may speak gRPC.
		code := status.Code(reply.Code())
		switch code {
		case status.FailedPrecondition:
			code = status.Aborted
		case status.Internal, status.DeadlineExceeded: // They stand for HTTP's 500 and 504.
			code = status.Unavailable
		default:
		}
		return advise(code, reply.Message())
	}
	return objects.Unanswered(err)
}

func advise(code status.Code, message string) error {
	switch message = strings.TrimSuffix(message, "."); {
	case code == status.Unauthenticated:
		message += "; " + signIn
	case code == status.PermissionDenied:
		message += "; reading takes the role storage.objectViewer on the bucket, and writing storage.objectUser"
	case code == status.InvalidArgument && strings.Contains(strings.ToUpper(message), "CRC32C"):
		return objects.Damaged()
	}
	return status.Errorf(code, "%s", message)
}
