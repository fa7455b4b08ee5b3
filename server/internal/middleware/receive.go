package middleware

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/server/model"
)

// wire is the part of gRPC's transport stream that gives a message's length before the message.
// It is Charter's one use of methods that gRPC does not document. No public API sees the length
// in time: RecvMsg buffers the whole message, and tap and stats handlers get no length before it.
// TestLargeRequestsOfStrangers fails if gRPC drops these methods.
type wire interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

var codec = encoding.GetCodecV2(protocodec.Name)

// receiver reads the requests of one call within its quota.
type receiver struct {
	ctx   context.Context
	wire  wire
	quota *quota
	// header is a compression flag and a length.
	header [5]byte
}

func newReceiver(ctx context.Context, q *quota) receiver {
	return receiver{ctx: ctx, wire: grpc.ServerTransportStreamFromContext(ctx).(wire), quota: q}
}

// next reads a message, or returns io.EOF. The caller releases the bytes that it reserved.
func (r *receiver) next(message any) (reserved int64, _ error) {
	if err := r.wire.ReadMessageHeader(r.header[:]); err != nil {
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		}
		return 0, errCutShort(err)
	}
	size := int64(binary.BigEndian.Uint32(r.header[1:]))
	limit := int64(maxRequestBytes)
	if r.quota.bytes == nil {
		limit = smallRequestBytes
	}
	switch {
	case r.header[0] != 0:
		return 0, status.Error(codes.Unimplemented, "compressed requests are not supported")
	case size > limit:
		return 0, model.Refuse(model.KindOverloaded, "REQUEST_TOO_LARGE", "the request has %d bytes, and the limit is %d", size, limit)
	case size > smallRequestBytes:
		if err := r.quota.reserveBytes(r.ctx, size); err != nil {
			return 0, err
		}
		reserved = size
	}
	if err := r.decode(int(size), message); err != nil {
		r.quota.releaseBytes(reserved)
		return 0, err
	}
	return reserved, nil
}

// only is next for a call that has exactly one request.
func (r *receiver) only(message any) (reserved int64, err error) {
	reserved, err = r.next(message)
	if errors.Is(err, io.EOF) || err == nil && !errors.Is(r.wire.ReadMessageHeader(r.header[:]), io.EOF) {
		r.quota.releaseBytes(reserved)
		return 0, model.Refuse(model.KindInvalid, "REQUEST_MALFORMED", "the call must send exactly one request")
	}
	return reserved, err
}

func (r *receiver) decode(size int, message any) error {
	data, err := r.wire.Read(size)
	if err != nil {
		return errCutShort(err)
	}
	defer data.Free()
	if request, ok := message.(proto.Message); ok && size > maxRequestFields {
		whole := mem.BufferSlice{data.MaterializeToBuffer(mem.DefaultBufferPool())}
		defer whole.Free()
		if countFields(whole[0].ReadOnlyData(), request.ProtoReflect().Descriptor(), maxRequestFields, 0) > maxRequestFields {
			return model.Refuse(model.KindOverloaded, "REQUEST_TOO_LARGE", "the request has more than %d fields, counting those of every value in it", maxRequestFields)
		}
		data = whole
	}
	if err := codec.Unmarshal(data, message); err != nil {
		return model.Refuse(model.KindInvalid, "REQUEST_MALFORMED", "the request cannot be decoded: %v", err)
	}
	return nil
}

// errCutShort keeps a fault in the caller's connection from being taken for one in the database's.
func errCutShort(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	return status.Error(codes.Canceled, "the request was cut short")
}
