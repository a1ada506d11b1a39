package s3

import (
	"net/http"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tenon-ml/tenon/internal/objects"
)

func TestThrottlingIsRetriedWhateverItsStatus(t *testing.T) {
	for name, want := range map[string]bool{
		"SlowDown": true, "ThrottlingException": true, "KMS.ThrottlingException": true, "RequestLimitExceeded": true,
		"RequestTimeout": true, "RequestTimeoutException": true, "InvalidArgument": false, "KMS.DisabledException": false,
	} {
		err := explain(&smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: http.StatusBadRequest}},
			Err:      &smithy.GenericAPIError{Code: name},
		})
		if objects.Transient(err) != want {
			t.Errorf("%s gives %v; want a retry: %v", name, err, want)
		}
	}
}
