package rpc

import (
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenon-ml/tenon/status"
)

// longestMessage keeps a status within the 8 KB of headers that gRPC's C library takes, though escaping may triple it.
const longestMessage = 2560

func toWire(err error) error {
	if err == nil {
		return nil
	}
	return grpcstatus.Error(codes.Code(status.CodeOf(err)), Brief(err))
}

// Brief returns err's message in a form that every peer accepts: valid UTF-8, without the middle if it is long.
func Brief(err error) string {
	message := status.Message(err)
	if len(message) > longestMessage {
		message = message[:longestMessage/2] + " ... " + message[len(message)-longestMessage/2:]
	}
	return strings.ToValidUTF8(message, "?")
}

func fromWire(err error) error {
	if err == nil {
		return nil
	}
	s := grpcstatus.Convert(err)
	code, message := s.Code(), s.Message()
	if code == codes.Internal {
		code, message = unmask(message)
	}
	return status.Errorf(status.Code(code), "%s", message)
}

// unmask recovers a status that grpc-go has turned into INTERNAL. TensorFlow puts a message of its own where gRPC
// expects a google.rpc.Status, which grpc-go takes for a contradiction, and describes in text.
func unmask(text string) (codes.Code, string) {
	rest, masked := strings.CutPrefix(text, "grpc-status-details-bin mismatch: grpc-status=")
	name, rest, _ := strings.Cut(rest, ", grpc-message=")
	quoted, err := strconv.QuotedPrefix(rest)
	if !masked || err != nil {
		return codes.Internal, text
	}
	message, _ := strconv.Unquote(quoted)
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		if code.String() == name {
			return code, message
		}
	}
	return codes.Unknown, message
}
