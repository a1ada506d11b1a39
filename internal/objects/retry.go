package objects

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tenon-ml/tenon/status"
)

// The pause before another attempt is random, up to a bound that doubles between these two.
const (
	FirstPause   = 25 * time.Millisecond
	LongestPause = 8 * time.Second
)

// An attempt is given up after this long without a sign of life.
const (
	ReplyLimit = time.Minute
	SendLimit  = 5 * time.Minute // For a request that carries a part.
	CopyLimit  = time.Hour       // For the server to copy or assemble an object.
)

// Retry repeats what fails as UNAVAILABLE, RESOURCE_EXHAUSTED or DATA_LOSS.
type Retry struct {
	// Attempts is how many may fail in a row.
	Attempts int
}

// Attempt is one try at a request.
type Attempt struct {
	context.Context
	// Doubtful says that an earlier one may have taken effect, although it seemed to fail.
	Doubtful bool

	limit    time.Duration
	watchdog *time.Timer
	advanced bool
}

// Advance notes progress, which restarts both the time limit and the count of attempts.
func (a *Attempt) Advance() {
	a.advanced = true
	a.watchdog.Reset(a.limit)
}

// Transient reports whether another attempt may mend an error.
func Transient(err error) bool {
	code := status.CodeOf(err)
	return code == status.Unavailable || code == status.ResourceExhausted || code == status.DataLoss
}

// Do calls try until it succeeds, fails for good or has had its attempts.
func (r Retry) Do(ctx context.Context, limit time.Duration, try func(*Attempt) error) error {
	doubtful := false
	for failures := 1; ; failures++ {
		a := &Attempt{Doubtful: doubtful, limit: limit}
		err := a.run(ctx, try)
		if a.advanced {
			failures = 1
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !Transient(err):
			return err
		case failures >= r.Attempts:
			return status.Annotate(err, "gave up after attempt %d", failures)
		}
		doubtful = doubtful || status.CodeOf(err) == status.Unavailable
		select {
		case <-time.After(rand.N(min(FirstPause<<min(failures-1, 16), LongestPause))):
		case <-ctx.Done():
			return status.Errorf(status.CodeOf(ctx.Err()), "%w, after this failure: %s", ctx.Err(), status.Message(err))
		}
	}
}

func (a *Attempt) run(ctx context.Context, try func(*Attempt) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.Context, a.watchdog = ctx, time.AfterFunc(a.limit, cancel)
	defer a.watchdog.Stop()
	err := try(a)
	if err != nil && ctx.Err() != nil {
		return status.Errorf(status.Unavailable, "the server was silent for %v", a.limit)
	}
	return err
}

// CodeOfHTTP returns the code of a reply with which a store refuses a request.
func CodeOfHTTP(reply int) status.Code {
	switch reply {
	case http.StatusUnauthorized:
		return status.Unauthenticated
	case http.StatusForbidden:
		return status.PermissionDenied
	case http.StatusNotFound:
		return status.NotFound
	case http.StatusConflict, http.StatusGone, http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return status.Aborted
	case http.StatusTooManyRequests:
		return status.ResourceExhausted
	case http.StatusNotImplemented:
		return status.Unimplemented
	}
	if reply >= 500 || reply == http.StatusRequestTimeout {
		return status.Unavailable
	}
	return status.InvalidArgument
}

// Unanswered gives a code to the error of a request that got no reply, or only a part of one.
func Unanswered(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case untrusted:
		return status.Errorf(status.FailedPrecondition,
			"%w; install the CA certificates, or name a file of them in SSL_CERT_FILE", err)
	}
	return status.Errorf(status.Unavailable, "%w; check the network and the endpoint", err)
}
