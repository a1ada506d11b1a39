package s3

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tenon-ml/tenon/internal/objects"
)

func TestOnlyAChecksumOfTheWholeContentIsUsed(t *testing.T) {
	etag := new(`"` + strings.Repeat("ab", 16) + `"`)
	for i, c := range []struct {
		head sdk.HeadObjectOutput
		want objects.Checksum
	}{
		{sdk.HeadObjectOutput{ChecksumCRC32: new("y/Q5Jg=="), ETag: etag},
			objects.Checksum{Kind: objects.CRC32, Sum: 0xcbf43926}},
		{sdk.HeadObjectOutput{ChecksumCRC64NVME: new("rosUhgp5mIg=")},
			objects.Checksum{Kind: objects.CRC64NVME, Sum: 0xae8b14860a799888}},
		{sdk.HeadObjectOutput{ETag: etag}, objects.Checksum{MD5: bytes.Repeat([]byte{0xab}, 16)}},
		{head: sdk.HeadObjectOutput{ChecksumCRC32: new("y/Q5Jg==-2"), ETag: new(strings.Repeat("ab", 16) + "-2")}},
		{head: sdk.HeadObjectOutput{ChecksumCRC32: new("y/Q5Jg=="), ChecksumType: "COMPOSITE"}},
		{head: sdk.HeadObjectOutput{ETag: etag, ServerSideEncryption: "aws:kms"}},
		{head: sdk.HeadObjectOutput{ETag: etag, SSECustomerAlgorithm: new("AES256")}},
	} {
		if got := checksumOf(&c.head); !reflect.DeepEqual(got, c.want) {
			t.Errorf("case %d: got %+v, want %+v", i, got, c.want)
		}
	}
}
