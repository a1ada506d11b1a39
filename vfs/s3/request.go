package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
)

const signIn = `set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or run "aws sso login"`

// ask makes one attempt at an operation, and a second if the reply says that the bucket is in another region.
// The input is made anew for each, since it may hold a reader.
func ask[In, Out any](ctx context.Context, s *service, bucket string,
	operation func(context.Context, In, ...func(*sdk.Options)) (Out, error), input func() In,
) (out Out, err error) {
	if s.credentials != nil { // The SDK would report this in a form that can't be told from a network's fault.
		if _, err := s.credentials.Retrieve(ctx); err != nil {
			return out, status.Errorf(status.Unauthenticated, "%w; %s", err, signIn)
		}
	}
	region := s.region
	if known, ok := s.regions.Load(bucket); ok {
		region = known.(string)
	}
	settings := func(o *sdk.Options) {
		o.Region, o.Retryer, o.RetryMaxAttempts, o.Logger = region, aws.NopRetryer{}, 0, logging.Nop{}
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // The inputs have their own.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}
	out, err = operation(ctx, input(), settings)
	if other := replyOf(err).Header.Get("X-Amz-Bucket-Region"); other != "" && other != region {
		region = other
		s.regions.Store(bucket, region)
		out, err = operation(ctx, input(), settings)
	}
	return out, explain(err)
}

// replyOf returns the reply behind an error, or an empty one.
func replyOf(err error) *http.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil {
		return cmp.Or(failed.Response.Response, &http.Response{})
	}
	return &http.Response{}
}

// explain gives an error of the SDK its code, and says what to do.
func explain(err error) error {
	if err == nil {
		return nil
	}
	reply := replyOf(err).StatusCode
	name, message := "", http.StatusText(reply)
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		name = refusal.ErrorCode()
		message = strings.TrimSuffix(cmp.Or(refusal.ErrorMessage(), message, name), ".")
	} else if reply < http.StatusMultipleChoices {
		return objects.Unanswered(err)
	}
	code := objects.CodeOfHTTP(reply)
	if _, throttled := retry.DefaultThrottleErrorCodes[strings.TrimPrefix(name, "KMS.")]; throttled {
		code = status.ResourceExhausted // Some come with the status 400.
	}
	switch name {
	case "BadDigest", "XAmzContentSHA256Mismatch", "XAmzContentChecksumMismatch":
		return objects.Damaged()
	case "RequestTimeout", "RequestTimeoutException", "IncompleteBody", "InternalError", "OperationAborted",
		"ConditionalRequestConflict":
		code = status.Unavailable
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
		code = status.Unauthenticated
	case "RequestTimeTooSkewed":
		code, message = status.FailedPrecondition, message+"; set this machine's clock"
	case "InvalidObjectState":
		code, message = status.FailedPrecondition, message+"; restore the object from its archive"
	}
	switch {
	case reply/100 == 3 || name == "AuthorizationHeaderMalformed" || name == "IllegalLocationConstraintException":
		code, message = status.FailedPrecondition, message+"; set AWS_REGION to the bucket's region"
	case code == status.Unauthenticated:
		message += "; " + signIn
	case code == status.PermissionDenied:
		message += "; reading takes s3:GetObject and s3:ListBucket, and writing s3:PutObject and s3:DeleteObject too"
	}
	return status.Errorf(code, "%s", message)
}
