package s3

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tenon-ml/tenon/internal/objects"
)

// checksums returns the headers for a body, of which one is nil.
func (s *service) checksums(data []byte) (crc, digest *string) {
	if s.onlyMD5 {
		sum := md5.Sum(data)
		return nil, new(base64.StdEncoding.EncodeToString(sum[:]))
	}
	return encodeCRC(objects.CRC32C.Update(0, data)), nil
}

func encodeCRC(sum uint64) *string {
	return new(base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, uint32(sum))))
}

// checksumOf passes over a checksum of the parts' checksums, which ends in a dash and their number.
func checksumOf(head *sdk.HeadObjectOutput) objects.Checksum {
	for kind, text := range map[objects.CRC]*string{
		objects.CRC32C: head.ChecksumCRC32C, objects.CRC32: head.ChecksumCRC32,
		objects.CRC64NVME: head.ChecksumCRC64NVME,
	} {
		data, err := base64.StdEncoding.DecodeString(aws.ToString(text))
		if err == nil && len(data) > 0 && head.ChecksumType != types.ChecksumTypeComposite {
			checksum := objects.Checksum{Kind: kind}
			for _, b := range data {
				checksum.Sum = checksum.Sum<<8 | uint64(b)
			}
			return checksum
		}
	}
	// The ETag is the digest of an object that was sent in one piece, unless it is under a key of the user's.
	digest, err := hex.DecodeString(strings.Trim(aws.ToString(head.ETag), `"`))
	plain := head.ServerSideEncryption == "" || head.ServerSideEncryption == types.ServerSideEncryptionAes256
	if err == nil && len(digest) == md5.Size && plain && head.SSECustomerAlgorithm == nil &&
		head.StorageClass != types.StorageClassExpressOnezone {
		return objects.Checksum{MD5: digest}
	}
	return objects.Checksum{}
}
